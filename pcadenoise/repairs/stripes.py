"""Stripes: rows or columns that are offset, or whose detector has another gain, as in a push-broom scanner."""

import dataclasses
import itertools
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.basis import eigen
from pcadenoise.core.excerpt import central_region
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.core.regions import Region, plan_tile
from pcadenoise.core.tasks import Task
from pcadenoise.core.tiles import Tiled, Window
from pcadenoise.repairs.blocks import filled, transposed
from pcadenoise.repairs.offsets import band_steps, lone_offsets, spread_offsets

SHORTEST = 16  # rows and columns; fewer cannot tell a stripe from the scene
BAND_ROWS = 16  # or more, or fewer, to make from FEWEST_BANDS to MOST_BANDS
FEWEST_BANDS, MOST_BANDS = 8, 32
TILE_VALUES = 2**18  # a tile passes through several float copies
SCENE_COMPONENTS = 8
DARKEST = 0.01  # of a channel's top: below it a gain cannot be told


def without_stripes(data: Tiled) -> tuple[Tiled, list[str]]:
    """Pictures, whose rows and columns are the last two axes of space, levelled; and which of those were striped."""
    found: list[str] = []
    if min(data.space[-2:]) < SHORTEST:
        return data, found
    data = data.retiled(plan_tile(data.space, data.channels, TILE_VALUES))
    turned = (*range(len(data.space) - 2), len(data.space) - 1, len(data.space) - 2)
    for name in ("columns", "rows"):
        # What all frames share shows best in their sum. Each may then have stripes of its own.
        for is_shared in (True, False) if len(data.space) == 3 else (True,):
            if levelled := _without_column_stripes(data, is_shared):
                data, found = levelled, [*found, name]
        data = transposed(data, turned)
    return data, list(dict.fromkeys(found))


def _without_column_stripes(data: Tiled, is_shared: bool) -> Tiled | None:
    sample = filled(data.read(central_region(data, tuple(map(min, data.tile, data.space)))), data.no_data)
    values = sample.reshape(-1, data.channels)
    candidates = [_levelled(data, _Scale(data.no_data, float(np.ptp(values)) or 1.0), sample, is_shared)]
    if candidates[0] and values.mean() > 0:
        darkest = DARKEST * np.maximum(values.max(axis=0), DARKEST * values.max())
        candidates.append(_levelled(data, _Scale(data.no_data, darkest, is_logarithmic=True), sample, is_shared))
    found = [candidate for candidate in candidates if candidate]
    return min(found, key=_roughness) if len(found) > 1 else next(iter(found), None)


@dataclass(frozen=True)
class _Scale:
    """The terms in which stripes add to the scene: the samples over `unit`, or for gains their logarithms."""

    no_data: float | None
    unit: float | Array
    is_logarithmic: bool = False

    def of(self, block: Array) -> Array:
        values = filled(block, self.no_data) / self.unit
        return np.log(np.maximum(values, 1)) if self.is_logarithmic else values

    def less(self, offsets: Array, block: Array) -> Array:
        """The block less (frames, columns, channels) offsets. Its gaps stay, and so do saturated samples."""
        offsets = offsets[:, None] if block.ndim == 4 else offsets
        levelled = block * np.exp(-offsets) if self.is_logarithmic else block - offsets * self.unit
        for fixed in (self.no_data, np.iinfo(block.dtype).max if block.dtype.kind in "iu" else None):
            if fixed is not None:
                levelled[block == fixed] = fixed
        return levelled


def _levelled(data: Tiled, scale: _Scale, sample: Array, is_shared: bool) -> Tiled | None:
    """The data less their columns' offsets on that scale, or None if they have none."""
    offsets = _offsets(data, scale, _planes(scale.of(sample)), is_shared)
    if not any(part.any() for part in offsets.values()):
        return None

    def task_for(region: Region) -> Task:
        frames = slice(None) if is_shared else region.spans[0]
        return Task(scale.less, offsets[region.item][frames, region.spans[-1]], data.task_for(region))

    return dataclasses.replace(data, dtype=np.dtype(float), task_for=task_for, stored=False)


