"""Patches of any dimension. A patch is a block of samples with all its channels, as one vector, channels last."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.core.regions import TILE_VALUES, Region, plan_tile
from pcadenoise.core.tasks import Task
from pcadenoise.core.tiles import Tiled


def default_size(dimensions: int, channels: int) -> Shape:
    """32 samples for signals (fewer as channels grow), 8×8 for pictures, 4×4×4 for volumes, one spectrum for cubes."""
    if dimensions == 1:
        return (max(1, min(32, 256 // channels)),)
    return (1 if channels > MAX_PICTURE_CHANNELS else {2: 8, 3: 4}[dimensions],) * dimensions


def extract(block: Array, size: Shape, step: Shape) -> Array:
    """(*space, channels) → (*grid, length): every whole patch that starts at a multiple of `step`."""
    dimensions = len(size)
    windows = sliding_window_view(block, size, tuple(range(dimensions)))[tuple(slice(None, None, by) for by in step)]
    return np.moveaxis(windows, dimensions, -1).reshape(*windows.shape[:dimensions], -1)


def assemble(patches: Array, size: Shape, step: Shape) -> Array:
    """(*grid, length) → (*space, channels): each patch added in at its place. The adjoint of `extract`."""
    grid, dimensions = patches.shape[:-1], len(size)
    boxes = patches.reshape(*grid, *size, -1)
    # Cut into cells one step wide, the same cell of all the patches tiles space and is added in one go.
    cells = [math.ceil(side / by) for side, by in zip(size, step, strict=True)]
    counts = [count + more - 1 for count, more in zip(grid, cells, strict=True)]
    total = np.zeros((*(n for pair in zip(counts, step, strict=True) for n in pair), boxes.shape[-1]), patches.dtype)
    by_cell = total.transpose(*range(0, 2 * dimensions, 2), *range(1, 2 * dimensions, 2), -1)
    for cell in np.ndindex(*cells):
        spans = (slice(at * by, (at + 1) * by) for at, by in zip(cell, step, strict=True))
        piece = boxes[*[slice(None)] * dimensions, *spans]
        places = (slice(at, at + count) for at, count in zip(cell, grid, strict=True))
        by_cell[*places, *map(slice, piece.shape[dimensions:])] += piece
    covered = (slice((count - 1) * by + side) for count, by, side in zip(grid, step, size, strict=True))
    return total.reshape(*(count * by for count, by in zip(counts, step, strict=True)), -1)[*covered]


@dataclass(frozen=True)
class Grid:
    """Patches of `size`, `step` apart, that cover `space`. The last ones are completed by reflection."""

    space: Shape
    size: Shape
    step: Shape
    is_whole: bool = False  # each patch was asked to be a whole picture, frame or signal

    @property
    def counts(self) -> Shape:
        return tuple(math.ceil((extent - side) / by) + 1 for extent, side, by in self._axes())

    def split(self, data: Tiled) -> Tiled:
        """The patches of `data`, as a value of shape (*batch, *counts, length) in the same dtype."""

        def task_for(region: Region) -> Task:
            edges = zip(region.start, region.stop, self._axes(), strict=True)
            start, stop = zip(*((low * by, (high - 1) * by + side) for low, high, (_, side, by) in edges), strict=True)
            wanted = Region(region.item, start, stop)
            # Reflection reaches back less than one patch from the border.
            reach = tuple(min(low, extent - side) for low, (extent, side, _) in zip(start, self._axes(), strict=True))
            held = Region(region.item, reach, tuple(map(min, stop, self.space)))
            return Task(self._cut, data.task_for(held), held, wanted)

        length = math.prod(self.size) * data.channels
        return Tiled((*data.batch, *self.counts, length), data.dtype, plan_tile(self.counts, length), task_for)

    def join(self, patches: Tiled) -> Tiled:
        """The samples that float `patches` stand for: where patches overlap, their mean."""

        def task_for(region: Region) -> Task:
            edges = list(zip(region.start, region.stop, self.counts, self._axes(), strict=True))
            first = tuple(max(0, (low - side) // by + 1) for low, _, _, (_, side, by) in edges)
            last = tuple(min(count, (high - 1) // by + 1) for _, high, count, (_, _, by) in edges)
            origin = tuple(index * by for index, by in zip(first, self.step, strict=True))
            inside = region.within(Region(region.item, origin, region.stop))
            return Task(self._average, patches.task_for(Region(region.item, first, last)), inside)

        channels = patches.channels // math.prod(self.size)
        values = TILE_VALUES * math.prod(self.step) // math.prod(self.size)
        tile = plan_tile(self.space, channels, values, multiple=self.step)
        return Tiled((*patches.batch, *self.space, channels), patches.dtype, tile, task_for)

    def _axes(self) -> list[tuple[int, int, int]]:
        return list(zip(self.space, self.size, self.step, strict=True))

    def _cut(self, block: Array, held: Region, wanted: Region) -> Array:
        if held != wanted:
            beyond = [(0, want - have) for want, have in zip(wanted.stop, held.stop, strict=True)]
            block = np.pad(block, [*beyond, (0, 0)], "reflect")[wanted.within(held)]
        return extract(block, self.size, self.step)

    def _average(self, patches: Array, inside: tuple[slice, ...]) -> Array:
        total = assemble(patches, self.size, self.step)[inside]
        if self.step == self.size:
            return total
        ones = np.broadcast_to(np.ones(1, total.dtype), (*patches.shape[:-1], math.prod(self.size)))
        return total / assemble(ones, self.size, self.step)[inside]
