"""The entropy model: what each level of a plane is predicted from.

A level is a multiple of the quantiser's step. Under the trellis it is coded as an index of half its size; a plain
level is its own index. Context is kept in half indices either way, and called a magnitude.
"""

from typing import NamedTuple

import numpy as np

from pcadenoise.codec.entropy.version1.arithmetic import (
    FEATURES,
    ONE,
    UNARY_ROWS,
    Coder,
    decide,
    log_feature,
    read_magnitude,
)
from pcadenoise.codec.transform.casts import int64
from pcadenoise.codec.transform.geometry import Geometry
from pcadenoise.core.arrays import Array
from pcadenoise.core.compiled import inlined, subkernel

# Groups of weights. The first four are places in a transformed patch; the rest are kinds of untransformed plane.
MEAN, TOP_ROW, LEFT_COLUMN, INTERIOR, DIRECT, PLAIN, SIDE = range(7)
GROUPS = 7
# A group's rows of weights: for magnitudes, for magnitudes so large that low bits are split off, and for the rest.
SMALL, LARGE = 0, UNARY_ROWS
SIGN, LAST, ANY, SPLIT, ACROSS = range(2 * UNARY_ROWS, 2 * UNARY_ROWS + 5)
ROWS = ACROSS + 1

# The features of a magnitude. Those of a last level and of an untransformed plane take the places of some.
BIAS, NEAR, RING, ABOVE, BESIDE, EARLIER, REMEMBERED, POOLED, ALL_POOLED, ALONG_SCAN, IN_BAND = range(11)
AREA, PROGRESS, ODD_STATE, EXPECTED_REST, ZEROS = range(11, 16)
NONZEROS, OWN_SIZE = IN_BAND, ODD_STATE
EARLIER_AROUND, EARLIER_BEHIND, LASTING = AREA, PROGRESS, EXPECTED_REST

NEXT_STATE = np.array([[0, 2], [5, 7], [1, 3], [6, 4], [2, 0], [4, 6], [3, 1], [7, 5]])  # [state, index parity]
MARGIN = 2  # of zeros around the maps, so that neighbours need no test
BANDS = 64
RECENT = BANDS  # the entry of `Model.typical` that follows the scan
_RECENT_RATES = 256 // np.arange(2, 13)  # a plain mean at the start of a patch, then a fading one


Node = tuple[int, int, int, int]  # top, left, row order, column order


class Maps(NamedTuple):
    """What has been coded of one plane, by position."""

    seen: Array  # int32, with the margin: the signed magnitudes
    spread: Array  # int32, with the margin: the magnitudes, blurred within their patch by a 3×3 kernel of sum 16
    memory: Array  # int32, with the margin: a fading mean of the magnitudes over the planes so far, times 16
    orders: Array  # uint8: 16 × row order + column order of the patch that holds the position
    reach: Array  # uint8, on a patch's last row and column: the share of its scan that was coded, in 255ths


class Model(NamedTuple):
    coder: Coder
    geometry: Geometry
    levels: Array  # int32 zeros to fill, leaf after leaf or row after row
    maps: Maps
    earlier: Maps  # of the last plane of this kind
    typical: Array  # (BANDS + 1,) int64: fading means of the magnitudes, times 256, in each band and along the scan
    lasting: Array  # (rows, columns) int32: a slow mean of the magnitudes over untransformed planes, times 256
    fading: int  # by which shift that mean follows this plane
    first_row: int  # of this plane's weights: the first plane of a kind has its own


