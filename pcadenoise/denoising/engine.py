"""The door to the estimators: a block goes in as planes, and comes back as a block."""

from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.denoising.estimators import Estimator
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.planes import Planes

LARGEST = 1e9  # in noise levels; samples beyond it are passed through, since their squares would overflow


@dataclass(frozen=True)
class Recipe:
    """An estimator, the margin that it needs around a tile, and the most positions that a tile should have."""

    estimator: Estimator
    halo: Shape
    positions: int


def denoise_block(block: Floats, estimator: Estimator, correlation: Array | None = None) -> Floats:
    """The clean estimate of a block (*space, channels) whose noise has variance 1 and is independent between channels.

    `correlation` (*lags, channels) is the noise's autocovariance, unless it is white.
    """
    rows = np.ascontiguousarray(block.reshape(-1, block.shape[-1]).T)
    middle = np.median(rows[:, :: rows.shape[1] // 1000 | 1], axis=1, keepdims=True)
    bounded = np.clip(rows - middle, -LARGEST, LARGEST).reshape(-1, *block.shape[:-1])
    estimate = estimator(Planes(bounded, None if correlation is None else np.moveaxis(correlation, -1, 0)))
    return np.moveaxis(rows.reshape(bounded.shape) + (estimate - bounded), 0, -1)
