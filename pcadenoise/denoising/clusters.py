"""Sort the patches of each region into clusters of like ones, by k-means."""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pcadenoise.core.arrays import Shape
from pcadenoise.core.compiled import kernel
from pcadenoise.denoising.canvas import Groups, Stencil, flatten, gather, lattice, make_stencil
from pcadenoise.denoising.lanes import LANES, at_most, first_lane, least, load, minimum, splat, store, subkernel
from pcadenoise.denoising.matrices import Floats, Indices, multiply, transpose, workspace

GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly over [0, 1), whatever their number
TRAINING_STEP = 3  # one round on a third of the patches moves the centres enough; more rounds gain nothing
BATCH = 64  # patches whose distances are held at once, within the first cache


class _Room(NamedTuple):
    patches: Floats  # (BATCH, length + 1), each followed by a one
    sums: Floats  # (clusters, length + 1) of such patches, so the last column counts them
    centres: Floats  # (length + 1, clusters)
    distances: Floats  # (BATCH, clusters)
    labels: Indices  # (patches,)


def find_clusters(guide: Floats, patch: Shape, size: int, region: Shape, tiling: int = 0) -> Groups:
    """Every patch of the guide (channels, *space), in clusters of about `size`. Each `tiling` cuts other regions."""
    regions = _regions(guide.shape[1:], patch, region, tiling)
    stencil = make_stencil(guide.shape, patch)
    length = len(stencil.offsets) + 1
    counts = -(-regions.sizes // size)
    most = int(counts.max())
    matrices = (workspace(*shape) for shape in ((BATCH, length), (most, length), (length, most), (BATCH, most)))
    room = _Room(*matrices, np.empty(regions.sizes.max(), np.intp))
    starts, ends = np.empty_like(regions.starts), np.zeros(counts.sum(), np.intp)
    _cluster_regions(flatten(guide), stencil, regions, counts, room, starts, ends)
    return Groups(starts, np.append(0, ends[np.diff(ends, prepend=0) > 0]))


@lru_cache(maxsize=16)
def _regions(space: Shape, patch: Shape, region: Shape, tiling: int) -> Groups:
    pieces = []
    for length, side, extent in zip(space, patch, region, strict=True):
        starts = np.arange(length - side + 1)
        count = round(len(starts) / extent)
        cuts = (np.arange(count) + tiling * GOLDEN % 1) * len(starts) / count if count > 1 else np.empty(0)
        pieces.append([piece for piece in np.split(starts, cuts.astype(int)) if len(piece)])
    boxes = [lattice(space, *sides).ravel() for sides in itertools.product(*pieces)]
    return Groups(np.concatenate(boxes), np.cumsum([0, *map(len, boxes)]))


@kernel
def _cluster_regions(
    guide: Floats, stencil: Stencil, regions: Groups, counts: Indices, room: _Room, out: Indices, ends: Indices
) -> None:
    """Write the starts to `out` cluster by cluster, and where each cluster ends to `ends`."""
    done = 0
    for region, count in enumerate(counts):
        first = regions.bounds[region]
        starts = regions.starts[first : regions.bounds[region + 1]]
        _seed_centres(guide, stencil, starts, count, room)
        for step in (TRAINING_STEP, 1):
            _place_centres(room.sums, count, len(stencil.offsets), room.centres)
            _assign(guide, stencil, starts[::step], count, room, step > 1)
        _sort_by_label(starts, room.labels, first, ends[done : done + count], out)
        done += count


@subkernel
def _seed_centres(guide: Floats, stencil: Stencil, starts: Indices, count: int, room: _Room) -> None:
    for cluster in range(count):
        room.labels[cluster] = starts[int((cluster + 0.5) * GOLDEN % 1 * len(starts))]
    gather(guide, room.labels[:count], stencil, room.sums)
    for cluster in range(count):
        room.sums[cluster, len(stencil.offsets)] = 1


@subkernel
def _place_centres(sums: Floats, count: int, length: int, centres: Floats) -> None:
    """Make columns that give `|centre|² / 2 − patch · centre`. Each centre stays in `sums` as one patch."""
    for cluster in range(count):
        scale = splat(1 / sums[cluster, length])
        for column in range(0, length + 1, LANES):
            store(sums, (cluster, column), load(sums, (cluster, column)) * scale)
    transpose(sums, centres, count, length + 1)
    for column in range(0, count, LANES):
        squares = splat(0)
        for row in range(length):
            entries = load(centres, (row, column))
            squares += entries * entries
            store(centres, (row, column), splat(0) - entries)
        store(centres, (length, column), squares * splat(0.5))
    for cluster in range(count, count + LANES):
        centres[length, cluster] = np.inf  # the padding is never nearest


@subkernel
def _assign(guide: Floats, stencil: Stencil, starts: Indices, count: int, room: _Room, learning: bool) -> None:
    """Label each patch with its nearest centre and, if `learning`, add it to that centre's sum."""
    length = len(stencil.offsets)
    for first in range(0, len(starts), BATCH):
        batch = starts[first : first + BATCH]
        gather(guide, batch, stencil, room.patches)
        for row in range(len(batch)):
            room.patches[row, length] = 1
        multiply(room.patches, room.centres, room.distances, len(batch), length + 1, count)
        for row in range(len(batch)):
            cluster = room.labels[first + row] = _nearest(room.distances[row], count)
            for column in range(0, length + 1 if learning else 0, LANES):
                grown = load(room.sums, (cluster, column)) + load(room.patches, (row, column))
                store(room.sums, (cluster, column), grown)


@subkernel
def _nearest(distances: Floats, count: int) -> int:
    lowest = load(distances, 0)
    for column in range(LANES, count, LANES):
        lowest = minimum(lowest, load(distances, column))
    limit, nearest = splat(least(lowest)), 0
    for column in range(0, count, LANES):
        lane = first_lane(at_most(load(distances, column), limit))
        nearest = column + lane if lane < LANES else nearest
    return min(nearest, count - 1)


@subkernel
def _sort_by_label(starts: Indices, labels: Indices, first: int, ends: Indices, out: Indices) -> None:
    """A counting sort into `out[first:]`. `ends` (clusters,) comes as zeros."""
    for index in range(len(starts)):
        ends[labels[index]] += 1
    for cluster, size in enumerate(ends):
        ends[cluster] = first
        first += size
    for index, start in enumerate(starts):
        out[ends[labels[index]]] = start
        ends[labels[index]] += 1
