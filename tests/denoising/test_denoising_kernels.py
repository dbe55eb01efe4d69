"""Each kernel against a slow, obvious twin."""

import numba
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from pcadenoise.denoising import matrices
from pcadenoise.denoising.canvas import Average, every_nth_patch, taper
from pcadenoise.denoising.clusters import find_clusters
from pcadenoise.denoising.filters import ROUND_OFF, GroupNoise, Shrinkage, filter_groups, mix_groups, threshold_scores
from pcadenoise.denoising.neighbours import find_neighbours

# (channels, *space) and a patch: runs of every width, and lengths on both sides of a whole vector.
LAYOUTS = [((1, 30, 41), (5, 6)), ((3, 20, 23), (4, 4)), ((2, 300), (37,)), ((1, 6, 11, 14), (2, 3, 9))]
every_layout = pytest.mark.parametrize(("shape", "patch"), LAYOUTS)


def random_planes(shape, seed=0):
    return 2 * np.random.default_rng(seed).standard_normal(shape, np.float32)


def patches_at(planes, starts, patch):
    windows = sliding_window_view(planes.astype(float), patch, axis=tuple(range(1, planes.ndim)))
    return np.moveaxis(windows[:, *np.unravel_index(starts, planes.shape[1:])], 0, 1).reshape(len(starts), -1)


def slow_average(shape, patch, beta, pieces):
    """The windowed average of (start, patch, weight) pieces."""
    sums, covered = np.zeros(shape), np.zeros(shape[1:])
    window = np.prod(np.meshgrid(*(taper(side, beta) for side in patch), indexing="ij"), axis=0)
    for start, values, weight in pieces:
        corner = np.unravel_index(start, shape[1:])
        box = tuple(slice(low, low + side) for low, side in zip(corner, patch, strict=True))
        sums[:, *box] += weight * window * values.reshape(-1, *patch)
        covered[box] += weight * window
    return sums / covered


def slow_gain(scatter, level, rule):
    eigenvalues, vectors = np.linalg.eigh(scatter)
    gains = eigenvalues / (eigenvalues + level)
    for _ in range(rule.sharpness):
        gains = 3 * gains**2 - 2 * gains**3
    return vectors * (gains - rule.overshoot * (1 - gains)) @ vectors.T


@numba.njit
def product_transpose_and_sweep(left, right, product, flipped, square, scratch, size):
    matrices.multiply(left, right, product, size + 3, size, size + 1)
    matrices.transpose(left, flipped, size + 3, size)
    matrices.sweep(square, scratch, size)


@pytest.mark.parametrize("size", [1, 3, 5, 11, 16, 17, 30, 75])
def test_small_matrix_arithmetic_is_numpys(size):
    left, right = random_planes((size + 3, size)), random_planes((size, size + 1), 1)
    square = left.T @ left + np.eye(size)
    product, flipped, scratch = matrices.workspace(3, size + 3, size + 3)
    swept = matrices.in_workspace(square)
    product_transpose_and_sweep(*map(matrices.in_workspace, (left, right)), product, flipped, swept, scratch, size)
    np.testing.assert_allclose(product[: size + 3, : size + 1], left @ right, atol=1e-4)
    np.testing.assert_array_equal(flipped[:size, : size + 3], left.T)
    np.testing.assert_allclose(swept[:size, :size], -np.linalg.inv(square), atol=1e-5)


