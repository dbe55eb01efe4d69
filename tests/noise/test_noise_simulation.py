"""Simulated noise has the statistics that its recipe names, and follows its seed."""

import numpy as np
import pytest

import pcadenoise as pca
from pcadenoise.noise.simulate import KINDS, add_noise
from pcadenoise.stages import Psnr
from pcadenoise.stages.noise import AddNoise

GREY = np.full((300, 300), 102, np.uint8)


@pytest.mark.parametrize(
    ("recipe", "sigma", "neighbours"),
    [("gaussian:25", 25, 0), ("correlated:10", 10, 0.8), ("poisson:10", 51, 0), ("speckle:0.2", 20.4, 0)],
)
def test_the_noise_has_the_level_and_the_correlation_asked_for(recipe, sigma, neighbours):
    noise = add_noise(GREY, recipe) - 102
    assert noise.dtype == np.float32
    assert noise.std() == pytest.approx(sigma, rel=0.02) and abs(noise.mean()) < sigma / 30
    assert np.mean(noise[1:] * noise[:-1]) / noise.var() == pytest.approx(neighbours, abs=0.02)


def test_salt_and_pepper_turn_a_share_black_or_white():
    values, counts = np.unique(add_noise(GREY, "salt-pepper:0.1"), return_counts=True)
    assert values.tolist() == [0, 102, 255]
    np.testing.assert_allclose(counts / GREY.size, [0.05, 0.9, 0.05], atol=0.005)


@pytest.mark.parametrize("kind", KINDS)
def test_the_seed_decides_the_noise_and_gaps_stay(kind):
    clean = np.linspace(-1, 5, 600).reshape(10, 20, 3)
    clean[2, 3] = np.nan, np.inf, -np.inf
    first, again, other = (add_noise(clean, f"{kind}:0.5", seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    np.testing.assert_array_equal(first[2, 3], clean[2, 3])
    assert not np.array_equal(first, other, equal_nan=True)


@pytest.mark.parametrize("recipe", ["gaussian", "pink:3", "gaussian:-1", "gaussian:nan", "poisson:0", "salt-pepper:5"])
def test_a_wrong_recipe_is_refused(recipe):
    with pytest.raises(pca.OptionError, match="noise"):
        AddNoise(recipe)


def test_the_stage_keeps_the_clean_data_to_measure_against():
    run = pca.Pipeline([AddNoise("gaussian:25.5")]).run(GREY)
    assert Psnr()(run.replace(result=run.data)).measures["psnr"] == pytest.approx(20, abs=0.1)
