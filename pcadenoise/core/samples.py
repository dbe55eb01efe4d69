"""Sample values: their range, their gaps, and the way back from float to a dtype.

A gap is a NaN, an infinity, or a sample that equals the `no_data` value which its file declares.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import OptionError


@dataclass(frozen=True, eq=False)
class Summary:
    """Each channel's least and greatest value (+inf and −inf if it has none), and the number of gaps."""

    low: Array
    high: Array
    gaps: int
    dtype: np.dtype[Any]
    no_data: float | None = None

    @classmethod
    def of(cls, block: Array, no_data: float | None = None) -> "Summary":
        gaps = int(np.count_nonzero(find_gaps(block, no_data))) if may_have_gaps(block.dtype, no_data) else 0
        low = high = block
        if gaps:
            low, high = (np.where(find_gaps(block, no_data), end, block) for end in (np.inf, -np.inf))
        while low.ndim > 1:  # axis by axis is several times quicker than all at once when channels are few
            low, high = low.min(axis=0), high.max(axis=0)
        return cls(low.astype(float), high.astype(float), gaps, block.dtype, no_data)

    def merge(self, other: "Summary") -> "Summary":
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Summary(low, high, self.gaps + other.gaps, self.dtype, self.no_data)

    @property
    def dead(self) -> Array:
        """Which channels are all gaps."""
        return self.low > self.high

    @property
    def span(self) -> float:
        """max − min over all channels."""
        return max(0.0, float(self.high.max()) - float(self.low.min()))

    @property
    def peak(self) -> float:
        """The peak of PSNR: 255 for 8-bit data, otherwise max − min."""
        return 255.0 if self.dtype.kind in "iu" and self.dtype.itemsize == 1 else self.span

    @property
    def fits_float(self) -> bool:
        """Whether float64 holds every sample exactly."""
        return self.dtype.kind == "f" or max(self.high.max(), -self.low.min()) < 2**53

    @property
    def middle(self) -> Array:
        """The centre of each channel's range; 0 for a dead one."""
        return np.where(self.dead, 0, self.low) / 2 + np.where(self.dead, 0, self.high) / 2


def may_have_gaps(dtype: np.dtype[Any], no_data: float | None) -> bool:
    return dtype.kind == "f" or no_data is not None


def find_gaps(block: Array, no_data: float | None = None) -> Array:
    gaps = ~np.isfinite(block)
    return gaps if no_data is None else gaps | (block == no_data)


def fill_gaps(block: Array, summary: Summary) -> Array:
    """`block` (*space, channels) with each gap set to its channel's nearest sample, or mid-range if there is none."""
    if not summary.gaps or not (gaps := find_gaps(block, summary.no_data)).any():
        return block
    from scipy.ndimage import distance_transform_edt

    filled, middle, pattern = block.copy(), summary.middle, None
    for channel in np.flatnonzero(gaps.any(axis=tuple(range(block.ndim - 1)))):
        if gaps[..., channel].all():
            filled[..., channel] = middle[channel]
            continue
        if pattern is None or not np.array_equal(pattern, gaps[..., channel]):  # a cube's bands mostly share theirs
            pattern = gaps[..., channel]
            nearest = tuple(distance_transform_edt(pattern, return_distances=False, return_indices=True))
        filled[..., channel] = block[..., channel][nearest]
    return filled


def check_result_dtype(dtype: Any) -> None:
    """Refuse any type for a result but the input's own, which None stands for, and the two that need no rounding."""
    if dtype is not None and not any(dtype == each for each in ("float32", "float64", np.float32, np.float64, float)):
        raise OptionError(f"dtype must be float32 or float64, or be left out for the input's own; not {dtype!r}")


def cast(values: Array, dtype: np.dtype[Any]) -> Array:
    """Round, clip and cast finite floats, so that overshoot never wraps around."""
    if dtype.kind == "b":
        return values >= 0.5
    if dtype.kind == "f":
        limit = np.finfo(dtype).max
        return (np.clip(values, -limit, limit) if values.itemsize > dtype.itemsize else values).astype(dtype)
    limits = np.iinfo(dtype)
    top = values.dtype.type(limits.max)
    if int(top) > limits.max:  # a wide integer's maximum rounds up as a float
        top = np.nextafter(top, 0)
    rounded = np.rint(values)
    return np.clip(rounded, limits.min, top, out=rounded).astype(dtype)


def cast_like(
    values: Array,
    original: Array,
    no_data: float | None = None,
    dtype: np.dtype[Any] | None = None,
    keep_means: bool = False,
) -> Array:
    """`values` in `dtype`, by default that of `original`, with its gaps back in their places and no new ones."""
    dtype = original.dtype if dtype is None else dtype
    gaps = find_gaps(original, no_data) if may_have_gaps(original.dtype, no_data) else None
    if dtype.kind in "iu":
        values = values if gaps is None else np.where(gaps, original, values)
        values = values if np.isfinite(values).all() else np.where(np.isfinite(values), values, original)
        if keep_means:
            from pcadenoise.core.rounding import rounded_keeping_totals

            values = rounded_keeping_totals(values, np.iinfo(dtype).min, np.iinfo(dtype).max)
    samples = cast(values.astype(np.promote_types(values.dtype, np.float32), copy=False), dtype)
    if gaps is not None:
        np.copyto(samples, original, casting="unsafe", where=gaps | find_gaps(samples, no_data))
    return samples
