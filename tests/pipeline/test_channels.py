"""Which channels and axes inform each other."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import pcadenoise as pca
from pcadenoise.core.layout import Layout


@pytest.fixture(scope="module")
def dyes():
    spots = np.zeros((2, 96, 96))
    spots[0, 6::12, 6::12] = 1500
    return np.random.default_rng(0).poisson(8 + gaussian_filter(spots, (0, 1.5, 1.5))).astype("f4")


def test_each_dye_is_denoised_as_if_alone(dyes):
    together = pca.denoise(pca.Data(dyes, "CYX")).samples
    assert np.array_equal(together, [pca.denoise(each) for each in dyes])
    assert not np.allclose(together, pca.denoise(pca.Data(dyes, "CYX"), channels="joint").samples, atol=0.1)


def test_colour_is_joint_unless_asked(photo):
    noisy = photo[:64, :64] + np.random.default_rng(0).normal(0, 15, (64, 64, 3))
    options = {"sigma": 15, "preset": "fast"}
    apart = np.dstack([pca.denoise(noisy[..., channel], **options) for channel in range(3)])
    assert np.array_equal(pca.denoise(noisy, channels="separate", **options), apart)
    assert np.std(pca.denoise(noisy, **options) - photo[:64, :64]) < 0.95 * np.std(apart - photo[:64, :64])


def test_a_saved_model_of_separate_channels_gives_the_same_result(dyes, tmp_path):
    data = pca.Data(dyes, "CYX")
    pca.estimate_noise(data).save(tmp_path / "noise.json")
    assert np.array_equal(pca.denoise(data, noise=tmp_path / "noise.json"), pca.denoise(data))


@pytest.mark.parametrize("sigma", [None, 8])
def test_grey_saved_as_colour_is_denoised_as_grey(photo, sigma):
    grain = gaussian_filter(np.random.default_rng(0).normal(0, 20, (128, 128)), 0.7)
    grey = photo[100:228, 100:228, 1] + grain
    assert np.allclose(
        pca.denoise(np.dstack([grey] * 3), sigma=sigma), pca.denoise(grey, sigma=sigma)[..., None], atol=0.01
    )


def test_what_lies_under_zero_alpha_changes_nothing_and_stays(photo):
    random = np.random.default_rng(0)
    noisy = (photo[:96, :128] * 0.8 + 25 + random.normal(0, 8, (96, 128, 3))).clip(0, 255)
    first = np.dstack([noisy, np.tile(255 * (np.arange(128) < 80), (96, 1))]).astype("u1")
    second = first.copy()
    second[:, 80:, :3] = random.integers(0, 256, (96, 48, 3))
    for options in ({}, {"k": 12}):
        results = [pca.denoise(pca.Data(each, "YXS", alpha=True), **options).samples for each in (first, second)]
        assert np.array_equal(results[0][:, :80], results[1][:, :80])
        assert np.array_equal(results[1][:, 80:], second[:, 80:])
        assert np.std(results[0][:, :80, :3] - photo[:96, :80] * 0.8) < 5


def test_axes_of_length_one_make_no_difference(dyes):
    assert np.array_equal(pca.denoise(pca.Data(dyes[None, :1, None], "TCZYX")).samples[0, 0, 0], pca.denoise(dyes[0]))


@pytest.mark.parametrize(("shape", "space"), [((200, 5, 64, 64), (200, 64, 64)), ((5, 40, 64, 64), (40, 64, 64))])
def test_of_time_and_depth_the_longer_is_used(shape, space):
    assert Layout.for_denoising(shape, "TZYX").space == space


@pytest.mark.parametrize("options", [{"channels": "apart"}, {"dtype": "uint8"}, {"k": 3, "channels": "separate"}])
def test_wrong_options_are_refused(dyes, options):
    with pytest.raises(pca.OptionError):
        pca.denoise(dyes, **options)
