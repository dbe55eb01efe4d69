"""The order in which a plane is entropy-coded: row by row, or down its tree of patches."""

import numpy as np

from pcadenoise.codec.entropy.version1.arithmetic import FEATURES, ONE, decide
from pcadenoise.codec.entropy.version1.contexts import ACROSS, MEAN, SPLIT, Maps, Model, Node, read_levels
from pcadenoise.codec.transform.casts import int64
from pcadenoise.codec.transform.geometry import LEAF, ORDERS, PIECE, SPLIT_COLUMNS, SPLIT_ROWS, halves, pack, unpack
from pcadenoise.core.arrays import Array
from pcadenoise.core.compiled import inlined, kernel


@kernel
def read_plane(model: Model, group: int, tree: Array, counts: Array) -> int:
    """An untransformed plane or, for the group MEAN, a tree and each leaf's levels. Returns the number of nodes."""
    rows, columns = model.geometry.rows, model.geometry.columns
    if group != MEAN:
        for top in range(rows.length):
            for left in range(0, columns.length, PIECE):
                start, size = top * columns.length + left, min(PIECE, columns.length - left)
                read_levels(model, (top, left, int64(0), int64(0)), group, start, size)
        return 0
    stack, index, start = np.empty(2 * ORDERS + 1, np.int64), 0, int64(0)
    for top in range(0, rows.padded, 1 << rows.root):
        for left in range(0, columns.padded, 1 << columns.root):
            stack[0], depth = pack(top, left, rows.root, columns.root), 1
            while depth:
                depth -= 1
                node = unpack(stack[depth])
                split, size = _read_split(model, node), 1 << node[2] + node[3]
                tree[index] = stack[depth] | split
                if split:
                    first, stack[depth] = halves(stack[depth], split)
                    depth += unpack(stack[depth])[0] < rows.padded and unpack(stack[depth])[1] < columns.padded
                    stack[depth], depth = first, depth + 1
                else:
                    counts[index], start = read_levels(model, node, group, start, size), start + size
                    _mark_leaf(model.maps, node, counts[index])
                index += 1
    return index


@inlined
def _read_split(model: Model, node: Node) -> int:
    """Its features: a bias, its depths, how the three neighbours' orders differ from its own, and tests of those."""
    top, left, row_order, column_order = node
    rows, columns, features = model.geometry.rows, model.geometry.columns, model.coder.features
    if top + (1 << row_order) > rows.padded:
        return SPLIT_ROWS
    if left + (1 << column_order) > columns.padded:
        return SPLIT_COLUMNS
    rows_can, columns_can = row_order > rows.finest, column_order > columns.finest
    if not (rows_can or columns_can):
        return LEAF
    middle_row, middle_column = top + (1 << row_order >> 1), left + (1 << column_order >> 1)
    own = 16 * row_order + column_order
    above = int64(model.maps.orders[top - 1, middle_column]) if top else own
    beside = int64(model.maps.orders[middle_row, left - 1]) if left else own
    earlier = int64(model.earlier.orders[middle_row, middle_column]) or own
    features[0], features[1], features[2] = 1, rows.root - row_order - 2, columns.root - column_order - 2
    features[3], features[4] = (above >> 4) - row_order, (above & 15) - column_order
    features[5], features[6] = (beside >> 4) - row_order, (beside & 15) - column_order
    features[7], features[8] = (earlier >> 4) - row_order, (earlier & 15) - column_order
    features[9], features[10] = features[4] < 0, features[5] < 0
    features[11], features[12] = abs(features[1] - features[2]), features[1] == features[2]
    features[13], features[14], features[15] = rows_can and columns_can, above == own, beside == own
    for index in range(FEATURES):
        features[index] *= ONE
    if not decide(model.coder, model.first_row + SPLIT):
        return LEAF
    if rows_can and columns_can:
        columns_can = decide(model.coder, model.first_row + ACROSS)
    return SPLIT_COLUMNS if columns_can else SPLIT_ROWS


@inlined
def _mark_leaf(maps: Maps, node: Node, count: int) -> None:
    top, left, row_order, column_order = node
    bottom, right = top + (1 << row_order), left + (1 << column_order)
    reach = -(-255 * count >> row_order + column_order)
    for row in range(top, bottom):
        maps.reach[row, right - 1] = reach
        orders = maps.orders[row, left:right]
        for column in range(len(orders)):
            orders[column] = 16 * row_order + column_order
    for column in range(left, right):
        maps.reach[bottom - 1, column] = reach
