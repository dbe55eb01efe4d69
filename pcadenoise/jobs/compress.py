"""Compress to a number of components, a quality, a size or an error bound."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pcadenoise.core.data import ChannelAxis
from pcadenoise.core.errors import OptionError
from pcadenoise.pipeline import Pipeline, Run, Stage
from pcadenoise.stages.coding import Encode, Quantise, check_one_rate
from pcadenoise.stages.measures import ReconstructionError, VarianceLost
from pcadenoise.stages.noise import EstimateNoise
from pcadenoise.stages.patches import Patches
from pcadenoise.stages.projection import Fit, Truncate


@dataclass(frozen=True)
class _TakeResult(Stage):
    """Carry on with the result as the data, and measure against it. The noise stays that of the input."""

    def __call__(self, run: Run) -> Run:
        return run.replace(data=run.result.persist(), noise=run.noise)


def compression_pipeline(
    *,
    k: int | Literal["auto"] | None = None,
    variance: float | None = None,
    psnr: float | None = None,
    size: int | str | None = None,
    max_error: float | None = None,
    within_noise: float | None = None,
    patch: int | Sequence[int] | None = None,
    denoise: bool = False,
    stages: Iterable[Stage] = (),
) -> Pipeline:
    """The stages behind `compress`, followed by `stages`, which can measure `run.result`."""
    check_one_rate(k=k, variance=variance, psnr=psnr, size=size, max_error=max_error, within_noise=within_noise)
    steps: list[Stage] = []
    if denoise:
        from pcadenoise.jobs.denoise import denoising_pipeline

        steps += [*denoising_pipeline().stages, _TakeResult()]
    elif k == "auto" or within_noise is not None:
        steps.append(EstimateNoise())
    if k is not None or variance is not None:
        steps += [Patches(patch), Fit(), Truncate(k, variance), VarianceLost(), ReconstructionError(), Quantise()]
    elif patch is not None:
        raise OptionError("patch goes with k or variance; the other rates choose their patches region by region")
    return Pipeline([*steps, Encode(psnr, size, max_error, within_noise), *stages])


def compress(
    data: Any,
    *,
    k: int | Literal["auto"] | None = None,
    variance: float | None = None,
    psnr: float | None = None,
    size: int | str | None = None,
    max_error: float | None = None,
    within_noise: float | None = None,
    patch: int | Sequence[int] | None = None,
    denoise: bool = False,
    channel_axis: ChannelAxis = "auto",
) -> bytes:
    """The bytes of a .pcaz file for an array or a `Data`. Give at most one rate:

    - `k`, or a share of the `variance`: the top components of patches of side `patch`;
    - `psnr`: at least so many dB, and at most 0.2 more;
    - `size`: at most so many bytes (or "200k"), and at least 95% of them;
    - `max_error`: no sample further from its source; 0 is lossless;
    - `within_noise`: an error of at most this share of the noise, everywhere.

    With none, an 8-bit colour photo gets 40 dB, and everything else is lossless.
    `denoise` cleans the data first, and the promise is then about the cleaned data.
    """
    pipeline = compression_pipeline(
        k=k,
        variance=variance,
        psnr=psnr,
        size=size,
        max_error=max_error,
        within_noise=within_noise,
        patch=patch,
        denoise=denoise,
    )
    return pipeline.run(data, channel_axis=channel_axis).encoded.to_bytes()
