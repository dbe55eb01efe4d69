"""How far each sample may move, if its error is to stay within a share of its noise.

The noise is the least of three estimates, each of which errs only upwards in some place where another is right. The
model of the whole input may be wrong about a dark part or a dim frame. A small cell's own fine detail includes its
texture. The quietest cells of each brightness are free of texture, but may come from a noisier frame.
"""

import math
from typing import NamedTuple

import numpy as np

from pcadenoise.codec.tiles.prediction import cell_sides
from pcadenoise.core.arrays import Array

KEPT_SHARE, KEPT_MEAN = 3 / 4, 0.5147  # of a cell's details, so that hot pixels drop out; their mean size for sigma 1
NEIGHBOUR_MARGIN = 1.3  # a cell is taken to be at most so much noisier than one beside it: about twice their scatter
DARKEST_DEPTH = 1.5  # in sigmas: a flat cell's least sample lies further than this below its brightness
DARK_SHARE, DARK_MARGIN = 1 / 4, 1.3  # of a cell's details, the darkest; the margin is their scatter
QUIET_SHARE, QUIET_SIZE = 0.1, 0.82  # of the cells of one brightness; that quantile of their estimates for sigma 1
MOST_GROUPS, LEAST_IN_GROUP = 16, 24  # cells are grouped by brightness
NOISE_REACH = 2.5  # in sigmas: how far below its brightness a flat cell's least sample typically lies
PILED_SHARE = 1 / 8  # so many samples at a cell's least or greatest value are clipped, masked or too few counts


class Tolerance(NamedTuple):
    """`share` of the noise whose sigma is `levels` (knots, channels) at each `brightness`."""

    share: float
    brightness: Array
    levels: Array

    def of(self, samples: Array) -> Array:
        """The root mean square error allowed to each of finite samples (channels, *space)."""
        space = [extent for extent in samples.shape[1:] if extent > 1]
        frames = samples.reshape(len(samples), -1, *(1, 1, *space)[-2:])
        allowed = [self.share * self._noise(channel, each.astype(float)) for channel, each in enumerate(frames)]
        return over_cells(np.array(allowed), frames.shape).reshape(samples.shape)

    def _noise(self, channel: int, frames: Array) -> Array:
        """Each cell's sigma, for one channel's (count, rows, columns)."""
        cells, own = in_cells(frames), _local_noise(frames)
        cells.sort()
        piled = math.ceil(PILED_SHARE * cells.shape[-1])
        least, middle, high = cells[..., 0], cells[..., cells.shape[-1] // 2], cells[..., -1 - piled]
        is_piled = (least == cells[..., piled]) | (high == cells[..., -1])
        curves = [(self.brightness[:, channel], self.levels[:, channel] ** 2)]
        if np.count_nonzero(~is_piled) >= LEAST_IN_GROUP:
            curves.append(_quietest(middle[~is_piled], own[~is_piled], least.min()))

        def at(brightness: Array) -> Array:
            return np.sqrt(np.min([np.interp(brightness, *curve) for curve in curves], axis=0))

        darkest = np.minimum(least + DARKEST_DEPTH * np.minimum(at(least), own), middle)
        return np.where(is_piled, 0, np.min([at(darkest), at(high), _beside_neighbours(own)], axis=0))


def in_cells(planes: Array) -> Array:
    """(count, rows, columns) → a new array (count, cell rows, cell columns, samples), mirrored at the far borders."""
    (count, height, width), (down, along) = planes.shape, cell_sides(planes.shape[1])
    padded = np.pad(planes, [(0, 0), (0, -height % down), (0, -width % along)], "reflect")
    grid = padded.reshape(count, -(-height // down), down, -(-width // along), along).swapaxes(2, 3)
    return grid.reshape(*grid.shape[:3], -1)


def over_cells(values: Array, shape: tuple[int, ...]) -> Array:
    """Each cell's value at each of its samples, for planes whose `shape` ends in (rows, columns)."""
    down, along = cell_sides(shape[-2])
    return values.repeat(down, -2)[..., : shape[-2], :].repeat(along, -1)[..., : shape[-1]]


def _local_noise(frames: Array) -> Array:
    _, height, width = frames.shape
    if height * width < 4:
        return np.zeros((len(frames), 1, 1))
    if height > 1:
        detail, margins = np.diff(np.diff(frames, axis=1)) / 2, [(0, 0), (0, 1), (0, 1)]
        sums = frames[:, 1:, 1:] + frames[:, 1:, :-1] + frames[:, :-1, 1:] + frames[:, :-1, :-1]
    else:
        detail, margins = np.diff(frames, 2) / math.sqrt(6), [(0, 0), (0, 0), (1, 1)]
        sums = frames[..., 2:] + frames[..., 1:-1] + frames[..., :-2]
    sizes, sums = (in_cells(np.pad(each, margins, "reflect")) for each in (np.abs(detail), sums))
    # A detail's noise is independent of its sum's, so choosing by the sum does not bias it.
    is_dark = sums <= np.sort(sums)[..., int(DARK_SHARE * sums.shape[-1]), None]
    dark = (sizes * is_dark).sum(axis=-1) / is_dark.sum(axis=-1) * math.sqrt(math.pi / 2)
    sizes.sort()
    return np.minimum(sizes[..., : int(KEPT_SHARE * sizes.shape[-1])].mean(axis=-1) / KEPT_MEAN, DARK_MARGIN * dark)


def _quietest(brightness: Array, sigmas: Array, least: float) -> tuple[Array, Array]:
    """Knots of brightness, and the highest rising and convex variance that the quiet cells at each allow."""
    groups = np.array_split(np.argsort(brightness), min(MOST_GROUPS, len(brightness) // LEAST_IN_GROUP))
    knots = np.array([brightness[group[len(group) // 2]] for group in groups])
    quiet = np.array([np.sort(sigmas[group])[int(QUIET_SHARE * len(group))] for group in groups]) / QUIET_SIZE
    variances = np.minimum.accumulate(quiet[::-1] ** 2)[::-1]
    first, middle, last = np.ix_(knots, knots, knots)
    is_between = (first < middle) & (middle < last)
    along = (middle - first) / np.where(is_between, last - first, np.inf)
    chords = variances[:, None, None] * (1 - along) + variances * along
    variances = np.minimum(variances, np.where(is_between, chords, np.inf).min(axis=(0, 2)))
    # What is darker than those cells' noise reaches has not been measured, and may have a tenth of it.
    reach = knots[0] - NOISE_REACH * math.sqrt(variances[0])
    return (
        (np.r_[least, reach, knots], np.r_[variances[0] / 100, variances[0], variances])
        if least < reach
        else (knots, variances)
    )


def _beside_neighbours(own: Array) -> Array:
    """A cell that straddles the border of a quiet part is mostly measured on the other side of it."""
    least = np.pad(own, [(0, 0), (1, 1), (1, 1)], "edge")
    least = np.minimum(np.minimum(least[:, :-2], least[:, 1:-1]), least[:, 2:])
    least = np.minimum(np.minimum(least[..., :-2], least[..., 1:-1]), least[..., 2:])
    return np.minimum(own, NEIGHBOUR_MARGIN * least)
