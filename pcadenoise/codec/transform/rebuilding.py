"""From a plane's levels to its values, in steps. The order of the sums is part of the format.

A patch's first score, its mean, is predicted from the rebuilt patches above and to the left, so the encoder
rebuilds as it goes, with the decoder's own kernel.
"""

import numpy as np

from pcadenoise.codec.pointers import greatest, least, pointers
from pcadenoise.codec.transform.bases import Synthesis
from pcadenoise.codec.transform.casts import float32, int64
from pcadenoise.codec.transform.geometry import LARGEST_PATCH, SPLIT_ROWS, Geometry, Leaves, unpack
from pcadenoise.codec.transform.quantiser import Source, quantise_leaf
from pcadenoise.codec.transform.vectors import LANES, add_multiple, fill
from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.compiled import compact, uncounted_kernel

FULL_GAIN = 8  # the share of the neighbours' mean that predicts a patch's mean is given in eighths


def rebuild(
    geometry: Geometry, synthesis: Synthesis, leaves: Leaves, steps: Array, gain: int, source: Source | None = None
) -> Array:
    """The values, before smoothing. `steps` has a factor for each node. A `source` first sets the levels and counts."""
    (rows, columns), (height, width) = geometry.axes, geometry.padded
    # A narrow leaf is written LANES wide. What it spoils belongs to later leaves, or to this margin.
    plane, lines = np.empty((height, width + LANES), np.float32), np.empty(LARGEST_PATCH, np.float32)
    arrays = geometry.scan, geometry.scan_starts, synthesis.rows, synthesis.columns, lines, *leaves, steps, plane
    lengths = len(steps), plane.shape[1], synthesis.rows.shape[1], synthesis.columns.shape[1], columns.root + 1
    _rebuild(arrays, lengths, float32(gain / FULL_GAIN), source)
    lapping = leaves.tree, synthesis.row_lapping, synthesis.column_lapping, lines, plane
    _undo_lapping(lapping, len(steps), (height, rows.root, rows.lap, width, columns.root, columns.lap))
    return plane[: rows.length, : columns.length]


@uncounted_kernel
@compact
def _rebuild(arrays: tuple[Array, ...], lengths: Shape, share: float, source: Source | None) -> None:
    scan, scan_starts, rows, columns, lines, levels, tree, counts, steps, plane = pointers(arrays)
    (nodes, stride, row_length, column_length, column_orders), start = lengths, int64(0)
    for index in range(nodes):
        if tree[index] & 3:
            continue
        top, left, row_order, column_order = unpack(tree[index])
        height, width, corner, step = 1 << row_order, 1 << column_order, top * stride + left, steps[index]
        first_row, first_column = (height - 1) * row_length, (width - 1) * column_length
        scan_start = scan_starts[row_order * column_orders + column_order]

        # The mean of the strips above and to the left: 2 samples deep, or in a signal an eighth of the patch.
        depth = 2 if row_order and column_order else greatest(2, height * width >> 3)
        above, beside, mean = least(depth, top) * (row_order > 0), least(depth, left) * (column_order > 0), float32(0)
        for entry in range(above * width):
            mean += plane[corner + ((entry >> column_order) - above) * stride + (entry & width - 1)]
        for row in range(height):
            for column in range(corner + row * stride - beside, corner + row * stride):
                mean += plane[column]
        mean = mean / float32(greatest(above * width + beside * height, 1)) * share

        if source is not None:
            (scores, starts, work), scale, price = pointers(source.arrays), source.scale / step, source.price
            predicted = mean / (rows[first_row] * columns[first_column] * step)
            order = scan, scan_start, height * width, width
            counts[index] = quantise_leaf((scores, starts[index], scale, price, work), predicted, order, levels, start)

        # Along the rows first, where zeros can be skipped; then down the columns, for the rows that were reached.
        line, reached = greatest(width, LANES), 0
        for entry in range(counts[index]):
            if levels[start + entry]:
                down, along = scan[2 * (scan_start + entry)], scan[2 * (scan_start + entry) + 1]
                for at in range(reached * line, (down + 1) * line, LANES):
                    fill(lines, at, float32(0))
                reached, amount = greatest(reached, down + 1), float32(levels[start + entry]) * step
                for at in range(0, line, LANES):
                    add_multiple(lines, down * line + at, amount, columns, first_column + along * column_length + at)
        for row in range(height):
            for at in range(0, line, LANES):
                fill(plane, corner + row * stride + at, mean)
                for down in range(reached):
                    factor = rows[first_row + down * row_length + row]
                    add_multiple(plane, corner + row * stride + at, factor, lines, down * line + at)
        start += height * width


@uncounted_kernel
@compact
def _undo_lapping(arrays: tuple[Array, ...], nodes: int, axes: Shape) -> None:
    """Move the samples on both sides of each border by the lapping times their differences across it.

    Each split comes after those below it, and then the borders of the roots, across rows first.
    """
    tree, row_lapping, column_lapping, gaps, plane = pointers(arrays)
    height, row_root, row_lap, width, column_root, column_lap = axes
    stride, flat_roots = width + LANES, height - 1 >> row_root
    for index in range(-nodes, flat_roots + (width - 1 >> column_root)):
        if index < 0:
            split, (top, left, row_order, column_order) = tree[-1 - index] & 3, unpack(tree[-1 - index])
            is_flat, length = split == SPLIT_ROWS, (split > 0) << (column_order if split == SPLIT_ROWS else row_order)
            top, left = top + (is_flat << row_order >> 1), left + (1 - is_flat << column_order >> 1)
        else:
            is_flat, length = index < flat_roots, height + width
            top, left = (index + 1 << row_root, 0) if is_flat else (0, index - flat_roots + 1 << column_root)
        length, corner = least(length, width - left if is_flat else height - top), top * stride + left
        length *= (top < height) & (left < width)
        lapping, lap, across, along = (
            (row_lapping, row_lap, stride, 1) if is_flat else (column_lapping, column_lap, 1, stride)
        )
        for at in range(corner, corner + length * along, along):
            for distance in range(lap):
                gaps[distance] = plane[at - (distance + 1) * across] - plane[at + distance * across]
            for distance in range(lap):
                shift = float32(0)
                for other in range(lap):
                    shift += lapping[distance * lap + other] * gaps[other]
                plane[at - (distance + 1) * across] += shift
                plane[at + distance * across] -= shift
