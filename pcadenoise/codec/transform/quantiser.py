"""From scores to levels. Values are in steps, and nothing here is part of the format."""

from typing import NamedTuple

import numpy as np

from pcadenoise.codec.pointers import Pointer, greatest, least, pointer
from pcadenoise.codec.transform.casts import float32
from pcadenoise.codec.transform.geometry import LARGEST_PATCH, PIECE
from pcadenoise.codec.transform.trellis import NEIGHBOURS, SCORES, WORK, search
from pcadenoise.core.arrays import Array
from pcadenoise.core.compiled import compact, subkernel, uncounted_kernel

# Tuned on photos, for the fewest bytes at equal PSNR.
LEAST_WORTH = 1.1  # a smaller score does not lengthen the coded part of a patch
SCAN_COST = float32(0.024)  # of each entry that is coded, even as zero, as a squared error
DEAD_ZONE = float32(0.7)  # a smaller neighbour is expected to become zero
PATCH_PRICE = 0.52  # of a bit, as a squared error
STEADY_PRICE = 0.95  # the same in signals and noise, where neighbours say less

_SIZES = WORK  # after the search's rows: a leaf's expected magnitudes, with a margin of 2


class Source(NamedTuple):
    """A plane's scores, to be multiplied by `scale` and quantised."""

    arrays: tuple[Array, ...]  # the scores, leaf by leaf and row by row; where each node's start; scratch space
    scale: float
    price: float

    @classmethod
    def of(cls, scores: Array, starts: Array, scale: float, price: float) -> "Source":
        work = np.empty(WORK + 2 * LARGEST_PATCH, np.float32)
        work[_SIZES:] = 0
        return cls((scores, starts, work), float32(scale), float32(price))


@subkernel
@compact
def quantise_leaf(
    source: tuple[Pointer, int, float, float, Pointer],
    mean: float,
    scan: tuple[Pointer, int, int, int],
    levels: Pointer,
    start: int,
) -> int:
    """Set a leaf's `levels`, after taking `mean` from its first score. Returns how many are coded."""
    (scores, first, scale, price, work), (places, scan_start, count, width) = source, scan
    stride, lowest = width + 2, float32(LEAST_WORTH) / scale
    for entry in range(2 * (scan_start + count - 1), 2 * scan_start, -2):
        if abs(scores[first + places[entry] * width + places[entry + 1]]) >= lowest:
            break
        count -= 1
    origin = _SIZES + 2 * stride + 2
    for index in range(count):
        down, along = places[2 * (scan_start + index)], places[2 * (scan_start + index) + 1]
        score = scores[first + down * width + along] * scale - (float32(0) if index else mean)
        work[SCORES + index] = score
        work[origin + down * stride + along] = least(
            abs(score), greatest(float32(0), (abs(score) - DEAD_ZONE) * float32(2))
        )
    for index in range(count):
        # Neighbours on all sides count: a level changes what later ones cost, too.
        at = origin + places[2 * (scan_start + index)] * stride + places[2 * (scan_start + index) + 1]
        up, down = at - stride, at + stride
        near = (work[up] + work[down]) + (work[at - 1] + work[at + 1])
        ring = (work[up - 1] + work[up + 1]) + (work[down - 1] + work[down + 1])
        ring += (work[up - stride] + work[down + stride]) + (work[at - 2] + work[at + 2])
        # The lowest frequencies have fewer neighbours, and are larger than those suggest.
        work[NEIGHBOURS + index] = (near + near + ring) * float32(1 / 16) + float32(1) / float32(index + 1)
    for index in range(count):
        work[origin + places[2 * (scan_start + index)] * stride + places[2 * (scan_start + index) + 1]] = 0
    return search(work, count, price, SCAN_COST, levels, start)


def quantise_untransformed(scores: Array, price: float) -> Array:
    """The levels of a plane, chosen in the pieces in which they are coded."""
    sizes = np.abs(scores)
    sizes = np.pad(np.minimum(sizes, np.maximum(0, 2 * (sizes - DEAD_ZONE))), 1)
    across = sizes[:, :-2] + sizes[:, 2:]
    near = across[1:-1] + sizes[:-2, 1:-1] + sizes[2:, 1:-1]
    levels = np.zeros(scores.shape, np.int32)
    _search_rows(
        scores, (2 * near + 2 * (across[:-2] + across[2:])) / 16, float32(price), np.empty(WORK, np.float32), levels
    )
    return levels


@uncounted_kernel
@compact
def _search_rows(scores: Array, neighbours: Array, price: float, scratch: Array, levels: Array) -> None:
    start, width, work = 0, scores.shape[1], pointer(scratch)
    while start < scores.size:
        count = least(PIECE, width - start % width)
        for index in range(count):
            work[SCORES + index] = pointer(scores)[start + index]
            work[NEIGHBOURS + index] = pointer(neighbours)[start + index]
        search(work, count, price, float32(0), pointer(levels), start + 0)
        start += count
