"""Sample values: their range, their gaps (NaN and infinities), and the way back from float to a dtype."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Summary:
    """Each channel's least and greatest finite value (+inf and −inf if it has none), and the number of gaps."""

    low: Array
    high: Array
    gaps: int
    dtype: np.dtype[Any]

    @classmethod
    def of(cls, block: Array) -> "Summary":
        gaps = block.size - int(np.count_nonzero(np.isfinite(block))) if block.dtype.kind == "f" else 0
        low = high = block
        if gaps:
            low, high = (np.where(np.isfinite(block), block, end) for end in (np.inf, -np.inf))
        while low.ndim > 1:  # axis by axis is several times quicker than all at once when channels are few
            low, high = low.min(axis=0), high.max(axis=0)
        return cls(low.astype(float), high.astype(float), gaps, block.dtype)

    def merge(self, other: "Summary") -> "Summary":
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Summary(low, high, self.gaps + other.gaps, self.dtype)

    @property
    def dead(self) -> Array:
        """Which channels have no finite sample."""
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
    def middle(self) -> Array:
        """The centre of each channel's range; 0 for a dead one."""
        return np.where(self.dead, 0, self.low) / 2 + np.where(self.dead, 0, self.high) / 2


def fill_gaps(block: Array, summary: Summary) -> Array:
    """`block` (*space, channels) with each gap set to its channel's nearest finite sample, or mid-range if none."""
    if not summary.gaps or (finite := np.isfinite(block)).all():
        return block
    from scipy.ndimage import distance_transform_edt

    filled, middle = block.copy(), summary.middle
    for channel in np.flatnonzero(~finite.all(axis=tuple(range(block.ndim - 1)))):
        if finite[..., channel].any():
            nearest = distance_transform_edt(~finite[..., channel], return_distances=False, return_indices=True)
            filled[..., channel] = block[..., channel][tuple(nearest)]
        else:
            filled[..., channel] = middle[channel]
    return filled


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


def cast_like(values: Array, original: Array) -> Array:
    """`values` in the dtype of `original`, with its gaps back in their places."""
    samples = cast(values, original.dtype)
    if original.dtype.kind == "f":
        np.copyto(samples, original, where=~np.isfinite(original))
    return samples
