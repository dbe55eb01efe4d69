"""How far each sample may move, if its error is to stay within a share of its noise.

The noise is the least of two estimates. The model of the whole input is not fooled by texture, but may be wrong about
a dark part or a dim frame. Each small cell's own fine detail is never far below its noise, whatever the model says.
"""

import math
from typing import NamedTuple

import numpy as np

from pcadenoise.codec.tiles.prediction import cell_sides
from pcadenoise.core.arrays import Array

KEPT_SHARE, KEPT_MEAN = 3 / 4, 0.5147  # of a cell's details, so that hot pixels drop out; their mean size for sigma 1
NEIGHBOUR_MARGIN = 1.3  # a cell is taken to be at most so much noisier than one beside it: about twice their scatter
DARKEST_DEPTH = 1.5  # in sigmas: a flat cell's least sample lies further than this below its brightness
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

        def modelled(brightness: Array) -> Array:
            levels = self.levels[:, channel]
            most = levels.max() or 1
            return most * np.sqrt(np.interp(brightness, self.brightness[:, channel], (levels / most) ** 2))

        cells = in_cells(frames)
        cells.sort()
        piled = math.ceil(PILED_SHARE * cells.shape[-1])
        is_piled = (cells[..., 0] == cells[..., piled]) | (cells[..., -1] == cells[..., -1 - piled])
        darkest = np.minimum(cells[..., 0] + DARKEST_DEPTH * modelled(cells[..., 0]), cells[..., cells.shape[-1] // 2])
        noise = np.minimum(np.minimum(modelled(darkest), modelled(cells[..., -1 - piled])), _local_noise(frames))
        return np.where(is_piled, 0, noise)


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
    else:
        detail, margins = np.diff(frames, 2) / math.sqrt(6), [(0, 0), (0, 0), (1, 1)]
    sizes = in_cells(np.pad(np.abs(detail), margins, "reflect"))
    sizes.sort()
    own = sizes[..., : int(KEPT_SHARE * sizes.shape[-1])].mean(axis=-1) / KEPT_MEAN
    # A cell that straddles the border of a quiet part is mostly measured on the other side of it.
    least = np.pad(own, [(0, 0), (1, 1), (1, 1)], "edge")
    least = np.minimum(np.minimum(least[:, :-2], least[:, 1:-1]), least[:, 2:])
    least = np.minimum(np.minimum(least[..., :-2], least[..., 1:-1]), least[..., 2:])
    return np.minimum(own, NEIGHBOUR_MARGIN * least)
