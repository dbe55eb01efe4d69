"""The encoder's choice of patches: the sizes are tried at every place, and the cheapest tree is kept."""

from typing import NamedTuple

import numpy as np

from pcadenoise.codec.pointers import pointers
from pcadenoise.codec.transform.bases import analysis_basis
from pcadenoise.codec.transform.casts import float32
from pcadenoise.codec.transform.geometry import LEAF, SPLIT_COLUMNS, SPLIT_ROWS, Geometry, halves, pack, unpack
from pcadenoise.codec.transform.vectors import rough_log2
from pcadenoise.codec.transform.weighting import FLAT, Curve, Weighting
from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.compiled import uncounted_kernel

# A score of x steps is taken to cost log2(1 + SLOPE |x|) bits, and a patch PATCH_BITS more.
SLOPE = float32(1.9)
PATCH_BITS = float32(2)
LONGEST_RATIO = 3  # in orders: longer patches are seldom chosen, and are the slowest to try
STRIP = 2**17  # samples tried at a time, so that their scores stay in the cache


class Trial(NamedTuple):
    """How the patches of some planes are tried."""

    curve: Curve = FLAT
    is_smooth: bool = False  # the upper half of the frequencies is empty, and is left out


def estimated_bits(scores: Array) -> Array:
    """What each row of scores, in steps, is taken to cost as a patch."""
    bits = np.ones(len(scores), np.float32)
    _turn_into_bits(
        (bits, scores.reshape(-1), np.empty(2 * scores.shape[1], np.float32)), len(scores), 1, 1, scores.shape[1]
    )
    return bits


def choose_trees(
    margined: Array, geometry: Geometry, trial: Trial, weighting: Weighting | None = None
) -> tuple[list[Array], Array]:
    """The cheapest tree for each of some planes that are in steps and `with_margins`, and their estimated bits."""
    (rows, columns), count = geometry.axes, len(margined)
    roots = [-(-axis.padded >> axis.root) for axis in geometry.axes]
    finest = (root << axis.root - axis.finest for root, axis in zip(roots, geometry.axes, strict=True))
    splits = np.zeros((len(rows.orders), len(columns.orders), count, *finest), np.uint8)
    leaf_bits = _leaf_bits(margined, geometry, trial, weighting)
    best: dict[Shape, Array] = {}
    for row_order in rows.orders:
        for column_order in columns.orders:
            height, width = roots[0] << rows.root - row_order, roots[1] << columns.root - column_order
            whole_rows, whole_columns = rows.padded >> row_order, columns.padded >> column_order
            options = np.full((3, count, height, width), np.inf, np.float32)
            options[LEAF, :, :whole_rows, :whole_columns] = leaf_bits.get((row_order, column_order), np.inf)
            # A patch that crosses the border must be halved, across rows first. One outside it is free.
            if row_order > rows.finest:
                parts = best[row_order - 1, column_order]
                options[SPLIT_ROWS] = parts[:, ::2] + parts[:, 1::2]
                options[SPLIT_ROWS, :, :whole_rows, whole_columns:] = np.inf
            if column_order > columns.finest:
                parts = best[row_order, column_order - 1][:, :whole_rows]
                options[SPLIT_COLUMNS, :, :whole_rows] = parts[..., ::2] + parts[..., 1::2]
            best[row_order, column_order] = least = options.min(axis=0)
            chosen = splits[row_order - rows.finest, column_order - columns.finest, :, :height, :width]
            chosen[...] = (options[LEAF] > least) * (1 + (options[SPLIT_ROWS] > least).view(np.uint8))
            least[:, -(-rows.padded >> row_order) :] = least[..., -(-columns.padded >> column_order) :] = 0
    return _trees(splits, geometry, roots), best[rows.root, columns.root].sum(axis=(1, 2))


