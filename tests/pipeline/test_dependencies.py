"""Replacing a part drops what was made from it, and one stage's result can feed the next."""

from dataclasses import dataclass

import numpy as np
import pytest

import pcadenoise as pca
from pcadenoise.pipeline.parts import PARTS_MADE_FROM
from pcadenoise.stages import (
    AddNoise,
    Denoise,
    Encode,
    EstimateNoise,
    Fit,
    Patches,
    Psnr,
    Reconstruct,
    ReconstructionError,
    Ssim,
    Standardise,
    Truncate,
    VarianceLost,
    Wavelet,
)

MEASURES = [Reconstruct(), VarianceLost(), ReconstructionError()]


@pytest.fixture(scope="module")
def noisy(photo):
    return photo[200:264, 200:280, 1] + np.random.default_rng(0).normal(0, 20, (64, 80))


@dataclass(frozen=True)
class Call(pca.Stage):
    function: object

    def __call__(self, run):
        return self.function(run)


def test_each_part_stands_after_those_that_it_is_made_from():
    names = ["data", *PARTS_MADE_FROM]
    assert all(sources <= set(names[: names.index(part)]) for part, sources in PARTS_MADE_FROM.items())


@pytest.mark.parametrize("seed", range(12))
def test_only_the_last_projection_counts(noisy, seed):
    random = np.random.default_rng(seed)

    def projection():
        scaling = [Standardise()] * int(random.integers(2))
        return [
            Patches(int(random.choice([2, 4, 8]))),
            *scaling,
            Fit(),
            Truncate(int(random.integers(1, 4))),
            *MEASURES,
        ]

    earlier, last = projection()[: random.integers(1, 8)], projection()
    after, alone = (pca.Pipeline(steps).run(noisy) for steps in ([*earlier, *last], last))
    assert after.measures == alone.measures
    assert np.array_equal(after.output(), alone.output())
    assert after.measures["projection_error"] == pytest.approx(after.measures["variance_lost"])


@pytest.mark.parametrize(
    ("part", "parts", "measures"),
    [
        ("data", set(), set()),
        ("patches", {"patches"}, set()),
        ("scores", {"patches", "basis", "scores"}, {"k", "variance_lost", "variance_total"}),
        (
            "result",
            {"patches", "basis", "scores", "result"},
            {"k", "variance_lost", "variance_total", "projection_error"},
        ),
    ],
)
def test_what_survives_a_replacement(noisy, part, parts, measures):
    run = pca.Pipeline([Patches(4), Fit(), Truncate(3), *MEASURES, Ssim()]).run(noisy)
    assert {"psnr", "ssim"} <= run.measures.keys()
    changed = run.replace(**{part: np.asarray(getattr(run, part)) / 2})
    assert (changed.parts.keys() & {"patches", "basis", "scores", "result"}, changed.measures.keys()) == (
        parts,
        measures,
    )


def test_a_stage_may_return_an_array_in_either_layout(photo):
    stack = pca.Data(np.moveaxis(photo[:20, :30], -1, 0), "CYX")
    for halved in (lambda run: np.asarray(run.data) / 2, lambda run: np.asarray(run.source) / 2):
        output = pca.Pipeline([Call(halved), Psnr()]).run(stack).output()
        assert output.dtype == np.uint8
        assert np.abs(output.samples - stack.samples / 2).max() <= 0.5
    with pytest.raises(pca.OptionError, match="shape"):
        pca.Pipeline([Call(lambda run: np.zeros(3))]).run(stack)


@pytest.mark.parametrize("between", [[], [EstimateNoise()]])
def test_a_denoiser_carries_on_from_the_one_before(noisy, between):
    first = [EstimateNoise(sigma=20), Denoise("fast", strength=0.5)]
    both = pca.Pipeline([*first, *between, Wavelet(), Psnr()]).run(noisy)
    halfway = pca.Pipeline(first).run(noisy).output()
    assert np.array_equal(both.output(), pca.Pipeline([EstimateNoise(), Wavelet()]).run(halfway).output())
    assert both.measures["mse"] == pytest.approx(np.mean((both.output() - noisy) ** 2))


def test_a_denoised_result_is_what_gets_projected_or_encoded(noisy):
    first, clean = [EstimateNoise(sigma=20), Denoise("fast")], pca.denoise(noisy, sigma=20, preset="fast")
    assert np.array_equal(pca.Pipeline([*first, Patches(), Fit()]).run(noisy).basis.mean, pca.fit(clean).mean)
    assert np.array_equal(
        pca.decompress(pca.Pipeline([*first, Encode(max_error=0)]).run(noisy).encoded.to_bytes()), clean
    )


def test_the_noise_is_found_again_in_new_data_unless_it_was_given():
    flat = np.zeros((96, 96))
    assert pca.Pipeline([EstimateNoise(), AddNoise("gaussian:9"), Denoise("fast")]).run(
        flat
    ).noise.sigma == pytest.approx(9, rel=0.1)
    assert pca.Pipeline([EstimateNoise(sigma=4), AddNoise("gaussian:9"), Denoise("fast")]).run(flat).noise.sigma == 4
