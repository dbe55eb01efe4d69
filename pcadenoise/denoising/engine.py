"""A recipe's tiles, and the way from a block to an estimator's planes and back."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Shape
from pcadenoise.core.regions import plan_tile
from pcadenoise.denoising.estimators import Estimator
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.planes import Planes

LARGEST = 1e6  # in noise levels; samples further out, such as no-data markers, would swamp float32 and pass through
TILES_TO_SHARE = 8  # data that fill fewer tiles get smaller ones, down to a third, so that more cores have work


@dataclass(frozen=True)
class Recipe:
    """An estimator, and the tiles that suit it: their margin, and the most positions and values that they hold."""

    estimator: Estimator
    halo: Shape
    positions: int
    values: int = 2**21

    def tiling(self, space: Shape, channels: int) -> tuple[Shape, Shape]:
        """The tile and its halo. They depend on the data alone, so the result does not depend on the threads."""
        positions = min(max(math.prod(space) // TILES_TO_SHARE, self.positions // 3), self.positions)
        tile = plan_tile(space, channels, min(positions * channels, self.values))
        return tile, tuple(min(margin, side // 4) for margin, side in zip(self.halo, tile, strict=True))


def denoise_block(block: Floats, estimator: Estimator, **known: Any) -> Floats:
    """The clean estimate of a block (*space, channels) whose noise has variance 1 and is independent between channels.

    What else is `known` goes into the estimator's `Planes`.
    """
    rows = np.ascontiguousarray(block.reshape(-1, block.shape[-1]).T, np.float32)
    middle = np.median(rows[:, :: rows.shape[1] // 1000 | 1], axis=1, keepdims=True)
    bounded = np.clip(rows - middle, -LARGEST, LARGEST).reshape(-1, *block.shape[:-1])
    estimate = estimator(Planes(bounded, **known))
    varies = np.ptp(bounded, axis=tuple(range(1, bounded.ndim)), keepdims=True) > 0  # a constant holds no noise
    return np.moveaxis(rows.reshape(bounded.shape) + (estimate - bounded) * varies, 0, -1)
