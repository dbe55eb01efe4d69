"""Estimate the noise in a data set."""

from typing import Any

from pcadenoise.core.data import ChannelAxis
from pcadenoise.noise.model import NoiseModel
from pcadenoise.pipeline import Pipeline
from pcadenoise.stages.noise import EstimateNoise


def estimate_noise(data: Any, *, channel_axis: ChannelAxis = "auto") -> NoiseModel:
    """The model of the noise in an array or a `Data`. It prints as one line, and `denoise` takes it as `noise=`."""
    return Pipeline([EstimateNoise()]).run(data, channel_axis=channel_axis).noise
