"""Group a patch with those that are most like it nearby."""

import math
from functools import lru_cache

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.compiled import subkernel, uncounted_kernel
from pcadenoise.denoising.canvas import Groups, every_nth_patch, flatten, lattice, make_stencil
from pcadenoise.denoising.lanes import (
    LANES,
    at_most,
    broadcast,
    count_lanes,
    first_lane,
    load,
    splat,
    store,
)
from pcadenoise.denoising.matrices import Floats, Indices, workspace

ENOUGH = 2  # a patch that this many groups already hold gets none of its own
RUNS_AT_ONCE = 4
FAR = 1e30  # beyond the distance between any two patches
FAR_BITS = int(np.float32(FAR / 2).view(np.int32))


def find_neighbours(
    guide: Floats, patch: Shape, size: int, step: int, reach: Shape, track: Indices | None = None
) -> Groups:
    """Every `step`th patch of the guide (channels, *space), with the nearest `size - 1` that start within `reach`.

    In a movie the search follows `track` (frames, 2), the scene's place in each frame.
    """
    space = guide.shape[1:]
    references = every_nth_patch(space, patch, step)
    barred = np.full(math.prod(space) + LANES, FAR, np.float32)  # added to distances, where no patch can start
    barred[:-LANES].reshape(space)[*(slice(length - side + 1) for length, side in zip(space, patch, strict=True))] = 0
    searches = _still_runs(space, reach) if track is None else _search_runs(space, reach, track)
    offsets, held = make_stencil(guide.shape, patch).offsets, np.zeros(len(barred), np.int32)
    runs, distances = np.empty_like(searches[0]), workspace(1, searches.shape[1] * LANES)[0]
    members = np.empty((len(references), size), np.intp)
    canvas = flatten(guide, offsets[-1])  # barred starts are measured too
    found = _find_neighbours(canvas, offsets, barred, references, searches, held, runs, distances, members)
    return Groups(members[:found].ravel(), np.arange(found + 1) * size)


@lru_cache
def _still_runs(space: Shape, reach: Shape) -> Indices:
    return _search_runs(space, reach, None)


def _search_runs(space: Shape, reach: Shape, track: Indices | None) -> Indices:
    """The shifts from a reference to runs of `LANES` candidates: one row, or with a track a row for each frame."""
    steps = [*(np.arange(-far, far + 1) for far in reach[:-1]), np.arange(-reach[-1], reach[-1], LANES)]
    if track is None:
        shifts = lattice(space, *steps).reshape(1, -1)
    else:
        frames, count = np.arange(space[0]), min(space[0], len(steps[0]))
        origins = frames * math.prod(space[1:]) + track @ (space[-1], 1)
        searched = np.clip(frames - reach[0], 0, space[0] - count)[:, None] + np.arange(count)
        shifts = np.add.outer(origins[searched] - origins[:, None], lattice(space[1:], *steps[1:]))
    shifts = np.sort(shifts.reshape(len(shifts), -1))
    # On a narrow canvas the rows wrap around, and no candidate may come twice: runs that overlap are moved apart.
    least = LANES * np.arange(shifts.shape[1])
    runs = np.maximum.accumulate(shifts - least, axis=1) + least
    return np.pad(runs, ((0, 0), (0, -runs.shape[1] % RUNS_AT_ONCE)), constant_values=math.prod(space))


@uncounted_kernel
def _find_neighbours(
    guide: Floats,
    offsets: Indices,
    barred: Floats,
    references: Indices,
    searches: Indices,
    held: Array,
    runs: Indices,
    distances: Floats,
    members: Indices,
) -> int:
    """Fill rows of `members`, and say how many. Each row of `searches` serves an equal part of the canvas."""
    nowhere = len(barred) - LANES
    found = 0
    for reference in references:
        if held[reference] >= ENOUGH:
            continue
        for index, shift in enumerate(searches[reference * len(searches) // nowhere]):
            runs[index] = reference + shift if 0 <= reference + shift < nowhere else nowhere
        barred[reference] = FAR
        _measure_distances(guide, offsets, barred, reference, runs, distances)
        barred[reference] = 0
        _choose_nearest(distances, runs, reference, members[found])
        for start in members[found]:
            held[start] += 1
        found += 1
    return found


@subkernel
def _measure_distances(
    guide: Floats, offsets: Indices, barred: Floats, reference: int, runs: Indices, distances: Floats
) -> None:
    """The squared distance from the reference to each candidate, `LANES` of them to a run."""
    for index in range(0, len(runs), RUNS_AT_ONCE):
        run0, run1, run2, run3 = runs[index], runs[index + 1], runs[index + 2], runs[index + 3]
        sum0, sum1, sum2, sum3 = load(barred, run0), load(barred, run1), load(barred, run2), load(barred, run3)
        for offset in offsets:
            sample = broadcast(guide, reference + offset)
            gap0, gap1 = load(guide, run0 + offset) - sample, load(guide, run1 + offset) - sample
            gap2, gap3 = load(guide, run2 + offset) - sample, load(guide, run3 + offset) - sample
            sum0, sum1 = sum0 + gap0 * gap0, sum1 + gap1 * gap1
            sum2, sum3 = sum2 + gap2 * gap2, sum3 + gap3 * gap3
        for step, sums in enumerate((sum0, sum1, sum2, sum3)):
            store(distances, (index + step) * LANES, sums)


@subkernel
def _choose_nearest(distances: Floats, runs: Indices, reference: int, members: Indices) -> None:
    """The reference, then its nearest candidates; it stands in again for any that are lacking."""
    wanted = len(members) - 1
    low, high = 0, FAR_BITS  # positive floats sort as their bits do, so bisect those
    while low < high:
        middle = (low + high) // 2
        limit = splat(np.int32(middle).view(np.float32))
        within = 0
        for index in range(len(runs)):
            within += count_lanes(at_most(load(distances, index * LANES), limit))
        if within >= wanted:
            high = middle
        if within <= wanted:
            low = middle + 1
    limit = splat(np.int32(high).view(np.float32))
    for place in range(len(members)):
        members[place] = reference
    for index, run in enumerate(runs):
        chosen = np.intp(at_most(load(distances, index * LANES), limit))
        while chosen and wanted:
            members[wanted] = run + first_lane(chosen)
            chosen &= chosen - 1
            wanted -= 1
