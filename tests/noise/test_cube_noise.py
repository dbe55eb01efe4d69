"""Blind denoising of cubes whose noise is smeared, or varies with place."""

import pickle

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage import data

import pcadenoise as pca

BANDS_LAST = {"channel_axis": -1}


def cube(bands, side=96):
    abundances = np.dstack([data.chelsea()[80:, 120:][:side, :side], data.camera()[100:, 200:][:side, :side]]) / 4
    return abundances @ (1.2 + np.sin(np.outer([1, 2, 3, 4], np.linspace(0, 4, bands))))


def noise_like(clean, blur=0):
    noise = gaussian_filter(np.random.default_rng(0).standard_normal(clean.shape), blur, mode="wrap")
    return 10 * noise / noise.std()


def gain(clean, noisy, **options):
    return 10 * np.log10(np.var(noisy - clean) / np.var(pca.denoise(noisy, **BANDS_LAST, **options) - clean))


@pytest.mark.parametrize(
    ("bands", "blur", "words"),
    [
        (12, (0.8, 0.8, 0), "grain"),
        (60, (0.8, 0.8, 0), "grain"),
        (60, (0, 0.9, 0), "smeared along the rows"),
        (120, (0, 0, 0.8), "white, shared between channels"),
        (120, (0.7, 0.7, 0.7), "shared between channels"),
    ],
)
def test_smeared_noise_is_described_and_goes_as_well_as_with_a_tuned_sigma(bands, blur, words):
    clean = cube(bands)
    noisy = clean + noise_like(clean, blur)
    model = pca.estimate_noise(noisy, **BANDS_LAST)
    assert words in str(model)
    assert model.sigma == pytest.approx(10, rel=0.15)
    assert gain(clean, noisy) > max(gain(clean, noisy, sigma=sigma) for sigma in (10, 14, 20)) - 1


def test_the_level_follows_the_place():
    clean, levels = cube(40, 160), np.linspace(0.4, 1.6, 160)[:, None]
    noisy = clean + levels * noise_like(clean)
    model = pca.estimate_noise(noisy, **BANDS_LAST)
    found = np.sqrt(model.variance(noisy))
    assert "varying with place" in str(model)
    np.testing.assert_allclose([found[:, :32].mean(), found[:, -32:].mean()], [5.2, 14.8], rtol=0.15)
    assert gain(clean, noisy) > gain(clean, noisy, sigma=10.5) + 0.5


def test_a_model_serves_after_saving_or_a_trip_to_another_process(tmp_path):
    clean = cube(100, 64)
    noisy = clean + noise_like(clean, (0.8, 0.8, 0.7))
    model = pca.estimate_noise(noisy, **BANDS_LAST)
    model.save(tmp_path / "model.json")
    for copy in (tmp_path / "model.json", pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(
            pca.denoise(noisy, noise=copy, **BANDS_LAST), pca.denoise(noisy, **BANDS_LAST), atol=0.01
        )


def test_gaps_and_dead_bands_leave_the_smear_to_be_found():
    clean = cube(100)
    noisy = clean + noise_like(clean, (0.8, 0.8, 0.7))
    noisy[:20, :30], noisy[..., 6], noisy[..., 40] = np.nan, np.nan, 3
    result, is_noisy = pca.denoise(noisy, **BANDS_LAST), np.isfinite(noisy) & (noisy != 3)
    np.testing.assert_array_equal(result[~is_noisy], noisy[~is_noisy])
    assert np.std((result - clean)[is_noisy]) < 3.5


@pytest.mark.parametrize("bands", [12, 120])
def test_a_cube_without_noise_has_none(bands):
    assert pca.estimate_noise(cube(bands), **BANDS_LAST).is_silent
