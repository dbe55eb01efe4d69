"""Planes as one flat array, in which a patch of any dimension is a start plus fixed offsets."""

import math
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from pcadenoise.core.arrays import Shape
from pcadenoise.core.compiled import subkernel, uncounted_kernel
from pcadenoise.core.errors import check_count
from pcadenoise.denoising.lanes import LANES, add_into, broadcast, load, splat, store, store_part
from pcadenoise.denoising.matrices import Floats, Indices

SLACK = 2 * LANES  # room to load past a canvas's end


class Stencil(NamedTuple):
    """Where a patch's samples lie. A run is up to `LANES` of them side by side."""

    offsets: Indices  # (length,) of each sample from the patch's start, channel by channel
    runs: Indices  # (runs,) the position in the patch at which each run begins
    width: int  # the patch's last side
    window: Floats  # (runs, LANES) each sample's weight in the average; zero past the run's end


class Groups(NamedTuple):
    """Group `i` holds the patches that start at `starts[bounds[i]:bounds[i + 1]]`."""

    starts: Indices
    bounds: Indices

    @property
    def sizes(self) -> Indices:
        return np.diff(self.bounds)


def flatten(planes: Floats, extra: int = 0) -> Floats:
    """A flat copy of (channels, *space) planes, followed by zeros."""
    canvas = np.empty(planes.size + SLACK + extra, np.float32)
    canvas[planes.size :] = 0
    canvas[: planes.size].reshape(planes.shape)[...] = planes
    return canvas


def lattice(shape: Shape, *coordinates: Indices) -> Indices:
    """The flat index in an array of this shape of every combination of coordinates."""
    flat = np.zeros((), np.intp)
    for length, along in zip(shape, coordinates, strict=True):
        flat = np.add.outer(flat * length, along)
    return flat


def stepping(length: int, patch: int, step: int, phase: int = 0) -> Indices:
    """Starts along one axis, `step` apart, and always the first and last, so that all is covered."""
    check_count("step", step)
    last = length - patch
    step = min(step, patch)
    return np.unique(np.r_[0, phase % step : last : step, last])


@lru_cache(maxsize=16)
def every_nth_patch(space: Shape, patch: Shape, step: int) -> Indices:
    return lattice(space, *(stepping(length, side, step) for length, side in zip(space, patch, strict=True))).ravel()


@lru_cache
def taper(length: int, beta: float) -> Floats:
    """Weights along one axis of a patch, whose middle is estimated better than its edge."""
    return np.kaiser(length, beta if length > 2 else 0).astype(np.float32)


@lru_cache(maxsize=256)
def make_stencil(shape: Shape, patch: Shape, beta: float = 0.0) -> Stencil:
    """The stencil of a patch with every channel of planes shaped (channels, *space)."""
    offsets = lattice(shape, *map(np.arange, (shape[0], *patch)))
    weights = np.ones(shape[0], np.float32)
    for length in patch:
        weights = np.multiply.outer(weights, taper(length, beta))
    width = patch[-1]
    rows = np.pad(weights.reshape(-1, width), ((0, 0), (0, -width % LANES)))
    runs = np.add.outer(np.arange(0, offsets.size, width), np.arange(0, width, LANES)).ravel()
    return Stencil(offsets.ravel(), runs, int(width), rows.reshape(-1, LANES))


class Tally(NamedTuple):
    """Filtered patches on their way to an average."""

    stencil: Stencil
    sums: Floats  # a canvas of the weighted patches, added up
    weights: Floats  # (positions,) the patches' weights, at their starts


class Average:
    """The weighted average of overlapping patches, which may differ in shape."""

    def __init__(self, shape: Shape, beta: float) -> None:
        self._shape, self._beta = shape, beta
        self._sums = np.zeros(math.prod(shape) + SLACK, np.float32)
        self._weights: dict[Shape, Floats] = {}

    def tally(self, patch: Shape) -> Tally:
        """Where kernels add patches of this shape."""
        weights = self._weights.setdefault(patch, np.zeros(math.prod(self._shape[1:]), np.float32))
        return Tally(make_stencil(self._shape, patch, self._beta), self._sums, weights)

    def planes(self) -> Floats:
        covered = reduce(np.add, (self._spread(weights, patch) for patch, weights in self._weights.items()))
        return (self._sums[:-SLACK].reshape(self._shape[0], -1) / covered).reshape(self._shape)

    def _spread(self, weights: Floats, patch: Shape) -> Floats:
        """From the weight at each patch's start to the weight on each sample, an axis at a time."""
        for axis, length in enumerate(patch):
            spread = np.zeros(len(weights), np.float32)
            _convolve(weights, taper(length, self._beta), math.prod(self._shape[axis + 2 :]), spread)
            weights = spread
        return weights


@uncounted_kernel
def _convolve(values: Floats, taps: Floats, stride: int, out: Floats) -> None:
    for index, tap in enumerate(taps):
        shifted = out[index * stride :]
        for place in range(len(shifted)):
            shifted[place] += tap * values[place]


@subkernel
def gather(canvas: Floats, starts: Indices, stencil: Stencil, patches: Floats) -> None:
    """Copy the patches at `starts` into rows. Each run overwrites the overshoot of the last."""
    for run in stencil.runs:
        offset = stencil.offsets[run]
        for row, start in enumerate(starts):
            if stencil.width <= 8:  # all that one register holds, with AVX2
                store_part(patches, (row, run), load(canvas, start + offset), 8)
            else:
                store(patches, (row, run), load(canvas, start + offset))
    for row in range(len(starts)):
        store(patches, (row, len(stencil.offsets)), splat(0))


@subkernel
def scatter(patches: Floats, base: Floats, weights: Floats, starts: Indices, tally: Tally) -> None:
    """Add `base` plus each row of `patches` to the tally, with its weight and under the window."""
    stencil = tally.stencil
    for row, start in enumerate(starts):
        tally.weights[start] += weights[row]
        weight = broadcast(weights, row)
        for index, run in enumerate(stencil.runs):
            place = start + stencil.offsets[np.uintp(run)]
            share = (load(base, run) + load(patches, (row, run))) * load(stencil.window, (index, 0)) * weight
            # Overlapping writes wait for each other, so each is no wider than it has to be.
            if stencil.width <= 4:
                add_into(tally.sums, place, share, 4)
            elif stencil.width <= 8:
                add_into(tally.sums, place, share, 8)
            else:
                add_into(tally.sums, place, share, LANES)
