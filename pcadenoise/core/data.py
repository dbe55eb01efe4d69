"""The data record: samples, what their axes mean, and the metadata that travels with them."""

import dataclasses
import math
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Literal, TypeAlias

import numpy as np

from pcadenoise.core.arrays import Array, Samples, Shape, extent, whole
from pcadenoise.core.errors import OptionError, PcaDenoiseError

ChannelAxis: TypeAlias = int | Literal["auto"] | None

CHANNEL_LETTERS = "CS"
SPACE_LETTERS = "XYZTIQ"
MAX_GUESSED_CHANNELS = 4
COLOUR_CHANNELS = (3, 4)
SIGNAL_ASPECT = 50
SHORTEST_SIGNAL = 32
MAX_AXES = 8


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """Samples with their axes and metadata. Goes wherever an array does.

    Parameters
    ----------
    samples : array
        In memory, or lazy.
    axes : str
        A letter per axis, as in tifffile: S is colour and C any other channels; X, Y, Z, T, I and Q are space or
        time; any other letter is a position.
    metadata : dict
        JSON values and bytes.
    alpha : bool
        Whether the last channel is opacity, which is kept exactly.

    Examples
    --------
    >>> pca.Data(np.zeros((5, 2, 64, 64), np.uint16), axes="ZCYX")
    <Data 5×2×64×64 ZCYX, uint16>
    """

    samples: Samples
    axes: str
    metadata: dict[str, Any] = field(default_factory=dict)
    alpha: bool = False

    def __post_init__(self) -> None:
        if self.dtype.kind not in "biuf" or self.dtype.itemsize > 8:
            raise PcaDenoiseError(f"samples must be real numbers of at most 64 bits, not {self.dtype}")
        if not 1 <= len(self.shape) <= MAX_AXES or not all(length > 0 for length in self.shape):
            raise PcaDenoiseError(f"samples must have 1 to {MAX_AXES} axes, none empty; the shape is {self.shape}")
        if len(self.axes) != len(self.shape):
            raise PcaDenoiseError(f"the axes {self.axes!r} do not fit samples of shape {self.shape}")

    def __repr__(self) -> str:
        extras = ["alpha"] * self.alpha + [f"metadata: {', '.join(map(str, self.metadata))}"] * bool(self.metadata)
        return f"<Data {', '.join([f'{extent(self.shape)} {self.axes}', self.dtype.name, *extras])}>"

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
    from pcadenoise.core.containers import unwrapped

    if record := unwrapped(value, channel_axis):
        return record
    samples = as_samples(value)
    return Data(samples, name_axes(tuple(samples.shape), channel_axis))


def find_channel_axis(axes: str) -> int | None:
    """Where the channels are. Of two candidates it is the later one; the other counts as a position."""
    return max((index for index, letter in enumerate(axes) if letter in CHANNEL_LETTERS), default=None)


def name_axes(shape: Shape, channel_axis: ChannelAxis = "auto") -> str:
    """Letters for the axes of a bare array."""
    channel = _guess_channel_axis(shape) if channel_axis == "auto" else _checked(channel_axis, shape)
    count = len(shape) - (channel is not None)
    letters = "T" if count == 1 else "TZYX".rjust(count, "Q")[-count:] if count else ""
    if channel is None:
        return letters
    is_colour = channel == count > 1 and shape[channel] in COLOUR_CHANNELS
    return f"{letters[:channel]}{'S' if is_colour else 'C'}{letters[channel:]}"


def _guess_channel_axis(shape: Shape) -> int | None:
    if len(shape) < 2:
        return None
    if len(shape) == 2 and _is_signal(*sorted(shape)):
        return shape.index(min(shape))
    return len(shape) - 1 if shape[-1] <= MAX_GUESSED_CHANNELS else None


def _is_signal(width: int, length: int) -> bool:
    """No picture is so narrow. The fewer the sensors, the less it takes: 6×33, 16×65 and 64×1025 are signals."""
    return length > max(SHORTEST_SIGNAL, width * min(width / 4, SIGNAL_ASPECT))


def _checked(channel_axis: object, shape: Shape) -> int | None:
    if channel_axis is None:
        return None
    if not isinstance(channel_axis, int | np.integer) or not -len(shape) <= channel_axis < len(shape):
        raise OptionError(f"the channel axis must be an axis of the shape {shape}, or none; not {channel_axis!r}")
    if len(shape) == 1:
        raise OptionError("an array of one axis is a signal and has no channel axis")
    return int(channel_axis) % len(shape)


def as_samples(value: Any) -> Samples:
    """`value` as an array. Dask, Zarr and HDF5 arrays stay lazy."""
    if isinstance(value, str | PathLike):
        raise PcaDenoiseError("this takes an array, not a file's name; open the file with pcadenoise.read")
    if hasattr(value, "chunks"):
        if any(map(math.isnan, value.shape)):
            raise PcaDenoiseError("the Dask array's size is unknown: call its compute_chunk_sizes() first")
        return value
    try:
        return np.asarray(value)
    except ValueError as error:
        raise PcaDenoiseError(f"the input is not an array of numbers: {error}") from error
