"""The ways to estimate clean planes by PCA of patches. The fields of each are its settings."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.ndimage import uniform_filter

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.basis import eigen
from pcadenoise.denoising.canvas import Average, Groups, every_nth_patch
from pcadenoise.denoising.clusters import find_clusters
from pcadenoise.denoising.filters import Shrinkage, filter_groups, mix_groups, threshold_scores
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.neighbours import find_neighbours
from pcadenoise.denoising.planes import Planes

Estimator: TypeAlias = Callable[[Planes], Floats]

FITTED_PATCHES = 2000  # enough to fit a basis that serves a whole tile
LEAST_NOISE_LEFT = 1e-3
DETAIL_WIDTH = 5  # detail is what a box of this width smooths away
DETAIL_LIMITS = (0.02, 5)  # on its power over the noise's; beyond them the noise no longer follows it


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
        some = starts[:: len(starts) // FITTED_PATCHES | 1]
        components = _fit_with_means(noisy.samples.ravel()[some[:, None] + tally.stencil.offsets], len(noisy))
        noise = noisy.covariance(patch)
        variances = np.ones(len(components)) if noise is None else np.sum(components @ noise * components, axis=1)
        variances[: len(noisy)] = 0  # the means are always kept
        threshold_scores(noisy.samples, starts, components, self.limit**2 * variances, tally)
        return average.planes()


@dataclass(frozen=True)
class Neighbours:
    """Group every `step`th patch with its nearest neighbours, and drop the components that noise alone could make.

    The first plane decides what is near. The cut is at `level` times the largest eigenvalue of white noise.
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
        groups = find_neighbours(noisy.samples[:1], patch, self.size, self.step, self.reach)
        level = float(self.level * noisy.variances().mean() * _noise_edge(self.size, len(noisy) * math.prod(patch)))
        mix_groups(noisy.samples, groups, level, Shrinkage(self.sharpness, self.overshoot), average.tally(patch))
        return average.planes()


@dataclass(frozen=True)
class Wiener:
    """Cluster a pilot estimate's patches, and filter the noisy ones by the covariance of their cluster in the pilot.

    This is done for each of `patches`, on regions that are cut in other places each time. `level` scales the noise,
    which grows with the detail in a cluster's first plane to the power of `rise`.
    """

    pilot: Estimator
    patches: tuple[Shape, ...]
    region: Shape
    size: int = 40
    step: int = 1
    level: float = 1.0
    rise: float = 0.0
    trust: float = 0.4
    caution: float = 0.5
    taper: float = 1.5

    def __call__(self, noisy: Planes) -> Floats:
        pilot, average = self.pilot(noisy), Average(noisy.samples.shape, self.taper)
        rule = Shrinkage(trust=self.trust, caution=self.caution)
        for tiling, patch in enumerate(map(noisy.fit, self.patches)):
            groups = find_clusters(pilot, patch, self.size, self.region, tiling, self.step)
            levels = float(self.level) * groups.sizes
            if self.rise:
                detail = _mean_in_groups(np.square(pilot[0] - uniform_filter(pilot[0], DETAIL_WIDTH)), patch, groups)
                levels *= np.clip(detail / noisy.variances()[0], *DETAIL_LIMITS) ** self.rise
            filter_groups(noisy.samples, pilot, groups, levels, noisy.covariance(patch), rule, average.tally(patch))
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
            rule, tally = Shrinkage(self.sharpness), average.tally(patch)
            filter_groups(current, current, groups, levels, noisy.covariance(patch), rule, tally)
            estimate = average.planes()
        return estimate


def _noise_edge(count: int | Array, length: int) -> Array:
    """The largest eigenvalue in the scatter of `count` patches of unit white noise (Marchenko and Pastur)."""
    return np.square(np.sqrt(count) + math.sqrt(length))


def _mean_in_groups(plane: Array, patch: Shape, groups: Groups) -> Array:
    in_patches = uniform_filter(plane, patch, origin=[-(side // 2) for side in patch]).ravel()
    return np.add.reduceat(in_patches[groups.starts], groups.bounds[:-1]) / groups.sizes


def _fit_with_means(patches: Floats, channels: int) -> Array:
    """Components (rows) for (count, length) patches. The first `channels` span the patches' mean in each channel."""
    by_channel = patches.reshape(len(patches), channels, -1)
    detail = (by_channel - by_channel.mean(axis=2, keepdims=True)).reshape(patches.shape)
    scatter = (detail.T @ detail).astype(float)
    means = np.kron(np.eye(channels), np.ones((by_channel.shape[2],) * 2))
    return eigen(scatter + means * (1 + np.trace(scatter)))[0]
