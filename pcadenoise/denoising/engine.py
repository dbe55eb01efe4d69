"""Denoise one block: turn its channels to their principal components, estimate those, and turn them back."""

import math
from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.basis import eigen
from pcadenoise.denoising.estimators import Estimator
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.planes import Planes

LARGEST = 1e9  # in noise levels; samples beyond it are passed through, since their squares would overflow
FEW_CHANNELS = 4  # with more, the components that hold nothing but noise are dropped


@dataclass(frozen=True)
class Recipe:
    """An estimator, the margin that it needs around a tile, and the most positions that a tile should have."""

    estimator: Estimator
    halo: Shape
    positions: int


def denoise_block(block: Floats, estimator: Estimator, correlation: Array | None = None) -> Floats:
    """The clean estimate of a block (*space, channels) whose noise has variance 1 and is independent between channels.

    `correlation` (*lags, channels) is the noise's autocovariance. Noise that has one ties each channel to its own
    spectrum, so the channels are then taken as they come.
    """
    rows = np.ascontiguousarray(block.reshape(-1, block.shape[-1]).T)
    middle = np.median(rows[:, :: rows.shape[1] // 1000 | 1], axis=1, keepdims=True)
    bounded = np.clip(rows - middle, -LARGEST, LARGEST)
    components = _channel_components(bounded) if correlation is None else np.eye(len(rows), dtype=np.float32)
    samples = (components @ bounded).reshape(-1, *block.shape[:-1])
    estimate = estimator(Planes(samples, None if correlation is None else np.moveaxis(correlation, -1, 0)))
    change = components.T @ estimate.reshape(len(components), -1) - bounded
    return (rows + change).T.reshape(block.shape)


def _channel_components(rows: Floats) -> Floats:
    """The principal components (as rows) of (channels, count) samples."""
    channels, count = rows.shape
    if channels == 1:
        return np.ones((1, 1), np.float32)
    precise = rows.astype(float)
    components, eigenvalues = eigen(precise @ precise.T / count)
    if channels > FEW_CHANNELS:
        edge = (1 + math.sqrt(channels / count)) ** 2
        components = components[: max(1, np.count_nonzero(eigenvalues > edge))]
    return components.astype(np.float32)
