"""Passes, a user's own recipes, and noise that varies with place and direction."""

import numpy as np
import pytest
from scipy import ndimage, signal

import pcadenoise as pca
from pcadenoise.denoising import Again, Coarse, FittedBlend, Neighbours, Passes, Threshold, Wiener, picture_passes
from pcadenoise.denoising.combinations import Turned
from pcadenoise.denoising.planes import NOISE_FLOOR, Planes


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def smeared(white, kernel):
    """Noise of variance 1, and its autocovariance with lags to ±15."""
    kernel = kernel / np.linalg.norm(kernel)
    lags = np.pad(signal.correlate(kernel, kernel), [(16 - side,) * 2 for side in kernel.shape])
    return ndimage.convolve(white, kernel, mode="wrap"), lags.astype(np.float32)


def test_each_pass_has_the_one_before_as_its_pilot():
    samples = normal(1, 8, 8)
    recipe = Passes(lambda noisy: noisy.guide + 1, lambda noisy: 2 * noisy.pilot)
    np.testing.assert_array_equal(recipe(Planes(samples)), 2 * (samples + 1))


@pytest.mark.parametrize("share", [0.3, 1])
def test_again_puts_back_a_share_of_what_was_removed_and_calls_that_unit_noise(share):
    clean, noise, seen = 5 * normal(1, 8, 8), normal(1, 8, 8, seed=1), []
    result = Again(lambda noisy: seen.append(noisy) or noisy.guide, share)(Planes(clean + noise, pilot=clean))
    np.testing.assert_allclose(result, clean + share * noise, atol=1e-5)
    np.testing.assert_allclose(seen[0].samples - clean / share, noise, atol=1e-5)


@pytest.mark.parametrize("preset", ["fast", "default", "best"])
def test_a_presets_recipe_is_the_preset(photo, preset):
    noisy = photo[:48, :48] + 10 * normal(48, 48, 3)
    own = pca.denoise(noisy, sigma=10, preset=picture_passes(preset, channels=3))
    np.testing.assert_array_equal(own, pca.denoise(noisy, sigma=10, preset=preset))


def test_any_function_of_planes_is_a_recipe():
    noisy = normal(300, 1)
    smooth = pca.denoise(
        noisy, sigma=1, channel_axis=-1, preset=lambda planes: ndimage.uniform_filter1d(planes.samples, 9, mode="wrap")
    )
    np.testing.assert_allclose(smooth, ndimage.uniform_filter1d(noisy, 9, axis=0, mode="wrap"), atol=1e-5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Threshold((8,)), "each of the 2 axes"),
        (lambda: Neighbours((8, 8), (8, 8), size=20), "multiple of 16"),
        (lambda: Neighbours((8, 8), (8,)), "reach"),
        (lambda: Wiener(((4, 4),), (32, 32), size=0), "size"),
        (lambda: Threshold((8, 8), step=0), "step"),
        (lambda: Passes(), "at least one"),
        (lambda: Again(Threshold((8, 8)), 0), "share"),
        (lambda: Passes(Threshold((8, 8)), FittedBlend("white_fast")), "2 other estimates"),
        (lambda: Passes(lambda noisy: noisy.samples[:, 1:], Wiener(((4, 4),), (32, 32))), "shape"),
        (lambda: Passes(Threshold((8, 8)), FittedBlend("mine")), "white_fast"),
    ],
)
def test_a_wrong_recipe_is_named(make, message):
    with pytest.raises(pca.OptionError, match=message):
        pca.denoise(normal(40, 40), sigma=1, preset=make())


def test_half_size_planes_know_their_noise():
    noise, lags = smeared(normal(512, 512), np.eye(3) + np.eye(3, k=1))
    seen = []
    Coarse(lambda half: seen.append(half) or half.samples)(Planes(noise[None], lags[None]))
    (half,), (expected,) = seen[0].samples, seen[0].correlation
    measured = [[np.mean(half * np.roll(half, (down, across), (0, 1))) for across in (-1, 0, 1)] for down in (-1, 0, 1)]
    np.testing.assert_allclose(measured, expected[7:10, 7:10], atol=0.04)


def test_a_patchs_covariance_is_that_of_its_noise():
    noise, lags = smeared(normal(400, 400), np.array([[1, 0, 0], [1, 1, 0], [0, 0.5, 1]]))
    patches = np.lib.stride_tricks.sliding_window_view(noise, (3, 4)).reshape(-1, 12)
    (covariance,) = Planes(noise[None], lags[None]).covariances((3, 4))
    np.testing.assert_allclose(covariance - NOISE_FLOOR * np.eye(12), np.cov(patches.T), atol=0.03)


@pytest.mark.parametrize("patch", [(4, 4), (5, 6), (9, 3)])
def test_streaks_have_a_valid_covariance_at_a_quarter_of_the_size(patch):
    lags = np.outer(0.3 ** np.abs(np.arange(-15, 16)), 0.98 ** np.abs(np.arange(-15, 16)))
    seen = []
    Coarse(Coarse(lambda small: seen.append(small) or small.samples))(Planes(normal(1, 64, 64), lags[None]))
    assert np.linalg.eigvalsh(seen[0].covariances(patch)).min() > 0


@pytest.fixture
def two_noises(photo):
    """A picture with strong streaks one way on the left, and faint ones the other way on the right."""
    (left, left_lags), (right, right_lags) = (smeared(normal(96, 64), np.eye(5)[::way]) for way in (1, -1))
    clean = photo[None, 100:196, 180:308, 1].astype(np.float32) / 12
    local = np.stack([1.8 * left_lags, 0.2 * right_lags])[None, None]
    noisy = clean + np.hstack([1.8**0.5 * left, 0.2**0.5 * right]).astype(np.float32)
    return clean, Planes(noisy, local.mean(axis=(1, 2)), local=local)


def test_groups_use_the_noise_where_they_lie(two_noises):
    clean, noisy = two_noises
    recipe = picture_passes("default", is_white=False)
    local, typical = (
        np.square(recipe(each) - clean)[..., 80:].mean() for each in (noisy, Planes(noisy.samples, noisy.correlation))
    )
    assert local < 0.8 * typical


def test_the_noise_turns_with_the_picture(two_noises):
    clean, noisy = two_noises
    recipe = picture_passes("fast", is_white=False)
    once, turned = (np.square(each(noisy) - clean).mean() for each in (recipe, Turned(recipe, 8)))
    assert turned < once
