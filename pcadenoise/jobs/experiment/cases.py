"""The noisy data that an experiment's methods are given, each with the clean data that it is judged by."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.excerpt import Excerpt
from pcadenoise.jobs.analyse import clean_twin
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
    colour_model: str | None

    @classmethod
    def of(cls, name: str, noise: str, run: Run) -> "Case":
        found = Pipeline([Psnr(), Ssim()])(run.replace(result=run.data)).measures
        if not found["mse"]:
            raise PcaDenoiseError("the noisy data equal the clean data, so there is no noise to remove")
        figures = {"estimated_sigma": run.noise.sigma, "true_sigma": math.sqrt(found["mse"])}
        figures |= {"noisy_psnr": found["psnr"], "noisy_ssim": found["ssim"]}
        excerpt = Excerpt.of(run.reference, CROP_SIDE)
        clean, noisy = excerpt.shown(run.reference), excerpt.shown(run.data)
        return cls(name, noise, figures, excerpt, clean, noisy, run.source.metadata.get("colour"))


def noisy_runs(data: Data, reference: Data | None, recipes: Sequence[str], seed: int) -> Iterator[tuple[str, Run]]:
    """Each noise's name, with a run whose `data` are noisy and whose `reference` is clean."""
    if (count := math.prod(data.shape)) > MOST_VALUES:
        raise PcaDenoiseError(f"{count:,} samples are over an experiment's limit of {MOST_VALUES:,}; use a part of it")
    run = Run.of(_in_memory(data))
    if reference is not None:
        yield REAL, run.replace(reference=clean_twin(run, _in_memory(reference), "auto"))
    elif recipes or run.data.dtype == np.uint8:
        yield from ((recipe, AddNoise(recipe, seed)(run)) for recipe in recipes or [USUAL_NOISE])
    else:
        yield f"gaussian, {USUAL_SHARE:.0%} of range", AddNoise(f"gaussian:{USUAL_SHARE * run.summary.peak}", seed)(run)


def _in_memory(data: Data) -> Data:
    """So that no method's time includes reading the file."""
    return data.replace(samples=np.asarray(data))
