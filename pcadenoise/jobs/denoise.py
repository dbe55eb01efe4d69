"""Denoise a picture, signal, cube or volume."""

from collections.abc import Sequence
from typing import Any, Literal

from pcadenoise.core.data import ChannelAxis
from pcadenoise.core.errors import OptionError
from pcadenoise.pipeline import Pipeline
from pcadenoise.stages.denoising import Denoise
from pcadenoise.stages.noise import EstimateNoise
from pcadenoise.stages.offset import AboutZero
from pcadenoise.stages.projection import Fit, Patches, Reconstruct, Truncate


def denoising_pipeline(
    *,
    sigma: float | Sequence[float] | None = None,
    noise: Any = None,
    preset: str = "default",
    strength: float = 1.0,
    colour_strength: float | None = None,
    k: int | Literal["auto"] | None = None,
    patch: int | Sequence[int] | None = None,
) -> Pipeline:
    """The stages that `denoise` runs with these options."""
    estimate, local = EstimateNoise(sigma, noise), Denoise(preset, strength, colour_strength)
    if k is None:
        if patch is not None:
            raise OptionError("the patch size goes with k, the textbook method; the presets choose their own patches")
        return Pipeline([AboutZero([estimate, local])])
    if local != Denoise():
        raise OptionError("k selects the textbook method, which has no preset or strength; give one or the other")
    return Pipeline([AboutZero([estimate, Patches(patch, overlap=True), Fit(), Truncate(k), Reconstruct()])])


def denoise(
    data: Any,
    *,
    sigma: float | Sequence[float] | None = None,
    noise: Any = None,
    preset: str = "default",
    strength: float = 1.0,
    colour_strength: float | None = None,
    k: int | Literal["auto"] | None = None,
    patch: int | Sequence[int] | None = None,
    channel_axis: ChannelAxis = "auto",
) -> Any:
    """Remove the noise from an array or a `Data`, and return the same kind of thing, of the same shape and dtype.

    The noise is estimated from the data unless `sigma` (white noise, in the data's units; one level or one for each
    channel) or `noise` (a `NoiseModel`, the path of a saved one, or a noise-only sample) is given.

    `preset` is "fast", "default" or "best". A `strength` below 1 leaves some grain, and one above 1 smooths harder;
    `colour_strength` sets that apart for colour noise.

    `k` selects the textbook method instead: overlapping patches of size `patch` are projected on their top `k`
    eigenvectors, or with "auto" on those that stand above the noise.
    """
    pipeline = denoising_pipeline(
        sigma=sigma, noise=noise, preset=preset, strength=strength, colour_strength=colour_strength, k=k, patch=patch
    )
    return pipeline.run(data, channel_axis=channel_axis).output()
