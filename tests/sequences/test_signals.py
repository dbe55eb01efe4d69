import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

import pcadenoise as pca
from pcadenoise.denoising.planes import Planes
from pcadenoise.denoising.weighing import EXCERPT, Weigh
from pcadenoise.denoising.windows import from_scores, power_of, window_scores


def white(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


@pytest.mark.parametrize("samples", [1, 63, 1000])
def test_windows_add_up_to_the_signal(samples):
    signal = white(2, samples)
    np.testing.assert_allclose(from_scores(window_scores(signal, 64), samples), signal, atol=1e-5)


def test_white_noise_keeps_its_variance_in_the_scores():
    assert power_of(window_scores(white(1, 50_000), 256)).mean() == pytest.approx(1, rel=0.03)


def test_weighing_finds_the_best_shrinkage():
    # Signal of variance 3 in noise of variance 1 is best scaled by 3/4.
    samples = 2 * white(1, 100_000, seed=1)
    blend = Weigh((lambda noisy: noisy.samples, lambda noisy: 0 * noisy.samples))(Planes(samples))
    np.testing.assert_allclose(blend, 0.75 * samples, rtol=0.02)


@pytest.mark.parametrize(("share", "is_used"), [(1, True), (0, False)])
def test_a_slow_estimator_sees_the_whole_signal_only_if_it_helps(share, is_used):
    samples, lengths = 2 * white(1, 5 * EXCERPT, seed=1), []

    def slow(noisy):
        lengths.append(noisy.space[0])
        return share * noisy.samples

    Weigh((lambda noisy: 0 * noisy.samples,), slow)(Planes(samples))
    assert (5 * EXCERPT in lengths) == is_used


@pytest.mark.parametrize("preset", ["fast", "default", "best"])
def test_sparse_counts_keep_their_total(preset):
    counts = np.random.default_rng(2).poisson(0.15, 20_000).astype(np.float32)
    assert pca.denoise(counts, sigma=0.4, preset=preset).sum() == pytest.approx(counts.sum(), rel=0.005)


@pytest.mark.parametrize(("samples", "channels"), [(1500, 100), (120, 600)])
def test_many_channels_share_their_sources_and_keep_their_own_spikes(samples, channels):
    clean = 4 * gaussian_filter1d(white(samples, 4, seed=3), 4, axis=0) @ white(4, channels, seed=4)
    clean += np.linspace(0, 50, channels)
    clean[57:63, 7] += 7 * np.hanning(8)[1:-1]
    result = pca.denoise(clean + white(samples, channels), sigma=1, channel_axis=-1)
    assert np.std(result - clean) < 0.25
    assert abs(result[59, 7] - clean[59, 7]) < 3


@pytest.mark.parametrize("samples", [5, 300])
def test_many_channels_of_noise_alone_become_flat(samples):
    result = pca.denoise(white(samples, 200), sigma=1, channel_axis=-1)
    assert result.std() < 0.4
