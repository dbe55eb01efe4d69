"""A fixed scene whose parts change in brightness: each small block is its mean picture plus a few components.

A component is a map, such as a cell's outline, times a trace over time. Both hold far less noise than a frame does, and
are denoised in their turn, as a picture and as a signal. Buchanan and others (2018) decompose calcium movies likewise.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter, maximum_filter1d, uniform_filter

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.denoising.estimators import Estimator
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.movies.blocks import Blocks
from pcadenoise.denoising.movies.components import localised, orthonormal
from pcadenoise.denoising.planes import Planes

DECISIVE = 0.2  # where blocks with this share of the weight move, the fixed scene's estimate is not used at all
SUDDEN = (1.0, 2.0)  # noise levels in four frames: from where a change of a score keeps some of its samples, and all
FLASH_WIDTHS = (1, 3, 7)  # pixels
NEARBY = 15  # pixels
FLASH_LIMIT = 6.0  # deviations: once in 500 million samples of noise


@dataclass(frozen=True)
class FixedScene:
    """Blocks lie at most `step` apart. Their `maps` and `traces` are estimated in turn, for some `rounds`.

    Those two estimators are given one plane, whose first axis counts the components. `picture` is for the mean frame.
    """

    picture: Estimator
    maps: Estimator
    traces: Estimator
    step: int = 8
    rounds: int = 2

    def __call__(self, frames: Floats) -> tuple[Floats, Floats]:
        """The estimate of (frames, rows, columns) with white noise of variance 1, and how far each sample moves."""
        blocks = Blocks.of(frames, self.step)
        traces, maps = self._components(blocks)
        estimate, root = blocks.assembled(traces, maps * blocks.levels), np.float32(math.sqrt(len(frames)))
        estimate += self.picture(Planes(blocks.mean[None] * root)) / root
        votes = blocks.assembled(blocks.moving_frames()[..., None].astype(np.float32), np.ones_like(maps[..., :1]))
        return estimate, np.minimum(votes / np.float32(DECISIVE), 1, out=votes)

    def _components(self, blocks: Blocks) -> tuple[Floats, Floats]:
        """Traces (blocks, frames, components), and their orthonormal maps (blocks, pixels, components)."""
        maps = localised(blocks.changes.mT @ blocks.traces, blocks.shape)
        for rounds_left in reversed(range(self.rounds)):
            maps = orthonormal(_each_column(self.maps, maps, blocks.shape))
            scores = blocks.changes @ maps
            traces = _with_sudden_changes(_each_column(self.traces, scores, scores.shape[1:2]), scores)
            if rounds_left:
                maps = blocks.changes.mT @ orthonormal(traces)
        return traces, maps


def lone_flashes(remainder: Floats) -> tuple[Array, Floats]:
    """What stands far out of a (frames, rows, columns) remainder, though too brief to make a component.

    Returns the frames that hold any, and what is to be kept in those.
    """
    found = [_stands_out(remainder, width) for width in FLASH_WIDTHS]
    frames = np.flatnonzero(np.any([places.any(axis=(1, 2)) for places in found], axis=0))
    kept = np.zeros_like(remainder[frames])
    for places, width in zip(found, FLASH_WIDTHS, strict=True):
        near, blur = maximum_filter(places[frames], (1, width, width)), max(1, width // 2)
        kept += near * uniform_filter(remainder[frames] - kept, (1, blur, blur))
    return frames, kept


def _stands_out(remainder: Floats, width: int) -> Array:
    """Where the mean over a square is beyond the noise: the model's or, if it is more, that which is seen nearby."""
    power = np.square(uniform_filter(remainder, (1, width, width), mode="constant") * width)
    return power > FLASH_LIMIT**2 * np.maximum(uniform_filter(power.mean(axis=0), NEARBY), 1)


def _each_column(estimator: Estimator, columns: Floats, shape: Shape) -> Floats:
    """The (blocks, length, components) columns that are not zero, estimated together as arrays of this shape."""
    rows = columns.mT.copy()
    if (is_used := rows.any(axis=2)).any():
        rows[is_used] = estimator(Planes(rows[is_used].reshape(1, -1, *shape))).reshape(-1, rows.shape[2])
    return rows.mT


def _with_sudden_changes(smooth: Floats, scores: Floats) -> Floats:
    """The smooth traces, but the noisy scores around each sudden change, which smoothing blunts and starts early."""
    padded = np.pad(smooth, ((0, 0), (2, 2), (0, 0)), "edge")
    change = maximum_filter1d(np.abs(padded[:, 4:] - padded[:, :-4]), 3, axis=1)
    return smooth + np.clip((change - SUDDEN[0]) / (SUDDEN[1] - SUDDEN[0]), 0, 1) * (scores - smooth)
