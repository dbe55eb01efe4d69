"""Noisy planes, with what is known of their noise."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.errors import OptionError
from pcadenoise.denoising.matrices import Floats, Indices

NOISE_FLOOR = 1e-3  # white noise added to a covariance, which compressed files leave nearly singular


@dataclass(frozen=True, eq=False)
class Planes:
    """Samples (channels, *space) whose noise is independent between channels.

    `correlation` (channels, *lags) is the noise's autocovariance, with lag 0 in the centre. None stands for white
    noise of variance 1. If it varies with place, `local` (channels, *cells, *lags) holds it for cells that divide the
    space evenly. `profile` (channels,) holds the channels' means from before each was centred, if known. `pilot` is an
    earlier estimate of the clean samples. The noise is stated `strength` times stronger than it was measured.
    """

    samples: Floats
    correlation: Array | None = None
    profile: Array | None = None
    local: Array | None = None
    pilot: Floats | None = None
    strength: float = 1.0

    @property
    def space(self) -> Shape:
        return self.samples.shape[1:]

    @property
    def guide(self) -> Floats:
        """The cleanest samples at hand."""
        return self.samples if self.pilot is None else self.pilot

    @property
    def cells(self) -> Shape:
        """How many cells lie along each axis."""
        return (1,) * len(self.space) if self.local is None else self.local.shape[1 : self.samples.ndim]

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, channels: slice) -> "Planes":
        correlation, local, pilot = _through(lambda part: part[channels], self.correlation, self.local, self.pilot)
        return Planes(self.samples[channels], correlation, None, local, pilot)

    def fit(self, patch: Shape) -> Shape:
        """The patch, shrunk where an axis is shorter."""
        if len(patch) != len(self.space) or min(patch) < 1:
            raise OptionError(f"a patch needs a positive side for each of the {len(self.space)} axes, not {patch}")
        return tuple(map(min, patch, self.space))

    def cells_at(self, starts: Indices, patch: Shape) -> Indices:
        """The cell that holds the middle of the patch at each flat start."""
        if self.local is None:
            return np.zeros(len(starts), np.intp)
        axes = zip(np.unravel_index(starts, self.space), patch, self.cells, self.space, strict=True)
        return np.ravel_multi_index([(at + side // 2) * count // end for at, side, count, end in axes], self.cells)

    def variances(self) -> Array:
        """(channels,) the noise's variance in a sample."""
        if self.correlation is None:
            return np.ones(len(self))
        return self.correlation[:, *(lags // 2 for lags in self.correlation.shape[1:])]

    def levels(self) -> Floats:
        """The noise's standard deviation at each sample, shaped like the samples."""
        if self.local is None:
            variances = self.variances().reshape(-1, *(1 for _ in self.space))
        else:
            down, across = map(_interpolation, self.space[-2:], self.cells[-2:])
            lag_zero = (lags // 2 for lags in self.local.shape[self.samples.ndim :])
            variances = down @ self.local[..., *lag_zero] @ across.T
        return np.broadcast_to(np.sqrt(variances + NOISE_FLOOR, dtype=np.float32), self.samples.shape)

    def autocovariances(self, patch: Shape) -> Array:
        """(channels, cells, *lags) in each cell, at the lags that occur in a patch. The noise must not be white."""
        assert self.correlation is not None
        lags = self.correlation.shape[1:]
        table = (self.correlation if self.local is None else self.local).reshape(len(self), -1, *lags)
        wanted = np.zeros((*table.shape[:2], *(2 * side - 1 for side in patch)), table.dtype)
        reach = [min(count // 2, side - 1) for count, side in zip(lags, patch, strict=True)]
        _around_centre(wanted, reach)[...] = _around_centre(table, reach)
        wanted *= math.prod(np.ix_(*map(_fading, lags, patch)))
        _around_centre(wanted, [0] * len(patch))[...] += NOISE_FLOOR
        return wanted

    def covariances(self, patch: Shape) -> Array:
        """(cells, length, length) the noise's covariance in a patch of all the channels; of length 0 if white."""
        if self.correlation is None:
            return np.empty((1, 0, 0))
        places, area = np.indices(patch).reshape(len(patch), -1), math.prod(patch)
        lags = [along[:, None] - along + side - 1 for along, side in zip(places, patch, strict=True)]
        table = self.autocovariances(patch)
        blocks = table.reshape(*table.shape[:2], -1).take(np.ravel_multi_index(lags, table.shape[2:]), axis=-1)
        matrices = np.zeros((blocks.shape[1], len(self), area, len(self), area), blocks.dtype)
        for channel, block in enumerate(blocks):
            matrices[:, channel, :, channel] = block
        return matrices.reshape(len(matrices), len(self) * area, -1)

    def coarser(self, samples: Floats, mixing: Callable[[Array, float], Array]) -> "Planes":
        """Planes for `samples`, a smaller copy of these in which white noise keeps its variance.

        `mixing(lags, scale)` is the matrix that takes an autocovariance along one axis to the smaller copy's.
        """

        def shrink(table: Array) -> Array:
            for axis, (fine, coarse) in enumerate(zip(self.space, samples.shape[1:], strict=True), -len(self.space)):
                if coarse < fine:
                    matrix = mixing(np.arange(table.shape[axis]) - table.shape[axis] // 2, coarse / fine)
                    table = np.moveaxis(np.tensordot(matrix.astype(table.dtype), table, (1, axis)), 0, axis)
            return table

        correlation, local = _through(shrink, self.correlation, self.local)
        return Planes(samples, correlation, None, local)


def _interpolation(length: int, cells: int) -> Floats:
    """(length, cells): linear, between the cells' centres."""
    places = np.clip((np.arange(length) + 0.5) * cells / length - 0.5, 0, cells - 1)
    return np.maximum(0, 1 - np.abs(places[:, None] - np.arange(cells))).astype(np.float32)


def _fading(count: int, side: int) -> Array:
    """Weights for the lags in a patch: Bartlett's window, if it outreaches the `count` that are known.

    Cut off sharply, its covariance could have negative eigenvalues, under which a filter's gain has no bound.
    """
    known = count // 2
    return np.maximum(1 - np.abs(np.arange(1 - side, side)) * (side > known) / max(known, 1), 0)


def _around_centre(table: Array, reach: list[int]) -> Array:
    ends = zip(table.shape[2:], reach, strict=True)
    return table[:, :, *(slice(count // 2 - far, count // 2 + far + 1) for count, far in ends)]


def _through(function: Callable[[Array], Array], *arrays: Array | None) -> list[Array | None]:
    return [None if array is None else function(array) for array in arrays]
