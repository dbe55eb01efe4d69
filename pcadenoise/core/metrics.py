"""How far a result is from its reference, over all channels, leaving out gaps."""

import functools
import math
import operator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pcadenoise.core.arrays import Array
from pcadenoise.core.regions import plan_tile
from pcadenoise.core.samples import Summary, fill_gaps, find_gaps, may_have_gaps
from pcadenoise.core.tiles import Tiled

SSIM_WINDOW = 7  # scikit-image's
BRIGHTNESS_FLOOR, CONTRAST_FLOOR = 0.01**2, 0.03**2  # of the peak squared; they steady dark and flat windows
SSIM_TILE_VALUES = 2**15  # its many temporaries then stay in the cache


@dataclass(frozen=True)
class Errors:
    """The differences between two arrays. They merge, so they can be gathered tile by tile."""

    count: int
    squares: float
    largest: float

    @classmethod
    def of(cls, reference: Array, result: Array, no_data: float | None = None) -> "Errors":
        misses = distance(reference, result)
        if may_have_gaps(np.result_type(reference, result), no_data):
            misses = misses[np.isfinite(misses) & ~find_gaps(reference, no_data)]
        return cls(misses.size, float(np.vdot(misses, misses)), float(misses.max(initial=0)))

    @classmethod
    def between(cls, reference: Tiled, result: Tiled) -> "Errors":
        no_data = reference.no_data
        return result.reduce(lambda ours, theirs: cls.of(theirs, ours, no_data), cls.merge, reference)

    def merge(self, other: "Errors") -> "Errors":
        return Errors(self.count + other.count, self.squares + other.squares, max(self.largest, other.largest))

    @property
    def mse(self) -> float:
        return self.squares / max(1, self.count)

    def measures(self, peak: float) -> dict[str, float | None]:
        return {"mse": self.mse, "psnr": psnr(self.mse, peak), "max_error": self.largest}


def distance(first: Array, second: Array) -> Array:
    """|first − second| in float64, without wrap-around, and exact for neighbouring 64-bit integers."""
    if first.dtype == second.dtype and first.dtype.kind in "iu":
        return (np.maximum(first, second) - np.minimum(first, second)).view(f"u{first.itemsize}").astype(float)
    with np.errstate(invalid="ignore"):
        return np.abs(np.subtract(first, second, dtype=float))


def psnr(mse: float, peak: float) -> float | None:
    """In dB; None where there is no error, or no range to measure it against."""
    return 20 * math.log10(peak) - 10 * math.log10(mse) if mse and peak else None


def ssim(reference: Tiled, result: Tiled) -> float | None:
    """Structural similarity as scikit-image defines it; None for constant data or an axis under 3."""
    window = min(SSIM_WINDOW, (min(reference.space) - 1) | 1)
    if window < 3 or not reference.summary.peak:
        return None
    similarity = functools.partial(_similarity, window, reference.summary)
    tile = plan_tile(reference.space, min(reference.channels, 8), SSIM_TILE_VALUES)  # the halo must not outweigh it
    in_cache = reference.retiled(tuple(map(min, tile, reference.tile)))
    total, count = in_cache.reduce(similarity, operator.add, result.persist(), halo=window // 2)
    return float(total / count)


def _similarity(window: int, summary: Summary, reference: Array, result: Array) -> Array:
    """The sum of SSIM (Wang and others, 2004) over the windows that fit in the block, and their number."""
    if min(reference.shape[:-1]) < window:
        return np.zeros(2)
    middle = summary.middle.mean()
    x, y = ((fill_gaps(block, summary) - middle) / summary.peak for block in (reference, result))
    mean_x, mean_y, mean_product, mean_squares = (_window_means(each, window) for each in (x, y, x * y, x * x + y * y))
    unbiased = 1 / (1 - window ** (1 - x.ndim))
    covariance, variances = mean_product - mean_x * mean_y, mean_squares - mean_x**2 - mean_y**2
    structure = (2 * unbiased * covariance + CONTRAST_FLOOR) / (unbiased * variances + CONTRAST_FLOOR)
    mean_x, mean_y = (mean + middle / summary.peak for mean in (mean_x, mean_y))
    brightness = (2 * mean_x * mean_y + BRIGHTNESS_FLOOR) / (mean_x**2 + mean_y**2 + BRIGHTNESS_FLOOR)
    return np.array([np.vdot(brightness, structure), structure.size])


def _window_means(block: Array, window: int) -> Array:
    """Four times as quick as a general box filter, which walks each line on its own."""
    for axis in range(block.ndim - 1):
        first, second, *rest = np.moveaxis(sliding_window_view(block, window, axis), -1, 0)
        block = functools.reduce(operator.iadd, rest, first + second)
    return block / window ** (block.ndim - 1)
