"""A bounded, repeatable sample of the data, and the small blocks in which noise is measured."""

import math
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.core.regions import Region
from pcadenoise.core.samples import Summary
from pcadenoise.core.spread import spread_over
from pcadenoise.core.tasks import scheduler
from pcadenoise.core.tiles import Tiled
from pcadenoise.noise.wild import wild_as_nan

WINDOW = {1: (4096,), 2: (64, 64), 3: (4, 64, 64)}  # by axes of space
GRID = 16  # windows lie on JPEG's
FEWEST_POSITIONS = 2**18  # gives the level within about 1%; large data can afford a sample four times this
FEWEST_SPECTRA = 2**12  # many channels predict each other, which leaves little but noise
SHARE = 1 / 8  # of data in between
MOST_VALUES = 3 * 2**20
ROUND_OFF = 1e-7  # of the range: a level below this is that of float32, and no noise
WHOLE_ENOUGH = 0.9  # of a block's samples
FEWEST_BLOCKS = 1000  # with fewer, blocks overlap by half


def sample_windows(data: Tiled) -> Array:
    """(windows, *space, channels) with gaps and wild values as NaN: all of small data, else evenly spread boxes."""
    total = math.prod(data.shape[:-1])
    wanted = min(np.clip(total * SHARE, FEWEST_POSITIONS, 4 * FEWEST_POSITIONS), MOST_VALUES / data.channels)
    if data.channels > MAX_PICTURE_CHANNELS:
        wanted = min(wanted, max(total * SHARE, FEWEST_SPECTRA))
    window = data.space if total <= wanted else _window_within(data.space, wanted)
    regions = _spread_boxes(data.batch, data.space, window, wanted)
    return wild_as_nan(np.stack(list(scheduler.get()(map(data.task_for, regions)))), data.no_data)


def thinned(windows: Array, positions: int) -> Array:
    """Evenly spread boxes from `windows`, with about this many positions; all of them if that would save little."""
    count, *space, _ = windows.shape
    if count * math.prod(space) < 1.25 * positions:
        return windows
    regions = _spread_boxes((count,), tuple(space), tuple(map(min, space, WINDOW[len(space)])), positions)
    return np.stack([windows[region.item][region.spans] for region in regions])


def finite_range(windows: Array) -> tuple[Array, Array]:
    """Each channel's least and greatest sample; 0 for a dead one."""
    summary = Summary.of(windows.reshape(-1, *windows.shape[-2:]))
    return np.where(summary.dead, 0, summary.low), np.where(summary.dead, 0, summary.high)


@dataclass(frozen=True, eq=False)
class Blocks:
    """Blocks of `shape` from every channel. Noise shows in their cosine transforms where the data are flat."""

    shape: Shape
    brightness: Array  # (channels, blocks): each block's mean
    coefficients: Array  # (channels, blocks, frequencies), in C order; the first, the mean's, is 0
    repeats: Array  # (channels, blocks): the share of samples that equal the one before
    redundancy: float  # how many times over the blocks hold each sample

    @classmethod
    def of(cls, windows: Array, side: int) -> "Blocks":
        space = windows.shape[1:-1]
        shape = tuple(length if length < 1.5 * side else side for length in space)
        overlap = 1 + (windows.size < FEWEST_BLOCKS * math.prod(shape) * min(windows.shape[-1], MAX_PICTURE_CHANNELS))
        steps = (slice(None, None, max(1, length // overlap)) for length in shape)
        views = sliding_window_view(np.moveaxis(windows, -1, 0), shape, tuple(range(2, windows.ndim)))[:, :, *steps]
        samples = np.array(views, float, order="C").reshape(windows.shape[-1], -1, math.prod(shape))
        brightness = samples.mean(axis=-1) if np.isfinite(windows).all() else mean_without_gaps(samples)
        repeats = np.count_nonzero(samples[..., 1:] == samples[..., :-1], axis=-1) / max(1, math.prod(shape) - 1)
        samples -= brightness[..., None]
        return cls(shape, brightness, cosine_transform(samples, shape), repeats, max(1, samples.size / windows.size))

    @cached_property
    def usable(self) -> Array:
        """(channels, blocks): which are not constant, and have few gaps."""
        return (self.repeats < 1) & (math.prod(self.shape) > 1)

    @property
    def frequencies(self) -> Array:
        """Each coefficient's distance from frequency 0, in units of Nyquist's."""
        return radial_frequencies(self.shape).ravel()


def radial_frequencies(shape: Shape) -> Array:
    return np.sqrt(sum(axis**2 for axis in np.ix_(*(np.arange(length) / length for length in shape))))


def along(axis: int, matrix: Any, values: Array) -> Array:
    """A dense or sparse matrix times one axis of `values`."""
    moved = values.swapaxes(0, axis)
    return (matrix @ moved.reshape(len(moved), -1)).reshape(-1, *moved.shape[1:]).swapaxes(0, axis)


@cache
def cosines(length: int) -> Array:
    """The orthonormal DCT-II, a row for each frequency."""
    waves = np.cos(np.outer(np.arange(length), np.arange(length) + 0.5) * np.pi / length)
    return waves / np.linalg.norm(waves, axis=1, keepdims=True)


def cosine_transform(samples: Array, shape: Shape) -> Array:
    """Of blocks of `shape`, each of which is flat along the last axis."""
    *first, last = (cosines(length).astype(samples.dtype) for length in shape)
    if math.prod(shape) <= 64 or not first:  # one product beats two while the matrix is small
        return samples @ reduce(np.kron, [*first, last]).T
    rows = (samples.reshape(-1, shape[-1]) @ last.T).reshape(-1, math.prod(shape[:-1]), shape[-1])
    return (reduce(np.kron, first) @ rows).reshape(samples.shape)


def mean_without_gaps(samples: Array) -> Array:
    """The blocks' means, once their gaps have been set to the mean of the rest. A block with many is cleared."""
    finite = np.isfinite(samples)
    samples[~finite] = 0
    shares = finite.mean(axis=-1)
    best_quarter = np.quantile(shares[shares > 0], 0.75) if shares.any() else 1  # stays, if gaps are everywhere
    samples[shares < min(WHOLE_ENOUGH, best_quarter)] = 0
    means = samples.sum(axis=-1) / np.maximum(finite.sum(axis=-1), 1)
    np.copyto(samples, means[..., None], where=~finite)
    return means


def _spread_boxes(batch: Shape, space: Shape, box: Shape, positions: float) -> list[Region]:
    """Boxes from a grid, whose last row is moved in to fit if at least half of it is there."""
    last = np.subtract(space, box)
    last -= last % np.gcd(box, GRID)
    counts = np.floor(last / box + 1.5).astype(int).tolist()
    regions = []
    for cell in spread_over((*batch, *counts), math.ceil(positions / math.prod(box))):
        start = np.minimum(np.multiply(cell[len(batch) :], box), last)
        regions.append(Region(cell[: len(batch)], tuple(start.tolist()), tuple((start + box).tolist())))
    return regions


def _window_within(space: Shape, positions: float) -> Shape:
    window = np.minimum(space, WINDOW[len(space)])
    while window.prod() > positions / 16 and window.max() > 16:  # very many channels leave room for small ones only
        window[window.argmax()] //= 2
    return tuple(window.tolist())
