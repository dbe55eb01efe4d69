"""The units that lossy modes work in, so that a result depends on neither the data's offset nor their unit."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcadenoise.codec.wire import Reader, little_endian, numbers, packed, require
from pcadenoise.core.arrays import Array
from pcadenoise.core.samples import Summary, cast

OCTAVE = 256  # step codes to a doubling
UNIT_CODE = 64 * OCTAVE  # the code of a step of 1
LARGEST_CODE = 88 * OCTAVE


def step_of(code: int) -> float:
    return math.ldexp(OCTAVE + code % OCTAVE, (code - UNIT_CODE) // OCTAVE) / OCTAVE


def code_of(step: float) -> int:
    """The code of the largest step that is not above `step`, within the codes' range."""
    fraction, exponent = math.frexp(max(step, step_of(0)))
    return min(UNIT_CODE + (exponent - 2) * OCTAVE + int(2 * OCTAVE * fraction), LARGEST_CODE)


def code_field(code: int) -> bytes:
    return code.to_bytes(2, "little")


def read_code(reader: Reader) -> int:
    code = int.from_bytes(reader.take(2), "little")
    require(code <= LARGEST_CODE, "a step is out of range")
    return code


@dataclass(frozen=True, eq=False)
class Scale:
    """The range that decoded samples are clipped to, for all channels or for each. A sample is low + unit × value.

    The unit is the span of all channels. Version 1 may have `codes`: then it is each one's own span times its step.
    """

    dtype: np.dtype[Any]
    low: Array
    high: Array
    codes: Array | None = None

    @classmethod
    def common(cls, summary: Summary) -> "Scale":
        """One range for all channels, but for constant ones, which clipping then restores exactly."""
        least = summary.low.min() if not summary.dead.all() else 0.0
        low, high = np.full(len(summary.low), least), np.full(len(summary.low), max(least, summary.high.max()))
        if not (constant := summary.low == summary.high).any():
            return cls(summary.dtype, low[:1], high[:1])
        low[constant] = high[constant] = summary.low[constant]
        return cls(summary.dtype, low, high)

    @property
    def unit(self) -> Array:
        if self.codes is None:
            return np.array([self.high.max() - self.low.min() or 1.0])
        return np.where(self.high > self.low, (self.high - self.low) * [*map(step_of, self.codes.tolist())], 1)

    @property
    def widest(self) -> float:
        """The largest value that a sample can have."""
        return float(((self.high - self.low) / self.unit).max())

    def values(self, channels: Array) -> Array:
        """Finite samples (channels, ...) as float32 values."""
        low, unit = self._columns(channels.ndim, self.low, self.unit)
        values = np.subtract(channels, low, dtype=low.dtype, order="C")
        values /= unit
        return values.astype(np.float32, copy=False)

    def samples(self, values: Array) -> Array:
        """Values (channels, ...) as samples."""
        low, unit = self._columns(values.ndim, self.low, self.unit)
        with np.errstate(over="ignore"):
            samples = values * unit
            samples += low
        return self.clipped(samples)

    def clipped(self, samples: Array) -> Array:
        """Floats (channels, ...) in range and in the dtype. They are overwritten."""
        np.clip(samples, *self._columns(samples.ndim, self.low, self.high), out=samples)
        if self.dtype.kind in "iu" and self.dtype.itemsize <= 4:  # already in range, so rounding is all that is left
            return np.rint(samples, out=samples).astype(self.dtype)
        return cast(samples, self.dtype)

    def to_bytes(self) -> bytes:
        ends = little_endian(np.array([self.low, self.high]).astype(_stored_as(self.dtype)))
        return numbers(len(self.low) > 1) + packed(ends)

    @classmethod
    def read(cls, reader: Reader, dtype: np.dtype[Any], channels: int) -> "Scale":
        has_codes, is_for_each = divmod(reader.number(1 if reader.version > 1 else 3), 2)
        count = channels if is_for_each else 1
        with np.errstate(all="ignore"):
            low, high = reader.packed_array(_stored_as(dtype), (2, count)).astype(float)
            codes = reader.packed_array(np.dtype(np.uint16), (count,)) if has_codes else None
            scale = cls(dtype, low, high, codes)
            is_sound = (low <= high).all() and (codes is None or codes.max() <= LARGEST_CODE)
            require(
                is_sound and np.isfinite([low, high]).all() and np.isfinite(scale.unit).all(), "the range is unsound"
            )
        return scale

    def _columns(self, dimensions: int, *arrays: Array) -> list[Array]:
        """Shaped to broadcast over (channels, ...), in float32 where that holds every sample with room to spare."""
        working = np.float32 if self.dtype.kind != "f" and self.dtype.itemsize <= 2 else np.float64
        return [array.astype(working).reshape(-1, *(1,) * (dimensions - 1)) for array in arrays]


def _stored_as(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(float) if dtype.itemsize == 8 else dtype
