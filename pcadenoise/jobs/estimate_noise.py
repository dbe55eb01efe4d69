"""Estimate the noise in a data set."""

from typing import Any

from pcadenoise.core.channels import Channels
from pcadenoise.core.data import ChannelAxis
from pcadenoise.core.layout import Layout
from pcadenoise.noise.model import NoiseModel
from pcadenoise.pipeline import Pipeline, Run
from pcadenoise.stages.noise import EstimateNoise


def estimate_noise(data: Any, *, channels: Channels = None, channel_axis: ChannelAxis = "auto") -> NoiseModel:
    """Find the noise in the data, as `denoise` does.

    Parameters
    ----------
    data : array, Data, DataFrame, Series or DataArray
    channels : "joint" or "separate", optional
        As for `denoise`.
    channel_axis : int, None or "auto"
        The axis of the channels.

    Returns
    -------
    NoiseModel
        It prints as one line, and `denoise` takes it as `noise=`.

    Examples
    --------
    >>> round(pca.estimate_noise(np.random.default_rng(0).normal(0, 10, (128, 128))).sigma)
    10
    """
    return Pipeline([EstimateNoise(channels=channels)])(Run.of(data, channel_axis, Layout.for_denoising)).noise
