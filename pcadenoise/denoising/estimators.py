"""The ways to estimate clean planes by PCA of patches. The fields of each are its settings."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.basis import eigen
from pcadenoise.core.rank import marchenko_pastur_edge
from pcadenoise.core.spread import spread
from pcadenoise.denoising.canvas import Average, Groups, every_nth_patch
from pcadenoise.denoising.clusters import find_clusters
from pcadenoise.denoising.filters import GroupNoise, Shrinkage, filter_groups, mix_groups, threshold_scores
from pcadenoise.denoising.matrices import Floats, in_workspace
from pcadenoise.denoising.neighbours import find_neighbours
from pcadenoise.denoising.planes import Planes

Estimator: TypeAlias = Callable[[Planes], Floats]

FITTED_PATCHES = 2000  # enough to fit a basis that serves a whole tile
LEAST_NOISE_LEFT = 1e-3


@dataclass(frozen=True)
class Threshold:
    """Fit one basis to all the patches, and drop each score that is within `limit` deviations of the noise."""

    patch: Shape
    step: int = 2
    limit: float = 2.7
    taper: float = 2.0

    def __call__(self, noisy: Planes) -> Floats:
        patch, average = noisy.fit(self.patch), Average(noisy.samples.shape, self.taper)
        starts, tally = every_nth_patch(noisy.space, patch, self.step), average.tally(patch)
        some = starts[spread(len(starts), FITTED_PATCHES)]
        components = _fit_with_means(noisy.samples.ravel()[some[:, None] + tally.stencil.offsets], len(noisy))
        noise = noisy.covariances(patch).mean(axis=0)
        variances = np.sum(components @ noise * components, axis=1) if noise.size else np.ones(len(components))
        variances[: len(noisy)] = 0  # the means are always kept
        threshold_scores(noisy.samples, starts, components, self.limit**2 * variances, tally)
        return average.planes()


@dataclass(frozen=True)
class Neighbours:
    """Group every `step`th patch with its nearest neighbours, and drop the components that noise alone could make.

    The first plane decides what is near: the pilot's, if there is one. The cut is at `level` times the largest
    eigenvalue of the noise.
    """

    patch: Shape
    reach: Shape
    size: int = 32
    step: int = 4
    level: float = 0.85
    sharpness: int = 4
    overshoot: float = 0.2
    taper: float = 2.0

    def __call__(self, noisy: Planes) -> Floats:
        patch, average = noisy.fit(self.patch), Average(noisy.samples.shape, self.taper)
        groups = find_neighbours(noisy.guide[:1], patch, self.size, self.step, self.reach)
        power, dimensions = _noise_in_groups(noisy, patch, groups)
        levels = self.level * power / dimensions * _noise_edge(self.size, dimensions)
        mix_groups(noisy.samples, groups, levels, Shrinkage(self.sharpness, self.overshoot), average.tally(patch))
        return average.planes()


@dataclass(frozen=True)
class Ridge:
    """Group as `Neighbours` does, and shrink each group by the eigenvalues of its patches in the pilot.

    This is the second step of NL-Ridge (Herbreteau and Kervrann 2022). `level` scales the noise.
    """

    patch: Shape
    reach: Shape
    size: int = 32
    step: int = 4
    level: float = 0.7
    taper: float = 2.0

    def __call__(self, noisy: Planes) -> Floats:
        patch, average = noisy.fit(self.patch), Average(noisy.samples.shape, self.taper)
        groups = find_neighbours(noisy.guide[:1], patch, self.size, self.step, self.reach)
        levels = self.level * _noise_in_groups(noisy, patch, groups)[0]
        mix_groups(noisy.samples, groups, levels, Shrinkage(), average.tally(patch), noisy.guide)
        return average.planes()


@dataclass(frozen=True)
class Wiener:
    """Cluster the pilot's patches, and filter the noisy ones by the covariance of their cluster in the pilot.

    This is done for each of `patches`, on regions that are cut in other places each time. `level` scales the noise.
    """

    patches: tuple[Shape, ...]
    region: Shape
    size: int = 40
    step: int = 1
    level: float = 1.0
    pilot_share: float = 0.4
    weight_power: float = 0.5
    taper: float = 1.5

    def __call__(self, noisy: Planes) -> Floats:
        average = Average(noisy.samples.shape, self.taper)
        rule = Shrinkage(pilot_share=self.pilot_share, weight_power=self.weight_power)
        for tiling, patch in enumerate(map(noisy.fit, self.patches)):
            groups = find_clusters(noisy.guide, patch, self.size, self.region, tiling, self.step)
            noise = _group_noise(noisy, patch, groups, self.level * groups.sizes)
            filter_groups(noisy.samples, noisy.guide, groups, noise, rule, average.tally(patch))
        return average.planes()


@dataclass(frozen=True)
class Peel:
    """Take the noise off in thin layers, one for each of `patches`, clustering the cleaner patches anew each time.

    Each layer first puts back a `feedback` of what was removed, then cuts at `level` of the noise that is left in
    each cluster, as in weighted nuclear norm minimisation (Gu, Zhang, Zuo and Feng 2014).
    """

    patches: tuple[Shape, ...]
    region: Shape
    size: int = 32
    step: int = 1
    level: float = 0.25
    first_size: int = 96
    first_level: float = 0.45
    feedback: float = 0.1
    sharpness: int = 2
    taper: float = 0.5

    def __call__(self, noisy: Planes) -> Floats:
        estimate, variance = noisy.samples, noisy.variances().mean()
        for layer, patch in enumerate(map(noisy.fit, self.patches)):
            size, level = (self.size, self.level) if layer else (self.first_size, self.first_level)
            removed = (noisy.samples - estimate) * np.float32(1 - self.feedback)
            current, average = noisy.samples - removed, Average(noisy.samples.shape, self.taper)
            groups = find_clusters(current, patch, size, self.region, layer, self.step)
            left = np.abs(1 - _mean_in_groups(np.square(removed).mean(axis=0), patch, groups) / variance)
            levels = level * (left + LEAST_NOISE_LEFT) * _noise_edge(groups.sizes, len(noisy) * math.prod(patch))
            noise = _group_noise(noisy, patch, groups, levels)
            filter_groups(current, current, groups, noise, Shrinkage(self.sharpness), average.tally(patch))
            estimate = average.planes()
        return estimate


def _noise_edge(count: int | Array, length: float | Array) -> Array:
    """The largest eigenvalue in the scatter of `count` patches of unit white noise."""
    return count * marchenko_pastur_edge(np.asarray(length), count)


def _group_noise(noisy: Planes, patch: Shape, groups: Groups, levels: Array) -> GroupNoise:
    """Each cluster gets the noise of the cell in which its middle patch lies."""
    cells = noisy.cells_at(groups.starts[groups.bounds[:-1] + groups.sizes // 2], patch)
    return GroupNoise(levels.astype(float), in_workspace(noisy.covariances(patch)), cells)


def _noise_in_groups(noisy: Planes, patch: Shape, groups: Groups) -> tuple[float | Array, float | Array]:
    """The noise's power in each group's first patch, and over how many dimensions it is spread in effect.

    With covariance N these are trace(N) and trace(N)² / trace(N²); for white noise, both are the patch's length.
    """
    length = len(noisy) * math.prod(patch)
    if noisy.correlation is None:
        return length, length
    table = noisy.autocovariances(patch)
    pairs = math.prod(np.ix_(*(side - np.abs(np.arange(1 - side, side)) for side in patch)))  # of samples, by lag
    power = length * table[..., *(side - 1 for side in patch)].mean(axis=0)
    squares = np.square(table).sum(axis=0).reshape(len(power), -1) @ np.ravel(pairs)
    cells = noisy.cells_at(groups.starts[groups.bounds[:-1]], patch)
    return power[cells], (np.square(power) / squares)[cells]


def _mean_in_groups(plane: Array, patch: Shape, groups: Groups) -> Array:
    from scipy.ndimage import uniform_filter

    in_patches = uniform_filter(plane, patch, origin=[-(side // 2) for side in patch]).ravel()
    return np.add.reduceat(in_patches[groups.starts], groups.bounds[:-1]) / groups.sizes


def _fit_with_means(patches: Floats, channels: int) -> Array:
    """Components (rows) for (count, length) patches. The first `channels` span the patches' mean in each channel."""
    by_channel = patches.reshape(len(patches), channels, -1)
    detail = (by_channel - by_channel.mean(axis=2, keepdims=True)).reshape(patches.shape)
    scatter = (detail.T @ detail).astype(float)
    means = np.kron(np.eye(channels), np.ones((by_channel.shape[2],) * 2))
    return eigen(scatter + means * (1 + np.trace(scatter)))[0]
