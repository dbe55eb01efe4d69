"""The ways to estimate clean planes by PCA of patches. The fields of each are its settings."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.basis import eigen
from pcadenoise.core.errors import OptionError
from pcadenoise.core.spread import spread
from pcadenoise.denoising.canvas import Average, Groups, every_nth_patch
from pcadenoise.denoising.clusters import find_clusters
from pcadenoise.denoising.filters import Shrinkage, filter_groups, mix_groups, threshold_scores
from pcadenoise.denoising.group_noise import cluster_noise, neighbours_noise, noise_edge
from pcadenoise.denoising.lanes import LANES
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.neighbours import find_neighbours
from pcadenoise.denoising.planes import Planes

Estimator: TypeAlias = Callable[[Planes], Floats]

FITTED_PATCHES = 2000  # enough to fit a basis that serves a whole tile
LEAST_NOISE_LEFT = 1e-3


@dataclass(frozen=True)
class Threshold:
    """Fit one basis to all the patches, and drop each score that noise alone could have made.

    Parameters
    ----------
    patch : tuple of int
        A side for each axis.
    step : int
        Between patches.
    limit : float
        The largest score that is dropped, in standard deviations of the noise.
    taper : float
        The shape (Kaiser's beta) of the window under which patches are averaged.

    Examples
    --------
    >>> from pcadenoise.denoising import Threshold
    >>> noise = np.random.default_rng(0).normal(size=(64, 64))
    >>> recipe = Threshold((8, 8))
    >>> bool(pca.denoise(noise, sigma=1, preset=recipe).std() < 0.4)
    True
    """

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
    """Group patches with their nearest neighbours, and drop the components that noise alone could have made.

    The first plane decides what is near: the pilot's, if there is one.

    Parameters
    ----------
    patch, reach : tuple of int
        A patch's side, and how far its neighbours are sought, along each axis.
    size : int
        The patches in a group: a multiple of 16.
    step : int
        Between the patches that start a group.
    level : float
        Where eigenvalues are cut, as a multiple of the noise's largest.
    sharpness : int
        How steep the cut is; 0 is Wiener's curve.
    overshoot : float
        The share of a dropped component that is subtracted once more, to cancel noise in those that are kept.
    taper : float
        The shape (Kaiser's beta) of the window under which patches are averaged.

    Examples
    --------
    >>> from pcadenoise.denoising import Neighbours
    >>> noise = np.random.default_rng(0).normal(size=(64, 64))
    >>> recipe = Neighbours((8, 8), reach=(8, 8))
    >>> bool(pca.denoise(noise, sigma=1, preset=recipe).std() < 0.4)
    True
    """

    patch: Shape
    reach: Shape
    size: int = 32
    step: int = 4
    level: float = 0.85
    sharpness: int = 4
    overshoot: float = 0.2
    taper: float = 2.0

    def __post_init__(self) -> None:
        if self.size < LANES or self.size % LANES:
            raise OptionError(f"a group's size must be a multiple of {LANES}, not {self.size}")
        if len(self.reach) != len(self.patch) or min(self.reach) < 1:
            raise OptionError(f"the reach needs a positive distance for each of the patch's axes, not {self.reach}")

    def __call__(self, noisy: Planes) -> Floats:
        patch, average = noisy.fit(self.patch), Average(noisy.samples.shape, self.taper)
        groups = find_neighbours(noisy.guide[:1], patch, self.size, self.step, tuple(self.reach))
        power, dimensions = neighbours_noise(noisy, patch, groups)
        levels = self.level * power / dimensions * noise_edge(self.size, dimensions)
        mix_groups(noisy.samples, groups, levels, Shrinkage(self.sharpness, self.overshoot), average.tally(patch))
        return average.planes()


@dataclass(frozen=True)
class Wiener:
    """Cluster the pilot's patches, and shrink the noisy ones by the eigenvalues of their cluster in the pilot.

    Parameters
    ----------
    patches : tuple of tuple of int
        The shapes of patch. Each gets clusters of its own, and the results are averaged.
    region : tuple of int
        The extent within which patches are clustered.
    size : int
        The mean count of patches in a cluster.
    step : int
        Between patches.
    level : float
        Scales the noise's variance.
    pilot_share : float
        The pilot's share in a cluster's mean.
    weight_power : float
        A cluster's weight in the average is the noise that it lets through, to the power of minus this.
    taper : float
        The shape (Kaiser's beta) of the window under which patches are averaged.

    Examples
    --------
    >>> from pcadenoise.denoising import Passes, Threshold, Wiener
    >>> noise = np.random.default_rng(0).normal(size=(64, 64))
    >>> recipe = Passes(Threshold((8, 8)), Wiener(((4, 4),), region=(32, 32)))
    >>> bool(pca.denoise(noise, sigma=1, preset=recipe).std() < 0.4)
    True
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
            noise = cluster_noise(noisy, patch, groups, self.level * groups.sizes)
            filter_groups(noisy.samples, noisy.guide, groups, noise, rule, average.tally(patch))
        return average.planes()


@dataclass(frozen=True)
class Peel:
    """Take the noise off in thin layers, clustering the cleaner patches anew each time. It needs no pilot.

    This is weighted nuclear norm minimisation (Gu, Zhang, Zuo and Feng 2014), on clusters.

    Parameters
    ----------
    patches : tuple of tuple of int
        The shape of patch in each layer.
    region, size, step
        As in `Wiener`.
    level : float
        Where eigenvalues are cut, as a multiple of the largest that the remaining noise could make.
    first_size, first_level
        `size` and `level` for the first layer.
    feedback : float
        The share of what was removed that each layer first puts back.
    sharpness, taper
        As in `Neighbours`.

    Examples
    --------
    >>> from pcadenoise.denoising import Peel
    >>> noise = np.random.default_rng(0).normal(size=(64, 64))
    >>> recipe = Peel(((5, 6), (6, 5), (5, 6)), region=(64, 64))
    >>> bool(pca.denoise(noise, sigma=1, preset=recipe).std() < 0.4)
    True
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
        estimate = noisy.samples
        variances = 1 if noisy.correlation is None else np.square(noisy.levels()).mean(axis=0)
        for layer, patch in enumerate(map(noisy.fit, self.patches)):
            size, level = (self.size, self.level) if layer else (self.first_size, self.first_level)
            current = estimate + np.float32(self.feedback) * (noisy.samples - estimate) if self.feedback else estimate
            average = Average(noisy.samples.shape, self.taper)
            groups = find_clusters(current, patch, size, self.region, layer, self.step)
            left: Array | int = 1
            if layer:
                removed = np.square(noisy.samples - current).mean(axis=0) / variances
                left = np.abs(1 - _mean_in_groups(removed, patch, groups))
            levels = level * (left + LEAST_NOISE_LEFT) * noise_edge(groups.sizes, len(noisy) * math.prod(patch))
            noise = cluster_noise(noisy, patch, groups, levels)
            filter_groups(current, current, groups, noise, Shrinkage(self.sharpness), average.tally(patch))
            estimate = average.planes()
        return estimate


def _mean_in_groups(plane: Array, patch: Shape, groups: Groups) -> Array:
    """The mean of the plane over each group's patches."""
    sums = plane.ravel()
    for axis, side in enumerate(patch):
        stride = math.prod(plane.shape[axis + 1 :])
        sums = reduce(np.add, (sums[step * stride :][: len(sums) - (side - 1) * stride] for step in range(side)))
    return np.add.reduceat(sums.take(groups.starts), groups.bounds[:-1]) / (groups.sizes * math.prod(patch))


def _fit_with_means(patches: Floats, channels: int) -> Array:
    """Components (rows) for (count, length) patches. The first `channels` span the patches' mean in each channel."""
    by_channel = patches.reshape(len(patches), channels, -1)
    detail = (by_channel - by_channel.mean(axis=2, keepdims=True)).reshape(patches.shape)
    scatter = (detail.T @ detail).astype(float)
    means = np.kron(np.eye(channels), np.ones((by_channel.shape[2],) * 2))
    return eigen(scatter + means * (1 + np.trace(scatter)))[0]