@subkernel
def read_levels(model: Model, node: Node, group: int, start: int, size: int) -> int:
    """The `size` levels from `start` on, of a leaf (group MEAN) or a piece of a row. Returns how many were coded."""
    coder, maps, typical, features = model.coder, model.maps, model.typical, model.coder.features
    top, left, row_order, column_order = node
    is_leaf, unit = group == MEAN, 2 if group >= PLAIN else 1
    above, beside, earlier, reach = (top - 1, left, 0, 0), (top, left - 2, 0, 0), node, 0
    if is_leaf:
        above, beside, earlier, reach = _patches_around(model, node)
        typical[RECENT] = 14 * (_matching(maps.spread, above, node, 0, 0) + _matching(maps.spread, beside, node, 0, 0))
    expected_count = log_feature(reach * size >> 9)
    scan = model.geometry.scan[model.geometry.scan_starts[row_order, column_order] :]
    state = zeros = nonzeros = 0
    for index in range(size):
        down, along, band, progress = 0, index, index * BANDS >> 10, 0
        if is_leaf:
            down, along, progress = int64(scan[index, 0]), int64(scan[index, 1]), log_feature(index)
            group, band = (along > 0) + 2 * (down > 0), _band(node, down, along)
        row, column, rows = top + down, left + along, model.first_row + group * ROWS
        remembered = _matching(model.earlier.memory, earlier, node, down, along)
        others = (
            _matching(maps.spread, above, node, down, along),
            _matching(maps.spread, beside, node, down, along),
            _matching(model.earlier.spread, earlier, node, down, along),
            remembered,
        )
        shift = _describe_neighbours(features, maps.seen, row, column, others, typical[RECENT], typical[band])
        features[AREA], features[PROGRESS] = (row_order + column_order - 7) * is_leaf * ONE // 2, progress >> 1
        features[ODD_STATE], features[EXPECTED_REST] = (2 * (state & 1) - 1) * ONE, (expected_count - progress) >> 1
        features[ZEROS] = log_feature(16 * zeros) >> 1
        if not is_leaf:
            _describe_lasting(model, row, column, shift)
        if index == 0 and not decide(coder, rows + ANY):
            return 0

        coded = read_magnitude(coder, rows + (LARGE if shift else SMALL), shift)
        magnitude = 2 * coded - (state & 1) if coded else 0
        state = NEXT_STATE[state, coded & 1] if unit == 1 else 0
        typical[band] += (256 * magnitude - typical[band]) >> 6
        typical[RECENT] += (256 * magnitude - typical[RECENT]) * _RECENT_RATES[min(index, 10) if is_leaf else 10] >> 8
        maps.memory[_inside(row, column)] = remembered + ((16 * magnitude - remembered) >> 2)
        if not is_leaf:
            model.lasting[row, column] += (256 * min(magnitude, 2**20) - model.lasting[row, column]) >> model.fading
        zeros += 1
        if not magnitude:
            continue

        zeros, nonzeros, is_last = 0, nonzeros + 1, False
        if is_leaf and index < size - 1:
            features[NONZEROS] = (log_feature(16 * nonzeros) >> 1) - ONE
            features[OWN_SIZE] = log_feature(16 * magnitude - 16)
            is_last = decide(coder, rows + LAST)
        _describe_signs(model, row, column, magnitude)
        signed = -magnitude if decide(coder, rows + SIGN) else magnitude
        model.levels[start + index], maps.seen[_inside(row, column)] = signed >> unit - 1, signed
        _blur(maps.spread, node, is_leaf, down, along, magnitude)
        if is_last:
            return index + 1
    return size


@inlined
def _inside(row: int, column: int) -> tuple[np.uint64, np.uint64]:
    """An index into a map that has the margin; unsigned, so that numba does not test for a negative one."""
    return np.uint64(row + MARGIN), np.uint64(column + MARGIN)


@inlined
def _patches_around(model: Model, node: Node) -> tuple[Node, Node, Node, int]:
    """The patches above, to the left and in the earlier plane, and the summed reach of the first two."""
    top, left, row_order, column_order = node
    middle_row, middle_column = top + (1 << row_order >> 1), left + (1 << column_order >> 1)
    # At a border the one neighbour stands for both; the first patch looks at itself, and finds zeros.
    upper = (top - 1, middle_column) if top else (middle_row, max(left - 1, 0))
    former = (middle_row, left - 1) if left else upper
    reach = int64(model.maps.reach[upper]) + model.maps.reach[former]
    earlier = _patch_at(model.earlier, (middle_row, middle_column))
    return _patch_at(model.maps, upper), _patch_at(model.maps, former), earlier, reach


@inlined
def _patch_at(maps: Maps, place: tuple[int, int]) -> Node:
    orders = int64(maps.orders[place])
    row_order, column_order = orders >> 4, orders & 15
    return place[0] >> row_order << row_order, place[1] >> column_order << column_order, row_order, column_order


@inlined
def _matching(values: Array, other: Node, node: Node, down: int, along: int) -> int:
    """The entry of a map, in the patch `other`, at the frequency that (down, along) has in `node`."""
    row, column = other[0] + (down << other[2] >> node[2]), other[1] + (along << other[3] >> node[3])
    return int64(values[_inside(row, column)])


@inlined
def _band(node: Node, down: int, along: int) -> int:
    return (down << 3 >> node[2]) * 8 + (along << 3 >> node[3]) if node[2] else along << 6 >> node[3]


@inlined
def _size_at(seen: Array, row: int, column: int) -> int:
    return abs(int64(seen[_inside(row, column)]))


