"""Stages that find the noise in data, or add some."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pcadenoise.core.channels import Channels, are_separate, check_channels, looks_grey
from pcadenoise.core.data import Data, as_data
from pcadenoise.core.errors import OptionError, PcaDenoiseError, check_count
from pcadenoise.core.tiles import Tiled
from pcadenoise.noise.estimate import estimate, placed
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.pure import fit_pure, with_shot_noise
from pcadenoise.noise.simulate import parse_noise, with_noise
from pcadenoise.pipeline import Run, Stage


@dataclass(frozen=True)
class EstimateNoise(Stage):
    """Set `run.noise`, and measure `sigma` and `noise`, its description. After a denoiser, its result is measured.

    Parameters
    ----------
    sigma : float or sequence of float, optional
        The level of white noise: one number, or one for each channel. By default the noise is estimated.
    noise : NoiseModel, path, array or Data, optional
        A model, the path of a saved one (.json), or a sample of nothing but noise, in memory or in a file.
    channels : "joint" or "separate", optional
        As for `denoise`.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(0, 10, (128, 128))
    >>> round(pca.Pipeline([pca.stages.EstimateNoise()]).run(noise).measures["sigma"])
    10
    """

    sigma: float | Sequence[float] | None = None
    noise: Any = None
    channels: Channels = None

    def __post_init__(self) -> None:
        check_channels(self.channels)
        if self.sigma is not None and self.noise is not None:
            raise OptionError("give either sigma or noise, not both")
        if self.sigma is not None:
            NoiseModel.white(self.sigma, np.array(self.sigma, dtype=object).size or 1)

    def __call__(self, run: Run) -> Run:
        run = run.continued()
        if self.sigma is not None:
            model = NoiseModel.white(self.sigma, run.data.channels)
        else:
            model = self._estimated(run) if self.noise is None else _supplied_model(self.noise, run)
        # The stage is noted so that a denoiser can repeat it, should the data be replaced.
        return run.replace(noise=model, noise_stage=self).measured(sigma=model.sigma, noise=str(model))

    def _estimated(self, run: Run) -> NoiseModel:
        data = run.visible
        if looks_grey(data):
            return NoiseModel.joined([estimate(data.channel(0))] * data.channels)
        if are_separate(data, run.source.axes, self.channels):
            return NoiseModel.joined([estimate(data.channel(index)) for index in range(data.channels)])
        return estimate(data)


@dataclass(frozen=True)
class AddNoise(Stage):
    """Add seeded noise to `run.data`, and keep the clean data as `run.reference`.

    Parameters
    ----------
    noise : str
        gaussian:SIGMA, poisson:COUNTS, correlated:SIGMA, speckle:SHARE or salt-pepper:SHARE.
    seed : int

    Examples
    --------
    >>> run = pca.Pipeline([pca.stages.AddNoise("gaussian:5")]).run(np.zeros((128, 128)))
    >>> round(np.std(run.data))
    5
    """

    noise: str = "gaussian:25"
    seed: int = 0

    def __post_init__(self) -> None:
        parse_noise(self.noise)
        check_count("seed", self.seed, least=0)

    def __call__(self, run: Run) -> Run:
        run = run.continued()
        return run.replace(data=with_noise(run.data, self.noise, self.seed).persist(), reference=run.reference)


def _supplied_model(noise: Any, run: Run) -> NoiseModel:
    if isinstance(noise, str | PathLike):
        from pcadenoise.io import read

        path = Path(noise)
        noise = NoiseModel.load(path) if path.suffix.lower() == ".json" else read(path, lazy=True)
    model = noise if isinstance(noise, NoiseModel) else fit_pure(_laid_out_like(noise, run))
    if model.channels != run.data.channels:
        raise PcaDenoiseError(
            f"the noise given has {model.channels} channel(s) and the input {run.data.channels}: give noise of its kind"
        )
    model = model.in_dimensions(len(run.data.space))
    return placed(model, run.visible) if isinstance(noise, NoiseModel) else with_shot_noise(model, run.data)


def _laid_out_like(sample: Any, run: Run) -> Tiled:
    """A noise-only sample in the inner layout. A bare array with as many axes as the input has the input's axes."""
    record = as_data(sample)
    if not isinstance(sample, Data) and len(record.shape) == len(run.source.shape):
        record = record.replace(axes=run.source.axes)
    return Run.of(record).data
