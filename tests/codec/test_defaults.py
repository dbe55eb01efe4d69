"""With no rate only a photo loses anything, and `within_noise` follows the noise wherever it goes."""

import numpy as np
import pytest

import pcadenoise as pca
from pcadenoise import stages


def back(data, **options):
    return np.asarray(pca.decompress(pca.compress(data, **options)))


def rms(values, axis=None):
    return np.sqrt(np.mean(np.square(values, dtype=float), axis))


def test_a_photo_gets_40_db(photo):
    error = rms(back(pca.Data(photo, "YXS")) - photo.astype(float))
    assert 40 <= 20 * np.log10(255 / error) <= 40.2


def test_a_dim_photo_keeps_within_a_tenth_of_each_channels_spread(photo):
    dim = (photo[:200, :200] * [0.3, 0.25, 0.1]).astype("u1")
    errors = rms(back(pca.Data(dim, "YXS")) - dim.astype(float), (0, 1))
    assert 0.08 < (errors / dim.std(axis=(0, 1))).max() < 0.1


def test_all_else_is_lossless(photo):
    rng, crop = np.random.default_rng(0), photo[100:180, 200:280]
    dyes = rng.poisson(np.dstack([crop[..., 0], crop[::-1, :, 0], crop[:, ::-1, 0]]) / 3).astype("u1")
    pictures = [dyes, crop * np.uint8([1, 1, 0]), crop[..., [1, 1, 1]], crop // 16, crop.astype("u2"), crop / 255]
    others = [
        pca.Data(crop, "YXC"),
        pca.Data(crop, "YXS", {"imagej": {}}),
        pca.Data(crop[..., 0], "YX"),
        pca.Data(np.array([crop, crop]), "TYXS"),
        pca.Data(np.kron(crop[:9, :9], np.ones((20, 20, 1), "u1")), "YXS"),
    ]
    for data in [*(pca.Data(picture, "YXS") for picture in pictures), *others]:
        assert np.array_equal(back(data), data.samples)


def test_the_summary_names_the_options_for_a_smaller_file(command, photo):
    np.save("a.npy", photo[:40, :40, 0])
    assert "--within-noise" in command("compress", "a.npy").output
    assert "--within-noise" not in command("compress", "a.npy", "--max-error", 0, "--force").output


@pytest.mark.parametrize("dtype", ["u2", "f4"])
@pytest.mark.parametrize("model", [stages.EstimateNoise(), stages.EstimateNoise(sigma=150)], ids=["blind", "wrong"])
def test_within_noise_holds_in_dim_frames_dark_parts_and_beside_hot_pixels(dtype, model):
    rng, light = np.random.default_rng(1), np.empty((4, 131, 150))
    light[0], light[1], light[2], light[3] = 20_000, 0.5, 30, 400
    light[3, 35:99, 43:110] = 6
    counts = rng.poisson(light).astype(dtype)
    counts[2, 5::13, 7::11] = 60_000
    counts = counts * np.float32(0.37) if dtype == "f4" else counts
    run = pca.Pipeline([model, stages.Encode(within_noise=0.5)]).run(pca.Data(counts, "TYX"))
    errors = (np.asarray(run.output()) - counts.astype(float)) / np.sqrt(light) / (0.37 if dtype == "f4" else 1)
    for level in np.unique(light):
        assert rms(errors[light == level]) <= 0.5
        assert abs(errors[light == level].mean()) < 0.02
    assert rms(errors[2, 5::13, 8::11]) <= 0.55 and rms(errors[3, 35:99, 43]) <= 0.55
    assert rms(errors[0]) > (0.3 if model.sigma else 0.1)


@pytest.mark.parametrize("scene", ["texture", "specks"])
def test_within_noise_takes_no_texture_for_noise_whatever_the_model_says(photo, scene):
    rng = np.random.default_rng(3)
    specks = np.kron(rng.choice([9, 3000], (64, 64)), np.ones((3, 3)))
    light = 40.0 * photo[::2, ::2, 1] + 9 if scene == "texture" else specks
    counts = rng.poisson(light).astype("u2")
    run = pca.Pipeline([stages.EstimateNoise(sigma=1000), stages.Encode(within_noise=0.5)]).run(counts)
    errors = ((run.output() - counts.astype(float)) / np.sqrt(light)).ravel()[np.argsort(light, axis=None)]
    assert max(map(rms, np.array_split(errors, 8))) <= 0.5


def test_within_noise_follows_each_channel_of_a_signal():
    rng, sigmas, units = np.random.default_rng(6), np.array([0.001, 0.004, 0.5]), np.array([1e-6, 1, 1e4])
    data = (np.sin(np.arange(20_000)[:, None] / [40, 50, 60]) + rng.normal(0, sigmas, (20_000, 3))) * units
    blob = pca.compress(data, within_noise=0.5)
    shares = rms(pca.decompress(blob) - data, 0) / (sigmas * units)
    assert (shares > 0.3).all() and (shares <= 0.5).all()
    assert 8 * len(blob) / data.size < 3


def test_within_noise_keeps_small_dim_frames_between_bright_ones():
    light = np.broadcast_to(np.resize([9000, 9000, 4], 300)[:, None, None], (300, 6, 6))
    counts = np.random.default_rng(2).poisson(light).astype("u2")
    errors = (back(pca.Data(counts, "RYX"), within_noise=0.5) - counts.astype(float)) / np.sqrt(light)
    assert rms(errors[2::3]) <= 0.5


def test_within_noise_leaves_what_has_no_noise(photo):
    labels = np.kron(photo[:9, :9, 0], np.ones((11, 11), "u2"))
    assert np.array_equal(back(labels, within_noise=0.5), labels)
