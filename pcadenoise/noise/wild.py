"""Samples that say nothing of the noise: gaps, and values far beyond the rest, such as an undeclared marker."""

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.samples import find_gaps, may_have_gaps

WILD = 1e4  # times the spread of a channel's values; beside such a sample, float32 loses the noise
PROBED = 1024  # positions
FEWEST_VALUES = 20  # that give a spread


def wild_as_nan(samples: Array, no_data: float | None) -> Array:
    """(..., channels) samples with NaN for each gap and wild value; the same array if there are none."""
    if not may_have_gaps(samples.dtype, no_data) and samples.itemsize <= 2:
        return samples
    gaps, rows = find_gaps(samples, no_data), samples.reshape(-1, samples.shape[-1])
    probe = rows[:: len(rows) // PROBED | 1].T.astype(float)
    low, high = np.transpose([_limits(channel[~find_gaps(channel, no_data)]) for channel in probe])
    wild = gaps | (samples < low) | (samples > high)
    return np.where(wild, np.nan, samples) if wild.any() else samples


def _limits(channel: Array) -> tuple[float, float]:
    # Each value counts once, since a marker may fill most of the data.
    values = np.unique(channel).tolist()
    if len(values) < FEWEST_VALUES:
        return -np.inf, np.inf
    low, high = values[len(values) // FEWEST_VALUES], values[-1 - len(values) // FEWEST_VALUES]
    return low - WILD * (high - low), high + WILD * (high - low)
