"""The principal components of a set of vectors, and projection on them."""

from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import PcaDenoiseError, check_count
from pcadenoise.core.moments import Moments, centre
from pcadenoise.core.threads import serial_blas


@dataclass(frozen=True, eq=False)
class Basis:
    """A mean, and the covariance's orthonormal eigenvectors by falling eigenvalue.

    Each row of `components` is one eigenvector, with its largest entry positive. `count` vectors were fitted.
    """

    mean: Array
    components: Array
    eigenvalues: Array
    count: int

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
