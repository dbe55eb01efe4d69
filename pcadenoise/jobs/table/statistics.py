"""Standardising and correlating the columns of (rows, columns) values with NaN for gaps."""

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.moments import centre


def standardised(values: Array) -> tuple[Array, Array, Array]:
    """Each column's mean and standard deviation, and its values in those terms.

    Gaps count as the mean. Every column must vary.
    """
    gaps = np.isnan(values)
    mean, centred = centre(np.where(gaps, np.nanmean(values, axis=0), values) if gaps.any() else values)
    peak = np.abs(centred).max(axis=0)  # dividing by it keeps any unit's squares in range
    centred /= peak
    deviation = centred.std(axis=0, ddof=1)
    centred /= deviation
    return mean, peak * deviation, centred


def correlate(values: Array) -> tuple[Array, Array]:
    """Pearson's r and its two-sided p-value for each pair, over the rows that have both values.

    They are NaN where those rows are too few, or constant.
    """
    from scipy.special import betainc

    unit = standardised(values)[2]  # zero in the gaps, which so drop out of every sum
    present = 1.0 - np.isnan(values)
    counts = present.T @ present
    sums = unit.T @ present
    squares = (unit**2).T @ present
    with np.errstate(divide="ignore", invalid="ignore"):
        scatter = squares - sums**2 / counts
        scatter[~(scatter > 1e-12 * squares)] = np.nan
        products = unit.T @ unit - sums * sums.T / counts
        correlations = np.clip(products / np.sqrt(scatter * scatter.T), -1, 1)
    np.fill_diagonal(correlations, 1)
    freedom = np.where(counts > 2, counts - 2, np.nan)
    return correlations, betainc(freedom / 2, 0.5, 1 - correlations**2)
