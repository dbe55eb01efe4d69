"""The model's transform and its inverse, its file, its description, and the models that users supply."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter
from scipy.stats import poisson
from skimage import data

import pcadenoise as pca
from pcadenoise.core.threads import serial_blas
from pcadenoise.core.tiles import Tiled
from pcadenoise.noise.estimate import placed
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.simulate import add_noise
from pcadenoise.noise.stabiliser import Stabiliser
from pcadenoise.stages.noise import EstimateNoise

COUNTS = Stabiliser(np.array([1e-4, 10]), np.array([1e-4, 10]))


def supplied(noisy, **options):
    return pca.Pipeline([EstimateNoise(**options)]).run(noisy).noise


@pytest.fixture(scope="module")
def camera_model():
    return pca.estimate_noise(add_noise(add_noise(data.chelsea(), "correlated:8"), "speckle:0.01"))


@pytest.mark.parametrize("expected", [3, 8, 50, 2000])
def test_stabilised_counts_have_unit_variance(expected):
    counts = np.arange(3000.0)
    assert np.cov(COUNTS.forward(counts), aweights=poisson.pmf(counts, expected), ddof=0) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("expected", [0.1, 0.5, 1, 3, 8, 50, 2000])
def test_the_inverse_of_the_stabilised_mean_is_the_mean(expected):
    counts = np.arange(3000.0)
    mean = COUNTS.forward(counts) @ poisson.pmf(counts, expected)
    assert COUNTS.inverse(np.array([mean]))[0] == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("seed", range(20))
def test_no_curve_however_jagged_moves_a_sample_by_more_than_its_noise(seed):
    random = np.random.default_rng(seed)
    brightness, variances = np.cumsum(random.uniform(1, 40, 8)), np.exp(random.uniform(-8, 4, 8))
    stabiliser, samples = Stabiliser(brightness, variances), np.linspace(-20, brightness[-1], 500)
    assert np.abs(stabiliser.inverse(stabiliser.forward(samples)) - samples).max() < np.sqrt(variances.max())


def test_bytes_are_stabilised_as_floats_are():
    np.testing.assert_array_equal(COUNTS.forward(np.arange(256, dtype=np.uint8)), COUNTS.forward(np.arange(256.0)))


def test_restore_undoes_whiten_and_copies_channels_without_noise():
    block = 1e9 + np.random.default_rng(0).random((20, 30, 3))
    model = supplied(block, sigma=[0.1, 0, 0.3])
    restored = model.restore(model.whiten(block), block)
    np.testing.assert_allclose(restored, block, rtol=0, atol=1e-6)
    np.testing.assert_array_equal(restored[..., 1], block[..., 1])


def test_a_saved_model_comes_back_the_same(camera_model, tmp_path):
    camera_model.save(tmp_path / "camera.json")
    block = data.chelsea()[:40, :40]
    for copy in (supplied(data.chelsea(), noise=tmp_path / "camera.json"), pickle.loads(pickle.dumps(camera_model))):
        np.testing.assert_array_equal(copy.correlation, camera_model.correlation)
        np.testing.assert_allclose(copy.restore(copy.whiten(block), block), block, atol=1)
    assert str(NoiseModel.load(tmp_path / "camera.json")) == str(camera_model)


@pytest.mark.parametrize(
    "damage",
    [
        {"kind": "other"},
        {"sigmas": [1]},
        {"levels": [[0, 0, 0]]},
        {"mixing": [[1] * 3] * 3},
        {"spectrum": "x"},
        {"a": 1},
        {"balance": [[[2] * 3] * 16] * 16},
        {"shift": {"cause": "x", "black": 0, "white": 1}},
        {"parts": []},
    ],
)
def test_a_damaged_model_is_refused(camera_model, tmp_path, damage):
    path = tmp_path / "model.json"
    camera_model.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(pca.PcaDenoiseError, match="not a saved noise model"):
        NoiseModel.load(path)


def test_a_model_saved_by_the_first_release_still_loads_and_denoises():
    model = NoiseModel.load(Path(__file__).with_name("saved-by-0.1.0.json"))
    clean = data.camera()[:96, 200:296].astype(float)
    grain = gaussian_filter(np.random.default_rng(1).standard_normal(clean.shape), 0.7)
    noisy = clean + grain / grain.std() * np.sqrt(25 + clean)
    assert model.sigma == pytest.approx(13.501768) and not model.is_white
    assert np.std(pca.denoise(noisy, noise=model) - clean) < 0.7 * np.std(noisy - clean)


@serial_blas()  # as in a pipeline; several threads round otherwise
def test_a_saved_model_varies_with_place_as_it_did_on_its_own_picture_and_not_on_a_clean_one(tmp_path):
    noisy = add_noise(data.chelsea()[:128, :160], "correlated:8")
    model = pca.estimate_noise(noisy)
    model.save(tmp_path / "model.json")
    loaded = NoiseModel.load(tmp_path / "model.json")
    np.testing.assert_array_equal(
        placed(loaded, Tiled.of(noisy)).local_correlation(noisy), model.local_correlation(noisy)
    )
    assert placed(model, Tiled.of(data.astronaut())).local_correlation(noisy).shape[:2] == (1, 1)


@serial_blas()
def test_joined_channels_keep_their_own_models_through_a_file(tmp_path):
    pictures = [add_noise(data.camera()[:128, :128], recipe) for recipe in ("gaussian:9", "correlated:9", "poisson:30")]
    models, block = [pca.estimate_noise(each) for each in pictures], np.dstack(pictures)
    NoiseModel.joined(models).save(tmp_path / "model.json")
    joined = placed(NoiseModel.load(tmp_path / "model.json"), Tiled.of(block))
    assert [str(joined.of_channel(index)) for index in range(3)] == list(map(str, models))
    own = [model.variance(each[..., None]) for model, each in zip(models, pictures, strict=True)]
    np.testing.assert_allclose(joined.variance(block), np.dstack(own))


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(pca.PcaDenoiseError, match=r"none\.json"):
        NoiseModel.load(tmp_path / "none.json")


def test_a_model_must_suit_the_input(camera_model):
    with pytest.raises(pca.PcaDenoiseError, match="3 channel"):
        supplied(data.camera(), noise=camera_model)
    with pytest.raises(pca.PcaDenoiseError, match="signal"):
        supplied(np.ones((500, 3)), noise=camera_model)
    assert supplied(np.ones((5, 20, 20, 3)), noise=camera_model).correlation.shape == (1, 31, 31, 3)


@pytest.mark.parametrize(
    "options", [{"sigma": -1}, {"sigma": "5"}, {"sigma": [1, 2]}, {"sigma": np.nan}, {"sigma": []}]
)
def test_a_wrong_sigma_is_refused(options):
    with pytest.raises(pca.OptionError, match="sigma"):
        supplied(data.chelsea(), **options)


def test_sigma_and_noise_do_not_go_together(camera_model):
    with pytest.raises(pca.OptionError, match="not both"):
        EstimateNoise(sigma=1, noise=camera_model)


def test_a_dark_frame_gives_its_levels_despite_hot_pixels(tmp_path):
    dark = (100 + [2, 4, 8] * np.random.default_rng(0).standard_normal((128, 128, 3))).astype(np.float32)
    dark[5::60, 5::60] = 4000
    np.save(tmp_path / "dark.npy", dark)
    for noise in (dark, tmp_path / "dark.npy"):
        model = supplied(data.chelsea(), noise=noise)
        np.testing.assert_allclose(model.sigmas, [2, 4, 8], rtol=0.03)
        assert model.is_white


def test_a_silent_stretch_gives_its_correlation():
    rumble = lfilter([1], [1, -0.8], np.random.default_rng(0).standard_normal(30_000))
    model = supplied(np.zeros(1000), noise=rumble)
    centre = len(model.correlation) // 2
    np.testing.assert_allclose(model.correlation[centre : centre + 4, 0], 0.8 ** np.arange(4), atol=0.03)
    assert model.sigma == pytest.approx(rumble.std(), rel=0.03)


@pytest.mark.parametrize(("sample", "cause"), [(np.zeros((64, 64)), "constant"), (np.eye(5), "at least 64")])
def test_a_useless_noise_sample_is_refused(sample, cause):
    with pytest.raises(pca.PcaDenoiseError, match=cause):
        supplied(data.camera(), noise=sample)


def test_the_description_is_one_plain_line(camera_model):
    assert str(supplied(data.camera(), sigma=25)) == "noise, sigma 25: white, equally strong throughout"
    assert "sigma 1 / 2 / 4 by channel" in str(supplied(data.chelsea(), sigma=(1, 2, 4)))
    assert str(camera_model).startswith("moderate noise")
    assert "coarse grain" in str(camera_model) and "colour blotches" in str(camera_model)
