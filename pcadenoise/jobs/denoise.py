"""Denoise a picture, signal, cube, volume or movie."""

from collections.abc import Sequence
from typing import Any, Literal

from pcadenoise.core.arrays import comes_from
from pcadenoise.core.channels import Channels
from pcadenoise.core.data import ChannelAxis
from pcadenoise.core.errors import OptionError
from pcadenoise.core.layout import Layout
from pcadenoise.io.provenance import with_provenance
from pcadenoise.jobs.offset import about_zero
from pcadenoise.pipeline import Pipeline, Run
from pcadenoise.stages.denoising import Denoise
from pcadenoise.stages.noise import EstimateNoise
from pcadenoise.stages.patches import PatchSize
from pcadenoise.stages.projection import BasisChoice, Reconstruct, Truncate, fitting_stages
from pcadenoise.stages.repairs import repair_stages


def denoising_pipeline(
    *,
    sigma: float | Sequence[float] | None = None,
    noise: Any = None,
    preset: str = "default",
    strength: float = 1.0,
    colour_strength: float | None = None,
    remove: str | Sequence[str] | None = None,
    channels: Channels = None,
    dtype: str | None = None,
    k: int | Literal["auto"] | None = None,
    patch: PatchSize = None,
    basis: BasisChoice = None,
) -> Pipeline:
    """The stages that `denoise` runs with these options."""
    first = [*repair_stages(remove), EstimateNoise(sigma, noise, channels)]
    local = Denoise(preset, strength, colour_strength, channels, dtype)
    if k is None:
        if patch is not None or basis is not None:
            option = "the patch size" if basis is None else "a basis"
            raise OptionError(f"{option} goes with k, the textbook method; the presets find their own")
        return Pipeline([*first, local])
    if local != Denoise(channels=channels, dtype=dtype):
        raise OptionError("k selects the textbook method, which has no preset or strength; give one or the other")
    if channels == "separate":
        raise OptionError("k selects the textbook method, whose patches hold all the channels; give it one at a time")
    return Pipeline([*first, *fitting_stages(patch, basis, overlap=True), Truncate(k), Reconstruct(dtype)])


def denoising_run(data: Any, channel_axis: ChannelAxis = "auto", **options: Any) -> Run:
    """The finished run of `denoising_pipeline(**options)`. Its result is lazy, and its source notes what was done."""
    pipeline = denoising_pipeline(**options)
    run = Run.of(data, channel_axis, Layout.for_denoising if options.get("k") is None else Layout.of)
    run = about_zero(pipeline, run)
    settings = {**options, "k": run.measures.get("k")}
    if settings["k"] is None:
        settings = {"preset": "default", **settings}
    return run.replace(source=with_provenance(run.source, "denoise", **settings))


def denoise(
    data: Any,
    *,
    sigma: float | Sequence[float] | None = None,
    noise: Any = None,
    preset: str = "default",
    strength: float = 1.0,
    colour_strength: float | None = None,
    remove: str | Sequence[str] | None = None,
    channels: Channels = None,
    dtype: str | None = None,
    k: int | Literal["auto"] | None = None,
    patch: PatchSize = None,
    basis: BasisChoice = None,
    channel_axis: ChannelAxis = "auto",
) -> Any:
    """Remove the noise, which is estimated from the data unless it is given.

    Parameters
    ----------
    data : array, Data, DataFrame, Series, DataArray or Dataset
    sigma : float or sequence of float, optional
        The level of white noise in the data's units: one, or one for each channel.
    noise : NoiseModel, path, array or Data, optional
        A model of the noise, a saved one, or a sample of noise alone.
    preset : "fast", "default" or "best"
        Speed against quality.
    strength : float
        Below 1 leaves some grain, and above 1 smooths harder.
    colour_strength : float, optional
        The same for colour noise alone.
    remove : sequence of str, optional
        Defects to repair first: any of "spikes", "stripes", "hum" and "drift".
    channels : "joint" or "separate", optional
        Whether channels may inform each other. By default, only a picture's or stack's few `C` channels may not.
    dtype : "float32" or "float64", optional
        Gives the unrounded result. By default it has the input's type, rounded so that local means hold.
    k : int or "auto", optional
        Selects the textbook method: overlapping patches are projected on their top `k` eigenvectors, or on those
        that stand above the noise.
    patch : int, sequence of int or "whole", optional
        The patch size for `k`.
    basis : Basis or path, optional
        For `k`: a basis from `fit`, in place of the data's own.
    channel_axis : int, None or "auto"
        The axis of the channels.

    Returns
    -------
    The same kind of thing as `data`, with the same shape, labels and metadata.

    Examples
    --------
    >>> clean = np.add.outer(np.arange(64.0), np.arange(64.0))
    >>> noisy = clean + np.random.default_rng(0).normal(0, 10, clean.shape)
    >>> bool(np.std(pca.denoise(noisy) - clean) < 3)
    True
    """
    options = {"sigma": sigma, "noise": noise, "preset": preset, "strength": strength}
    options |= {"colour_strength": colour_strength, "channels": channels, "dtype": dtype}
    options |= {"remove": remove, "k": k, "patch": patch, "basis": basis}
    if comes_from("xarray", data) and hasattr(data, "data_vars"):
        from pcadenoise.core.containers.dimensions import map_variables

        return map_variables(lambda variable: denoising_run(variable, channel_axis, **options).output(), data)
    return denoising_run(data, channel_axis, **options).output()
