"""From a plane's scores to levels, and from levels back to the plane. Values are in steps.

A patch's first score, its mean, is predicted from the rebuilt patches above and to the left, so the encoder
rebuilds as it goes, with the decoder's own kernel.
"""

from typing import NamedTuple

import numpy as np

from pcadenoise.codec.transform.bases import Synthesis
from pcadenoise.codec.transform.casts import float32, int64
from pcadenoise.codec.transform.geometry import LEAF, PIECE, SPLIT_COLUMNS, SPLIT_ROWS, Geometry, Node, node_at
from pcadenoise.codec.transform.trellis import CLASSES, STATES, search
from pcadenoise.core.arrays import Array
from pcadenoise.core.compiled import inlined, kernel, subkernel

FULL_GAIN = 8  # the share of the neighbours' mean that predicts a patch's mean is given in eighths
LARGEST_PATCH = 4096

# The encoder's tuning, for the smallest photos at equal PSNR.
LEAST_WORTH = 1.0  # a smaller score does not lengthen the coded part of a patch
SCAN_COST = float32(0.015)  # of each entry that is coded, even as zero, as a squared error
DEAD_ZONE = float32(0.7)  # a smaller neighbour is expected to become zero


class Source(NamedTuple):
    """The scores to quantise, once multiplied by `scale`, and the encoder's room for one run of them."""

    scores: Array
    scale: float
    prices: Array
    sizes: Array  # the scores' expected magnitudes, with a margin of 2
    run: Array  # in the order of the scan
    classes: Array
    paths: Array
    chosen: Array

    @classmethod
    def of(cls, scores: Array, scale: float, prices: Array) -> "Source":
        sizes = np.zeros(np.add(scores.shape, 4), np.float32)
        run, classes, chosen = (np.empty(LARGEST_PATCH, kind) for kind in (np.float32, np.uint8, np.int32))
        paths = np.empty((LARGEST_PATCH + 1, STATES), np.float32)
        return cls(scores, float32(scale), prices, sizes, run, classes, paths, chosen)

    @classmethod
    def none(cls) -> "Source":
        """For a decoder, which has the levels already."""
        nothing = np.zeros((0, 0), np.float32)
        return cls.of(nothing, 0, nothing)


@kernel
def quantise_untransformed(source: Source, levels: Array) -> None:
    """Set the zeroed `levels`, in the pieces in which they are coded."""
    height, width = levels.shape
    for row in range(height):
        for column in range(width):
            source.sizes[row + 2, column + 2] = _expected_size(source.scores[row, column] * source.scale)
    for row in range(height):
        for left in range(0, width, PIECE):
            size = min(PIECE, width - left)
            for index in range(size):
                source.run[index] = source.scores[row, left + index] * source.scale
                source.classes[index] = _neighbourhood(source.sizes, row, left + index, float32(0))
            search(source.run[:size], source.classes, source.prices, float32(0), source.paths, levels[row, left:])


@kernel
def rebuild(
    geometry: Geometry,
    synthesis: Synthesis,
    tree: Array,
    gain: int,
    counts: Array,
    levels: Array,
    plane: Array,
    source: Source,
) -> None:
    """Fill `plane` from `levels` and `counts`. If the source has scores, those two are first chosen here."""
    lines = np.empty(LARGEST_PATCH, np.float32)
    for index in range(len(tree)):
        if tree[index, 4] == LEAF:
            node = node_at(tree, index)
            scan = geometry.scan[geometry.scan_starts[node[2], node[3]] :][: 1 << node[2] + node[3]]
            mean = _mean_around(plane, node) * float32(gain / FULL_GAIN)
            if source.scores.size:
                counts[index] = _quantise_leaf(source, mean, node, scan, levels)
            _invert_leaf(levels, mean, node, scan[: counts[index]], synthesis, lines, plane)
    _undo_lapping(geometry, synthesis, tree, lines, plane)


@inlined
def _expected_size(score: float) -> float:
    return min(abs(score), max(float32(0), (abs(score) - DEAD_ZONE) * float32(2)))


@inlined
def _neighbourhood(sizes: Array, row: int, column: int, extra: float) -> int:
    """The class of a score, from its neighbours on all sides: its level changes what later ones cost, too."""
    box = sizes[row : row + 5, column : column + 5]
    near = (box[1, 2] + box[3, 2]) + (box[2, 1] + box[2, 3])
    ring = ((box[1, 1] + box[1, 3]) + (box[3, 1] + box[3, 3])) + ((box[0, 2] + box[4, 2]) + (box[2, 0] + box[2, 4]))
    mean = (near + near + ring) * float32(1 / 16) + extra
    return min(CLASSES - 1, int64(np.sqrt(mean) * float32(16) + float32(0.5)))


