"""Fit the basis of a data set's patches."""

from collections.abc import Sequence
from typing import Any

from pcadenoise.core.basis import Basis
from pcadenoise.core.data import ChannelAxis
from pcadenoise.pipeline import Pipeline
from pcadenoise.stages import Fit, Patches


def fit(data: Any, patch: int | Sequence[int] | None = None, *, channel_axis: ChannelAxis = "auto") -> Basis:
    """The mean, components and eigenvalues of the non-overlapping patches of an array or a `Data`."""
    return Pipeline([Patches(patch), Fit()]).run(data, channel_axis=channel_axis).basis
