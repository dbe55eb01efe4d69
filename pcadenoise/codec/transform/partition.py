"""The encoder's choice of patches: every size is tried at every place, and the cheapest tree is kept."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from pcadenoise.codec.transform.bases import analysis_basis
from pcadenoise.codec.transform.casts import float32, int64
from pcadenoise.codec.transform.geometry import (
    LEAF,
    ORDERS,
    SPLIT_COLUMNS,
    SPLIT_ROWS,
    Axis,
    Geometry,
    forced_split,
    node_at,
    push_halves,
    set_node,
)
from pcadenoise.core.arrays import Array
from pcadenoise.core.compiled import inlined, kernel

# A score of x steps is taken to cost log2(1 + SLOPE |x|) bits, and a patch PATCH_BITS more.
SLOPE = float32(1.9)
PATCH_BITS = 2.0
STRIP = 2**16  # samples tried at a time, so that their scores stay in the cache


def estimated_bits(scores: Array) -> float:
    """What scores, in steps, are taken to cost."""
    bits = np.zeros((1, 1), np.float32)
    _add_bits(scores.reshape(1, -1), 0, 40, bits)
    return float(bits[0, 0])


def choose_tree(margined: Array, geometry: Geometry) -> tuple[Array, float]:
    """The cheapest tree for a plane that is in steps and `with_margins`, and its estimated bits."""
    rows, columns = geometry.rows, geometry.columns
    height, width = margined.shape[0] - 2 * rows.lap, margined.shape[1] - 2 * columns.lap
    cells = len(rows.orders), len(columns.orders), height >> rows.finest, width >> columns.finest
    bits = np.zeros(cells, np.float32)
    band = max(1, STRIP // width >> rows.root) << rows.root
    for top in range(0, height, band):
        strip = margined[top : top + band + 2 * rows.lap]
        for across, column_order in enumerate(columns.orders):
            half_done = _along_rows(strip, columns, column_order)
            for down, row_order in enumerate(rows.orders):
                scores = _down_columns(half_done, rows, row_order)
                _add_bits(scores, row_order, column_order, bits[down, across, top >> row_order :])
    tree = geometry.room_for_tree()
    nodes, total = _cheapest_tree(geometry, bits, np.zeros(cells, np.uint8), tree)
    return tree[:nodes].copy(), total


def _along_rows(strip: Array, axis: Axis, order: int) -> Array:
    side, (down, along) = 1 << order, strip.strides
    count = (strip.shape[1] - 2 * axis.lap) >> order
    windows = as_strided(strip, (len(strip), count, side + 2 * axis.lap), (down, side * along, along))
    return (windows.reshape(-1, windows.shape[-1]) @ analysis_basis(order, axis.lap).T).reshape(len(strip), -1)


def _down_columns(strip: Array, axis: Axis, order: int) -> Array:
    if not order:
        return strip
    side, (down, along) = 1 << order, strip.strides
    shape = (len(strip) - 2 * axis.lap) >> order, side + 2 * axis.lap, strip.shape[1]
    windows = np.ndarray(shape, strip.dtype, strip, 0, (side * down, down, along))
    return (analysis_basis(order, axis.lap) @ windows).reshape(-1, strip.shape[1])


@kernel(fastmath=True)
def _add_bits(scores: Array, row_order: int, column_order: int, bits: Array) -> None:
    """Add each score's cost to its patch's entry of `bits`."""
    sums = np.empty(scores.shape[1], np.float32)
    for patch_row in range(len(scores) >> row_order):
        for column in range(len(sums)):
            sums[column] = 0
        for row in range(patch_row << row_order, patch_row + 1 << row_order):
            line = scores[row]
            for column in range(len(sums)):
                # The bits of a float, read as an integer, are close to its logarithm.
                sums[column] += np.float32(float32(1) + SLOPE * abs(line[column])).view(np.int32) - np.int32(127 << 23)
        for left in range(0, len(sums), 1 << column_order):
            total = float32(0)
            for column in range(left, min(left + (1 << column_order), len(sums))):
                total += sums[np.uint64(column)]
            bits[patch_row, left >> column_order] += total * float32(2**-23)


@kernel
def _cheapest_tree(geometry: Geometry, bits: Array, splits: Array, tree: Array) -> tuple[int, float]:
    """`bits` and `splits` are indexed by [row order, column order, patch row, patch column], orders from the finest."""
    rows, columns = geometry.rows, geometry.columns
    for down in range(bits.shape[0]):
        for across in range(bits.shape[1]):
            _choose_splits(geometry, bits, splits, down, across)
    stack, index, total = np.empty((2 * ORDERS, 5), np.int32), 0, 0.0
    for top in range(0, rows.padded, 1 << rows.root):
        for left in range(0, columns.padded, 1 << columns.root):
            total += bits[-1, -1, top >> rows.root, left >> columns.root]
            set_node(stack, int64(0), (top, left, rows.root, columns.root), int64(LEAF))
            depth = 1
            while depth:
                depth -= 1
                node = node_at(stack, depth)
                place = node[2] - rows.finest, node[3] - columns.finest, node[0] >> node[2], node[1] >> node[3]
                split = int64(splits[place])
                set_node(tree, index, node, split)
                index += 1
                if split:
                    depth = push_halves(geometry, stack, depth, node, split)
    return index, total


@inlined
def _choose_splits(geometry: Geometry, bits: Array, splits: Array, down: int, across: int) -> None:
    """For each patch of one shape, keep the cheapest of itself and its two pairs of halves."""
    row_order, column_order = geometry.rows.finest + down, geometry.columns.finest + across
    for row in range(bits.shape[2] >> down):
        for column in range(bits.shape[3] >> across):
            node = (row << row_order, column << column_order, row_order, column_order)
            if node[0] >= geometry.rows.padded or node[1] >= geometry.columns.padded:
                bits[down, across, row, column] = 0
                continue
            forced, best, split = forced_split(geometry, node), bits[down, across, row, column] + PATCH_BITS, LEAF
            if down and forced != SPLIT_COLUMNS:
                halves = bits[down - 1, across, 2 * row, column] + bits[down - 1, across, 2 * row + 1, column]
                if halves < best or forced:
                    best, split = halves, SPLIT_ROWS
            if across and forced != SPLIT_ROWS:
                halves = bits[down, across - 1, row, 2 * column] + bits[down, across - 1, row, 2 * column + 1]
                if halves < best or forced:
                    best, split = halves, SPLIT_COLUMNS
            bits[down, across, row, column], splits[down, across, row, column] = best, split
