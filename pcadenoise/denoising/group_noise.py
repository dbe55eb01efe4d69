"""The noise that a group of patches holds, where it lies."""

import math

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.rank import marchenko_pastur_edge
from pcadenoise.denoising.canvas import Groups
from pcadenoise.denoising.filters import GroupNoise
from pcadenoise.denoising.matrices import in_workspace
from pcadenoise.denoising.planes import Planes


def noise_edge(count: int | Array, length: float | Array) -> Array:
    """The largest eigenvalue in the scatter of `count` patches of unit white noise."""
    return count * marchenko_pastur_edge(np.asarray(length), count)


def cluster_noise(noisy: Planes, patch: Shape, groups: Groups, levels: Array) -> GroupNoise:
    """Each cluster gets the noise of the cell in which its middle patch lies."""
    cells = noisy.cells_at(groups.starts[groups.bounds[:-1] + groups.sizes // 2], patch)
    return GroupNoise(levels.astype(float), in_workspace(noisy.covariances(patch)), cells)


def neighbours_noise(noisy: Planes, patch: Shape, groups: Groups) -> tuple[float | Array, float | Array]:
    """The noise's power in each group's first patch, and over how many dimensions it is spread in effect.

    With covariance N these are trace(N) and trace(N)² / trace(N²); for white noise, both are the patch's length.
    """
    length = len(noisy) * math.prod(patch)
    if noisy.correlation is None:
        return length, length
    pairs = math.prod(np.ix_(*(side - np.abs(np.arange(1 - side, side)) for side in patch)))  # of samples, by lag
    table = noisy.autocovariances(patch).reshape(len(noisy), -1, np.size(pairs))
    power = length * table[..., table.shape[-1] // 2].mean(axis=0)
    squares = np.square(table).sum(axis=0) @ np.ravel(pairs)
    cells = noisy.cells_at(groups.starts[groups.bounds[:-1]], patch)
    return power[cells], (np.square(power) / squares)[cells]
