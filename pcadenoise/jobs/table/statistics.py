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


def correlate(values: Array, first: slice = slice(None)) -> tuple[Array, Array]:
    """Pearson's r of the `first` columns with all, and the counts of rows that have both values, which it is over.

    It is NaN where those rows are too few, or constant.
    """
    unit = standardised(values)[2]  # zero in the gaps, which so drop out of every sum
    products = unit[:, first].T @ unit
    if not (gaps := np.isnan(values)).any():
        return np.clip(products / (len(unit) - 1), -1, 1), np.broadcast_to(len(unit), products.shape)
    present = 1.0 - gaps
    counts = present[:, first].T @ present
    sums = unit[:, first].T @ present, present[:, first].T @ unit
    squares = (unit[:, first] ** 2).T @ present, present[:, first].T @ unit**2
    with np.errstate(divide="ignore", invalid="ignore"):
        scatters = [square - total**2 / counts for square, total in zip(squares, sums, strict=True)]
        varies = (scatters[0] > 1e-12 * squares[0]) & (scatters[1] > 1e-12 * squares[1])
        correlations = (products - sums[0] * sums[1] / counts) / np.sqrt(scatters[0] * scatters[1])
    return np.where(varies, correlations.clip(-1, 1), np.nan), counts.astype(int)


def two_sided_p(correlations: Array, counts: Array) -> Array:
    """The p-value of each correlation, from Student's t."""
    from scipy.special import betainc

    return betainc(np.where(counts > 2, counts - 2, np.nan) / 2, 0.5, 1 - correlations**2)


def shares(values: Array, axis: int) -> Array:
    """Each square's share of their sum along `axis`; zero where all are zero."""
    squares = values**2
    totals = squares.sum(axis=axis, keepdims=True)
    return np.divide(squares, totals, out=squares, where=totals > 0)
