"""Lazy tiled values. Their tile plan depends on the data alone, so every scheduler gives the same result."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from pcadenoise.core.arrays import Array, Samples, Shape
from pcadenoise.core.regions import Region, plan_tile, tiles_touching
from pcadenoise.core.samples import Summary, cast_like
from pcadenoise.core.spool import allocate
from pcadenoise.core.spread import spread_over
from pcadenoise.core.tasks import Task, read_block, run_tasks

Value = TypeVar("Value")


@dataclass(frozen=True)
class Window:
    """Where a block lies: the tile that it stands for, and the slices of the block that are that tile."""

    region: Region
    core: tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Tiled:
    """An array of shape (*batch, *space, channels) that is computed block by block, when asked for.

    A block has shape (*space, channels) and lies in one item of the batch. `task_for` says how to get the block of
    any region; `tile`, with one side per axis of space, says in which blocks the whole is worked through.
    Functions that are given blocks must not write to them.

    Examples
    --------
    >>> value = pca.Tiled.of(np.ones((40, 30, 2)))
    >>> doubled = value.map(lambda block: 2 * block)
    >>> float(doubled.reduce(np.sum, np.add))
    4800.0
    """

    shape: Shape
    dtype: np.dtype[Any]
    tile: Shape
    task_for: Callable[[Region], Task] = dataclasses.field(repr=False)
    stored: bool = False  # reading it again computes nothing
    no_data: float | None = None  # a value that marks gaps, as NaN does
    identity: object = dataclasses.field(default_factory=object, repr=False)  # kept when it is persisted or retiled

    @classmethod
    def of(cls, samples: Samples, dimensions: int | None = None) -> "Tiled":
        """Wrap an array that is in the inner layout and has `dimensions` axes of space (by default, no batch)."""
        shape = tuple(samples.shape)
        tile = plan_tile(shape[-1 - (dimensions or len(shape) - 1) : -1], shape[-1])

        def task_for(region: Region) -> Task:
            return Task(read_block, samples, (*region.key, slice(None)))

        return cls(shape, np.dtype(samples.dtype).newbyteorder("="), tile, task_for, stored=True)

    @classmethod
    def from_tiles(cls, shape: Shape, dtype: DTypeLike, tile: Shape, make: Callable[[Region], Task]) -> "Tiled":
        """A value that `make` can produce only in whole tiles. Other regions are stitched from those."""
        space = shape[-1 - len(tile) : -1]

        def task_for(region: Region) -> Task:
            parts = list(tiles_touching(region, tile, space))
            return make(region) if parts == [region] else Task(_stitch, region, parts, *map(make, parts))

        return cls(shape, np.dtype(dtype), tile, task_for)

    @property
    def batch(self) -> Shape:
        return self.shape[: -1 - len(self.tile)]

    @property
    def space(self) -> Shape:
        return self.shape[-1 - len(self.tile) : -1]

    @property
    def channels(self) -> int:
        return self.shape[-1]

    @property
    def tile_count(self) -> int:
        return math.prod(self._tile_grid)

    @property
    def _tile_grid(self) -> Shape:
        return (*self.batch, *(math.ceil(extent / side) for extent, side in zip(self.space, self.tile, strict=True)))

    @functools.cached_property
    def summary(self) -> Summary:
        """The range and the gaps, found in one pass and remembered."""
        return self.reduce(functools.partial(Summary.of, no_data=self.no_data), Summary.merge)

    def regions(self) -> Iterator[Region]:
        """The tiles, item by item and in row-major order."""
        for item in np.ndindex(self.batch):
            yield from tiles_touching(Region(item, (0,) * len(self.tile), self.space), self.tile, self.space)

    def retiled(self, tile: Shape) -> "Tiled":
        return dataclasses.replace(self, tile=tile)

    def map(
        self,
        function: Callable[..., Array],
        *others: "Tiled",
        channels: int | None = None,
        dtype: DTypeLike | None = None,
    ) -> "Tiled":
        """Apply `function(block, *other_blocks)`, which must treat each position in space on its own.

        Give `channels` and `dtype` if it changes them.
        """

        def task_for(region: Region) -> Task:
            return Task(function, *(value.task_for(region) for value in (self, *others)))

        return Tiled((*self.shape[:-1], channels or self.channels), np.dtype(dtype or self.dtype), self.tile, task_for)

    def channel(self, index: int) -> "Tiled":
        """One channel, as a value of its own."""
        return dataclasses.replace(self.map(lambda block: block[..., index, None], channels=1), no_data=self.no_data)

    def cast_like(self, original: "Tiled", dtype: DTypeLike | None = None, *, keep_means: bool = False) -> "Tiled":
        """These floats in `dtype`, by default that of `original`, whose gaps are put back in their places.

        With `keep_means`, rounding to integers keeps the total of every small cell of each tile.
        """
        dtype = original.dtype if dtype is None else np.dtype(dtype)
        cast = functools.partial(cast_like, no_data=original.no_data, dtype=dtype, keep_means=keep_means)
        if keep_means and dtype.kind in "iu":
            return self.map_tiles(lambda _, *blocks: cast(*blocks), original, dtype=dtype)
        return self.map(cast, original, dtype=dtype)

    def map_tiles(
        self,
        function: Callable[..., Array],
        *others: "Tiled",
        halo: int | Shape = 0,
        channels: int | None = None,
        dtype: DTypeLike | None = None,
    ) -> "Tiled":
        """Apply `function(window, block, *other_blocks)` to each tile; it returns the values of `window.core`.

        The blocks hold the tile and `halo` more samples on each side, except beyond the data's border.
        """
        make = functools.partial(self._windowed, function, others, halo)
        return Tiled.from_tiles((*self.shape[:-1], channels or self.channels), dtype or self.dtype, self.tile, make)

    def each(self, function: Callable[..., Value], *others: "Tiled", halo: int | Shape = 0) -> Iterator[Value]:
        """`function(window, block, *other_blocks)` for each tile, computed in parallel and yielded in order."""
        return run_tasks((self._windowed(function, others, halo, tile) for tile in self.regions()), self.tile_count)

    def some(self, function: Callable[[Array], Value], count: int) -> Iterator[Value]:
        """`function(block)` for at most `count` evenly spread tiles."""
        regions = []
        for place in spread_over(self._tile_grid, count):
            start = np.multiply(place[len(self.batch) :], self.tile)
            stop = np.minimum(start + self.tile, self.space)
            regions.append(Region(place[: len(self.batch)], tuple(start.tolist()), tuple(stop.tolist())))
        return run_tasks((Task(function, self.task_for(region)) for region in regions), len(regions))

    def reduce(
        self,
        function: Callable[..., Value],
        merge: Callable[[Value, Value], Value],
        *others: "Tiled",
        halo: int | Shape = 0,
    ) -> Value:
        """Merge `function(block, *other_blocks)` over the tiles, always in the same order."""
        return functools.reduce(merge, self.each(lambda _, *blocks: function(*blocks), *others, halo=halo))

    def read(self, region: Region) -> Array:
        """One block, computed on the calling thread."""
        return self.task_for(region)()

    def blocks(self) -> Iterator[tuple[Region, Array]]:
        """Each tile with its block, computed in parallel and yielded in order."""
        return zip(self.regions(), run_tasks(map(self.task_for, self.regions()), self.tile_count), strict=True)

    def store(self, target: Any) -> None:
        """Compute the value into `target`, an array of the same shape."""
        for region, block in self.blocks():
            target[region.key] = block

    def persist(self) -> "Tiled":
        """The same value, computed now and kept: in memory if it is small, else in a temporary file."""
        if self.stored:
            return self
        kept = allocate(self.shape, self.dtype)
        self.store(kept)
        return dataclasses.replace(self, task_for=Tiled.of(kept, len(self.tile)).task_for, stored=True)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        whole = np.empty(self.shape, dtype or self.dtype)
        self.store(whole)
        return whole

    def _windowed(
        self, function: Callable[..., Any], others: tuple["Tiled", ...], halo: int | Shape, tile: Region
    ) -> Task:
        outer = tile.grown(halo, self.space)
        return Task(function, Window(tile, tile.within(outer)), *(value.task_for(outer) for value in (self, *others)))


def _stitch(region: Region, parts: list[Region], *blocks: Array) -> Array:
    whole = np.empty((*region.shape, blocks[0].shape[-1]), blocks[0].dtype)
    for part, block in zip(parts, blocks, strict=True):
        shared = part.overlap(region)
        whole[shared.within(region)] = block[shared.within(part)]
    return whole
