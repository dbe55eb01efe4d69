"""The textbook method, from the patches on: fit a basis, keep the top k components, reconstruct."""

import dataclasses
from dataclasses import dataclass
from os import PathLike
from typing import Literal, TypeAlias

import numpy as np

from pcadenoise.core.basis import Basis, Origin
from pcadenoise.core.errors import OptionError, check_count, check_number
from pcadenoise.core.gathering import Gathered
from pcadenoise.core.rank import rank_above_noise, rank_for_variance
from pcadenoise.core.samples import check_result_dtype
from pcadenoise.pipeline import Run, Stage
from pcadenoise.stages.component_noise import component_noise
from pcadenoise.stages.patches import Patches, PatchSize, fitted_rows

BasisChoice: TypeAlias = Basis | str | PathLike[str] | None


@dataclass(frozen=True)
class Fit(Stage):
    """Find the eigenvectors and eigenvalues of the patches' covariance.

    Parameters
    ----------
    basis : Basis or path, optional
        One that was fitted before, to use instead. It is refused if it does not fit the patches.

    Examples
    --------
    >>> pca.Pipeline([pca.stages.Patches(4), pca.stages.Fit()]).run(np.eye(32)).basis.components.shape
    (16, 16)
    """

    basis: BasisChoice = None

    def __call__(self, run: Run) -> Run:
        if self.basis is None:
            return run.replace(basis=dataclasses.replace(gathered(run).basis(), origin=origin_of(run)))
        if run.has("scaling"):
            raise OptionError("a basis that was fitted before does not go with 'standardise'")
        basis = as_basis(self.basis)
        basis.check_fits(origin_of(run))
        return run.replace(basis=basis)


@dataclass(frozen=True)
class FittedPatches(Stage):
    """`patches` of the size that a basis was fitted on, followed by `fit` with that basis."""

    basis: Basis
    overlap: bool = False

    def __call__(self, run: Run) -> Run:
        origin, dimensions = self.basis.origin, len(run.data.space)
        if origin is None:
            raise OptionError("this basis was not fitted on patches; make one with fit")
        if len(origin.sides) > dimensions:
            raise OptionError(f"the basis is for {origin}, but the input has {dimensions} axes of space")
        size: PatchSize = "whole" if origin.is_whole else (1,) * (dimensions - len(origin.sides)) + origin.sides
        return Fit(self.basis)(Patches(size, self.overlap)(run))


@dataclass(frozen=True)
class Truncate(Stage):
    """Keep the top `k` components.

    Parameters
    ----------
    k : int or "auto", optional
        Their number; "auto" keeps those that stand above the noise.
    variance : float, optional
        Instead of `k`: keep enough for this share of the variance.

    Examples
    --------
    >>> from pcadenoise.stages import Fit, Patches, Truncate
    >>> pca.Pipeline([Patches(4), Fit(), Truncate(variance=0.99)]).run(np.eye(32)).measures
    {'k': 1}
    """

    k: int | Literal["auto"] | None = None
    variance: float | None = None

    def __post_init__(self) -> None:
        if (self.k is None) == (self.variance is None):
            raise OptionError("give either k (a number of components) or variance (the share to keep)")
        if self.variance is not None:
            check_number("variance, the share to keep,", self.variance, 0, 1)
        elif isinstance(self.k, float) and 0 < self.k < 1:
            raise OptionError(f"k counts components; to keep a share of the variance, give variance {self.k}")
        elif self.k != "auto":
            check_count("k", self.k)

    def __call__(self, run: Run) -> Run:
        k, available = self._rank(run), run.scores.channels
        if k > available:
            cure = "use a larger patch" if available == len(run.basis.mean) else "keep or fit more"
            raise OptionError(f"k is {k}, but the patches have {available} components; lower k or {cure}")
        scores = run.scores.map(lambda block: block[..., :k], channels=k) if run.has("scores") else run.projected(k)
        return run.replace(scores=scores).measured(k=k)

    def _rank(self, run: Run) -> int:
        if self.variance is not None:
            return rank_for_variance(run.basis, self.variance)
        if self.k is None or self.k == "auto":
            return rank_above_noise(run.basis, component_noise(run))
        return int(self.k)


@dataclass(frozen=True)
class Reconstruct(Stage):
    """Turn the scores back into samples, averaging where patches overlap.

    Parameters
    ----------
    dtype : "float32" or "float64", optional
        The result's type; by default the input's. Integers are rounded to their nearest or, from overlapping
        patches, so that local means hold.

    Examples
    --------
    >>> from pcadenoise.stages import Fit, Patches, Reconstruct
    >>> np.allclose(pca.Pipeline([Patches(4), Fit(), Reconstruct()]).run(np.eye(32)).output(), np.eye(32))
    True
    """

    dtype: str | None = None

    def __post_init__(self) -> None:
        check_result_dtype(self.dtype)

    def __call__(self, run: Run) -> Run:
        patches = run.scores.map(run.basis.expand, channels=run.patches.channels, dtype=float)
        if run.has("scaling"):
            mean, scale = run.scaling
            patches = patches.map(lambda block: block * scale + mean)
        samples, summary = run.grid.join(patches), run.summary
        if (is_constant := summary.low == summary.high).any():  # round-off must not move these
            samples = samples.map(lambda block: np.where(is_constant, summary.low, block))
        return run.with_result(samples, self.dtype, keep_means=run.grid.step != run.grid.size)


def fitting_stages(patch: PatchSize = None, basis: BasisChoice = None, *, overlap: bool = False) -> list[Stage]:
    """The stages that give a run its patches and their basis: a new one, or `basis`, which has its own patch size."""
    if basis is None:
        return [Patches(patch, overlap), Fit()]
    return (
        [FittedPatches(as_basis(basis), overlap)] if patch is None else [Patches(patch, overlap), Fit(as_basis(basis))]
    )


def as_basis(basis: BasisChoice) -> Basis:
    if not isinstance(basis, Basis | str | PathLike):
        raise OptionError(f"basis must be a Basis or the path of a saved one, not {type(basis).__name__}")
    return basis if isinstance(basis, Basis) else Basis.load(basis)


def gathered(run: Run) -> Gathered:
    return fitted_rows(run, run.patches).reduce(Gathered.of, Gathered.merge)


def origin_of(run: Run) -> Origin:
    return Origin(run.grid.size, run.data.channels, run.grid.is_whole, run.data.dtype.name, run.summary.span)
