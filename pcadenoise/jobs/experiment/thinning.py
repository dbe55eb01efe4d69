"""Scoring without clean data: photon counts, split at random, are two independent exposures of one scene."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.samples import find_gaps
from pcadenoise.core.tiles import Tiled, Window

THINNING = "thinning"  # in place of a recipe
PAIRS = 400  # of neighbours in each estimate of the variance, which is then good to 7%
QUIET_SHARE = 0.25  # of those estimates, taken to be free of detail
POISSON_RATIOS = (0.7, 1.4)  # of variance to mean: nearer to 1 than to that of counts scaled by ½ or 2


def halves(counts: Tiled, seed: int) -> tuple[Tiled, Tiled]:
    """Each photon goes to one half or the other, by the toss of a coin. The halves are floats."""
    _check_counts(counts)
    dtype, no_data = np.result_type(counts.dtype, np.float32), counts.no_data

    def rest(first: Array, block: Array) -> Array:
        return np.where(find_gaps(block, no_data), first, block - first)

    first = counts.map_tiles(partial(_half, seed, no_data, dtype), dtype=dtype).persist()
    return replace(first, no_data=no_data), replace(first.map(rest, counts).persist(), no_data=no_data)


def error_against_scene(mse: float, noise_variance: float, count: int) -> float:
    """The mean squared error against the unseen clean half, from that against the other half's `count` samples.

    The other half's noise is independent of the result, so it only adds its variance. The difference is bent smoothly
    to stay above zero, within its standard error, and so keeps the results' order.
    """
    difference, standard_error = mse - noise_variance, noise_variance * math.sqrt(2 / count)
    return difference / 2 + math.hypot(difference / 2, standard_error)


def _half(seed: int, no_data: float | None, dtype: np.dtype[np.floating], window: Window, block: Array) -> Array:
    random, gaps = np.random.default_rng([seed, *window.region.item, *window.region.start]), find_gaps(block, no_data)
    return np.where(gaps, block, random.binomial(np.where(gaps, 0, block).astype(np.int64), 0.5)).astype(dtype)


def _check_counts(counts: Tiled) -> None:
    """With a gain or an offset the halves would share noise, and methods that do least would seem best."""
    advice = "subtract the detector's offset, divide by its gain and round, or give a clean reference instead"
    if counts.summary.low.min() < 0 or counts.reduce(partial(_has_fractions, counts.no_data), np.logical_or):
        raise PcaDenoiseError(f"thinning needs photon counts, which are whole and not negative; {advice}")
    ratios = np.concatenate(list(counts.each(lambda _, block: _variance_to_mean(block, counts.no_data))))
    ratio = float(np.quantile(ratios, QUIET_SHARE)) if ratios.size else 1.0
    if not POISSON_RATIOS[0] <= ratio <= POISSON_RATIOS[1]:
        raise PcaDenoiseError(
            f"thinning needs photon counts, whose variance equals their mean, but here it is {ratio:,.1f} times "
            f"the mean; {advice}"
        )


def _has_fractions(no_data: float | None, block: Array) -> bool:
    return block.dtype.kind == "f" and bool((block[~find_gaps(block, no_data)] % 1).any())


def _variance_to_mean(block: Array, no_data: float | None) -> Array:
    """For runs of neighbours a and b, the mean of (a − b)² / (a + b), which is 1 for equal rates however low."""
    lines = np.moveaxis(np.where(find_gaps(block, no_data), np.nan, block), -1, 0)
    first, second = lines[..., :-1:2], lines[..., 1::2]
    is_lit = first + second > 0
    ratios = (first - second)[is_lit] ** 2 / (first + second)[is_lit]
    return ratios[: len(ratios) // PAIRS * PAIRS].reshape(-1, PAIRS).mean(axis=1)
