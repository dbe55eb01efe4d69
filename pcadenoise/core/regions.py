"""Regions of the inner layout (*batch, *space, channels), and the plan that cuts it into tiles."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from pcadenoise.core.arrays import Key, Shape

TILE_VALUES = 2**20  # enough to amortise a task, few enough that float copies of a tile stay small


@dataclass(frozen=True)
class Region:
    """A box in space, with all its channels, in one item of the batch."""

    item: Shape
    start: Shape
    stop: Shape

    @property
    def shape(self) -> Shape:
        return tuple(stop - start for start, stop in zip(self.start, self.stop, strict=True))

    @property
    def spans(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.start, self.stop))

    @property
    def key(self) -> Key:
        return (*self.item, *self.spans)

    def grown(self, halo: int | Shape, space: Shape) -> "Region":
        """This region with a margin, cut off at the borders of `space`."""
        margins = (halo,) * len(space) if isinstance(halo, int) else halo
        start = tuple(max(0, edge - margin) for edge, margin in zip(self.start, margins, strict=True))
        stop = tuple(min(end, edge + margin) for edge, margin, end in zip(self.stop, margins, space, strict=True))
        return Region(self.item, start, stop)

    def overlap(self, other: "Region") -> "Region":
        return Region(self.item, tuple(map(max, self.start, other.start)), tuple(map(min, self.stop, other.stop)))

    def within(self, outer: "Region") -> tuple[slice, ...]:
        """The slices that pick this region from the block of `outer`."""
        edges = zip(self.start, self.stop, outer.start, strict=True)
        return tuple(slice(start - origin, stop - origin) for start, stop, origin in edges)


def tiles_touching(region: Region, tile: Shape, space: Shape) -> Iterator[Region]:
    """The tiles of the plan that overlap `region`, in row-major order."""
    edges = zip(region.start, region.stop, tile, strict=True)
    for start in itertools.product(*(range(low - low % side, high, side) for low, high, side in edges)):
        stop = tuple(min(low + side, end) for low, side, end in zip(start, tile, space, strict=True))
        yield Region(region.item, start, stop)


def plan_tile(space: Shape, channels: int, values: int = TILE_VALUES, multiple: int | Shape = 1) -> Shape:
    """A near-cubic tile of at most about `values` values that divides `space` evenly, its sides in `multiple`s."""
    multiples = (multiple,) * len(space) if isinstance(multiple, int) else multiple
    positions = max(1.0, values / channels)
    tile = list(space)
    # Short axes come first, so that the room they leave goes to the long ones.
    for done, axis in enumerate(sorted(range(len(space)), key=space.__getitem__)):
        pieces = math.ceil(space[axis] / max(1.0, positions ** (1 / (len(space) - done))) - 1e-9)
        tile[axis] = math.ceil(space[axis] / pieces / multiples[axis]) * multiples[axis]
        positions /= tile[axis]
    return tuple(tile)
