"""How far a result is from its reference, over all channels, leaving out gaps."""

import functools
import math
import operator
from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.samples import Summary, fill_gaps
from pcadenoise.core.tiles import Tiled

SSIM_WINDOW = 7  # scikit-image's


@dataclass(frozen=True)
class Errors:
    """The differences between two arrays. They merge, so they can be gathered tile by tile."""

    count: int
    squares: float
    largest: float

    @classmethod
    def of(cls, reference: Array, result: Array) -> "Errors":
        gaps = distance(reference, result).ravel()
        if "f" in (reference.dtype.kind, result.dtype.kind) and not (finite := np.isfinite(gaps)).all():
            gaps = gaps[finite]
        return cls(gaps.size, float(gaps @ gaps), float(gaps.max(initial=0)))

    @classmethod
    def between(cls, reference: Tiled, result: Tiled) -> "Errors":
        return result.reduce(cls.of, cls.merge, reference)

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
    """scikit-image's structural similarity, as a mean over channels; None for constant data or an axis under 3."""
    window = min(SSIM_WINDOW, (min(reference.space) - 1) | 1)
    if window < 3 or not reference.summary.peak:
        return None
    similarity = functools.partial(_similarity, window, reference.summary)
    total, count = reference.reduce(similarity, operator.add, result.persist(), halo=window // 2)
    return float(total / count)


def _similarity(window: int, summary: Summary, reference: Array, result: Array) -> Array:
    """The sum of SSIM over the windows that fit in the block, and their number."""
    from skimage.metrics import structural_similarity

    count = math.prod(max(0, extent - window + 1) for extent in reference.shape[:-1])
    if not count:
        return np.zeros(2)
    pair = (fill_gaps(block, summary).astype(float) / summary.peak for block in (reference, result))
    return np.array([count * structural_similarity(*pair, win_size=window, data_range=1, channel_axis=-1), count])
