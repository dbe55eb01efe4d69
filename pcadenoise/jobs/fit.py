"""Fit one basis to the patches of one input or many."""

import dataclasses
from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Any

import numpy as np

from pcadenoise.core.basis import Basis, Origin
from pcadenoise.core.data import ChannelAxis
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.gathering import Gathered
from pcadenoise.pipeline import Pipeline, Run, Stage
from pcadenoise.stages.patches import Patches, PatchSize
from pcadenoise.stages.projection import gathered, origin_of


class _Gather(Stage):
    def __call__(self, run: Run) -> Run:
        return run.replace(gathered=gathered(run), origin=origin_of(run))


def fit(data: Any, patch: PatchSize = None, *, channel_axis: ChannelAxis = "auto") -> Basis:
    """Find the mean, components and eigenvalues of non-overlapping patches.

    Parameters
    ----------
    data : array or Data, or a list or iterator of them
        Several inputs are taken one at a time, and may differ in size.
    patch : int, sequence of int or "whole", optional
        The patch size. "whole" makes each picture, frame or signal one patch, which gives eigenfaces.
    channel_axis : int, None or "auto"
        The axis of the channels.

    Returns
    -------
    Basis
        `denoise`, `compress` and `analyse` take it as `basis=`.

    Examples
    --------
    >>> pictures = [np.random.default_rng(seed).normal(size=(32, 32)) for seed in range(3)]
    >>> pca.fit(pictures, patch=4)
    <Basis of 16 components, from 192 patches of 4×4, 1 channel>
    """
    inputs = data if _is_several(data) else [data]
    return fit_named(((f"input {number}", each) for number, each in enumerate(inputs, 1)), patch, channel_axis)


def fit_named(inputs: Iterable[tuple[str, Any]], patch: PatchSize, channel_axis: ChannelAxis = "auto") -> Basis:
    """The same for inputs with names, by which one that does not go with the others is refused."""
    pipeline = Pipeline([Patches(patch), _Gather()])
    total: Gathered | None = None
    origin: Origin | None = None
    for name, data in inputs:
        run = pipeline.run(data, channel_axis=channel_axis)
        if origin and (misfit := origin.misfit(run.origin)):
            raise PcaDenoiseError(f"{name} does not go with the inputs before it, which have {misfit}")
        origin = dataclasses.replace(origin, span=max(origin.span, run.origin.span)) if origin else run.origin
        total = total.merge(run.gathered) if total else run.gathered
    if total is None:
        raise PcaDenoiseError("there is nothing to fit: give at least one input")
    return dataclasses.replace(total.basis(), origin=origin)


def _is_several(data: Any) -> bool:
    """Nested lists of numbers are one array."""
    if isinstance(data, list | tuple):
        return all(
            isinstance(each, str | PathLike) or (hasattr(each, "shape") and not np.isscalar(each)) for each in data
        )
    return isinstance(data, Iterator)
