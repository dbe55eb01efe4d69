"""An even, repeatable choice of a few places among many."""

import math

import numpy as np

from pcadenoise.core.arrays import Array, Shape

GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


def spread(total: int, count: int) -> Array:
    """Ascending indices: all of `total`, or one in each of `count` equal runs.

    The offset within a run moves on by the golden ratio, so that it never falls into step with the data's rows.
    """
    if count >= total:
        return np.arange(total)
    runs = np.arange(count + 1) * (total / count)
    starts, lengths = runs[:-1].astype(int), np.diff(runs.astype(int))
    return starts + (np.arange(count) * GOLDEN_RATIO % 1 * lengths).astype(int)


def spread_over(grid: Shape, count: int) -> list[Shape]:
    """The same for the cells of a grid, as index tuples in row-major order."""
    chosen = np.unravel_index(spread(math.prod(grid), count), grid)
    return [tuple(place) for place in np.transpose(chosen).tolist()]
