"""The principal components of a set of vectors, and projection on them."""

import itertools
import math
from dataclasses import dataclass
from os import PathLike

import numpy as np

from pcadenoise.core.arrays import Array, Shape, extent
from pcadenoise.core.errors import PcaDenoiseError, check_count
from pcadenoise.core.moments import Moments, centre
from pcadenoise.core.notebook import ShownInNotebooks
from pcadenoise.core.threads import serial_blas

OTHER_UNIT = 10  # ranges of different dtypes that differ more are in other units, as 0 to 1 and 0 to 255 are


@dataclass(frozen=True)
class Origin:
    """The patches that a basis was fitted on, and the dtype and range of their samples."""

    patch: Shape
    channels: int
    is_whole: bool
    dtype: str
    span: float

    def __str__(self) -> str:
        return f"patches of {extent(self.sides)}, {self.channels} channel{'s' * (self.channels > 1)}"

    @property
    def sides(self) -> Shape:
        """The patch without leading sides of 1, so that a stack's frames go with pictures."""
        return (*itertools.dropwhile(lambda side: side == 1, self.patch[:-1]), self.patch[-1])

    def misfit(self, other: "Origin") -> str | None:
        """How these patches differ from `other`, if one basis cannot serve both."""
        if (self.sides, self.channels) != (other.sides, other.channels):
            return f"{self}; it has {other}"
        least, most = sorted((self.span, other.span))
        if self.dtype != other.dtype and 0 < OTHER_UNIT * least < most:
            return f"{self.dtype} that spans {self.span:g}; it has {other.dtype} that spans {other.span:g}"
        return None


@dataclass(frozen=True, eq=False, repr=False)
class Basis(ShownInNotebooks):
    """A mean, and the covariance's orthonormal eigenvectors by falling eigenvalue. `fit` makes one.

    Attributes
    ----------
    mean : array
        The mean patch, as a vector with the channels varying fastest.
    components : array
        An eigenvector in each row, with its largest entry positive.
    eigenvalues : array
        Their variances.
    count : int
        How many vectors were fitted.

    Examples
    --------
    >>> pca.fit(np.eye(32), patch=4).save("basis.npz")
    >>> basis = pca.Basis.load("basis.npz")
    >>> basis.project(np.eye(4).ravel(), k=2).round(2).tolist()
    [1.75, 0.0]
    """

    mean: Array
    components: Array
    eigenvalues: Array
    count: int
    origin: Origin | None = None

    main_chart = "pcadenoise.report.spectrum:basis_chart"

    def __repr__(self) -> str:
        source = self.origin or f"vectors of {len(self.mean)}"
        return f"<Basis of {len(self.components)} components, from {self.count:,} {source}>"

    def save(self, path: str | PathLike[str]) -> None:
        """Write the basis as an .npz file of plain arrays."""
        from pcadenoise.core.basis_file import save

        save(self, path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Basis":
        """Read a basis that `save` wrote."""
        from pcadenoise.core.basis_file import load

        return load(path)

    def check_fits(self, patches: Origin) -> None:
        """Refuse patches of another shape or unit than those that were fitted."""
        if self.origin and (misfit := self.origin.misfit(patches)):
            raise PcaDenoiseError(f"the basis does not fit the input, being for {misfit}")
        if math.prod(patches.patch) * patches.channels != len(self.mean):
            raise PcaDenoiseError(f"the basis is for vectors of {len(self.mean)} values, and the input has {patches}")

    @classmethod
    def of(cls, moments: Moments, ddof: int = 0) -> "Basis":
        return cls(moments.mean, *eigen(moments.covariance(ddof)), moments.count)

    @classmethod
    def of_rows(cls, rows: Array, ddof: int = 0) -> "Basis":
        """The basis of (count, length) rows. Fewer rows than columns give only `count` components, and quickly."""
        with serial_blas():
            if len(rows) >= rows.shape[1]:
                return cls.of(Moments.of(rows), ddof)
            mean, centred = centre(rows)
            span, coordinates = np.linalg.qr(centred.T)
            inner = cls.of(Moments.of(coordinates.T), ddof)
            return cls(mean, _signed(inner.components @ span.T), inner.eigenvalues, len(rows))

    @property
    def variance_total(self) -> float:
        return self.variance_lost(0)

    def variance_lost(self, k: int) -> float:
        """The sum of the eigenvalues beyond the top `k`."""
        check_count("k", k, least=0)
        return float(self.eigenvalues[k:].sum())

    def project(self, vectors: Array, k: int | None = None) -> Array:
        """(..., length) → (..., k): the scores on the top `k` components (by default, all)."""
        return _times(vectors - self.mean, self.components[:k].T)

    def expand(self, scores: Array) -> Array:
        """(..., k) → (..., length): the vectors that the scores stand for."""
        vectors = _times(scores, self.components[: scores.shape[-1]])
        vectors += self.mean
        return vectors


def eigen(covariance: Array) -> tuple[Array, Array]:
    """The components (rows, largest entry positive) and eigenvalues (falling, never negative) of a covariance."""
    if not np.isfinite(covariance).all():
        raise PcaDenoiseError("the values are too large to square in 64-bit floats; express them in a larger unit")
    with serial_blas():
        eigenvalues, vectors = np.linalg.eigh(covariance)
    return _signed(vectors.T[::-1]), np.maximum(eigenvalues[::-1], 0)


def _signed(components: Array) -> Array:
    largest = np.take_along_axis(components, np.abs(components).argmax(axis=1)[:, None], axis=1)
    return np.ascontiguousarray(components * np.sign(largest))


def _times(vectors: Array, matrix: Array) -> Array:
    # As one matrix product; `@` would loop over the leading axes.
    return (vectors.reshape(-1, vectors.shape[-1]) @ matrix).reshape(*vectors.shape[:-1], matrix.shape[1])
