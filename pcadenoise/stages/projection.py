"""The textbook method: split into patches, fit a basis, keep the top k components, reconstruct."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.basis import Basis
from pcadenoise.core.errors import OptionError, check_count, check_number
from pcadenoise.core.layout import MAX_CHANNELS
from pcadenoise.core.moments import Moments
from pcadenoise.core.patches import Grid, default_size
from pcadenoise.core.rank import rank_above_noise, rank_for_variance
from pcadenoise.core.samples import fill_gaps, find_gaps, may_have_gaps
from pcadenoise.core.tiles import Tiled
from pcadenoise.pipeline import Run, Stage

OVERLAPS = {1: 4, 2: 4, 3: 2}  # along each axis, by their number; more cost much time and gain little
LEAST_WHOLE_SHARE = 0.1  # with fewer gap-free patches than this, the patches with filled gaps are fitted too


@dataclass(frozen=True)
class Patches(Stage):
    """Split the data into patches of `size` (a number, or one per axis), side by side or overlapping."""

    size: int | Sequence[int] | None = None
    overlap: bool = False

    def __post_init__(self) -> None:
        if self.size is not None:
            for side in self.size if isinstance(self.size, list | tuple) else [self.size]:
                check_count("the patch size", side)

    def __call__(self, run: Run) -> Run:
        size = self._fitted_size(run.data)
        overlaps = OVERLAPS[len(size)] if self.overlap else 1
        grid = Grid(run.data.space, size, tuple(max(1, side // overlaps) for side in size))
        data, whole = run.data, None
        if may_have_gaps(data.dtype, data.no_data) and data.summary.gaps:
            data, whole = data.map(partial(fill_gaps, summary=data.summary)), _whole_patches(data, grid)
        patches = grid.split(data).map(lambda block: block.astype(float), dtype=float)
        return run.replace(grid=grid, patches=patches, whole_patches=whole)

    def _fitted_size(self, data: Tiled) -> Shape:
        dimensions = len(data.space)
        asked = default_size(dimensions, data.channels) if self.size is None else self.size
        if np.ndim(asked) and np.size(asked) != dimensions:
            raise OptionError(f"the patch size {asked} must be one number, or one for each of {dimensions} axes")
        size = tuple(int(min(pair)) for pair in np.broadcast(asked, data.space))
        if (length := math.prod(size) * data.channels) > MAX_CHANNELS:
            raise OptionError(f"patches of {length} values are over the limit of {MAX_CHANNELS}; use a smaller patch")
        return size


@dataclass(frozen=True)
class Standardise(Stage):
    """Scale each value of the patches to mean 0 and variance 1, so units do not matter. `reconstruct` undoes it."""

    def __call__(self, run: Run) -> Run:
        if run.has("basis") or run.has("scaling"):
            raise OptionError("stage 'standardise' is out of order; it goes once, between 'patches' and 'fit'")
        moments = _moments(run)
        mean, deviation = moments.mean, np.sqrt(moments.covariance().diagonal())
        scale = np.where(deviation > 0, deviation, 1)
        return run.replace(patches=run.patches.map(lambda block: (block - mean) / scale), scaling=(mean, scale))


@dataclass(frozen=True)
class Fit(Stage):
    """Find the eigenvectors and eigenvalues of the patches' covariance."""

    def __call__(self, run: Run) -> Run:
        return run.replace(basis=Basis.of(_moments(run)))


@dataclass(frozen=True)
class Truncate(Stage):
    """Keep the top `k` components: a number, "auto" for those above the noise, or enough for a share of `variance`."""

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
            raise OptionError(f"k is {k}, but the patches have {available} components; lower k or use a larger patch")
        scores = run.scores.map(lambda block: block[..., :k], channels=k) if run.has("scores") else run.projected(k)
        return run.replace(scores=scores).measured(k=k)

    def _rank(self, run: Run) -> int:
        if self.variance is not None:
            return rank_for_variance(run.basis, self.variance)
        if self.k is None or self.k == "auto":
            is_known = run.has("noise") and not run.has("scaling")
            return rank_above_noise(run.basis, float(np.mean(np.square(run.noise.sigma))) if is_known else None)
        return int(self.k)


@dataclass(frozen=True)
class Reconstruct(Stage):
    """Turn the scores back into samples of the input's dtype, averaging where patches overlap."""

    def __call__(self, run: Run) -> Run:
        patches = run.scores.map(run.basis.expand, channels=run.patches.channels, dtype=float)
        if run.has("scaling"):
            mean, scale = run.scaling
            patches = patches.map(lambda block: block * scale + mean)
        samples, summary = run.grid.join(patches), run.summary
        if (is_constant := summary.low == summary.high).any():  # round-off must not move these
            samples = samples.map(lambda block: np.where(is_constant, summary.low, block))
        return run.replace(result=samples.cast_like(run.data))


def fitted_rows(run: Run, value: Tiled) -> Tiled:
    """`value`, which has a vector per patch, with blocks that hold only the rows of the patches that are fitted."""
    whole = run.parts.get("whole_patches")
    return value if whole is None else value.map(lambda block, keep: block[keep[..., 0]], whole)


def _moments(run: Run) -> Moments:
    return fitted_rows(run, run.patches).reduce(Moments.of, Moments.merge)


def _whole_patches(data: Tiled, grid: Grid) -> Tiled | None:
    """Which patches have no gap outside the dead channels; None if too few to fit on."""
    dead, no_data = data.summary.dead, data.no_data

    def is_present(block: Array) -> Array:
        return np.min(~find_gaps(block, no_data) | dead, axis=-1, keepdims=True)

    present = grid.split(data.map(is_present, channels=1, dtype=bool))
    whole = present.map(lambda block: block.all(axis=-1, keepdims=True), channels=1)
    return whole if whole.reduce(np.count_nonzero, np.add) >= LEAST_WHOLE_SHARE * math.prod(whole.shape) else None
