"""The door: from the user's axes to the one inner layout (*batch, *space, channels), and back."""

import itertools
import math
from collections import deque
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from pcadenoise.core.arrays import Array, Key, Samples, Shape, extent, is_shared
from pcadenoise.core.data import SPACE_LETTERS, Data, find_channel_axis
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.lazy import LazyArray
from pcadenoise.core.regions import Region, plan_tile
from pcadenoise.core.tasks import Task, read_block
from pcadenoise.core.tiles import Tiled

MAX_DIMENSIONS = 3
POSITION_LETTER = "R"
MAX_PICTURE_CHANNELS = 8  # more count as many, and make a picture a spectral cube
MAX_CHANNELS = 8192  # a covariance between more would take gigabytes


@dataclass(frozen=True)
class Layout:
    """Which axes of an array of `shape` are handled one by one, which are space or time, and which is channels."""

    shape: Shape
    batch_axes: Shape
    space_axes: Shape
    channel_axis: int | None
    time_axis: int | None = None  # among the axes of space

    @classmethod
    def of(cls, shape: Shape, axes: str) -> "Layout":
        channel = find_channel_axis(axes)
        candidates = [axis for axis, letter in enumerate(axes) if letter in SPACE_LETTERS]
        if not candidates:
            raise PcaDenoiseError(f"the axes {axes!r} hold no space or time; name one of them X, Y, Z or T")
        if channel is not None and shape[channel] > MAX_CHANNELS:
            raise PcaDenoiseError(
                f"{shape[channel]} channels are over the limit of {MAX_CHANNELS}; check the channel axis"
            )
        space = tuple(candidates[-MAX_DIMENSIONS:])
        batch = tuple(axis for axis in range(len(shape)) if axis not in space and axis != channel)
        time = next((place for place, axis in enumerate(space) if axes[axis] == "T"), None)
        return cls(tuple(shape), batch, space, channel, time)

    @classmethod
    def for_denoising(cls, shape: Shape, axes: str) -> "Layout":
        """The layout in which neighbours tell most: of time and depth the longer is space, and no axis of length 1."""
        lengths = dict(zip(axes, shape, strict=True))
        unused = {
            letter for letter in lengths if letter in SPACE_LETTERS and axes.count(letter) == lengths[letter] == 1
        }
        if set("TZYX") <= set(axes) - unused and lengths["T"] > lengths["Z"]:
            unused.add("Z")
        if set(axes) & set(SPACE_LETTERS) <= unused:
            return cls.of(shape, axes)
        return cls.of(shape, "".join(POSITION_LETTER if letter in unused else letter for letter in axes))

    @property
    def batch(self) -> Shape:
        return tuple(self.shape[axis] for axis in self.batch_axes)

    @property
    def space(self) -> Shape:
        return tuple(self.shape[axis] for axis in self.space_axes)

    @property
    def channels(self) -> int:
        """How many there are, alpha included."""
        return 1 if self.channel_axis is None else self.shape[self.channel_axis]

    @property
    def kind(self) -> Literal["signal", "picture", "cube", "volume"]:
        if len(self.space) == 2:
            return "cube" if self.channels > MAX_PICTURE_CHANNELS else "picture"
        return "signal" if len(self.space) == 1 else "volume"

    def key(self, region: Region) -> Key:
        """The index of `region` in the user's array."""
        by_axis = dict(zip(self.batch_axes + self.space_axes, region.key, strict=True))
        return tuple(by_axis.get(axis, slice(None)) for axis in range(len(self.shape)))

    def inward(self, block: Array) -> Array:
        """A block of the user's array as (*space, channels)."""
        return block[..., None] if self.channel_axis is None else np.moveaxis(block, self._channel_place, -1)

    def outward(self, block: Array) -> Array:
        """A block (*space, channels) with the user's order of axes."""
        return block[..., 0] if self.channel_axis is None else np.moveaxis(block, -1, self._channel_place)

    def put(self, target: Any, region: Region, block: Array) -> None:
        """Assign a block (*space, channels) to its place in an array with the user's axes."""
        target[self.key(region)] = self.outward(block)

    def tiled(self, samples: Samples) -> Tiled:
        """The user's array in the inner layout."""

        def task_for(region: Region) -> Task:
            return Task(self.inward, Task(read_block, samples, self.key(region)))

        shape, dtype = (*self.batch, *self.space, self.channels), np.dtype(samples.dtype).newbyteorder("=")
        return Tiled(shape, dtype, plan_tile(self.space, self.channels), task_for, stored=True)

    @property
    def _channel_place(self) -> int:
        return sum(axis < (self.channel_axis or 0) for axis in self.space_axes)


@dataclass(frozen=True, eq=False, repr=False)
class LazySamples(LazyArray):
    """A tiled value seen with the user's axes and byte order.

    Indexing computes the tiles it touches, every time: `store` the whole, or `persist` it before reading piecemeal.
    """

    tiled: Tiled
    layout: Layout
    dtype: np.dtype[Any]

    @property
    def shape(self) -> Shape:
        return self.layout.shape

    @property
    def chunk(self) -> Shape:
        """The shape of one tile, with the user's axes."""
        layout = self.layout
        sides = dict.fromkeys(layout.batch_axes, 1) | dict(zip(layout.space_axes, self.tiled.tile, strict=True))
        return tuple(min(sides.get(axis, length), length) for axis, length in enumerate(self.shape))

    def store(self, target: Any) -> None:
        """Compute the samples into `target`, an array of the same shape, assigning to it tile by tile."""
        put = partial(self.layout.put, target)
        if is_shared(target):
            deque(self.tiled.each(lambda window, block: put(window.region, block)), maxlen=0)
        else:
            for region, block in self.tiled.blocks():
                put(region, block)

    def persist(self) -> "LazySamples":
        return LazySamples(self.tiled.persist(), self.layout, self.dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        whole = np.empty(self.shape, dtype or self.dtype)
        self.store(whole)
        return whole

    def read_box(self, spans: tuple[range, ...]) -> Array:
        layout = self.layout
        start, stop = (tuple(getattr(spans[axis], end) for axis in layout.space_axes) for end in ("start", "stop"))
        channels = range(1) if layout.channel_axis is None else spans[layout.channel_axis]
        piece = np.empty([len(span) for span in spans], self.dtype)
        for item in itertools.product(*(spans[axis] for axis in layout.batch_axes)):
            block = self.tiled.read(Region(item, start, stop))[..., channels.start : channels.stop]
            place = tuple(index - spans[axis].start for index, axis in zip(item, layout.batch_axes, strict=True))
            layout.put(piece, Region(place, (0,) * len(start), block.shape[:-1]), block)
        return piece


def describe(data: Data) -> str:
    """How the data are read, as in `512×768 picture, 3 channels, uint8`."""
    layout = Layout.of(data.shape, data.axes)
    size = extent(layout.space) + ("-sample" if layout.kind == "signal" else "")
    kind = "movie" if layout.kind == "volume" and layout.time_axis is not None else layout.kind
    subject = f"{extent(layout.batch)} {kind}s of {size}" if math.prod(layout.batch) > 1 else f"{size} {kind}"
    count = layout.channels - data.alpha
    channels = f"{count} {'band' if layout.kind == 'cube' else 'channel'}{'s' * (count != 1)}"
    return f"{subject}, {channels}{' and alpha' * data.alpha}, {data.dtype.name}"
