"""How a plane is cut into patches, and in which order a patch's scores are visited.

Sides are powers of two and are given by their exponents, called orders. Root patches cover the plane, and each is
halved, across rows or columns, down to leaves. A tree is an int32 array with a row (top, left, row order, column
order, split) for each node, parents first.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from pcadenoise.codec.transform.casts import int64
from pcadenoise.core.arrays import Array
from pcadenoise.core.compiled import inlined

Node = tuple[int, int, int, int]  # top, left, row order, column order

LEAF, SPLIT_ROWS, SPLIT_COLUMNS = range(3)
FINEST = 2  # the order of the smallest patches that the format has
ORDERS = 5  # how many sides a patch can have along an axis
LARGEST_IN_PICTURE, LARGEST_IN_SIGNAL = 6, 10
PIECE = 1024  # an untransformed plane is coded in pieces of its rows, at most this long


class Axis(NamedTuple):
    """One axis of a plane: its length, that length padded to whole patches, and the range of the patches' orders."""

    length: int
    padded: int
    finest: int
    root: int

    @classmethod
    def of(cls, length: int, finest: int, largest: int) -> "Axis":
        if length < 1 << FINEST:
            return cls(length, length, 0, 0)
        covering = (length - 1).bit_length()
        finest = min(finest, largest, covering)
        return cls(length, -(-length >> finest) << finest, finest, min(finest + ORDERS - 1, largest, covering))

    @property
    def lap(self) -> int:
        """How far a patch reaches into each of its neighbours."""
        return 1 << self.finest >> 1

    @property
    def orders(self) -> range:
        return range(self.finest, self.root + 1)


class Geometry(NamedTuple):
    rows: Axis
    columns: Axis
    scan_starts: Array  # (row order, column order) → where the scan of such a patch starts in `scan`
    scan: Array  # (entries, 2) int16: (row, column) within the patch, by rising frequency

    @classmethod
    def of(cls, height: int, width: int, finest: int = FINEST) -> "Geometry":
        rows = Axis.of(height, finest, LARGEST_IN_PICTURE)
        columns = Axis.of(width, finest, LARGEST_IN_PICTURE if rows.root else LARGEST_IN_SIGNAL)
        return cls(rows, columns, *_scans(rows.root, columns.root))

    @property
    def axes(self) -> tuple[Axis, Axis]:
        return self.rows, self.columns

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.length, self.columns.length

    @property
    def padded(self) -> tuple[int, int]:
        return self.rows.padded, self.columns.padded

    def room_for_tree(self) -> Array:
        """An array that the largest tree fits in. At the border, some nodes have only one half."""
        leaves = math.prod(axis.padded >> axis.finest for axis in self.axes)
        roots = math.prod(-(-axis.padded >> axis.root) for axis in self.axes)
        return np.empty((2 * leaves + ORDERS**2 * roots, 5), np.int32)


@functools.cache
def _scans(row_root: int, column_root: int) -> tuple[Array, Array]:
    starts, scans, total = np.zeros((row_root + 1, column_root + 1), np.int64), [], 0
    for row_order, column_order in np.ndindex(starts.shape):
        rows, columns = np.divmod(np.arange(1 << row_order + column_order), 1 << column_order)
        order = np.argsort((rows << column_order) + (columns << row_order), kind="stable")
        starts[row_order, column_order] = total
        scans.append(np.c_[rows, columns][order])
        total += len(order)
    return starts, np.concatenate(scans).astype(np.int16)


@inlined
def node_at(tree: Array, index: int) -> Node:
    node = tree[index]
    return int64(node[0]), int64(node[1]), int64(node[2]), int64(node[3])


@inlined
def set_node(tree: Array, index: int, node: Node, split: int) -> None:
    row = tree[index]
    row[0], row[1], row[2], row[3] = node
    row[4] = split


@inlined
def forced_split(geometry: Geometry, node: Node) -> int:
    """The split that a node must take because it crosses the plane's border, or LEAF if it is free."""
    top, left, row_order, column_order = node
    if top + (1 << row_order) > geometry.rows.padded:
        return SPLIT_ROWS
    return SPLIT_COLUMNS if left + (1 << column_order) > geometry.columns.padded else LEAF


@inlined
def push_halves(geometry: Geometry, stack: Array, depth: int, node: Node, split: int) -> int:
    """Stack the halves of a node that lie in the plane, the first on top; returns the new depth."""
    top, left, row_order, column_order = node
    row_order, column_order = row_order - (split == SPLIT_ROWS), column_order - (split == SPLIT_COLUMNS)
    next_top, next_left = (top + (1 << row_order), left) if split == SPLIT_ROWS else (top, left + (1 << column_order))
    if next_top < geometry.rows.padded and next_left < geometry.columns.padded:
        set_node(stack, depth, (next_top, next_left, row_order, column_order), split)
        depth += 1
    set_node(stack, depth, (top, left, row_order, column_order), split)
    return depth + 1
