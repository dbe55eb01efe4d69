"""Blind estimates: planted noise comes back, and what is not noise is not taken for it."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data

import pcadenoise as pca
from pcadenoise.core.tiles import Tiled
from pcadenoise.noise.jpeg import quantiser_step
from pcadenoise.noise.sampling import MOST_VALUES, sample_windows
from pcadenoise.noise.simulate import add_noise


def normal(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def cube(bands=40):
    abundances = data.astronaut()[::8, ::8] / 255
    return 1000 * abundances @ (1.2 + np.sin(np.outer([1, 2, 3], np.linspace(0, 4, bands))))


def waves(length=20_000):
    return 100 * np.sin(np.arange(length) / 30) * np.sin(np.arange(length) / 700)


def as_jpeg(picture, quality):
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "jpeg", quality=quality)
    return np.array(Image.open(file)), Image.open(file).quantization[0]


CLEAN = {
    "grey": data.camera,
    "colour": data.chelsea,
    "gravel": data.gravel,
    "signal": waves,
    "volume": lambda: np.stack([data.camera()[100 + shift : 196 + shift, 200:296] for shift in range(12)]),
}


@pytest.mark.parametrize("kind", CLEAN)
@pytest.mark.parametrize("sigma", [10, 40])
def test_white_noise_is_found_white_and_at_its_level(kind, sigma):
    model = pca.estimate_noise(add_noise(CLEAN[kind](), f"gaussian:{sigma}"))
    assert model.sigma == pytest.approx(sigma, rel=0.08)
    assert model.is_white and model.is_uniform and model.mixing is None


def test_each_band_of_a_cube_gets_its_own_level():
    sigmas = np.geomspace(2, 60, 40)
    model = pca.estimate_noise(cube() + sigmas * normal((64, 64, 40)), channel_axis=-1)
    assert np.abs(np.log(model.sigmas / sigmas)).mean() < 0.05


def test_channels_in_different_units_get_their_own_levels():
    units = np.array([1e-6, 1, 1e5])
    model = pca.estimate_noise((waves()[:, None] + 5 * normal((20_000, 3))) * units)
    np.testing.assert_allclose(model.sigmas, 5 * units, rtol=0.05)


def test_noise_shared_between_channels_is_whitened():
    noise = 10 * normal((300, 451, 3)) @ np.array([[1, 0.8, 0.5], [0, 0.6, 0.3], [0, 0, 0.8]])
    model = pca.estimate_noise(data.chelsea() + noise)
    planes = model.whiten(noise)
    np.testing.assert_allclose(np.cov(planes.reshape(-1, 3).T), np.eye(3), atol=0.15)


@pytest.mark.parametrize(
    ("counts", "gain", "offset", "read_noise"), [(4, 1, 0, 0), (30, 3, 100, 2), (500, 0.5, -20, 4)]
)
def test_shot_noise_gives_its_variance_at_every_brightness(counts, gain, offset, read_noise):
    expected = data.camera() / 255 * counts
    noisy = gain * np.random.default_rng(1).poisson(expected) + offset + read_noise * normal(expected.shape)
    model = pca.estimate_noise(noisy)
    at = np.array([0.2, 0.5, 0.8]) * counts
    found = np.interp(gain * at + offset, model.brightness[:, 0], model.levels[:, 0] ** 2)
    np.testing.assert_allclose(found, gain**2 * at + read_noise**2, rtol=0.12)
    assert "shot noise" in str(model)


def test_shot_noise_is_found_in_a_cube():
    model = pca.estimate_noise(2.0 * np.random.default_rng(2).poisson(cube() / 10), channel_axis=-1)
    gains = np.diff(model.levels**2, axis=0) / np.diff(model.brightness, axis=0)
    assert np.median(gains) == pytest.approx(2, rel=0.15)


@pytest.mark.parametrize("kind", ["grey", "colour", "volume"])
def test_correlated_noise_gives_its_level_and_its_correlation(kind):
    model = pca.estimate_noise(add_noise(CLEAN[kind](), "correlated:15"))
    centre = tuple(np.array(model.correlation.shape[:-1]) // 2)
    assert model.sigma == pytest.approx(15, rel=0.3 if kind == "volume" else 0.2)  # its slices move, and differ
    assert model.correlation[*centre[:-1], centre[-1] + 1, 0] == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize("recipe", ["gaussian:12", "poisson:40", "correlated:12"])
@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e-25), (-3, 1e20)])
def test_the_estimate_does_not_depend_on_offset_or_unit(recipe, offset, unit):
    noisy = add_noise(data.camera()[:256], recipe).astype(float)
    moved = pca.estimate_noise((noisy + offset) * unit)
    assert moved.sigma / unit == pytest.approx(pca.estimate_noise(noisy).sigma, rel=1e-3)


def test_saturated_areas_gaps_and_hot_pixels_leave_the_level_alone():
    noisy = add_noise(data.moon(), "gaussian:10")
    noisy[:300] = noisy.max()
    noisy[310:330, ::3], noisy[400, 7] = np.nan, np.inf
    noisy[340::20, ::50] = 300
    assert pca.estimate_noise(noisy).sigma == pytest.approx(10, rel=0.06)


@pytest.mark.parametrize("length", [600, 8000])
@pytest.mark.parametrize("silence", [0, 0.3])
def test_hum_and_digital_silence_leave_a_signals_level_alone(length, silence):
    noisy = 5 * np.sin(2.9 * np.arange(length)) + normal(length)
    assert pca.estimate_noise(np.pad(noisy, (0, int(silence * length)))).sigma == pytest.approx(1, rel=0.5)


@pytest.mark.parametrize("width", [3, 10, 37])
def test_a_signal_of_exact_steps_has_no_noise(width):
    assert pca.estimate_noise(np.random.default_rng(0).uniform(size=300).repeat(width)).is_silent


@pytest.mark.parametrize(("side", "counts"), [(256, 0.003), (64, 0.02)])
def test_counts_too_few_to_bin_are_shot_noise(side, counts):
    light = counts * data.camera()[:: 512 // side, :: 512 // side] / 128
    noisy = np.random.default_rng(0).poisson(light).astype(float)
    assert np.var(pca.denoise(noisy) - light) < np.var(noisy - light) / 10


def test_gaps_everywhere_still_leave_an_estimate():
    noisy = add_noise(data.moon(), "gaussian:10")
    noisy[np.random.default_rng(5).random(noisy.shape) < 0.3] = np.nan
    assert pca.estimate_noise(noisy).sigma == pytest.approx(10, rel=0.2)


def test_dead_constant_and_repeated_bands_do_not_disturb_the_rest():
    noisy = cube() + 20 * normal((64, 64, 40))
    noisy[..., 3], noisy[..., 4], noisy[..., 6] = np.nan, 7, noisy[..., 5]
    sigmas = pca.estimate_noise(noisy, channel_axis=-1).sigmas
    assert sigmas[3] == sigmas[4] == 0
    np.testing.assert_allclose(np.delete(sigmas, [3, 4]), 20, rtol=0.2)


@pytest.mark.parametrize("size", [9, 14, 40])
def test_a_page_of_rendered_text_has_no_noise(size):
    page = Image.new("L", (400, 300), 255)
    for top in range(0, 300, size + 2):
        ImageDraw.Draw(page).text((-top % 7, top), "Sphinx of black quartz, judge my vow. " * 3, font_size=size)
    assert pca.estimate_noise(np.array(page)).is_silent


@pytest.mark.parametrize("clean", [np.full((40, 40), 3.0), np.ones(1), np.full((9, 9), np.nan)])
def test_data_without_noise_say_so(clean):
    assert str(pca.estimate_noise(clean)) == "no noise"


@pytest.mark.parametrize("seed", range(80))
def test_any_array_gives_a_model_that_can_be_undone(seed):
    random = np.random.default_rng(seed)
    space = [random.choice([1, 2, 3, 7]), *random.choice([1, 5, 33, 64, 70, 81], 2)][random.integers(3) :]
    shape = (*space, random.choice([1, 2, 3, 3, 5, 12]))
    noisy = random.poisson(random.choice([0.02, 2, 90]) * random.random((shape[0],) + (1,) * len(space)), shape)
    for axis in range(len(shape)):  # smear, or repeat, along some axes
        noisy = [noisy, noisy + np.roll(noisy, 1, axis), noisy.take([0] * shape[axis], axis)][
            random.choice(3, p=[0.5, 0.4, 0.1])
        ]
    model = pca.estimate_noise(noisy.astype(random.choice(["u2", ">i2", "f2", "f8"])), channel_axis=-1)
    planes = model.whiten(noisy)
    assert np.isfinite(planes).all() and np.isfinite(model.restore(planes, noisy)).all() and str(model)


@pytest.mark.parametrize("quality", [30, 75])
def test_the_jpeg_step_is_found_in_a_cropped_picture_in_any_unit(quality):
    picture, table = as_jpeg(data.chelsea(), quality)
    step = np.median(np.reshape(table, (8, 8))[:3, :3].ravel()[1:])
    assert quantiser_step(picture[None, 3:, 5:]) == step
    assert quantiser_step(picture[None] / 255) == pytest.approx(step / 255)
    assert quantiser_step(data.chelsea()[None]) == 0


def test_the_sample_of_huge_data_is_bounded_and_reaches_its_ends():
    rows = np.broadcast_to(np.arange(10**6, dtype=np.float32)[:, None, None], (10**6, 10**5, 3))
    windows = sample_windows(Tiled.of(rows))
    assert windows.size <= MOST_VALUES
    assert windows.min() < 10**4 and windows.max() > 99 * 10**4


def test_the_sample_of_a_narrow_stack_reaches_its_far_side():
    columns = np.broadcast_to(np.arange(120.0)[:, None], (200, 120, 120, 1))
    assert sample_windows(Tiled.of(columns)).max() > 120 - 16
