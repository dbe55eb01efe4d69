from dataclasses import dataclass

import numpy as np
import pytest

import pcadenoise as pca
from pcadenoise import stages
from pcadenoise.jobs.compress import compression_pipeline


@dataclass(frozen=True)
class Damp(pca.Stage):
    def __call__(self, run):
        return run.replace(scores=run.scores.map(lambda block: block / 2))


def loss(run, length=192):
    """The dB between the file and the projection."""
    return 10 * np.log10(run.measures["mse"] * length / run.measures["projection_error"])


@pytest.mark.parametrize("k", [1, 5, 20, 100])
def test_quantising_costs_at_most_1_db(photo, k):
    run = compression_pipeline(k=k).run(photo)
    back = pca.decompress(run.encoded.to_bytes())
    assert 0.5 < loss(run) <= 1
    assert run.measures["mse"] == pytest.approx(np.mean((back.astype(float) - photo) ** 2))


def test_full_rank_costs_no_more_than_rounding(photo):
    crop = photo[:160, :160]
    assert compression_pipeline(k=192).run(crop).measures["mse"] <= 1 / 12 + 1e-9
    floats = crop / np.float32(255)
    assert np.abs(pca.decompress(pca.compress(floats, k=192)) - floats).max() <= np.spacing(np.float32(1))


def test_a_smaller_k_gives_a_smaller_file_and_a_larger_error(photo):
    ks = (1, 2, 20, 21, 60, 61, 100, 120, 140, 155, 170, 185, 192)
    runs = [compression_pipeline(k=k).run(photo[100:228, 180:308]).measures for k in ks]
    assert (np.diff([each["bytes"] for each in runs]) > 0).all()
    assert (np.diff([each["mse"] for each in runs]) < 0).all()


def test_a_share_of_variance_picks_k(photo):
    measures = compression_pipeline(variance=0.99).run(photo).measures
    assert 0.005 < measures["variance_lost"] / measures["variance_total"] <= 0.01


def test_k_auto_stops_at_the_noise():
    rng = np.random.default_rng(0)
    spectra = rng.normal(0, 30, (40, 40, 3)) @ rng.normal(0, 1, (3, 24)) + rng.normal(0, 1, (40, 40, 24))
    assert compression_pipeline(k="auto").run(spectra, channel_axis=-1).measures["k"] == 3


@pytest.mark.parametrize("coding", [[Damp(), stages.Quantise()], [stages.Quantise(), Damp()], [Damp()]])
def test_a_stage_that_disturbs_the_scores_reaches_the_file(photo, coding):
    crop = photo[:128, :128]
    run = pca.Pipeline([stages.Patches(), stages.Fit(), stages.Truncate(20), *coding, stages.Encode()]).run(crop)
    assert pca.decompress(run.encoded.to_bytes())[..., 1].std() == pytest.approx(crop[..., 1].std() / 2, rel=0.25)


def test_quantised_scores_raise_the_error_above_the_variance_lost(photo):
    steps = [stages.Patches(), stages.Fit(), stages.Truncate(20), stages.Quantise()]
    measures = pca.Pipeline([*steps, stages.VarianceLost(), stages.ReconstructionError()]).run(photo).measures
    assert 1.1 < measures["projection_error"] / measures["variance_lost"] < 1.5


def test_standardised_patches_are_stored_in_their_own_units(photo):
    data = photo[:128, :128] * np.array([1.0, 5, 0.2])
    steps = [stages.Patches(), stages.Standardise(), stages.Fit(), stages.Truncate(30)]
    projected = pca.Pipeline([*steps, stages.Reconstruct(), stages.Psnr()]).run(data).measures["psnr"]
    assert projected - 1 <= pca.Pipeline([*steps, stages.Encode()]).run(data).measures["psnr"] < projected


def test_overlapping_patches_are_refused(photo):
    with pytest.raises(pca.OptionError, match="overlap"):
        pca.Pipeline([stages.Patches(overlap=True), stages.Fit(), stages.Encode()]).run(photo[:32, :32])


def test_flat_areas_stay_free_of_the_components_texture(photo):
    picture = photo[:256, :256].copy()
    picture[:64] = 20
    flat = pca.decompress(pca.compress(picture, k=20))[8:56].astype(float)
    assert flat.reshape(6, 8, 32, 8, 3).std(axis=(1, 3)).mean() < 0.6
