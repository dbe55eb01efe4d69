"""The sides of a file's tiles."""

import math

import numpy as np

from pcadenoise.codec.tiles.stacking import SMALL_FRAME
from pcadenoise.core.arrays import Shape
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.core.regions import Region, plan_tile
from pcadenoise.core.tiles import Tiled

TILE_POSITIONS = 2**19  # in a plane: enough to learn on, few enough to stay in the cache
TILE_VALUES = 3 * 2**20
SLAB = 32  # slices of a volume that share a basis
ALIKE = 0.5  # the correlation between slices half a slab apart, below which half a slab shares a basis better
PROBED_SIDE = 128


def plan(space: Shape, channels: int, multiple: int | Shape = 1, slab: int = SLAB) -> Shape:
    """The sides of the tiles, which may be asked to be multiples of a patch's."""
    if multiple != 1:
        return _in_multiples(space, channels, multiple)
    if len(space) < 3:
        return _of_planes(space, channels)
    frame = math.prod(space[1:])
    frames = max(1, min(TILE_VALUES // channels, TILE_POSITIONS // 2) // frame)
    if frame <= SMALL_FRAME and (frames > SLAB or len(space) > 3):
        return _evenly(space[0], frames), *space[1:]
    depth = _evenly(space[0], max(1, min(slab, 4 * SLAB // channels)))
    return depth, *_of_planes(space[1:], channels * depth)


def _of_planes(space: Shape, count: int) -> Shape:
    multiple = (64, 64)[: len(space)] if len(space) == 1 or count <= MAX_PICTURE_CHANNELS else (4, 4)
    return _in_multiples(space, count, multiple)


def _in_multiples(space: Shape, channels: int, multiple: int | Shape) -> Shape:
    # A photo that would be a lone tile is halved: that costs under 1% in bytes, and gives a second core work.
    is_lone = len(space) == 2 and channels <= MAX_PICTURE_CHANNELS and math.prod(space) <= TILE_POSITIONS
    return plan_tile(space, channels, min(TILE_VALUES, TILE_POSITIONS * channels // (1 + is_lone)), multiple)


def _evenly(length: int, most: int) -> int:
    return -(-length // -(-length // most))


def lossy_slab(data: Tiled) -> int:
    """Slices stay alike in a movie of one scene, and not in a turbulent field."""
    (depth, *plane), item = data.space, (0,) * len(data.batch)
    if len(plane) != 2 or depth <= SLAB // 2 or math.prod(plane) <= SMALL_FRAME:
        return SLAB
    corner = [max(0, extent - PROBED_SIDE) // 2 for extent in plane]
    end, first = (
        [min(extent, edge + PROBED_SIDE) for extent, edge in zip(plane, corner, strict=True)],
        (depth - SLAB // 2) // 2,
    )
    slices = [
        data.read(Region(item, (at, *corner), (at + 1, *end)))[..., 0].ravel() for at in (first, first + SLAB // 2)
    ]
    with np.errstate(all="ignore"):
        return SLAB // 2 if np.corrcoef(np.array(slices, float) / data.summary.span)[0, 1] < ALIKE else SLAB
