"""The noisy data that an experiment's methods are given, each with the data that it is judged by."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.excerpt import Excerpt
from pcadenoise.core.metrics import Errors, psnr
from pcadenoise.jobs.analyse import matching_samples
from pcadenoise.jobs.experiment.thinning import THINNING, error_against_scene, halves
from pcadenoise.pipeline import Pipeline, Run
from pcadenoise.stages.measures import Psnr, Ssim
from pcadenoise.stages.noise import AddNoise

REAL = "real"  # in place of a recipe, for noise that the input came with
USUAL_NOISE = "gaussian:25"  # for 8-bit data
USUAL_SHARE = 0.1  # of the range of any other data: about the same
CROP_SIDE = 128
MOST_VALUES = 2 * 10**8  # an experiment holds each input in memory several times over


@dataclass(frozen=True, eq=False)
class Case:
    """One input with one noise: its figures before denoising, and a crop of it, clean and noisy."""

    input: str
    noise: str
    figures: Mapping[str, float | None]
    excerpt: Excerpt
    clean: Array
    noisy: Array
    metadata: Mapping[str, Any]

    @classmethod
    def of(cls, name: str, noise: str, run: Run) -> "Case":
        found = scored(run.replace(result=run.data)).measures
        if not found["mse"]:
            raise PcaDenoiseError("the noisy data equal the clean data, so there is no noise to remove")
        figures: dict[str, float | None] = {"estimated_sigma": run.noise.sigma, "true_sigma": math.sqrt(found["mse"])}
        figures |= {"noisy_psnr": found["psnr"], "noisy_ssim": found.get("ssim")}
        excerpt = Excerpt.of(run.reference, CROP_SIDE)
        clean, noisy = excerpt.shown(run.reference), excerpt.shown(run.data)
        return cls(name, noise, figures, excerpt, clean, noisy, run.source.metadata)


def scored(run: Run) -> Run:
    """The run with the measures of its result against the clean data; after thinning, with estimates of them."""
    if not run.has("between_halves"):
        return Pipeline([Psnr(), Ssim()])(run)
    against_half, between = Errors.between(run.reference, run.result).mse, run.between_halves
    mse = error_against_scene(against_half, between.mse / 2, between.count)
    return run.measured(mse=mse, psnr=psnr(mse, run.reference.summary.peak), other_half_mse=against_half)


def noisy_runs(data: Data, reference: Data | None, recipes: Sequence[str], seed: int) -> Iterator[tuple[str, Run]]:
    """Each noise's name, with a run whose `data` are noisy and whose `reference` judges the results."""
    if (count := math.prod(data.shape)) > MOST_VALUES:
        raise PcaDenoiseError(f"{count:,} samples are over an experiment's limit of {MOST_VALUES:,}; use a part of it")
    run = Run.of(_in_memory(data))
    if reference is not None:
        yield REAL, run.replace(reference=matching_samples(run, _in_memory(reference), "auto"))
    elif recipes or run.data.dtype == np.uint8:
        for recipe in recipes or [USUAL_NOISE]:
            yield recipe, _thinned(run, seed) if recipe == THINNING else AddNoise(recipe, seed)(run)
    else:
        yield f"gaussian, {USUAL_SHARE:.0%} of range", AddNoise(f"gaussian:{USUAL_SHARE * run.summary.peak}", seed)(run)


def _thinned(run: Run, seed: int) -> Run:
    first, second = halves(run.data, seed)
    return run.replace(data=first, reference=second, between_halves=Errors.between(second, first))


def _in_memory(data: Data) -> Data:
    """So that no method's time includes reading the file."""
    return data.replace(samples=np.asarray(data))
