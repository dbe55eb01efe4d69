"""Trellis-coded quantisation (Marcellin and Fischer 1990).

Two quantisers take turns: in an even state the levels are the even multiples of the step, in an odd state the odd ones
and zero. The parity of each index picks the next state. Searching all paths for the least error plus weighted bits
leaves about 1 dB less error than rounding does at the same size.
"""

import numpy as np

from pcadenoise.codec.transform.casts import float32, int64
from pcadenoise.core.arrays import Array
from pcadenoise.core.compiled import inlined, subkernel

STATES = 8
NEXT_STATE = np.array([[0, 2], [5, 7], [1, 3], [6, 4], [2, 0], [4, 6], [3, 1], [7, 5]])  # [state, index parity]
_SOURCES = np.argsort(NEXT_STATE, axis=0)  # [state, index parity] → the state before

LARGEST_INDEX = 2**24

# Costs are squared errors, in steps.
CLASSES = LEVELS = 64
UNREACHED = float32(1e30)


def _prices(weight: float) -> Array:
    """[class, level]: what a level's bits are worth. They are dear among small neighbours, and cheap among large."""
    neighbours = (np.arange(CLASSES)[:, None] / 16) ** 2 + 0.08
    return (weight * np.log2(1 + np.arange(LEVELS) / (3.3 * neighbours))).astype(np.float32)


# Tuned for the fewest bytes at equal PSNR: the first on photos, the second on signals and on noise, which are steadier.
PATCH_PRICES, STEADY_PRICES = _prices(0.48), _prices(0.95)


@subkernel
def search(scores: Array, classes: Array, prices: Array, scan_cost: float, paths: Array, levels: Array) -> int:
    """Set `levels` for the run of `scores`, up to the last that is not zero. Returns how many that is.

    `classes` says how large each score's neighbours are. `paths` (len(scores) + 1, STATES) is room for the cost of the
    best path into each state, counted from the cost of leaving every score out.
    """
    paths[0, 0] = 0
    for state in range(1, STATES):
        paths[0, state] = UNREACHED
    least, count = float32(0), 0
    for index in range(len(scores)):
        size, costs, now, then = abs(scores[index]), prices[classes[index]], paths[index], paths[index + 1]
        options = (_candidates(size, 0, costs), _candidates(size, 1, costs))
        for odd in range(2):
            even_cost, _, uneven_cost, _ = options[odd]
            ending = min(min(now[odd], now[odd + 2]), min(now[odd + 4], now[odd + 6])) + min(even_cost, uneven_cost)
            count, least = index + 1 if ending < least else count, min(ending, least)
        for state in range(STATES):
            by_even, by_uneven = _SOURCES[state, 0], _SOURCES[state, 1]
            through_even = now[by_even] + min(options[by_even & 1][0], float32(0))
            then[state] = min(through_even, now[by_uneven] + options[by_uneven & 1][2]) + scan_cost
    _trace_back(scores[:count], classes, prices, paths, levels)
    return count


@inlined
def _trace_back(scores: Array, classes: Array, prices: Array, paths: Array, levels: Array) -> None:
    following = 0
    for index in range(len(scores) - 1, -1, -1):
        size, costs, is_last = abs(scores[index]), prices[classes[index]], index == len(scores) - 1
        least, best_state, best = float32(np.inf), 0, 0
        for way in range(2 * STATES if is_last else 2):
            state = way >> 1 if is_last else _SOURCES[following, way]
            even_cost, even, uneven_cost, uneven = _candidates(size, state & 1, costs)
            if even_cost > 0 and not is_last:
                even_cost, even = float32(0), 0
            cost = paths[index, state] + (uneven_cost if way & 1 else even_cost)
            if cost < least:
                least, best_state, best = cost, state, uneven if way & 1 else even
        level = 2 * best - (best_state & 1) if best else 0
        levels[index], following = level if scores[index] > 0 else -level, best_state


@inlined
def _candidates(size: float, odd: int, costs: Array) -> tuple[float, int, float, int]:
    """The two nearest non-zero indices of one quantiser, the even one first, each with its cost beyond zero's."""
    lower = max(1, int64(min((size + float32(odd)) * float32(0.5), float32(LARGEST_INDEX))))
    even, uneven = lower + (lower & 1), lower | 1
    even_level, uneven_level = 2 * even - odd, 2 * uneven - odd
    return _cost(size, even_level, costs), even, _cost(size, uneven_level, costs), uneven


@inlined
def _cost(size: float, level: int, costs: Array) -> float:
    # Zero's error is capped, where zero is out of the question, so that huge scores do not drown the sums.
    miss, zero_miss = size - float32(level), min(size, float32(8))
    return miss * miss - zero_miss * zero_miss + costs[np.uint64(min(level, LEVELS - 1))]
