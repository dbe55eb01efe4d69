"""A part of the data that is small enough to look at, or to try things on."""

import itertools
from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.core.regions import Region
from pcadenoise.core.samples import fill_gaps
from pcadenoise.core.tiles import Tiled

PLACES = 5  # tried along each axis in the search for detail
DETAIL_STEP = 4  # samples; wide enough for edges to outweigh noise
SHOWN_CHANNELS = 4
TRACE_SIDES = 2  # a stretch of signal is this many times as long as a crop is wide


@dataclass(frozen=True)
class Excerpt:
    """A crop of a picture, of a cube or of a volume's middle slice, or a stretch of a signal; and channels to show."""

    region: Region
    channels: Shape

    @classmethod
    def of(cls, data: Tiled, side: int) -> "Excerpt":
        """The place, at most `side` wide, with the most detail."""
        shape = _shape(data, side)
        starts = [_places(extent - length) for extent, length in zip(data.space, shape, strict=True)]
        if len(shape) == 3:
            starts[0] = [data.space[0] // 2]
        channels = shown_channels(data)
        candidates = (cls(_box(data, start, shape), channels) for start in itertools.product(*starts))
        return max(candidates, key=lambda excerpt: excerpt._interest(data))

    @classmethod
    def around(cls, data: Tiled, side: int, place: Shape) -> "Excerpt":
        """The place, at most `side` wide, that is centred on an index (*batch, *space) as far as the borders allow."""
        shape, item = np.array(_shape(data, side)), place[: len(data.batch)]
        start = np.clip(place[len(item) :] - shape // 2, 0, data.space - shape)
        return cls(Region(item, tuple(start.tolist()), tuple((start + shape).tolist())), shown_channels(data))

    def read(self, value: Tiled) -> Array:
        """All the channels there, as (length, channels) or (rows, columns, channels)."""
        block = value.read(self.region)
        return block[0] if block.ndim == 4 else block

    def shown(self, value: Tiled) -> Array:
        """The channels to show."""
        return self.read(value)[..., list(self.channels)]

    def surroundings(self, data: Tiled, side: int) -> Array:
        """The whole picture or slice that the crop is from, thinned to at most `side` samples each way."""
        (*depth, height, width), item = data.space, self.region.item
        step, front = -(-max(height, width) // side), self.region.start[: len(depth)]
        back = tuple(index + 1 for index in front)
        rows = (data.read(Region(item, (*front, row, 0), (*back, row + 1, width))) for row in range(0, height, step))
        return np.stack([row.reshape(width, -1)[::step, list(self.channels)] for row in rows])

    def _interest(self, data: Tiled) -> float:
        """How much the samples change over a few steps, counted for less towards the borders."""
        plane = fill_gaps(self.read(data), data.summary)[..., self.channels[0]].astype(float)
        detail = np.abs(np.diff(plane[::DETAIL_STEP], axis=0)).sum()
        off_centre = np.abs(np.add(self.region.start, self.region.stop) / data.space - 1).max()
        return float(detail * (1 - off_centre / 2))


def central_region(data: Tiled, shape: Shape) -> Region:
    """The box of `shape` at the centre of the data."""
    return _box(data, tuple((extent - length) // 2 for extent, length in zip(data.space, shape, strict=True)), shape)


def _shape(data: Tiled, side: int) -> Shape:
    wanted = {1: (TRACE_SIDES * side,), 2: (side, side), 3: (1, side, side)}[len(data.space)]
    return tuple(map(min, wanted, data.space))


def _box(data: Tiled, start: Shape, shape: Shape) -> Region:
    stop = tuple(low + length for low, length in zip(start, shape, strict=True))
    return Region(tuple(count // 2 for count in data.batch), start, stop)


def _places(spare: int) -> list[int]:
    return sorted({spare * step // (PLACES - 1) for step in range(PLACES)})


def shown_channels(data: Tiled) -> Shape:
    """The first few; of a spectrum, a late, a middle and an early live band, to stand for red, green and blue."""
    live = np.flatnonzero(~data.summary.dead).tolist()
    if len(data.space) > 1 and len(live) > MAX_PICTURE_CHANNELS:
        # Bands count by their range, so that a spectrum's empty stretches are passed over.
        weights = np.cumsum((data.summary.high - data.summary.low)[live])
        return tuple(live[place] for place in np.searchsorted(weights, weights[-1] * np.array([5, 3, 1]) / 6))
    return tuple(live[:SHOWN_CHANNELS]) or (0,)