@inlined
def _describe_neighbours(
    features: Array, seen: Array, row: int, column: int, others: tuple[int, int, int, int], recent: int, in_band: int
) -> int:
    """Set the features of the magnitudes nearby. Returns how many low bits to split off the next index."""
    above, beside, earlier, remembered = others
    near = _size_at(seen, row - 1, column) + _size_at(seen, row, column - 1)
    ring = _size_at(seen, row - 1, column - 1) + _size_at(seen, row - 1, column + 1)
    ring += _size_at(seen, row + 1, column - 1) + _size_at(seen, row - 2, column) + _size_at(seen, row, column - 2)
    far = _size_at(seen, row - 2, column - 1) + _size_at(seen, row - 1, column - 2)
    far += _size_at(seen, row - 2, column + 1) + _size_at(seen, row + 1, column - 2)
    pooled = 32 * near + 18 * ring + 11 * far + (5 * (above + beside) >> 1) + (recent >> 2)
    shift, excess = 0, (pooled + (recent >> 1) + 4 * remembered) >> 11
    while excess:
        shift, excess = shift + 1, excess >> 1
    features[BIAS] = ONE
    features[NEAR], features[RING] = log_feature(16 * near >> shift), log_feature(16 * ring >> shift)
    features[ABOVE], features[BESIDE] = log_feature(4 * above >> shift), log_feature(4 * beside >> shift)
    features[EARLIER], features[REMEMBERED] = log_feature(4 * earlier >> shift), log_feature(4 * remembered >> shift)
    features[POOLED] = log_feature(pooled >> shift) - 2 * ONE
    features[ALL_POOLED] = log_feature(pooled + 8 * remembered + 3 * earlier >> shift) - 2 * ONE
    features[ALONG_SCAN] = log_feature(recent >> shift + 1) - 2 * ONE
    features[IN_BAND] = log_feature(in_band >> shift + 1) - 2 * ONE
    return shift


@inlined
def _describe_lasting(model: Model, row: int, column: int, shift: int) -> None:
    """An untransformed plane has no patches to describe, and looks longer at the earlier planes instead."""
    features, memory = model.coder.features, model.earlier.memory
    across = int64(memory[_inside(row, column - 1)]) + memory[_inside(row, column + 1)]
    behind = int64(memory[_inside(row, column - 1)]) + memory[_inside(row - 1, column)]
    around = across + memory[_inside(row - 1, column)] + memory[_inside(row + 1, column)]
    features[EARLIER_AROUND] = log_feature(2 * around >> shift) - 2 * ONE
    features[EARLIER_BEHIND] = log_feature(4 * behind >> shift) - 2 * ONE
    features[LASTING] = log_feature(int64(model.lasting[row, column]) >> shift + 1) - 2 * ONE


@inlined
def _sign_at(seen: Array, row: int, column: int) -> int:
    value = seen[_inside(row, column)]
    return int64(value > 0) - int64(value < 0)


@inlined
def _describe_signs(model: Model, row: int, column: int, magnitude: int) -> None:
    """Edges and ramps leave patterns in the signs of neighbouring scores."""
    features, seen, earlier = model.coder.features, model.maps.seen, model.earlier.seen
    north, west = _sign_at(seen, row - 1, column), _sign_at(seen, row, column - 1)
    north_west, north_east = _sign_at(seen, row - 1, column - 1), _sign_at(seen, row - 1, column + 1)
    north_two, west_two = _sign_at(seen, row - 2, column), _sign_at(seen, row, column - 2)
    before = _sign_at(earlier, row, column)
    features[0], features[1], features[2], features[3] = north, west, north_west, north_east
    features[4], features[5], features[6] = north_two, west_two, north * west * north_west
    features[7] = north_two * west * _sign_at(seen, row - 2, column - 1)
    features[8] = west_two * north * _sign_at(seen, row - 1, column - 2)
    features[9] = _sign_at(seen, row + 1, column - 1)
    features[10], features[11] = before, before * north * _sign_at(earlier, row - 1, column)
    features[12] = before * west * _sign_at(earlier, row, column - 1)
    features[13] = north * north_east * _sign_at(seen, row - 2, column + 1)
    features[14] = west * _sign_at(seen, row + 1, column - 1) * _sign_at(seen, row + 1, column - 2)
    features[15] = north_two * west_two * _sign_at(seen, row - 2, column - 2)
    weight = ONE if magnitude > 2 else 3 * ONE // 4
    for index in range(FEATURES):
        features[index] *= weight


@inlined
def _blur(spread: Array, node: Node, is_leaf: bool, down: int, along: int, magnitude: int) -> None:
    for rise in (-1, 0, 1):
        for step in (-1, 0, 1):
            is_inside = (down + rise) >> node[2] == 0 and (along + step) >> node[3] == 0
            if is_inside or not is_leaf:
                spread[_inside(node[0] + down + rise, node[1] + along + step)] += magnitude << 2 - abs(rise) - abs(step)
