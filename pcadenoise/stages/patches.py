"""Stages that cut the data into patches, and scale them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.errors import OptionError, check_count
from pcadenoise.core.layout import MAX_CHANNELS
from pcadenoise.core.moments import Moments
from pcadenoise.core.patches import Grid, default_size
from pcadenoise.core.samples import fill_gaps, find_gaps, may_have_gaps
from pcadenoise.core.tiles import Tiled
from pcadenoise.pipeline import Run, Stage

PatchSize: TypeAlias = int | Sequence[int] | Literal["whole"] | None

OVERLAPS = {1: 4, 2: 4, 3: 2}  # along each axis, by their number; more cost much time and gain little
LEAST_WHOLE_SHARE = 0.1  # with fewer gap-free patches than this, the patches with filled gaps are fitted too


@dataclass(frozen=True)
class Patches(Stage):
    """Split the data into patches, side by side or overlapping. After a denoiser, its result is split.

    Parameters
    ----------
    size : int, sequence of int or "whole", optional
        One side, or one for each axis of space. "whole" makes each picture, frame or signal one patch.
    overlap : bool
        Whether patches overlap, which suits denoising.

    Examples
    --------
    >>> pca.Pipeline([pca.stages.Patches(4)]).run(np.eye(32)).patches.shape
    (8, 8, 16)
    """

    size: PatchSize = None
    overlap: bool = False

    def __post_init__(self) -> None:
        if self.size is not None and not self._is_whole:
            for side in self.size if isinstance(self.size, list | tuple) else [self.size]:
                check_count("the patch size", side)

    def __call__(self, run: Run) -> Run:
        run = run.continued() if run.is_denoised else run
        data, gap_free = run.visible, None
        size = self._size_for(data)
        overlaps = OVERLAPS[len(size)] if self.overlap else 1
        grid = Grid(data.space, size, tuple(max(1, side // overlaps) for side in size), self._is_whole)
        if may_have_gaps(data.dtype, data.no_data) and data.summary.gaps:
            data, gap_free = data.map(partial(fill_gaps, summary=data.summary)), _gap_free_patches(data, grid)
        patches = grid.split(data).map(lambda block: block.astype(float), dtype=float)
        return run.replace(grid=grid, patches=patches, whole_patches=gap_free)

    @property
    def _is_whole(self) -> bool:
        return isinstance(self.size, str) and self.size == "whole"

    def _size_for(self, data: Tiled) -> Shape:
        dimensions = len(data.space)
        if self._is_whole:
            return (1, *data.space[1:]) if dimensions == 3 else data.space
        asked = default_size(dimensions, data.channels) if self.size is None else self.size
        if np.ndim(asked) and np.size(asked) != dimensions:
            raise OptionError(f"the patch size {asked} must be one number, or one for each of {dimensions} axes")
        size = tuple(int(min(pair)) for pair in np.broadcast(asked, data.space))
        if (length := math.prod(size) * data.channels) > MAX_CHANNELS:
            raise OptionError(f"patches of {length} values are over the limit of {MAX_CHANNELS}; use a smaller patch")
        return size


@dataclass(frozen=True)
class Standardise(Stage):
    """Scale each value of the patches to mean 0 and variance 1, so units do not matter. `reconstruct` undoes it.

    Examples
    --------
    >>> from pcadenoise.stages import Fit, Patches, Standardise
    >>> noise = np.random.default_rng(0).normal(0, 50, (32, 32))
    >>> round(pca.Pipeline([Patches(2), Standardise(), Fit()]).run(noise).basis.variance_total, 6)
    4.0
    """

    def __call__(self, run: Run) -> Run:
        if run.has("basis") or run.has("scaling"):
            raise OptionError("stage 'standardise' is out of order; it goes once, between 'patches' and 'fit'")
        if run.patches.channels > MAX_CHANNELS:
            raise OptionError(f"patches of over {MAX_CHANNELS} values cannot be standardised")
        moments = fitted_rows(run, run.patches).reduce(Moments.of, Moments.merge)
        mean, deviation = moments.mean, np.sqrt(moments.covariance().diagonal())
        scale = np.where(deviation > 0, deviation, 1)
        return run.replace(patches=run.patches.map(lambda block: (block - mean) / scale), scaling=(mean, scale))


def fitted_rows(run: Run, value: Tiled) -> Tiled:
    """`value`, which has a vector per patch, with blocks that hold only the rows of the patches that are fitted."""
    gap_free = run.parts.get("whole_patches")
    return value if gap_free is None else value.map(lambda block, keep: block[keep[..., 0]], gap_free)


def _gap_free_patches(data: Tiled, grid: Grid) -> Tiled | None:
    """Which patches have no gap outside the dead channels; None if too few to fit on."""
    dead, no_data = data.summary.dead, data.no_data

    def is_present(block: Array) -> Array:
        return np.min(~find_gaps(block, no_data) | dead, axis=-1, keepdims=True)

    present = grid.split(data.map(is_present, channels=1, dtype=bool))
    free = present.map(lambda block: block.all(axis=-1, keepdims=True), channels=1)
    return free if free.reduce(np.count_nonzero, np.add) >= LEAST_WHOLE_SHARE * math.prod(free.shape) else None
