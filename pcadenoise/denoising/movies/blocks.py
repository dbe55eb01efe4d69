"""A movie cut into small overlapping blocks, each with all its frames."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.movies.components import find_traces, low_cosines

BLOCK_SIDE = 16
# A block that needs more than one component for so many frames, within these limits, is cleaner by matched patches.
FRAMES_PER_COMPONENT, COMPONENT_LIMITS = 16, (1, 16)
# A block's noise may be this many times the model's, in a movie this long. In a shorter one that could hide motion.
MOST_LEVEL, LONG = 1.3, 128
LEVEL_FRAMES = 32  # in which a block's noise is measured
# A block is at rest while its lowest cosines, over a few frames, differ from their median by little more than noise.
REST_COSINES, REST_FRAMES, REST_POWER = 6, 5, 1.5


@dataclass(frozen=True, eq=False)
class Blocks:
    """`changes` (blocks, frames, pixels) from the `mean` frame, in units of each block's noise `levels`."""

    mean: Floats
    boxes: list[tuple[slice, ...]]
    changes: Floats
    levels: Floats  # (blocks, 1, 1)

    @classmethod
    def of(cls, frames: Floats, step: int = BLOCK_SIDE) -> "Blocks":
        """Of (frames, rows, columns) with white noise of variance 1. The blocks lie at most `step` apart."""
        mean = frames.mean(axis=0, dtype=float).astype(np.float32)
        boxes = list(itertools.product(*(_spans(length, step) for length in mean.shape)))
        changes = np.empty((len(boxes), len(frames), *mean[boxes[0]].shape), np.float32)
        for block, box in zip(changes, boxes, strict=True):
            np.subtract(frames[:, *box], mean[box], out=block)
        changes = changes.reshape(len(boxes), len(frames), -1)
        levels = _noise_levels(changes, mean[boxes[0]].shape)
        changes /= levels
        return cls(mean, boxes, changes, levels)

    @property
    def shape(self) -> Shape:
        return self.mean[self.boxes[0]].shape

    @cached_property
    def traces(self) -> Floats:
        """(blocks, frames, components), with one more than a fixed scene may have where there are that many."""
        return find_traces(self.changes, self.shape, self._most_components + 1)

    def moving_frames(self) -> Array:
        """(blocks, frames): where and when the scene is not a fixed one."""
        is_moving = np.zeros(self.changes.shape[:2], bool)
        too_rich = self.traces.any(axis=1).sum(axis=1) > self._most_components
        scores = self.changes[too_rich] @ low_cosines(self.shape, REST_COSINES)
        power = np.square(scores - np.median(scores, axis=1, keepdims=True)).mean(axis=2)
        is_moving[too_rich] = maximum_filter1d(uniform_filter1d(power, REST_FRAMES) > REST_POWER, REST_FRAMES)
        return is_moving

    def assembled(self, traces: Floats, maps: Floats) -> Floats:
        """Frames from (blocks, frames, components) times (blocks, pixels, components). A block's middle counts most."""
        frames, covered = np.zeros((traces.shape[1], *self.mean.shape), np.float32), np.zeros_like(self.mean)
        window = np.outer(*(np.hanning(side + 2)[1:-1] for side in self.shape)).astype(np.float32)
        for box in self.boxes:
            covered[box] += window
        for box, own_traces, own_maps in zip(self.boxes, traces, maps, strict=True):
            if own_traces.any():
                weighted = own_maps.T * (window / covered[box]).ravel()
                frames[:, *box] += (own_traces @ weighted).reshape(-1, *self.shape)
        return frames

    @property
    def _most_components(self) -> int:
        return int(np.clip(self.changes.shape[1] // FRAMES_PER_COMPONENT, *COMPONENT_LIMITS))


def _spans(length: int, step: int) -> list[slice]:
    last = max(0, length - BLOCK_SIDE)
    return [slice(start, start + BLOCK_SIDE) for start in np.linspace(0, last, math.ceil(last / step) + 1, dtype=int)]


def _noise_levels(changes: Floats, shape: Shape) -> Floats:
    """Where the noise exceeds the model's, in fine or in coarse grain, it would pass for many components."""
    some = changes[:, :: math.ceil(changes.shape[1] / LEVEL_FRAMES)]
    coarse = changes @ low_cosines(shape, REST_COSINES)
    steps = some - np.roll(some, 1, axis=2), coarse - np.roll(coarse, 1, axis=1)
    variances = np.max([np.median(np.square(each).mean(axis=2), axis=1) for each in steps], axis=0) / 2
    most = 1 + (MOST_LEVEL - 1) * min(1, changes.shape[1] / LONG)
    return np.sqrt(np.clip(variances, 1, most**2))[:, None, None]
