import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import pcadenoise as pca
from pcadenoise import stages
from pcadenoise.core.excerpt import Excerpt
from pcadenoise.core.rank import rank_above_noise, thresholds
from pcadenoise.jobs.analyse import analyse
from pcadenoise.noise.simulate import add_noise
from pcadenoise.stages.analysis import SplitError
from pcadenoise.stages.component_noise import CORRELATED_MARGIN, component_noise


def patches_of(picture):
    rows, columns, channels = picture.shape
    return picture.reshape(rows // 8, 8, columns // 8, 8, channels).swapaxes(1, 2).reshape(-1, 64 * channels) * 1.0


def projected(data, k):
    return pca.Pipeline([stages.Patches(), stages.Fit(), stages.Truncate(k), stages.Reconstruct()]).run(data).output()


@pytest.fixture(scope="module")
def analysis(noisy, clean):
    return analyse(noisy, k=7, reference=clean, rates=False)


def test_measured_error_is_the_sum_of_numpys_discarded_eigenvalues(analysis, noisy):
    eigenvalues = np.linalg.eigvalsh(np.cov(patches_of(noisy).T, bias=True))[::-1]
    for step in analysis.steps:
        assert step.measures["projection_error"] == pytest.approx(eigenvalues[step.k :].sum(), abs=1e-6)
    assert analysis.largest_difference < 1e-6
    assert analysis.projection_errors == pytest.approx([eigenvalues[k:].sum() for k in range(1, 193)], abs=1e-6)


def test_steps_span_every_rank_and_include_the_notable_ones(analysis):
    ranks = [step.k for step in analysis.steps]
    assert ranks == sorted(set(ranks))
    assert {1, 7, analysis.suggested_k, analysis.clean_error.best_k, 192} <= set(ranks)


def test_a_steps_figures_are_those_of_its_reconstruction(analysis, noisy, clean):
    result, step = projected(noisy, 7), analysis.step()
    assert np.array_equal(step.shown, result)
    assert step.error == pytest.approx(np.sqrt(np.mean((result - 1.0 * noisy) ** 2, axis=-1)))
    assert step.measures["psnr"] == pytest.approx(peak_signal_noise_ratio(noisy, result))
    assert step.measures["reference_psnr"] == pytest.approx(peak_signal_noise_ratio(clean, result))
    assert step.measures["ssim"] == pytest.approx(structural_similarity(noisy, result, channel_axis=-1), abs=1e-4)


@pytest.mark.parametrize("k", [1, 9, 60, 192])
def test_signal_lost_and_noise_kept_add_up_to_the_error_against_clean(analysis, noisy, clean, k):
    error = np.mean((projected(noisy.astype(float), k) - clean) ** 2)
    assert analysis.clean_error.total[k - 1] == pytest.approx(error)


def test_a_planted_rank_is_both_suggested_and_best():
    random = np.random.default_rng(1)
    cube = 10 * random.normal(size=(50, 50, 5)) @ random.normal(size=(5, 40))
    found = analyse(cube + random.normal(size=cube.shape), reference=cube, rates=False, channel_axis=-1)
    assert found.suggested_k == found.clean_error.best_k == found.k == 5
    assert found.noise_floor == pytest.approx(1, rel=0.2)


def test_a_stage_that_disturbs_the_scores_parts_the_curves_and_changes_the_result(folder, clean):
    from own_stages import Damp

    plain, damped = (analyse(clean, k=7, stages=own, rates=False) for own in ([], [Damp()]))
    kept = plain.eigenvalues[:7].sum()
    assert damped.step().measures["projection_error"] == pytest.approx(plain.run.measures["variance_lost"] + kept / 4)
    assert damped.step().measures["psnr"] < plain.step().measures["psnr"] - 3


def test_a_stage_that_changes_the_input_is_refused(clean):
    with pytest.raises(pca.OptionError, match="'add-noise' changes the input"):
        analyse(clean, stages=[stages.AddNoise()])


@pytest.mark.parametrize("spoil", [lambda x: x[1:], lambda x: x[..., 0], lambda x: x.astype(np.uint16) * 257])
def test_a_reference_of_another_shape_or_depth_is_refused(noisy, spoil):
    with pytest.raises(pca.PcaDenoiseError, match="must match the input"):
        analyse(noisy, reference=spoil(noisy))


def test_rates_are_the_sizes_and_qualities_of_real_files(clean):
    rates = analyse(clean).rates
    assert {rate.codec for rate in rates} == {"compress --psnr", "compress -k", "JPEG", "WebP", "AVIF"}
    for codec, option in (("compress --psnr", "psnr"), ("compress -k", "k")):
        rate = next(rate for rate in rates if rate.codec == codec)
        blob = pca.compress(clean, **{option: rate.setting})
        assert rate.bytes == len(blob)
        assert rate.psnr == pytest.approx(peak_signal_noise_ratio(clean, pca.decompress(blob)))


def test_deep_data_have_no_peers_and_large_data_are_sampled(clean, monkeypatch):
    monkeypatch.setattr("pcadenoise.jobs.rates.SAMPLE_VALUES", 10_000)
    found = analyse(clean.astype(np.uint16) * 200)
    assert {rate.codec for rate in found.rates} == {"compress --psnr", "compress -k"}
    assert 4000 < np.prod(found.run.rate_sample) <= 5000
    [(k, of_all)] = found.quantised.items()
    assert of_all.bytes == len(pca.compress(clean.astype(np.uint16) * 200, k=k))


def test_the_excerpt_goes_where_the_detail_is():
    signal = np.zeros((5000, 1))
    signal[-300:, 0] = np.sin(np.arange(300))
    assert Excerpt.of(pca.Tiled.of(signal), 200).region.stop == (5000,)


@pytest.mark.parametrize("recipe", ["gaussian:15", "poisson:50"])
def test_the_suggested_k_is_near_the_best_and_is_that_of_auto(photo, recipe):
    clean = photo[:256, 100:356]
    found = analyse(noisy := add_noise(clean, recipe), reference=clean, rates=False)
    assert found.clean_error.total[found.suggested_k - 1] < 1.1 * found.clean_error.total.min()
    auto = pca.Pipeline([stages.EstimateNoise(), stages.Patches(), stages.Fit(), stages.Truncate("auto")]).run(noisy)
    assert auto.measures["k"] == found.suggested_k


def test_the_thresholds_cross_the_eigenvalues_once_at_the_k_of_least_error():
    random = np.random.default_rng(0)
    for _ in range(50):
        eigenvalues, noise = np.sort(random.uniform(1, 9, 20))[::-1], random.uniform(0.5, 4, 20)
        is_kept = eigenvalues > thresholds(pca.Basis(np.zeros(20), np.eye(20), eigenvalues, 10**12), noise)
        best = np.append(0, np.cumsum(eigenvalues - 2 * noise)).argmax()
        assert is_kept.tolist() == [True] * best + [False] * (20 - best)


def test_the_noise_along_each_component_is_that_of_a_sample_of_it(clean):
    noise = add_noise(np.zeros((320, 320, 3)), "correlated:10") @ [[1, 0.5, 0], [0, 1, 0.5], [0, 0, 2]]
    run = pca.Pipeline([stages.EstimateNoise(noise=noise), stages.Patches(), stages.Fit()]).run(clean)
    measured = (patches_of(noise) @ run.basis.components.T).var(axis=0)
    assert np.median(np.abs(np.log(component_noise(run)[:40] / CORRELATED_MARGIN / measured[:40]))) < 0.2


def test_auto_is_near_the_best_k_under_correlated_noise_where_one_level_is_not(photo):
    clean, sample = photo[:256, 100:356], add_noise(np.zeros((256, 256, 3)), "correlated:30", seed=1)
    run = pca.Run.of(add_noise(clean, "correlated:30")).replace(clean=pca.Run.of(clean).data)
    steps = [stages.EstimateNoise(noise=sample), stages.Patches(), stages.Fit(), SplitError(), stages.Truncate("auto")]
    run = pca.Pipeline(steps)(run)
    errors = run.clean_error.total / run.clean_error.total.min()
    assert errors[run.measures["k"] - 1] < 1.1 and errors[rank_above_noise(run.basis, 30**2) - 1] > 1.5
