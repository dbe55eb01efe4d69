"""Whatever the data, a blind result stays within what they and their noise allow, and counts keep their totals."""

import numpy as np
import pytest

import pcadenoise as pca

SHAPES = {
    "signal": (3000, 1),
    "sensors": (4000, 10),
    "grey": (70, 90, 1),
    "colour": (50, 60, 3),
    "stack": (6, 32, 40, 1),
    "cube": (12, 96, 40),
}


def ramp(shape):
    return np.broadcast_to(np.linspace(0.1, 1.9, shape[-2])[:, None], shape)


def sparse(shape, random):
    return random.poisson(ramp(shape) * 10 ** random.uniform(-2.5, 0, shape[-1]))


def low_rank(shape, random):
    clean = random.normal(size=(*shape[:-1], 2)).cumsum(axis=-2) @ random.normal(size=(2, shape[-1]))
    return clean + random.choice([0, 1e-3, 0.3]) * random.normal(size=shape)


def nearly_constant(shape, random):
    values = np.full(shape, 7.0)
    values.flat[random.integers(values.size, size=random.choice([0, 1, 30]))] += random.choice([1e-6, 1, 1e4])
    return values


def heavy_tailed(shape, random):
    return random.choice([random.standard_cauchy(shape), random.lognormal(0, 2, shape) * ramp(shape)])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("make", [sparse, low_rank, nearly_constant, heavy_tailed])
@pytest.mark.parametrize("kind", SHAPES)
def test_no_result_leaves_the_range_of_its_input(kind, make, seed):
    noisy = make(SHAPES[kind], np.random.default_rng([seed, len(kind)])).astype(float)
    model = pca.estimate_noise(noisy, channel_axis=-1)
    result, margin = pca.denoise(noisy, noise=model, channel_axis=-1), 3 * model.sigmas.max()
    assert model.levels.max() <= 2 * np.ptp(noisy)
    assert noisy.min() - margin <= result.min() and result.max() <= noisy.max() + margin


@pytest.mark.parametrize("counts", [0.01, 0.1, 1])
@pytest.mark.parametrize("kind", SHAPES)
def test_few_counts_keep_their_total_and_stay_where_they_were(kind, counts):
    noisy = np.random.default_rng(1).poisson(counts * ramp(SHAPES[kind])).astype(float)
    result, half = pca.denoise(noisy, channel_axis=-1), SHAPES[kind][-2] // 2
    assert result.sum() == pytest.approx(noisy.sum(), rel=0.01, abs=1)
    dim = noisy[..., :half, :].sum()
    assert result[..., :half, :].sum() == pytest.approx(dim, abs=0.01 * dim + 1.5 * np.sqrt(dim))


@pytest.mark.parametrize("seed", range(3))
def test_bands_with_lone_counts_get_no_slope_from_round_off(seed):
    spectrum = np.where(np.arange(64) % 20 == 5, 3, 0.008)
    counts = np.random.default_rng(seed).poisson(spectrum * ramp((48, 48, 64)))
    model = pca.estimate_noise(counts, channel_axis=-1)
    np.testing.assert_allclose(model.sigmas**2, counts.mean(axis=(0, 1)), rtol=0.5)
    assert model.levels.max() < 2 * np.sqrt(counts.max())
