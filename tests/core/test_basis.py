from functools import reduce

import numpy as np
import pytest

import pcadenoise as pca
from pcadenoise.core.basis import Basis
from pcadenoise.core.moments import Moments
from pcadenoise.core.rank import noise_floor, rank_above_noise, rank_for_variance


def correlated(seed, count=500, length=12):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((count, length)) @ rng.standard_normal((length, length)) + rng.normal(0, 10, length)


@pytest.mark.parametrize("seed", range(5))
def test_merged_moments_equal_one_shot_moments(seed):
    rows = correlated(seed)
    cuts = np.sort(np.random.default_rng(seed).integers(0, len(rows), 6))
    merged = reduce(Moments.merge, map(Moments.of, np.split(rows, [0, *cuts])))
    assert merged.count == len(rows)
    np.testing.assert_allclose(merged.mean, rows.mean(axis=0))
    np.testing.assert_allclose(merged.covariance(), np.cov(rows.T, bias=True), atol=1e-10)


@pytest.mark.parametrize("shape", [(500, 12), (10, 300)])
def test_scores_are_uncorrelated_with_the_eigenvalues_as_variances(shape):
    rows = correlated(0, *shape)
    basis = Basis.of_rows(rows)
    np.testing.assert_allclose(np.cov(basis.project(rows).T, bias=True), np.diag(basis.eigenvalues), atol=1e-8)


@pytest.mark.parametrize("shape", [(500, 12), (10, 300)])
def test_components_are_orthonormal_and_signed(shape):
    components = Basis.of_rows(correlated(1, *shape)).components
    np.testing.assert_allclose(components @ components.T, np.eye(len(components)), atol=1e-12)
    np.testing.assert_array_equal(components.max(axis=1), np.abs(components).max(axis=1))


def test_a_noisy_line_projects_back_onto_the_line():
    rng = np.random.default_rng(0)
    along, across = np.array([0.6, 0.8]), np.array([-0.8, 0.6])
    points = np.outer(rng.uniform(-5, 5, 5000), along) + 3 * across + rng.normal(0, 0.2, (5000, 2))
    basis = Basis.of_rows(points)
    projected = basis.expand(basis.project(points, 1))
    assert np.abs(points @ across - 3).max() > 0.5
    assert np.abs(projected @ across - 3).max() < 0.02
    assert basis.variance_lost(1) == pytest.approx(0.2**2, rel=0.05)


@pytest.mark.parametrize("shape", [(4000, 64), (200, 100), (60, 300)])
def test_a_planted_rank_and_noise_level_come_back(shape):
    rng = np.random.default_rng(2)
    rows = rng.standard_normal((shape[0], 5)) @ rng.standard_normal((5, shape[1])) * 3 + rng.normal(0, 2, shape)
    basis = Basis.of(Moments.of(rows))
    assert rank_above_noise(basis) == rank_above_noise(basis, variance=4) == 5
    assert noise_floor(basis) == pytest.approx(4, rel=0.1)


def test_noiseless_data_keep_their_whole_rank():
    rng = np.random.default_rng(3)
    assert rank_above_noise(Basis.of_rows(rng.standard_normal((500, 5)) @ rng.standard_normal((5, 64)))) == 5


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9, 0.999])
def test_the_rank_for_a_share_is_the_least_that_keeps_it(share):
    basis = Basis.of_rows(correlated(4))
    k = rank_for_variance(basis, share)
    assert basis.variance_lost(k) <= (1 - share) * basis.variance_total < basis.variance_lost(k - 1)


def test_fit_gives_numpys_eigenvalues(photo):
    patches = photo.reshape(64, 8, 64, 8, 3).swapaxes(1, 2).reshape(-1, 192)
    expected = np.linalg.eigvalsh(np.cov(patches.T, bias=True))[::-1]
    np.testing.assert_allclose(pca.fit(photo, patch=8).eigenvalues, expected, rtol=1e-7)


@pytest.mark.parametrize(("offset", "unit"), [(1e12, 1), (0, 1e-30)])
def test_fit_does_not_depend_on_offset_or_unit(photo, offset, unit):
    moved = pca.fit(photo[:128].astype(float) * unit + offset)
    np.testing.assert_allclose(moved.eigenvalues / unit**2, pca.fit(photo[:128]).eigenvalues, rtol=1e-6)


def test_gaps_are_left_out_of_the_fit(photo):
    holed = photo[:256].astype(float)
    holed[128::8, ::8, 0] = np.nan
    np.testing.assert_allclose(pca.fit(holed).eigenvalues, pca.fit(photo[:128]).eigenvalues, rtol=1e-6)


def test_a_dead_band_does_not_empty_the_fit():
    cube = np.random.default_rng(5).standard_normal((20, 20, 12))
    dead = np.concatenate([cube, np.full((20, 20, 1), np.nan)], axis=-1)
    np.testing.assert_allclose(
        pca.fit(dead, channel_axis=-1).eigenvalues[:12], pca.fit(cube, channel_axis=-1).eigenvalues
    )
