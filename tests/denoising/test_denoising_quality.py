"""What denoising gains on each kind of data."""

import numpy as np
import pytest
from scipy import ndimage, signal
from skimage.restoration import denoise_nl_means

import pcadenoise as pca
from pcadenoise.denoising.engine import Recipe

PRESETS = ("fast", "default", "best")


def with_noise(clean, sigma):
    return clean + sigma * np.random.default_rng(0).standard_normal(clean.shape)


def gain(clean, before, after):
    """In dB."""
    return 10 * np.log10(np.mean(np.square(before - clean)) / np.mean(np.square(after - clean)))


@pytest.mark.parametrize("channel_axis", [None, -1])
def test_each_preset_beats_the_one_before_and_non_local_means(photo, channel_axis):
    clean = photo[60:220, 150:310] if channel_axis else photo[60:220, 150:310, 1]
    noisy = with_noise(clean, 25)
    means = denoise_nl_means(noisy, 5, 6, h=15, sigma=25, channel_axis=channel_axis)
    fast, default, best = (gain(clean, means, pca.denoise(noisy, sigma=25, preset=preset)) for preset in PRESETS)
    assert 1.2 < fast < default
    assert default < best + 0.01


def test_not_being_told_sigma_costs_next_to_nothing(photo):
    noisy = with_noise(photo[:256, :256], 20)
    assert gain(photo[:256, :256], pca.denoise(noisy), pca.denoise(noisy, sigma=20)) < 0.1


def test_a_clean_photo_is_nearly_unchanged(photo):
    assert np.std(pca.denoise(photo) - photo.astype(float)) < 3


def test_a_sequence_gains_a_decibel_over_its_slices(photo):
    scene = photo[60:200, 150:290, 1].astype(float)
    clean = np.stack([ndimage.shift(scene, (0.4 * frame, 0.9 * frame))[40:104, 40:104] for frame in range(16)])
    noisy = with_noise(clean, 25)
    slices = np.stack([pca.denoise(frame, sigma=25) for frame in noisy])
    for preset in PRESETS:
        assert gain(clean, slices, pca.denoise(noisy, sigma=25, preset=preset)) > 1


def test_a_volume_gains_a_decibel_over_its_slices():
    field = ndimage.gaussian_filter(np.random.default_rng(1).standard_normal((24, 64, 64)), (2, 3, 3))
    clean = ndimage.gaussian_filter(120.0 * (field > 0.01) + 200 * (np.abs(field) < 0.003), 0.7)
    noisy = with_noise(clean, 25)
    slices = np.stack([pca.denoise(frame, sigma=25) for frame in noisy])
    assert gain(clean, slices, pca.denoise(noisy, sigma=25)) > 1


@pytest.fixture
def cube(photo):
    spectra = ndimage.gaussian_filter1d(np.random.default_rng(2).standard_normal((3, 120)), 6)
    return photo[100:148, 200:248] @ spectra


@pytest.mark.parametrize("preset", PRESETS)
def test_a_cube_comes_out_cleaner_than_by_the_best_truncation(cube, preset):
    noisy = with_noise(cube, 10)
    truncated = (pca.denoise(noisy, k=k, patch=1, sigma=10, channel_axis=-1) for k in (1, 2, 3, 4))
    denoised = pca.denoise(noisy, preset=preset, channel_axis=-1)
    assert min(gain(cube, other, denoised) for other in truncated) > 2.5


def test_a_lone_odd_spectrum_survives(cube):
    oddity = 25 * np.random.default_rng(3).standard_normal(120)
    cube[20, 20] += oddity
    denoised = pca.denoise(with_noise(cube, 10), sigma=10, channel_axis=-1)
    assert np.std(denoised[20, 20] - cube[20, 20]) < 0.5 * np.std(oddity)


def test_recurring_shapes_beat_the_best_smoother():
    beats = np.zeros(30_000)
    beats[np.cumsum(np.random.default_rng(4).integers(250, 290, 100))] = 1
    time = np.arange(-60, 120)
    clean = np.convolve(beats, np.exp(-((time / 4) ** 2)) + 0.3 * np.exp(-(((time - 70) / 15) ** 2)), "same")
    noisy = with_noise(clean, 0.05)
    denoised = pca.denoise(noisy)
    assert min(gain(clean, signal.savgol_filter(noisy, width, 3), denoised) for width in (5, 9, 17, 35)) > 5


@pytest.mark.parametrize("preset", PRESETS)
def test_tones_are_cleaned_over_long_windows(preset):
    time = np.arange(40_000)
    clean = np.stack([np.sin(0.11 * time) + np.sin(1.7 * time), np.sin(0.53 * time)], axis=1)
    noisy = with_noise(clean, 0.3)
    assert gain(clean, noisy, pca.denoise(noisy, preset=preset)) > 15


def test_the_textbook_method_gains_most_near_its_automatic_k(photo):
    clean = photo[:160, :160, 1]
    noisy = with_noise(clean, 25)
    gains = {k: gain(clean, noisy, pca.denoise(noisy, k=k)) for k in (1, 4, 8, 16, 64, "auto")}
    assert gains[64] == pytest.approx(0, abs=1e-6)
    assert gains["auto"] > max(gains.values()) - 0.5 > 5


@pytest.mark.parametrize("preset", PRESETS)
def test_tiles_leave_no_seams(photo, monkeypatch, preset):
    clean = photo[:200, 100:300]
    noisy, results = with_noise(clean, 25), []
    for tile in (100, 200):
        monkeypatch.setattr(Recipe, "tiling", lambda recipe, *_, tile=tile: ((tile, tile), recipe.halo))
        results.append(pca.denoise(noisy, sigma=25, preset=preset))
    tiled, whole = results
    assert not np.array_equal(tiled, whole)
    for axis in (0, 1):  # the step across the join is no further from the truth than without tiles
        steps = [np.diff(picture, axis=axis).take(99, axis) for picture in (clean.astype(float), whole, tiled)]
        assert gain(*steps) > -0.7
    assert gain(clean, whole, tiled) > -0.1


def test_a_noise_only_stretch_lets_coloured_noise_be_removed():
    hiss = signal.lfilter([0.3], [1, -0.8], np.random.default_rng(7).standard_normal(60_000))
    clean = np.sin(0.9 * np.arange(30_000))
    noisy = clean + hiss[:30_000]
    assert gain(clean, noisy, pca.denoise(noisy, noise=hiss[30_000:])) > 12


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(
    ("space", "channels"), [((6000,), 6), ((64, 64), 1), ((64, 64), 3), ((40, 40), 40), ((12, 24, 24), 1)]
)
def test_data_far_above_their_noise_are_improved_or_left_alone(preset, space, channels):
    """Smooth data have patches of low rank, whose scatter is the hardest to invert in float32."""
    random = np.random.default_rng(1)
    sources = ndimage.gaussian_filter(random.standard_normal((*space, 3)), 8, axes=range(len(space)))
    clean = sources @ random.standard_normal((3, channels))
    for decibels, least_gain in ((20, 5), (40, 3), (60, -0.1), (80, -0.1)):
        sigma = clean.std() * 10 ** (-decibels / 20)
        noisy = with_noise(clean, sigma)
        result = pca.denoise(noisy, sigma=sigma, preset=preset, channel_axis=-1)
        assert gain(clean, noisy, result) > least_gain
        assert np.abs(result - noisy).max() < 10 * sigma