@inlined
def _mean_around(plane: Array, node: Node) -> float:
    """The mean of the strips above and left of a patch: 2 samples deep, or in a signal an eighth of the patch."""
    top, left, row_order, column_order = node
    depth = 2 if row_order and column_order else max(2, 1 << row_order + column_order >> 3)
    total, count = float32(0), 0
    for row in range(max(0, top - depth) if row_order else top, top):
        for column in range(left, left + (1 << column_order)):
            total, count = total + plane[np.uint64(row), np.uint64(column)], count + 1
    for row in range(top, top + (1 << row_order)):
        for column in range(max(0, left - depth) if column_order else left, left):
            total, count = total + plane[np.uint64(row), np.uint64(column)], count + 1
    return total / float32(max(count, 1))


@subkernel
def _quantise_leaf(source: Source, mean: float, node: Node, scan: Array, levels: Array) -> int:
    scores, scale = source.scores, source.scale
    top, left, count, least = node[0], node[1], len(scan), float32(LEAST_WORTH) / scale
    while count > 1 and abs(scores[_place(node, scan, count - 1)]) < least:
        count -= 1
    sizes = source.sizes[2:, 2:]
    for index in range(count):
        source.run[index] = scores[_place(node, scan, index)] * scale
    source.run[0] -= mean * float32(np.sqrt(len(scan)))
    for index in range(count):
        sizes[_place(node, scan, index)] = _expected_size(source.run[index])
    for index in range(count):
        # The lowest frequencies have fewer neighbours, and are larger than those suggest.
        row, column, extra = top + scan[index, 0], left + scan[index, 1], float32(1) / float32(index + 1)
        source.classes[index] = _neighbourhood(source.sizes, row, column, extra)
    for index in range(count):
        sizes[_place(node, scan, index)] = 0
    count = search(source.run[:count], source.classes, source.prices, SCAN_COST, source.paths, source.chosen)
    for index in range(count):
        levels[_place(node, scan, index)] = source.chosen[index]
    return count


@inlined
def _place(node: Node, scan: Array, index: int) -> tuple[np.uint64, np.uint64]:
    return np.uint64(node[0] + scan[np.uint64(index), 0]), np.uint64(node[1] + scan[np.uint64(index), 1])


@inlined
def _add_multiple(target: Array, factor: float, source: Array) -> None:
    for index in range(len(target)):
        target[index] += factor * source[index]


@subkernel
def _invert_leaf(
    levels: Array, mean: float, node: Node, scan: Array, synthesis: Synthesis, lines: Array, plane: Array
) -> None:
    """Along the rows first, where zeros can be skipped; then down the columns, for the rows that were reached."""
    top, left, row_order, column_order = node
    height, width, reached = 1 << row_order, 1 << column_order, 0
    for index in range(len(scan)):
        level = levels[_place(node, scan, index)]
        if level:
            down, along = scan[index, 0], scan[index, 1]
            for entry in range(reached * width, (down + 1) * width):
                lines[np.uint64(entry)] = 0
            reached = max(reached, down + 1)
            _add_multiple(lines[down * width :][:width], float32(level), synthesis.columns[width - 1 + along])
    for row in range(height):
        target = plane[top + row, left : left + width]
        for column in range(width):
            target[column] = mean
        for down in range(reached):
            _add_multiple(target, synthesis.rows[height - 1 + down, row], lines[down * width :])


@subkernel
def _undo_lapping(geometry: Geometry, synthesis: Synthesis, tree: Array, room: Array, plane: Array) -> None:
    """Smooth every border between patches: each split after those below it, then the borders of the roots."""
    rows, columns = geometry.rows, geometry.columns
    for index in range(len(tree) - 1, -1, -1):
        top, left, row_order, column_order = node_at(tree, index)
        block = plane[top : top + (1 << row_order), left : left + (1 << column_order)]
        if tree[index, 4] == SPLIT_ROWS:
            _smooth_border(block, 1 << row_order - 1, synthesis.row_lapping, room)
        elif tree[index, 4] == SPLIT_COLUMNS:
            _smooth_border(block.T, 1 << column_order - 1, synthesis.column_lapping, room)
    whole = plane[: rows.padded, : columns.padded]
    for top in range(1 << rows.root, rows.padded, 1 << rows.root):
        _smooth_border(whole, top, synthesis.row_lapping, room)
    for left in range(1 << columns.root, columns.padded, 1 << columns.root):
        _smooth_border(whole.T, left, synthesis.column_lapping, room)


@subkernel
def _smooth_border(block: Array, border: int, lapping: Array, gaps: Array) -> None:
    """Move the rows on both sides of `border` by `lapping` times their differences across it."""
    if border >= len(block):
        return
    for column in range(block.shape[1]):
        for distance in range(len(lapping)):
            gaps[distance] = (
                block[np.uint64(border - 1 - distance), column] - block[np.uint64(border + distance), column]
            )
        for distance in range(len(lapping)):
            shift = float32(0)
            for other in range(len(lapping)):
                shift += lapping[distance, other] * gaps[other]
            block[np.uint64(border - 1 - distance), column] += shift
            block[np.uint64(border + distance), column] -= shift
