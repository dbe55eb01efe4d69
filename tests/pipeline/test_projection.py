from dataclasses import dataclass

import numpy as np
import pytest

import pcadenoise as pca
from pcadenoise import stages


@dataclass(frozen=True)
class Damp(pca.Stage):
    factor: float = 0.5

    def __call__(self, run):
        return run.replace(scores=run.scores.map(lambda block: block * self.factor))


def project(data, k, *between, patches=None, **options):
    steps = [*(patches or [stages.Patches()]), stages.Fit(), stages.Truncate(k), *between, stages.Reconstruct()]
    return pca.Pipeline([*steps, stages.VarianceLost(), stages.ReconstructionError()]).run(data, **options)


def wavy(shape, dtype="f8"):
    return (100 + 20 * np.random.default_rng(0).standard_normal(shape).cumsum(axis=0) / shape[0] ** 0.5).astype(dtype)


@pytest.mark.parametrize(
    ("shape", "channel_axis", "length"),
    [((1001,), None, 32), ((61, 75), None, 64), ((20, 21, 30), -1, 30), ((17, 18, 19), None, 64)],
)
def test_error_equals_variance_lost_for_every_k(shape, channel_axis, length):
    for k in range(1, length + 1):
        measures = project(wavy(shape), k, channel_axis=channel_axis).measures
        assert measures["projection_error"] == pytest.approx(measures["variance_lost"], abs=1e-9)


def test_disturbed_scores_cost_their_variance_on_top(photo):
    run = project(photo, 20, Damp(0.75))
    extra = 0.25**2 * run.basis.eigenvalues[:20].sum()
    assert run.measures["projection_error"] == pytest.approx(run.measures["variance_lost"] + extra)


def test_truncating_keeps_what_an_earlier_stage_did_to_the_scores(photo):
    steps = [stages.Patches(), stages.Fit(), Damp(), stages.Truncate(5), stages.Reconstruct()]
    np.testing.assert_array_equal(pca.Pipeline(steps).run(photo).output(), project(photo, 5, Damp()).output())


@pytest.mark.parametrize("dtype", ["u1", "i2", ">u2", "i8", "f2", "?"])
@pytest.mark.parametrize("overlap", [False, True])
def test_full_rank_is_exact(dtype, overlap):
    data = wavy((30, 21, 2)) > 100 if dtype == "?" else wavy((30, 21, 2), dtype)
    run = project(data, 128, patches=[stages.Patches(overlap=overlap)])
    assert run.output().dtype == data.dtype
    np.testing.assert_array_equal(run.output(), data)
    assert run.measures["psnr"] is None


def test_psnr_is_that_of_the_output(photo):
    run = project(photo, 20)
    mse = np.mean((photo - run.output().astype(float)) ** 2)
    assert run.measures["psnr"] == pytest.approx(10 * np.log10(255**2 / mse))


@pytest.mark.parametrize("shape", [(1,), (5,), (3, 7), (1, 1, 3), (9, 5, 6)])
def test_data_smaller_than_a_patch_come_back_in_shape(shape):
    output = project(wavy(shape), 1).output()
    assert output.shape == shape
    assert np.isfinite(output).all()


def test_constant_data_stay_constant():
    np.testing.assert_array_equal(project(np.full((20, 20), 0.1), "auto").output(), 0.1)


@pytest.mark.parametrize("share", [0.001, 0.3, 1])
def test_gaps_return_in_place(share):
    data = wavy((40, 50))
    data[np.random.default_rng(1).random(data.shape) < share] = np.nan
    data[3, 4] = -np.inf
    run = project(data, 10)
    np.testing.assert_array_equal(np.isfinite(run.output()), np.isfinite(data))
    assert run.output()[3, 4] == -np.inf
    assert run.measures["projection_error"] == pytest.approx(run.measures["variance_lost"])


def test_standardised_channels_count_alike_whatever_their_unit():
    data, units = wavy((2000, 2)), np.array([1e-6, 1e3])
    plain, scaled = (project(x, 6, patches=[stages.Patches(8), stages.Standardise()]) for x in (data, data * units))
    assert plain.measures["variance_total"] == pytest.approx(16)
    np.testing.assert_allclose(scaled.output() / units, plain.output())


def test_a_record_comes_back_with_its_alpha_and_metadata(photo):
    samples = np.dstack([photo, photo[::-1, :, 0] | 1])
    output = project(pca.Data(samples, "YXS", {"dpi": [72, 72]}, alpha=True), 3).output()
    assert (output.axes, output.metadata, output.alpha) == ("YXS", {"dpi": [72, 72]}, True)
    np.testing.assert_array_equal(output.samples, np.dstack([project(photo, 3).output(), samples[..., 3]]))


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([stages.Fit()], "'fit' is out of order.*put 'patches' before"),
        ([stages.Patches(), stages.Truncate(3)], "'truncate' is out of order.*put 'fit' before"),
        ([stages.Patches(), Damp()], "'damp' is out of order.*put 'fit' before"),
        ([stages.Patches(), stages.Fit(), stages.Ssim()], "'ssim' is out of order.*put 'reconstruct' before"),
        ([stages.Patches(), stages.Fit(), stages.Standardise()], "'standardise' is out of order"),
        ([stages.Patches(), stages.Fit(), stages.Truncate(65)], "k is 65.*64 components"),
        ([stages.Patches((2, 2, 2))], "one for each of 2 axes"),
        ([stages.Patches(100)], "over the limit"),
        ([stages.Fit], "not a stage"),
    ],
)
def test_mistakes_in_a_pipeline_are_named(steps, message):
    with pytest.raises(pca.PcaDenoiseError, match=message):
        pca.Pipeline(steps).run(wavy((100, 100)))


@pytest.mark.parametrize("options", [{"k": 0}, {"k": 0.9}, {"k": 2.5}, {"k": True}, {"variance": 99}, {}])
def test_a_wrong_rank_is_refused(options):
    with pytest.raises(pca.OptionError, match=r"k |variance"):
        stages.Truncate(**options)


@pytest.mark.parametrize(("dtype", "offset"), [("i8", 2**60), ("i8", -(2**63)), ("u8", 2**64 - 300)])
@pytest.mark.parametrize("options", [{"k": 9}, {"sigma": 3}])
def test_integers_beyond_float64_are_denoised_as_small_ones_are(dtype, offset, options):
    small, origin = wavy((40, 50), dtype), np.array(offset, dtype)
    moved_back = (pca.denoise(small + origin, **options) - origin).astype(int)
    np.testing.assert_allclose(moved_back, pca.denoise(small, **options), atol=1)


def test_a_constant_channel_is_untouched_by_round_off():
    data = np.dstack([wavy((40, 50)) * 1e6, np.full((40, 50), 0.1), wavy((40, 50))[::-1]])
    np.testing.assert_array_equal(project(data, 60, patches=[stages.Patches(overlap=True)]).output()[..., 1], 0.1)


def test_an_axis_shorter_than_the_patch_shrinks_it():
    assert len(pca.fit(wavy((5, 7)), patch=10**30).mean) == 35
