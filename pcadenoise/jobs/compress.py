"""Compress to a number of components, a quality, a size or an error bound."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, cast

from pcadenoise.core.data import ChannelAxis, Data
from pcadenoise.core.errors import OptionError
from pcadenoise.core.layout import LazySamples
from pcadenoise.pipeline import Pipeline, Run, Stage
from pcadenoise.stages.coding import Encode, Quantise, check_one_rate
from pcadenoise.stages.measures import ReconstructionError, VarianceLost
from pcadenoise.stages.noise import EstimateNoise
from pcadenoise.stages.patches import PatchSize
from pcadenoise.stages.projection import BasisChoice, Truncate, fitting_stages

MOST_JOINED_VALUES = 2**14  # in a frame; a larger one is worth a tile of its own


@dataclass(frozen=True)
class _DenoiseFirst(Stage):
    """Start again with what `denoise` gives as the input."""

    def __call__(self, run: Run) -> Run:
        from pcadenoise.jobs.denoise import denoising_run

        done = denoising_run(run.source)
        record = done.record()
        metadata = (record if isinstance(run.given, Data) else run.source).metadata
        cleaned = record.replace(samples=cast(LazySamples, record.samples).persist(), metadata=metadata)
        return replace(Run.of(cleaned), given=run.given, measures=done.measures)


@dataclass(frozen=True)
class _JoinFrames(Stage):
    """Let many small frames share a tile, since each tile has its cost in time and bytes."""

    def __call__(self, run: Run) -> Run:
        from pcadenoise.codec.container.header import joined

        layout = joined(run.layout)
        if layout == run.layout or run.data.channels * math.prod(layout.space[1:]) > MOST_JOINED_VALUES:
            return run
        fresh = Run.of(run.source, lay_out=lambda *_: layout)
        return replace(run, layout=layout, data=fresh.data, alpha=fresh.alpha)


def compression_pipeline(
    *,
    k: int | Literal["auto"] | None = None,
    variance: float | None = None,
    patch: PatchSize = None,
    basis: BasisChoice = None,
    denoise: bool = False,
    stages: Iterable[Stage] = (),
    **rate: Any,
) -> Pipeline:
    """The stages behind `compress`, which takes the same options, followed by `stages`."""
    check_one_rate(k=k, variance=variance, **rate)
    encode = Encode(**rate)
    steps: list[Stage] = [_DenoiseFirst()] if denoise else []
    if k == "auto" or encode.within_noise is not None:
        steps.append(EstimateNoise())
    if k is not None or variance is not None:
        steps += fitting_stages(patch, basis)
        steps += [Truncate(k, variance), VarianceLost(), ReconstructionError(), Quantise()]
    elif patch is not None or basis is not None:
        option = "patch" if basis is None else "basis"
        raise OptionError(f"{option} goes with k or variance; the other rates choose their patches region by region")
    elif encode.quality is None:
        steps.append(_JoinFrames())
    return Pipeline([*steps, encode, *stages])


def compress(
    data: Any,
    *,
    k: int | Literal["auto"] | None = None,
    variance: float | None = None,
    quality: float | None = None,
    psnr: float | None = None,
    size: int | str | None = None,
    max_error: float | None = None,
    within_noise: float | None = None,
    patch: PatchSize = None,
    basis: BasisChoice = None,
    denoise: bool = False,
    channel_axis: ChannelAxis = "auto",
) -> bytes:
    """Make a .pcaz file, at one of the rates below.

    With none, an 8-bit colour photo gets 40 dB, and everything else is lossless.

    Parameters
    ----------
    data : array, Data, DataFrame, Series or DataArray
    k : int or "auto", optional
        Keep the top `k` components of the patches, or those that stand above the noise.
    variance : float, optional
        Keep enough components for this share of the variance.
    quality : float, optional
        For photos, from 0 to 100, spent where people look; at 80 the loss is hard to see.
    psnr : float, optional
        At least so many dB, and at most 0.2 more.
    size : int or str, optional
        At most so many bytes (or "200k"), and at least 95% of them. A photo's are spent as with `quality`.
    max_error : float, optional
        No sample is further than this from its source; 0 is lossless.
    within_noise : float, optional
        The error is at most this share of the noise, at every brightness and in every frame.
    patch : int, sequence of int or "whole", optional
        The patch size for `k` or `variance`.
    basis : Basis or path, optional
        For `k` or `variance`: a basis from `fit`, in place of the data's own. The file holds what it needs of it.
    denoise : bool
        Whether to denoise first. The promise is then about the denoised data.
    channel_axis : int, None or "auto"
        The axis of the channels.

    Returns
    -------
    bytes
        The whole file, for `decompress`.

    Examples
    --------
    >>> ramp = np.add.outer(np.arange(64), np.arange(64)).astype("uint16")
    >>> blob = pca.compress(ramp, max_error=2)
    >>> bool(abs(pca.decompress(blob) - ramp.astype(int)).max() <= 2)
    True
    """
    rate: dict[str, Any] = {"psnr": psnr, "size": size, "max_error": max_error, "within_noise": within_noise}
    rate["quality"] = quality
    pipeline = compression_pipeline(k=k, variance=variance, patch=patch, basis=basis, denoise=denoise, **rate)
    return pipeline.run(data, channel_axis=channel_axis).encoded.to_bytes()