def _leaf_bits(margined: Array, geometry: Geometry, trial: Trial, weighting: Weighting | None) -> dict[Shape, Array]:
    """For each shape that is tried, (planes, patch rows, patch columns)."""
    (rows, columns), count = geometry.axes, len(margined)
    scales: dict[Shape, Array] = {}
    for row_order in rows.orders:
        for column_order in columns.orders:
            # A narrow plane has only long patches to choose from.
            is_tried = abs(row_order - column_order) <= LONGEST_RATIO + abs(rows.root - columns.root)
            tops, lefts = (
                np.arange(axis.padded >> order) << order for axis, order in ((rows, row_order), (columns, column_order))
            )
            if is_tried and len(tops) and len(lefts):
                scale = np.ones((count, len(tops), len(lefts)), np.float32)
                if weighting:
                    scale /= weighting.steps(pack(tops[:, None], lefts, row_order, column_order))
                scales[row_order, column_order] = scale
    band = max(1, STRIP // columns.padded >> rows.root) << rows.root if count == 1 else rows.padded << rows.root
    scratch = np.empty(2 * columns.padded, np.float32)
    for top in range(0, rows.padded, band):
        strip = margined[:, top : top + band + 2 * rows.lap]
        for column_order in sorted({orders[1] for orders in scales}):
            across = _kept(column_order, columns.lap, trial)
            windows = _windows(strip, 2, column_order, columns.lap)
            half_done = np.empty((*windows.shape[:3], len(across)), np.float32)
            if windows.shape[1] < 16:
                np.matmul(np.ascontiguousarray(windows), across.T, out=half_done)
            else:  # a column of patches at a time, which spares the copy
                np.matmul(windows.swapaxes(1, 2), across.T, out=half_done.swapaxes(1, 2))
            half_done = half_done.reshape(*strip.shape[:2], -1)
            for row_order in (orders[0] for orders in scales if orders[1] == column_order):
                down = _kept(row_order, rows.lap, trial)
                scores = down @ _windows(half_done, 1, row_order, rows.lap) if row_order else half_done * down
                entries = scales[row_order, column_order][:, top >> row_order : top + band >> row_order].reshape(-1)
                _turn_into_bits(
                    (entries, scores.reshape(-1), scratch), len(entries), windows.shape[2], len(down), len(across)
                )
    return scales


def _kept(order: int, lap: int, trial: Trial) -> Array:
    return analysis_basis(order, lap, trial.curve)[: max(1, 1 << order >> trial.is_smooth)]


def _windows(whole: Array, axis: int, order: int, lap: int) -> Array:
    """A view of a contiguous array in which `axis` becomes two: the patches, and their samples with the laps."""
    shape, counts = whole.shape, (whole.shape[axis] - 2 * lap >> order, (1 << order) + 2 * lap)
    strides = (*whole.strides[:axis], whole.strides[axis] << order, *whole.strides[axis:])
    return np.ndarray((*shape[:axis], *counts, *shape[axis + 1 :]), whole.dtype, whole, 0, strides)


@uncounted_kernel
def _turn_into_bits(arrays: tuple[Array, ...], count: int, in_row: int, height: int, width: int) -> None:
    """Turn each of `count` patches' entries from the factor on its scores into their cost."""
    (entries, scores, scratch), length = pointers(arrays), in_row * width
    for first in range(0, count, in_row):
        for patch in range(in_row):
            for column in range(patch * width, patch * width + width):
                scratch[column], scratch[length + column] = SLOPE * entries[first + patch], 0
        for start in range(first * height * width, (first + in_row) * height * width, length):
            for column in range(length):
                scratch[length + column] += rough_log2(float32(1) + scratch[column] * abs(scores[start + column]))
        for patch in range(in_row):
            total = PATCH_BITS
            for column in range(patch * width, patch * width + width):
                total += scratch[length + column]
            entries[first + patch] = total


def _trees(splits: Array, geometry: Geometry, roots: list[int]) -> list[Array]:
    """Follows `splits` down from all roots at once, and then sorts the nodes by their paths."""
    (rows, columns), count = geometry.axes, splits.shape[2]
    planes, tops, lefts = np.indices((count, *roots)).reshape(3, -1)
    nodes, paths = pack(tops << rows.root, lefts << columns.root, rows.root, columns.root), np.arange(len(planes)) << 16
    found, turn = [], 1 << 15
    while len(nodes):
        top, left, row_order, column_order = unpack(nodes)
        is_inside, plane = (top < rows.padded) & (left < columns.padded), (paths >> 16) // (roots[0] * roots[1])
        split = splits[
            row_order - rows.finest, column_order - columns.finest, plane, top >> row_order, left >> column_order
        ]
        found.append(np.array([nodes | split, paths, plane])[:, is_inside])
        parents = np.flatnonzero(is_inside & (split > 0))
        nodes = np.concatenate(halves(nodes[parents], split[parents].astype(np.int64)))
        paths, turn = np.concatenate([paths[parents], paths[parents] + turn]), turn >> 1
    nodes, paths, planes = np.concatenate(found, axis=1)
    return np.split(nodes[np.argsort(paths, kind="stable")], np.bincount(planes).cumsum()[:-1])