@every_layout
def test_neighbours_are_the_nearest_patches(shape, patch):
    guide = random_planes(shape)
    groups = find_neighbours(guide, patch, size=16, step=3, reach=(*shape[1:-1], 16 * (shape[-1] // 16 + 2)))
    starts = every_nth_patch(shape[1:], patch, 1)
    everything = patches_at(guide, starts, patch)
    for members in groups.starts.reshape(-1, 16):
        distances = np.square(patches_at(guide, members[:1], patch) - everything).sum(axis=1)
        limit = np.sort(distances[starts >= 16])[15]  # the search may miss the first few starts
        assert (distances[np.searchsorted(starts, members)] <= limit * 1.0001).all()
        assert len(set(members)) == 16
    assert np.isin(every_nth_patch(shape[1:], patch, 3), groups.starts).all()


@every_layout
@pytest.mark.parametrize("tiling", [0, 1])
def test_clusters_hold_each_patch_once(shape, patch, tiling):
    groups = find_clusters(random_planes(shape), patch, 20, (9,) * len(patch), tiling)
    np.testing.assert_array_equal(np.sort(groups.starts), every_nth_patch(shape[1:], patch, 1))
    assert (groups.sizes > 0).all()
    assert groups.bounds[-1] == len(groups.starts)


def test_clusters_keep_unlike_patches_apart():
    kinds = np.random.default_rng(1).integers(3, size=(1, 40, 40))
    guide = (100 * kinds + random_planes(kinds.shape)).astype(np.float32)
    groups = find_clusters(guide, (1, 1), 30, (40, 40))
    assert all(len(set(members)) == 1 for members in np.split(kinds.ravel()[groups.starts], groups.bounds[1:-1]))


@every_layout
@pytest.mark.parametrize("rule", [Shrinkage(pilot_share=0.4, weight_power=0.5), Shrinkage(sharpness=2)])
@pytest.mark.parametrize("is_white", [True, False])
def test_filtering_groups_shrinks_the_pilots_eigenvalues(shape, patch, rule, is_white):
    noisy, pilot, length = random_planes(shape), random_planes(shape, 1), shape[0] * np.prod(patch)
    noise = np.eye(length) if is_white else 0.5 ** np.abs(np.subtract.outer(*[np.arange(length)] * 2))
    groups, average = find_clusters(pilot, patch, 40, (50,) * len(patch)), Average(shape, 1.5)
    covariances = matrices.in_workspace(np.empty((2, 0, 0)) if is_white else np.stack([0 * noise, noise]))
    group_noise = GroupNoise(3.0 * groups.sizes, covariances, np.ones_like(groups.sizes))
    filter_groups(noisy, pilot, groups, group_noise, rule, average.tally(patch))

    pieces, root = [], np.linalg.cholesky(noise)
    for starts in np.split(groups.starts, groups.bounds[1:-1]):
        own, guides = patches_at(noisy, starts, patch), patches_at(pilot, starts, patch)
        scatter = np.cov(guides.T, bias=True) * len(starts)
        scatter += ROUND_OFF * np.trace(scatter) * np.eye(length)
        white = np.linalg.solve(root, np.linalg.solve(root, scatter).T)
        gain = np.linalg.solve(root.T, slow_gain(white, 3 * len(starts), rule) @ root.T)
        mean = np.mean(own + rule.pilot_share * (guides - own), axis=0)
        weight = (np.square(gain).sum() / length + 1 / len(starts)) ** -rule.weight_power
        pieces += [(start, row, weight) for start, row in zip(starts, (own - mean) @ gain + mean, strict=True)]
    np.testing.assert_allclose(average.planes(), slow_average(shape, patch, 1.5, pieces), atol=2e-3)


@every_layout
def test_mixing_groups_shrinks_their_own_eigenvalues(shape, patch):
    noisy, rule = random_planes(shape), Shrinkage(sharpness=4, overshoot=0.2)
    groups, average = find_neighbours(noisy, patch, 16, 3, (8,) * len(patch)), Average(shape, 2)
    mix_groups(noisy, groups, 150, rule, average.tally(patch))

    pieces = []
    for starts in groups.starts.reshape(-1, 16):
        rows = patches_at(noisy, starts, patch)
        centred = rows - rows.mean(axis=0)
        gain = slow_gain(centred @ centred.T, 150, rule)
        weights = 1 / (np.square(gain).sum(axis=1) + 1 / 16)
        pieces += zip(starts, gain @ centred + rows.mean(axis=0), weights, strict=True)
    np.testing.assert_allclose(average.planes(), slow_average(shape, patch, 2, pieces), atol=2e-3)


@every_layout
def test_thresholding_drops_the_small_scores(shape, patch):
    noisy, length = random_planes(shape), shape[0] * np.prod(patch)
    components, limits = np.linalg.qr(random_planes((length, length), 2))[0], np.linspace(0, 9, length)
    starts, average = every_nth_patch(shape[1:], patch, 2), Average(shape, 2)
    threshold_scores(noisy, starts, components, limits, average.tally(patch))

    scores = patches_at(noisy, starts, patch) @ components.T
    kept = scores**2 > limits
    pieces = zip(starts, scores * kept @ components, 1 / kept.sum(axis=1), strict=True)
    np.testing.assert_allclose(average.planes(), slow_average(shape, patch, 2, pieces), atol=1e-4)
