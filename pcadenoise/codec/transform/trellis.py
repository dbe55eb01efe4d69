"""Trellis-coded quantisation (Marcellin and Fischer 1990).

Two quantisers take turns: in an even state the levels are the even multiples of the step, in an odd state the odd ones
and zero. The parity of each index picks the next state. Searching all paths for the least error plus weighted bits
leaves about 1 dB less error than rounding does at the same size. Costs are squared errors, in steps.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from pcadenoise.codec.pointers import Pointer, greatest, intrinsic, least, repeated, shuffled, vector_at
from pcadenoise.codec.transform.casts import float32, int64
from pcadenoise.codec.transform.geometry import LARGEST_PATCH
from pcadenoise.codec.transform.vectors import rough_log2
from pcadenoise.core.compiled import subkernel

# The format's constants: Ungerboeck's code for amplitude modulation, by its parity checks.
STATES, _CHECK_STATE, _CHECK_PARITY = 32, 0o45, 0o10
NEXT_STATE = np.array(
    [
        [(state ^ state % 2 * _CHECK_STATE ^ parity * _CHECK_PARITY) >> 1 for parity in (0, 1)]
        for state in range(STATES)
    ],
    np.int8,
)

_SOURCES = np.argsort(NEXT_STATE, axis=0).astype(np.int8)  # [state, index parity] → the state before
LARGEST_INDEX = 2**24
UNREACHED = float32(1e30)

# The search works in one array of floats. Its rows are a little longer than a patch, to fall in other cache sets.
_ROW = LARGEST_PATCH + 48
SCORES, NEIGHBOURS, _COSTS, _PATHS = 0, _ROW, 2 * _ROW, 6 * _ROW
WORK = _PATHS + STATES * _ROW

# The encoder's tuning, on photos, for the fewest bytes at equal PSNR. A level's bits are taken to be
# log2(1 + level / (SPREAD × (its neighbours' mean size + QUIET))).
SPREAD, QUIET = float32(3.3), float32(0.045)


@subkernel
def search(work: Pointer, count: int, price: float, scan_cost: float, levels: Pointer, start: int) -> int:
    """Set `levels` for `count` SCORES and their NEIGHBOURS, up to the last that is not zero. Returns how many that is.

    A bit is worth `price`, and each coded entry `scan_cost`. A path's cost counts from that of leaving all scores out.
    """
    one, half = float32(1), float32(0.5)
    for index in range(count):
        size, slope = abs(work[SCORES + index]), one / (SPREAD * (work[NEIGHBOURS + index] + QUIET))
        # Zero's error is capped, where zero is out of the question, so that huge scores do not drown the sums.
        zero_miss = least(size, float32(8))
        for option in range(4):  # a quantiser's nearest index that is not zero: even, then odd
            odd, parity = float32(option >> 1), float32(option & 1)
            pair = np.floor((greatest(one, np.floor((size + odd) * half)) + one - parity) * half)
            level = (pair + pair + parity) * float32(2) - odd
            cost = (size - level) * (size - level) - zero_miss * zero_miss + price * rough_log2(one + level * slope)
            work[_COSTS + option * _ROW + index] = cost
    for state in range(STATES):
        work[_PATHS + state] = UNREACHED if state else float32(0)
    lowest, used = float32(0), 0
    for index in range(count):
        ending, levels[start + index] = _advance(work, index, scan_cost)  # until the levels are known
        used, lowest = index + 1 if ending < lowest else used, least(ending, lowest)
    way, lowest = 0, UNREACHED  # twice the state, plus the parity of the index that leaves it
    for other in range(2 * STATES * (used > 0)):
        cost = work[_PATHS + STATES * (used - 1) + (other >> 1)] + work[_COSTS + (other & 3) * _ROW + used - 1]
        way, lowest = other if cost < lowest else way, least(cost, lowest)
    for index in range(used, count):
        levels[start + index] = 0
    for index in range(used - 1, -1, -1):
        score, odd_state, is_odd = work[SCORES + index], way >> 1 & 1, way & 1
        lower = greatest(1, int64(least((abs(score) + float32(odd_state)) * half, float32(LARGEST_INDEX))))
        is_kept = is_odd | (index == used - 1) | (work[_COSTS + 2 * odd_state * _ROW + index] < 0)
        levels[start + index] = (2 * (lower + (lower + is_odd & 1)) - odd_state) * is_kept * (1 - 2 * (score < 0))
        is_odd = levels[start + greatest(index - 1, 0)] >> (way >> 1) & 1
        way = 2 * _SOURCES[np.uint64(way >> 1), np.uint64(is_odd)] + is_odd
    return used


@intrinsic
def _advance(_: Any, work: Any, index: Any, scan_cost: Any) -> Any:
    """Extend the best path into each state by one score.

    Returns the least cost of a path that ends with this score, and a bit for each state that came by an odd index.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start, at, extra = arguments

        def address(first: int, stride: int, length: int) -> Any:
            place = builder.add(builder.mul(at, at.type(stride)), at.type(first))
            return vector_at(context, builder, work, start, place, length)

        def least(one: Any, other: Any) -> Any:
            return builder.select(builder.fcmp_ordered("<", one, other), one, other)

        def by_state(parity: int) -> Any:
            costs = (builder.load(address(_COSTS + (2 * odd + parity) * _ROW, 1, 1), align=4) for odd in (0, 1))
            return builder.shuffle_vector(*costs, ir.VectorType(ir.IntType(32), STATES)([0, 1] * (STATES // 2)))

        now, even, odd = builder.load(address(_PATHS, STATES, STATES), align=4), by_state(0), by_state(1)
        through_even = shuffled(builder, builder.fadd(now, least(even, even.type(None))), _SOURCES[:, 0].tolist())
        through_odd = shuffled(builder, builder.fadd(now, odd), _SOURCES[:, 1].tolist())
        then = builder.fadd(least(through_odd, through_even), repeated(builder, extra, STATES))
        builder.store(then, address(_PATHS + STATES, STATES, STATES), align=4)
        choices = builder.bitcast(builder.fcmp_ordered("<", through_odd, through_even), ir.IntType(STATES))
        ending = builder.fadd(now, least(even, odd))
        while (half := ending.type.count // 2) >= 1:
            ending = least(*(shuffled(builder, ending, range(first, first + half)) for first in (0, half)))
        parts = builder.extract_element(ending, ir.IntType(32)(0)), builder.zext(choices, at.type)
        return context.make_tuple(builder, signature.return_type, parts)

    return types.Tuple([types.float32, types.int64])(work, types.int64, types.float32), emit
