import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import pcadenoise as pca
from pcadenoise.core.rounding import rounded_keeping_totals

SHAPES = [(500, 2), (37, 53, 3), (1, 70, 1), (9, 30, 31, 2), (20, 20, 64)]


def smooth(shape, level, seed=0):
    field = gaussian_filter(np.random.default_rng(seed).normal(size=shape), 5)
    return level * (1 + 0.5 * field / np.abs(field).max())


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("level", [0.003, 0.2, 0.5, 7.9, 200])
def test_each_sample_goes_to_a_neighbour_and_each_channel_keeps_its_total(shape, level):
    values = smooth(shape, level)
    rounded = rounded_keeping_totals(values, 0, 65535)
    assert np.array_equal(rounded, np.rint(rounded))
    assert np.abs(rounded - values).max() < 1
    assert np.abs((rounded - values).reshape(-1, shape[-1]).sum(axis=0)).max() <= 1


@pytest.mark.parametrize("level", [0.02, 0.2, 3.4])
def test_local_means_hold(level):
    values = smooth((128, 128, 1), level)
    errors = rounded_keeping_totals(values, 0, 255) - values
    assert np.abs(errors.reshape(32, 4, 32, 4).sum(axis=(1, 3))).max() <= 1


@pytest.mark.parametrize(("shape", "axis"), [((400, 16, 16, 1), 0), ((16, 16, 400), 2)])
def test_a_pixel_keeps_its_own_sum_over_frames_or_bands(shape, axis):
    picture = np.random.default_rng(0).uniform(0.05, 0.3, (16, 16, 1))
    values = np.broadcast_to(picture, shape)
    assert np.abs((rounded_keeping_totals(values, 0, 255) - values).sum(axis=axis)).max() < 4


def test_varied_values_lose_next_to_nothing_against_plain_rounding():
    values = np.random.default_rng(0).uniform(0, 255, (128, 128, 3))
    assert np.mean((rounded_keeping_totals(values, 0, 255) - values) ** 2) < 1 / 12 + 0.015


def test_whole_values_stay_and_overshoot_is_clipped():
    values = np.random.default_rng(0).uniform(-3, 258, (40, 40, 1))
    values[::2] = np.rint(values[::2])
    rounded = rounded_keeping_totals(values, 0, 255)
    assert np.array_equal(rounded[::2], values[::2].clip(0, 255))
    assert np.abs(rounded - values.clip(0, 255)).max() < 1


@pytest.mark.parametrize("options", [{"preset": "fast"}, {"sigma": 0.4, "preset": "fast"}, {"k": 3}])
@pytest.mark.parametrize("shape", [(600, 500), (20000,), (6, 64, 64)])
def test_denoised_sparse_counts_keep_their_total(shape, options):
    counts = np.random.default_rng(0).poisson(0.15, shape).astype("u2")
    result, unrounded = pca.denoise(counts, **options), pca.denoise(counts, dtype="float32", **options)
    assert (result.dtype, unrounded.dtype) == (counts.dtype, np.float32)
    assert result.mean() == pytest.approx(counts.mean(), rel=0.03)
    assert np.abs(result - unrounded.clip(0)).max() <= 1
    assert unrounded.std() < counts.std() / 2
