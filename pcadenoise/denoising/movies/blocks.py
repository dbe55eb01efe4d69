"""A movie cut into small overlapping blocks, each with all its frames."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter, uniform_filter1d

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.movies.components import find_traces, low_cosines

BLOCK_SIDE = 16
# A block that needs more than one component for so many frames, within these limits, is cleaner by matched patches.
FRAMES_PER_COMPONENT, COMPONENT_LIMITS = 16, (1, 16)
# Noise that exceeds the model's would pass for many components. So it is measured again, pixel by pixel in its fine
# grain and block by block in its coarse grain, up to these factors. In a shorter movie they could hide motion.
MOST_FINE, MOST_COARSE, LONG = 1.8, 1.3, 128
# A block is at rest while its lowest cosines, over a few frames, differ from their median by little more than noise.
REST_COSINES, REST_FRAMES, REST_POWER = 6, 5, 1.5


@dataclass(frozen=True, eq=False)
class Blocks:
    """`changes` (blocks, frames, pixels) from the `mean` frame, in units of the noise's `levels`."""

    mean: Floats
    boxes: list[tuple[slice, ...]]
    changes: Floats
    levels: Floats  # (blocks, pixels, 1)

    @classmethod
    def of(cls, frames: Floats, step: int = BLOCK_SIDE) -> "Blocks":
        """Of (frames, rows, columns) with white noise of variance 1. The blocks lie at most `step` apart."""
        mean = frames.mean(axis=0, dtype=float).astype(np.float32)
        boxes = list(itertools.product(*(_spans(length, step) for length in mean.shape)))
        shape, fine = mean[boxes[0]].shape, _limited(_fine_variances(frames[:LONG]), MOST_FINE, len(frames))
        changes = np.empty((len(boxes), len(frames), *shape), np.float32)
        for block, box in zip(changes, boxes, strict=True):
            np.subtract(frames[:, *box], mean[box], out=block)
        changes = changes.reshape(len(boxes), len(frames), -1)
        levels = np.array([fine[box].reshape(-1, 1) for box in boxes])
        scores = changes @ (low_cosines(shape, REST_COSINES) / levels)
        coarse = np.median(np.square(scores - np.roll(scores, 1, axis=1)).mean(axis=2), axis=1) / 2
        levels *= _limited(coarse, MOST_COARSE, len(frames))[:, None, None]
        changes /= levels.mT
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


def _fine_variances(frames: Floats) -> Floats:
    """(rows, columns), from differences along every axis, in which little is left of a scene or its motion."""
    for axis in range(frames.ndim):
        frames = frames - np.roll(frames, 1, axis)
    return uniform_filter(np.square(frames).mean(axis=0), 4, origin=-1) / 2**frames.ndim


def _limited(variances: Array, most: float, frames: int) -> Floats:
    return np.sqrt(np.clip(variances, 1, (1 + (most - 1) * min(1, frames / LONG)) ** 2)).astype(np.float32)
