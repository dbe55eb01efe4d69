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
    probe = slice(None, None, len(rows) // PROBED | 1)
    low, high = _limits(np.where(gaps.reshape(rows.shape)[probe], np.nan, rows[probe]).T.astype(float, order="C"))
    wild = gaps | (samples < low) | (samples > high)
    return np.where(wild, np.nan, samples) if wild.any() else samples


def _limits(channels: Array) -> tuple[Array, Array]:
    # Each value counts once, since a marker may fill most of the data.
    values = np.sort(channels)
    values[:, 1:][values[:, 1:] == values[:, :-1]] = np.nan
    values.sort()
    counts, each = np.count_nonzero(~np.isnan(values), axis=1), np.arange(len(values))
    low, high = values[each, counts // FEWEST_VALUES], values[each, counts - 1 - counts // FEWEST_VALUES]
    with np.errstate(over="ignore"):
        reach = np.where(counts < FEWEST_VALUES, np.inf, WILD * (high - low))
        return low - reach, high + reach
