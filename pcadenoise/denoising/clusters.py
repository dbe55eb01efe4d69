"""Sort the patches of each region into clusters of like ones, by k-means."""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pcadenoise.core.arrays import Shape
from pcadenoise.core.compiled import subkernel, uncounted_kernel
from pcadenoise.core.errors import check_count
from pcadenoise.core.spread import GOLDEN_RATIO
from pcadenoise.denoising.canvas import Groups, Stencil, flatten, gather, make_stencil, stepping
from pcadenoise.denoising.lanes import (
    LANES,
    at_most,
    first_lane,
    least,
    load,
    minimum,
    splat,
    store,
)
from pcadenoise.denoising.matrices import Floats, Indices, multiply, transpose, workspace

TRAINING_STEP = 3  # one round on a third of the patches moves the centres enough; more rounds gain nothing
BATCH = 64  # patches whose distances are held at once, within the first cache


class _Regions(NamedTuple):
    offsets: tuple[Indices, ...]  # for each of three axes, the offset in the canvas of each start along it
    boxes: Indices  # (regions, 3, 2): the span of those that a region takes on each axis


class _Workspace(NamedTuple):
    patches: Floats  # (BATCH, length + 1), each followed by a one
    sums: Floats  # (clusters, length + 1) of such patches, so the last column counts them
    centres: Floats  # (length + 1, clusters)
    distances: Floats  # (BATCH, clusters)
    starts: Indices  # (patches,) of one region
    labels: Indices  # (patches,)

    @classmethod
    def of(cls, patches: int, clusters: int, columns: int) -> "_Workspace":
        sums, centres = workspace(clusters, columns), workspace(columns, clusters)
        starts, labels = np.empty((2, patches), np.intp)
        return cls(workspace(BATCH, columns), sums, centres, workspace(BATCH, clusters), starts, labels)


def find_clusters(guide: Floats, patch: Shape, size: int, region: Shape, tiling: int = 0, step: int = 1) -> Groups:
    """Every `step`th patch of the guide (channels, *space), in clusters of about `size`.

    Each `tiling` cuts the regions in other places.
    """
    check_count("size", size)
    regions, stencil = (
        _cut_regions(guide.shape[1:], patch, tuple(region), tiling, step),
        make_stencil(guide.shape, patch),
    )
    sizes = np.diff(regions.boxes).prod(axis=(1, 2))
    counts = -(-sizes // size)
    work = _Workspace.of(sizes.max(), counts.max(), len(stencil.offsets) + 1)
    starts, ends = np.empty(sizes.sum(), np.intp), np.zeros(counts.sum(), np.intp)
    _cluster_regions(flatten(guide), stencil, regions, counts, work, starts, ends)
    return Groups(starts, np.append(0, ends[np.diff(ends, prepend=0) > 0]))


@lru_cache(maxsize=32)
def _cut_regions(space: Shape, patch: Shape, region: Shape, tiling: int, step: int) -> _Regions:
    missing = 3 - len(space)
    offsets, spans = [np.zeros(1, np.intp)] * missing, [[(0, 1)]] * missing
    for axis, (length, side, extent) in enumerate(zip(space, patch, region, strict=True)):
        starts, count = stepping(length, side, step, tiling), round(length / extent)
        cuts = (
            int((cut + tiling * GOLDEN_RATIO % 1) * len(starts) / count) for cut in range(count if count > 1 else 0)
        )
        offsets.append(starts * math.prod(space[axis + 1 :]))
        spans.append(list(itertools.pairwise(sorted({0, *cuts, len(starts)}))))
    return _Regions(tuple(offsets), np.array(list(itertools.product(*spans)), np.intp))


@uncounted_kernel
def _cluster_regions(
    guide: Floats, stencil: Stencil, regions: _Regions, counts: Indices, work: _Workspace, out: Indices, ends: Indices
) -> None:
    """Write the starts to `out` cluster by cluster, and where each cluster ends to `ends`."""
    patches_done = clusters_done = 0
    for region, count in enumerate(counts):
        starts = work.starts[: _list_starts(regions, region, work.starts)]
        _seed_centres(guide, stencil, starts, count, work)
        for step in (TRAINING_STEP, 1):
            _place_centres(work.sums, count, len(stencil.offsets), work.centres)
            _assign(guide, stencil, starts[::step], count, work, step > 1)
        _sort_by_label(starts, work.labels, patches_done, ends[clusters_done : clusters_done + count], out)
        patches_done += len(starts)
        clusters_done += count


@subkernel
def _list_starts(regions: _Regions, region: int, out: Indices) -> int:
    (depths, rows, columns), box = regions.offsets, regions.boxes[region]
    count = 0
    for depth in range(box[0, 0], box[0, 1]):
        for row in range(box[1, 0], box[1, 1]):
            for column in range(box[2, 0], box[2, 1]):
                out[count] = depths[depth] + rows[row] + columns[column]
                count += 1
    return count


@subkernel
def _seed_centres(guide: Floats, stencil: Stencil, starts: Indices, count: int, work: _Workspace) -> None:
    for cluster in range(count):
        work.labels[cluster] = starts[int((cluster + 0.5) * GOLDEN_RATIO % 1 * len(starts))]
    gather(guide, work.labels[:count], stencil, work.sums)
    for cluster in range(count):
        work.sums[cluster, len(stencil.offsets)] = 1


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
def _assign(guide: Floats, stencil: Stencil, starts: Indices, count: int, work: _Workspace, learning: bool) -> None:
    """Label each patch with its nearest centre and, if `learning`, add it to that centre's sum."""
    length = len(stencil.offsets)
    for first in range(0, len(starts), BATCH):
        batch = starts[first : first + BATCH]
        gather(guide, batch, stencil, work.patches)
        for row in range(len(batch)):
            work.patches[row, length] = 1
        multiply(work.patches, work.centres, work.distances, len(batch), length + 1, count)
        for row in range(len(batch)):
            cluster = work.labels[first + row] = _nearest(work.distances[row], count)
            for column in range(0, length + 1 if learning else 0, LANES):
                grown = load(work.sums, (cluster, column)) + load(work.patches, (row, column))
                store(work.sums, (cluster, column), grown)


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
