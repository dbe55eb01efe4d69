"""How a plane is cut into patches, and in which order a patch's scores are visited.

Sides are powers of two and are given by their exponents, called orders. Root patches cover the plane, and each is
halved, across rows or columns, down to leaves. A node is one integer, made by `pack`, plus its split; a
tree is an array of them, parents first.
"""

import functools
import math
from typing import NamedTuple, TypeVar

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.compiled import shared

Nodes = TypeVar("Nodes", int, Array)

LEAF, SPLIT_ROWS, SPLIT_COLUMNS = range(3)
FINEST = 2  # the order of the smallest patches that the format has
ORDERS = 5  # how many sides a patch can have along an axis
LARGEST_IN_PICTURE, LARGEST_IN_SIGNAL = 6, 10
LARGEST_PATCH = 1 << 2 * LARGEST_IN_PICTURE
PIECE = 1 << LARGEST_IN_SIGNAL  # an untransformed plane is coded in pieces of its rows, at most this long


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
        return cls(rows, columns, *scans(rows.root, columns.root))

    @classmethod
    def in_pieces(cls, height: int, width: int) -> "Geometry":
        """Of an untransformed plane."""
        pieces = Axis(width, width, LARGEST_IN_SIGNAL, LARGEST_IN_SIGNAL)
        return cls(Axis(height, height, 0, 0), pieces, *scans(0, LARGEST_IN_SIGNAL))

    @property
    def axes(self) -> tuple[Axis, Axis]:
        return self.rows, self.columns

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.length, self.columns.length

    @property
    def padded(self) -> tuple[int, int]:
        return self.rows.padded, self.columns.padded


class Leaves(NamedTuple):
    """A transformed plane, quantised."""

    levels: Array  # int32: leaf after leaf, each in the order of its scan
    tree: Array  # int64
    counts: Array  # int32, for each node: beyond so many, a leaf's levels are zero

    @classmethod
    def blank(cls, geometry: Geometry) -> "Leaves":
        """With room for the largest tree. At the border, some nodes have only one half."""
        leaves = math.prod(axis.padded >> axis.finest for axis in geometry.axes)
        roots = math.prod(-(-axis.padded >> axis.root) for axis in geometry.axes)
        nodes = 2 * leaves + ORDERS**2 * roots
        return cls(np.zeros(math.prod(geometry.padded), np.int32), np.zeros(nodes, np.int64), np.zeros(nodes, np.int32))

    @classmethod
    def untransformed(cls, levels: Array) -> "Leaves":
        """With no tree, and the levels row after row."""
        return cls(levels.ravel(), np.zeros(0, np.int64), np.zeros(0, np.int32))

    def first(self, nodes: int) -> "Leaves":
        return Leaves(self.levels, self.tree[:nodes], self.counts[:nodes])


@functools.cache
def scans(row_root: int, column_root: int) -> tuple[Array, Array]:
    starts, orders, total = np.zeros((row_root + 1, column_root + 1), np.int64), [], 0
    for row_order, column_order in np.ndindex(starts.shape):
        rows, columns = np.divmod(np.arange(1 << row_order + column_order), 1 << column_order)
        order = np.argsort((rows << column_order) + (columns << row_order), kind="stable")
        starts[row_order, column_order] = total
        orders.append(np.c_[rows, columns][order])
        total += len(order)
    return starts, np.concatenate(orders).astype(np.int16)


@shared
def pack(top: Nodes, left: Nodes, row_order: int, column_order: int) -> Nodes:
    return top << 36 | left << 12 | row_order << 8 | column_order << 4


@shared
def unpack(node: Nodes) -> tuple[Nodes, Nodes, Nodes, Nodes]:
    """(top, left, row order, column order); the split is `node & 3`."""
    return node >> 36, node >> 12 & 0xFFFFFF, node >> 8 & 15, node >> 4 & 15


@shared
def halves(node: Nodes, split: Nodes) -> tuple[Nodes, Nodes]:
    order_at, start_at = 12 - 4 * split, 60 - 24 * split  # the bits that hold them, for the axis that is split
    first = (node & ~3) - (1 << order_at)
    return first, first + (1 << (first >> order_at & 15) + start_at)
