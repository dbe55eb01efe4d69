"""The data record: samples, what their axes mean, and the metadata that travels with them."""

import dataclasses
import math
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Literal, TypeAlias

import numpy as np

from pcadenoise.core.arrays import Array, Samples, Shape, whole
from pcadenoise.core.errors import OptionError, PcaDenoiseError

ChannelAxis: TypeAlias = int | Literal["auto"] | None

CHANNEL_LETTERS = "CS"
SPACE_LETTERS = "XYZTIQ"
MAX_GUESSED_CHANNELS = 4
SIGNAL_ASPECT = 50  # a 2-D array over this many times as long as wide is samples × channels
MAX_AXES = 8


@dataclass(frozen=True, eq=False)
class Data:
    """Samples with their axes and metadata. Goes wherever an array does.

    `axes` has a letter per axis, as in tifffile: C and S are channels; X, Y, Z, T, I and Q are space or time;
    any other letter is a position. `alpha` says that the last channel is opacity, which is kept exactly.
    `metadata` holds JSON values and bytes.
    """

    samples: Samples
    axes: str
    metadata: dict[str, Any] = field(default_factory=dict)
    alpha: bool = False

    def __post_init__(self) -> None:
        if self.dtype.kind not in "biuf" or self.dtype.itemsize > 8:
            raise PcaDenoiseError(f"samples must be real numbers of at most 64 bits, not {self.dtype}")
        if not 1 <= len(self.shape) <= MAX_AXES or not all(extent > 0 for extent in self.shape):
            raise PcaDenoiseError(f"samples must have 1 to {MAX_AXES} axes, none empty; the shape is {self.shape}")
        if len(self.axes) != len(self.shape):
            raise PcaDenoiseError(f"the axes {self.axes!r} do not fit samples of shape {self.shape}")

    @property
    def shape(self) -> Shape:
        return tuple(self.samples.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.samples.dtype)

    @property
    def no_data(self) -> float | None:
        """The value that marks missing samples, if `metadata["no_data"]` names one that the dtype can hold."""
        marker = self.metadata.get("no_data")
        if not isinstance(marker, int | float) or self.dtype.kind == "b":
            return None
        with np.errstate(all="ignore"):
            stored = np.array(float(marker)).astype(self.dtype).item()
        return stored if math.isfinite(stored) and (self.dtype.kind == "f" or stored == marker) else None

    def replace(self, **changes: Any) -> "Data":
        return dataclasses.replace(self, **changes)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(whole(self.samples), dtype=dtype, copy=copy)


def as_data(value: Any, channel_axis: ChannelAxis = "auto") -> Data:
    """The record for an array or a record. A record keeps its axes unless `channel_axis` says otherwise."""
    if isinstance(value, Data):
        if channel_axis == "auto" or _checked(channel_axis, value.shape) == find_channel_axis(value.axes):
            return value
        return value.replace(axes=name_axes(value.shape, channel_axis), alpha=False)
    samples = _as_samples(value)
    return Data(samples, name_axes(tuple(samples.shape), channel_axis))


def find_channel_axis(axes: str) -> int | None:
    """Where the channels are. Of two candidates it is the later one; the other counts as a position."""
    return max((index for index, letter in enumerate(axes) if letter in CHANNEL_LETTERS), default=None)


def name_axes(shape: Shape, channel_axis: ChannelAxis = "auto") -> str:
    """Letters for the axes of a bare array."""
    channel = _guess_channel_axis(shape) if channel_axis == "auto" else _checked(channel_axis, shape)
    count = len(shape) - (channel is not None)
    letters = "T" if count == 1 else "TZYX".rjust(count, "Q")[-count:] if count else ""
    return letters if channel is None else f"{letters[:channel]}C{letters[channel:]}"


def _guess_channel_axis(shape: Shape) -> int | None:
    if len(shape) < 2:
        return None
    is_signal = len(shape) == 2 and shape[0] > SIGNAL_ASPECT * shape[1]
    return len(shape) - 1 if shape[-1] <= MAX_GUESSED_CHANNELS or is_signal else None


def _checked(channel_axis: object, shape: Shape) -> int | None:
    if channel_axis is None:
        return None
    if not isinstance(channel_axis, int | np.integer) or not -len(shape) <= channel_axis < len(shape):
        raise OptionError(f"the channel axis must be an axis of the shape {shape}, or none; not {channel_axis!r}")
    if len(shape) == 1:
        raise OptionError("an array of one axis is a signal and has no channel axis")
    return int(channel_axis) % len(shape)


def _as_samples(value: Any) -> Samples:
    if isinstance(value, str | PathLike):
        raise PcaDenoiseError("this takes an array, not a file's name; open the file with pcadenoise.read")
    if np.ma.is_masked(value):
        raise PcaDenoiseError("masked arrays are not supported: mark the gaps with array.filled(np.nan)")
    if hasattr(value, "chunks") and not hasattr(value, "dims"):  # Dask, Zarr and HDF5 arrays stay lazy
        return value
    try:
        return np.asarray(value)
    except ValueError as error:
        raise PcaDenoiseError(f"the input is not an array of numbers: {error}") from error
