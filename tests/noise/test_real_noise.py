"""Blind denoising of noise that is not white and Gaussian, and of pictures that have none."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter
from skimage import data

import pcadenoise as pca
from pcadenoise.noise.simulate import add_noise

GREY, COLOUR = data.camera()[:256, 128:384], data.astronaut()[:256, 128:384]
CLOSE_UP = np.array(Image.fromarray(COLOUR[:160, :160]).resize((320, 320), Image.Resampling.BICUBIC))  # as a lens blurs


def psnr(clean, other):
    return 10 * np.log10(255**2 / max(np.mean((clean.astype(float) - other) ** 2), 1e-12))


def gain(clean, noisy, **options):
    return psnr(clean, pca.denoise(noisy, **options)) - psnr(clean, noisy)


def as_jpeg(picture, quality):
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "jpeg", quality=quality)
    return np.array(Image.open(file))


def high_iso(clean):
    """Shot noise in linear light, smeared as by demosaicing and more so in colour, then a tone curve and JPEG."""
    light = (clean / 255) ** 2.2
    noise = np.sqrt(light / 60 + 1e-4) * np.random.default_rng(0).standard_normal(clean.shape)
    luma = noise.mean(axis=-1, keepdims=True)
    noise = gaussian_filter(luma, (0.7, 0.7, 0)) + gaussian_filter(noise - luma, (1.5, 1.5, 0))
    return as_jpeg(np.rint(255 * np.clip(light + noise, 0, 1) ** (1 / 2.2)).astype(np.uint8), 97)


@pytest.mark.parametrize("preset", ["fast", "default", "best"])
def test_a_high_iso_jpeg_gains_more_blind_than_when_told_its_true_sigma(preset):
    noisy = high_iso(CLOSE_UP)
    told = gain(CLOSE_UP, noisy, sigma=np.std(noisy - CLOSE_UP.astype(float)), preset=preset)
    assert gain(CLOSE_UP, noisy, preset=preset) > told + 0.7 > 2


@pytest.mark.parametrize("clean", [GREY, COLOUR, np.stack([GREY[shift : 96 + shift, :96] for shift in range(8)])])
def test_correlated_noise_is_removed(clean):
    assert gain(clean, add_noise(clean, "correlated:15")) > 4


@pytest.mark.parametrize("clean", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize(
    ("blur", "read_variance", "shot_gain", "quality"),
    [(0, 225, 0, 90), (0, 100, 0, 75), (0.6, 25, 0.6, 92), (0.6, 100, 2.5, 95), (0.6, 100, 2.5, None), (1, 100, 0, 85)],
)
def test_blind_keeps_up_with_a_tuned_white_sigma(clean, blur, read_variance, shot_gain, quality):
    grain = gaussian_filter(np.random.default_rng(0).standard_normal(clean.shape), blur, axes=(0, 1))
    noisy = clean + grain / grain.std() * np.sqrt(read_variance + shot_gain * clean)
    noisy = np.clip(np.rint(noisy), 0, 255).astype(np.uint8)
    noisy = as_jpeg(noisy, quality) if quality else noisy
    told = max(gain(clean, noisy, sigma=factor * np.std(noisy - clean.astype(float))) for factor in (1, 1.6))
    assert gain(clean, noisy) > told - 1


def test_a_clipped_channel_does_not_hide_the_noise_of_the_others():
    clean = CLOSE_UP.copy()
    clean[:, :200, 2] = 0
    noisy = high_iso(clean)
    noisy[:, :200, 2] = np.random.default_rng(0).random((320, 200)) < 0.1  # round-off, which is white
    assert gain(clean, noisy) > 2


def test_correlated_noise_over_texture_is_judged_by_its_colour():
    clean = np.dstack([data.grass()[:256, :256] // 2 + 60] * 3)
    assert gain(clean, add_noise(clean, "correlated:10")) > 2


def test_block_artefacts_are_reduced():
    assert gain(COLOUR, as_jpeg(COLOUR, 25)) > 0.7


@pytest.mark.parametrize("counts", [1, 3, 20])
@pytest.mark.parametrize(("scale", "offset", "read_noise"), [(1, 0, 0), (4, 100, 2)])
def test_shot_noise_goes_and_mean_intensity_stays(counts, scale, offset, read_noise):
    expected, random = GREY / GREY.mean() * counts, np.random.default_rng(1)
    noisy = scale * random.poisson(expected) + offset + read_noise * random.standard_normal(GREY.shape)
    found = (pca.denoise(noisy) - offset) / scale
    assert found.mean() == pytest.approx(counts, rel=0.01)
    assert np.mean((found - expected) ** 2) < counts / 6


def test_each_of_several_brightnesses_keeps_its_mean():
    expected = np.broadcast_to(np.repeat([2.0, 30, 4, 10], 96), (256, 384))
    found = pca.denoise(np.random.default_rng(2).poisson(expected).astype(np.float32))
    np.testing.assert_allclose(found.reshape(256, 4, 96)[..., 4:-4].mean(axis=(0, 2)), [2, 30, 4, 10], rtol=0.01)


def test_a_dark_frame_does_not_hide_the_shot_noise():
    random = np.random.default_rng(3)
    dark, read_noise = 100 + 2 * random.standard_normal((2, *GREY.shape))
    assert gain(GREY + 100.0, 4 * random.poisson(GREY / 4) + read_noise, noise=dark) > 8


def test_bands_of_different_noise_beat_one_sigma_for_all():
    clean = COLOUR[::4, ::4] @ (1 + np.sin(np.outer([1, 2, 3], np.linspace(0, 4, 40)))) / 3
    noise = np.geomspace(1, 60, 40) * np.random.default_rng(4).standard_normal(clean.shape)
    assert gain(clean, clean + noise, channel_axis=-1) > 6 + gain(
        clean, clean + noise, sigma=noise.std(), channel_axis=-1
    )


def test_a_silent_stretch_teaches_the_rumble():
    time = np.arange(40_000)
    tune = 50 * np.sin(0.3 * time) * (np.sin(time / 900) > 0)
    silence, rumble = lfilter([4], [1, -0.97], np.random.default_rng(5).standard_normal((2, len(time))))
    assert gain(tune, tune + rumble, noise=silence) > 10


def test_a_faint_jagged_curve_cannot_repaint_a_picture():
    levels = np.exp(np.random.default_rng(6).uniform(-7, -1, (14, 3)))
    model = pca.NoiseModel(np.outer(np.linspace(0, 255, 14), np.ones(3)), levels, levels.mean(axis=0))
    assert np.abs(pca.denoise(COLOUR, noise=model) - COLOUR.astype(int)).max() <= 4


def test_the_level_of_correlated_noise_follows_brightness():
    grain = gaussian_filter(np.random.default_rng(0).standard_normal(COLOUR.shape), 0.6, axes=(0, 1))
    model = pca.estimate_noise(COLOUR + grain / grain.std() * np.sqrt(25 + COLOUR.astype(float)))
    found = np.interp([40, 200], model.brightness[:, 1], model.levels[:, 1])
    np.testing.assert_allclose(found, np.sqrt([65, 225]), rtol=0.2)


def fabric():
    rows, columns = np.mgrid[:256, :256]
    weave = 40 * np.sin(1.9 * rows) * np.sin(1.3 * columns + np.sin(rows / 9)) + 15 * np.sin(2.7 * (rows + columns))
    return np.rint(128 + weave + 30 * np.sin(columns / 40)).astype(np.uint8)


@pytest.mark.parametrize("texture", [data.grass, data.gravel, data.brick, data.chelsea, fabric])
def test_clean_texture_survives(texture):
    clean = texture()[:320, :320]
    assert psnr(clean, pca.denoise(clean)) > 40


def dense_text():
    page = Image.new("L", (256, 192), 255)
    for top in range(0, 192, 11):
        ImageDraw.Draw(page).text((-top % 7 - 7, top), "Sphinx of black quartz, judge my vow. " * 3, font_size=9)
    return np.array(page)


def qr_code():
    return 255 * np.random.default_rng(0).integers(2, size=(64, 64), dtype=np.uint8).repeat(3, 0).repeat(3, 1)


def striped_cloth():
    rows, columns = np.mgrid[:256, :256]
    return GREY * (1 + 0.25 * np.sin(1.4 * columns + 0.7 * rows + 3 * np.sin(rows / 20)) * (rows > 90))


@pytest.mark.parametrize("scene", [dense_text, qr_code, striped_cloth])
def test_dense_detail_does_not_pass_for_stronger_noise(scene):
    noisy = add_noise(scene(), "gaussian:10")
    assert pca.estimate_noise(noisy).sigma == pytest.approx(10, rel=0.3)
    assert gain(scene(), noisy) > 1


def test_grain_is_found_after_enlarging_and_sharpening():
    def retouched(picture):
        large = Image.fromarray(np.clip(picture, 0, 255).astype(np.uint8)).resize((420, 420), Image.Resampling.BICUBIC)
        return np.array(large.filter(ImageFilter.UnsharpMask(2, 100, 0)))

    assert gain(retouched(GREY), retouched(add_noise(GREY, "gaussian:8"))) > 3


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("shape", "smear"), [((12, 128, 128, 1), 0), ((12, 128, 128, 1), 0.5), ((160, 160, 3), 0)])
def test_sparse_counts_on_a_black_ground_are_denoised(shape, smear, seed):
    random = np.random.default_rng(seed)
    field = gaussian_filter(random.standard_normal(shape[-3:]), (10, 10, 0))
    light = np.broadcast_to(np.maximum(field / field.std() - 0.7, 0) / 4, shape)
    clean, noisy = (each + smear * np.roll(each, 1, -2) for each in (light, random.poisson(light) * 1.0))
    assert gain(clean, noisy) > 6


def test_photographed_writing_loses_only_its_grain():
    photo = data.text()[:320, :320]
    result, is_ink = pca.denoise(photo), gaussian_filter(photo.astype(float), 1) < 80
    assert psnr(photo, result) > 37
    assert result[is_ink].mean() == pytest.approx(photo[is_ink].mean(), abs=1.5)


@pytest.mark.parametrize(
    "clean", [data.immunohistochemistry()[120:184, 37:101], np.asarray(Image.fromarray(data.coins()).resize((32, 25)))]
)
def test_small_clean_pictures_keep_their_detail(clean):
    assert psnr(clean, pca.denoise(clean)) > 35
