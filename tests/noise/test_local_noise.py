"""Noise that varies with place or direction, the mean that it leaves, and defects that are not noise."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage import data

import pcadenoise as pca
from pcadenoise.noise.cells import SIDE
from pcadenoise.noise.means import Shift, lost_light
from pcadenoise.noise.spectrum import autocovariance
from pcadenoise.noise.white import fit_white

SCENE = gaussian_filter(data.camera()[64:320, 128:384].astype(float), 1)
COLOUR = gaussian_filter(data.astronaut()[:256, 128:384].astype(float), (1, 1, 0))


def normal(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def smeared(shape, step, share=1.0):
    white = normal(shape)
    return (white + share * np.roll(white, step, (-2, -1))) / np.hypot(1, share)


@pytest.mark.parametrize(
    ("step", "words"),
    [((0, 1), "along the rows"), ((1, 0), "down the columns"), ((1, 1), "diagonally"), ((1, -1), "diagonally")],
)
def test_a_smear_is_found_in_any_direction(step, words):
    model = pca.estimate_noise(SCENE + 15 * smeared(SCENE.shape, step))
    along, across = (
        model.correlation[SIDE - 1 + down, SIDE - 1 + right, 0] for down, right in (step, (step[1], -step[0]))
    )
    assert model.sigma == pytest.approx(15, rel=0.12)
    assert along > 0.3 and abs(across) < 0.2 and words in str(model)


def test_a_level_that_varies_with_place_is_followed():
    levels = np.geomspace(5, 30, 256)[:, None] * np.ones(256)
    noisy = (SCENE.T + levels * normal(SCENE.shape))[..., None]
    model = pca.estimate_noise(noisy, channel_axis=-1)
    found = np.sqrt(model.variance(noisy, SCENE.T[..., None]))
    np.testing.assert_allclose(found.reshape(4, -1).mean(axis=1), levels.reshape(4, -1).mean(axis=1), rtol=0.2)
    assert "varying with place" in str(model)


@pytest.mark.parametrize(("axes", "pan"), [("ZYX", 5), ("TYX", 0), ("TYX", 2)], ids=["volume", "still", "moving"])
def test_a_stack_is_denoised_for_the_level_at_each_place(axes, pan):
    clean = np.stack([SCENE[:96, pan * frame :][:, :160] for frame in range(12)])
    noise = np.linspace(4, 20, 160) * normal(clean.shape)
    blind, told = (
        np.var(np.asarray(pca.denoise(pca.Data(clean + noise, axes), sigma=sigma)) - clean)
        for sigma in (None, noise.std())
    )
    assert blind < 0.6 * told


def test_each_place_has_its_own_direction():
    noise = np.hstack([smeared((256, 128), (0, 1)), smeared((256, 128), (1, 0))])
    noisy = (SCENE + 15 * noise)[..., None]
    lags = pca.estimate_noise(noisy, channel_axis=-1).local_correlation(noisy, cell=128)[..., 0].mean(axis=0)
    across, down = lags[:, SIDE - 1, SIDE], lags[:, SIDE, SIDE - 1]
    assert across[0] > down[0] + 0.2 and down[1] > across[1] + 0.2


def test_a_tile_finds_the_noise_that_the_whole_picture_finds_there():
    noisy = (SCENE + 15 * smeared(SCENE.shape, (0, 1)))[..., None]
    model = pca.estimate_noise(noisy, channel_axis=-1)
    whole, tile = (model.local_correlation(block, cell=SIDE) for block in (noisy, noisy[:160, :160]))
    np.testing.assert_allclose(tile[:6, :6], whole[:6, :6], atol=1e-3)
    assert whole[..., SIDE - 1, SIDE - 1, 0].mean() == pytest.approx(1, abs=0.1)


def test_any_spectrum_and_balance_give_a_covariance():
    random = np.random.default_rng(0)
    lags = autocovariance(random.random((SIDE, SIDE, 1)) ** 8, random.choice([-1, 1], (SIDE, SIDE, 1)), range(2))
    rows, columns = np.indices((6, 6)).reshape(2, -1)
    assert np.linalg.eigvalsh(lags[rows[:, None] - rows + SIDE - 1, columns[:, None] - columns + SIDE - 1, 0]).min() > 0


def test_a_stack_shows_a_faint_smear_under_still_texture():
    stack = 4.0 * data.gravel()[:96, :96] + 40 * smeared((12, 96, 96), (0, 1), 0.2)
    model = pca.estimate_noise(stack)
    assert model.sigma == pytest.approx(40, rel=0.08)
    assert model.correlation[0, SIDE - 1, SIDE, 0] == pytest.approx(0.19, abs=0.06)


@pytest.mark.parametrize("shape", [(5000,), (70, 45), (9, 30, 20), (3, 1)])
def test_restoring_the_local_mean_restores_the_total(shape):
    random = np.random.default_rng(0)
    denoised, noisy, variances = random.random((3, *shape)) + 0.01
    assert np.sum(denoised + lost_light(denoised, noisy, variances)) == pytest.approx(noisy.sum())


def shadow_shift(clean, picture):
    return np.mean((picture - clean)[clean < 25])


def test_clipping_no_longer_lifts_the_shadows():
    noisy = np.clip(COLOUR + 40 * normal(COLOUR.shape), 0, 255).round()
    assert shadow_shift(COLOUR, noisy) > 9
    assert abs(shadow_shift(COLOUR, pca.denoise(noisy))) < 4


@pytest.mark.parametrize("period", [2, 3, 5.3])
def test_a_fine_regular_pattern_is_not_noise(period):
    rows, columns = 2 * np.pi / period * np.indices((128, 128))
    assert pca.estimate_noise(128 + 100 * np.cos(rows) * np.cos(columns)).sigma < 5


def test_a_shift_found_in_a_dark_picture_leaves_brighter_values_alone():
    values = np.array([-300.0, 250, 400])
    np.testing.assert_array_equal(Shift("tone curve", 0, 100).removed_from(values, np.full(3, 10)), values)


def test_coloured_counts_keep_their_mean():
    counts = np.random.default_rng(0).poisson(COLOUR / 40).astype(float)
    np.testing.assert_allclose(pca.denoise(counts).mean(axis=(0, 1)), counts.mean(axis=(0, 1)), rtol=0.002)


@pytest.mark.parametrize("noise", [normal(SCENE.shape), smeared(SCENE.shape, (0, 1), 0.5)], ids=["white", "smeared"])
@pytest.mark.parametrize("defect", ["hot pixels", "stripes"])
def test_defects_in_a_picture_are_not_taken_for_noise(noise, defect):
    random = np.random.default_rng(1)
    added = 600 * (random.random(SCENE.shape) < 0.002) if defect == "hot pixels" else random.normal(0, 10, 256)
    assert pca.estimate_noise(SCENE + 10 * noise + added).sigma == pytest.approx(10, rel=0.15)


@pytest.mark.parametrize("frequency", [0.05, 0.137, 0.41])
def test_hum_and_clicks_are_not_taken_for_white_noise(frequency):
    ticks = np.arange(20_000)
    hum = 30 * np.sin(2 * np.pi * frequency * ticks) + 9 * np.sin(6 * np.pi * frequency * ticks)
    signal = 50 * np.sin(ticks / 200) + hum + normal(len(ticks))
    signal[np.random.default_rng(1).random(len(ticks)) < 0.002] += 2000
    assert fit_white(signal[None, :, None]).sigma == pytest.approx(1, rel=0.08)


def test_hot_pixels_in_a_cube_are_not_taken_for_noise():
    cube = COLOUR[::4, ::4] @ (1 + np.sin(np.outer([1, 2, 3], np.linspace(0, 4, 40)))) / 3 + 5 * normal((64, 64, 40))
    cube[np.random.default_rng(1).random(cube.shape) < 0.002] = 5000
    assert pca.estimate_noise(cube, channel_axis=-1).sigma == pytest.approx(5, rel=0.1)


@pytest.mark.parametrize("shape", [(5, 5, 5, 125), (8, 8, 64), (30, 500)])
def test_few_positions_of_many_bands_give_the_level(shape):
    clean = 20 * normal((*shape[:-1], 3), 1) @ normal((3, shape[-1]), 2)
    assert pca.estimate_noise(clean + 5 * normal(shape), channel_axis=-1).sigma == pytest.approx(5, rel=0.1)