def _planes(sample: Array) -> Array:
    """(planes, channels) weights that gather the scene in a few planes, and lay the stripes bare in the others.

    They are the components of the steps down the columns, which hold no stripes. A cube has only its first few, and
    then what those leave of each band, since a band may be striped alone. Either way, the transpose undoes them.
    """
    channels = sample.shape[-1]
    detail = np.diff(sample, axis=-3).reshape(-1, channels)
    components = eigen(detail.T @ detail)[0]
    if channels <= MAX_PICTURE_CHANNELS:
        return components
    first = components[: min(SCENE_COMPONENTS, channels // 4)]
    return np.vstack([first, np.eye(channels) - first.T @ first])


def _offsets(data: Tiled, scale: _Scale, components: Array, is_shared: bool) -> dict[Shape, Array]:
    """(frames, columns, channels) for each item of the batch; one frame if they share their stripes."""
    height = data.space[-2]
    band_rows = max(min(BAND_ROWS, height // FEWEST_BANDS), height // MOST_BANDS)
    tile_rows = min(max(data.tile[-2] // band_rows, 1) * band_rows, height)
    data = data.retiled((*data.tile[:-2], tile_rows, data.tile[-1]))
    halo = (0,) * (len(data.space) - 1) + (1,)
    measure = partial(_tile_steps, scale, components, band_rows, is_shared)
    tiles = zip(data.regions(), data.each(measure, halo=halo), strict=True)
    offsets = {}
    for item, of_item in itertools.groupby(tiles, lambda tile: tile[0].item):
        slabs: Iterator[Array] = (
            _joined(list(slab)) for _, slab in itertools.groupby(of_item, lambda tile: tile[0].start[:-2])
        )
        if is_shared:
            frames = data.space[0] if len(data.space) == 3 else 1
            slabs = iter([reduce(operator.add, slabs) / np.reshape([frames, frames**2], (2, 1, 1, 1, 1))])
        offsets[item] = np.concatenate([_solved(slab, components) for slab in slabs])
    return offsets


def _tile_steps(
    scale: _Scale, components: Array, band_rows: int, is_shared: bool, window: Window, block: Array
) -> Array | None:
    """The steps from each of the tile's columns to the next; None for the few rows below the last band."""
    if block.shape[-3] < band_rows:
        return None
    values = scale.of(block[..., : block.shape[-3] // band_rows * band_rows, window.core[-1].start :, :])
    values = values @ components.T if len(components) > 1 else values
    steps = band_steps(values.reshape(-1, *values.shape[-3:]), values.shape[-3] // band_rows)
    return steps.sum(axis=2, keepdims=True) if is_shared else steps


def _joined(tiles: list[tuple[Region, Array | None]]) -> Array:
    measured = ((region.start[-2], steps) for region, steps in tiles if steps is not None)
    rows = itertools.groupby(measured, operator.itemgetter(0))
    return np.concatenate([np.concatenate([steps for _, steps in row], axis=-1) for _, row in rows], axis=1)


def _solved(steps: Array, components: Array) -> Array:
    """(frames, columns, channels) offsets. Lone ones are sought channel by channel, where a road is no stripe."""
    means, variances = steps
    bands, frames, _, width = means.shape

    def flat(values: Array) -> Array:
        return values.reshape(bands, -1, width)

    lone = lone_offsets(flat(components.T @ means), flat(components.T**2 @ variances)).reshape(frames, -1, width + 1)
    spread = spread_offsets(flat(means - components @ np.diff(lone)), flat(variances)).reshape(frames, -1, width + 1)
    return (lone + components.T @ spread).transpose(0, 2, 1)


def _roughness(data: Tiled) -> float:
    def of_block(block: Array) -> float:
        return float(np.abs(np.diff(filled(block, data.no_data), axis=-2)).sum())

    return data.reduce(of_block, operator.add)
