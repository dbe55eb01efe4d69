"""The order in which a plane is entropy-coded: row by row, or down its tree of patches."""

import numpy as np

from pcadenoise.codec.entropy.arithmetic import FEATURES, ONE, decide
from pcadenoise.codec.entropy.contexts import ACROSS, MEAN, SPLIT, Maps, Model, code_levels
from pcadenoise.codec.transform.casts import int64
from pcadenoise.codec.transform.geometry import (
    LEAF,
    ORDERS,
    PIECE,
    SPLIT_COLUMNS,
    SPLIT_ROWS,
    Node,
    forced_split,
    node_at,
    push_halves,
    set_node,
)
from pcadenoise.core.arrays import Array
from pcadenoise.core.compiled import inlined, kernel


@kernel
def code_plane(model: Model, group: int, tree: Array, counts: Array) -> int:
    """An untransformed plane or, for the group MEAN, a tree and each leaf's first `counts` levels.

    A decoder fills `tree` and `counts`. Returns the number of nodes.
    """
    rows, columns = model.geometry.rows, model.geometry.columns
    if group != MEAN:
        for top in range(rows.length):
            for left in range(0, columns.length, PIECE):
                size = min(PIECE, columns.length - left)
                count = size * _any_level(model.levels[top, left : left + size])
                code_levels(model, (top, left, int64(0), int64(0)), group, size, count)
        return 0
    stack, index = np.empty((2 * ORDERS, 5), np.int32), 0
    for top in range(0, rows.padded, 1 << rows.root):
        for left in range(0, columns.padded, 1 << columns.root):
            set_node(stack, int64(0), (top, left, rows.root, columns.root), int64(LEAF))
            depth = 1
            while depth:
                depth -= 1
                node = node_at(stack, depth)
                split = forced_split(model.geometry, node) or _code_split(model, node, tree[index, 4])
                set_node(tree, index, node, split)
                if split:
                    depth = push_halves(model.geometry, stack, depth, node, split)
                else:
                    counts[index] = code_levels(model, node, group, 1 << node[2] + node[3], int64(counts[index]))
                    _mark_leaf(model.maps, node, counts[index])
                index += 1
    return index


@inlined
def _any_level(levels: Array) -> bool:
    found = 0
    for index in range(len(levels)):
        found |= levels[index]
    return found != 0


@inlined
def _code_split(model: Model, node: Node, split: int) -> int:
    top, left, row_order, column_order = node
    rows, columns, features = model.geometry.rows, model.geometry.columns, model.coder.features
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
    if not decide(model.coder, model.first_row + SPLIT, split != LEAF):
        return LEAF
    if rows_can and columns_can:
        columns_can = decide(model.coder, model.first_row + ACROSS, split == SPLIT_COLUMNS)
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
