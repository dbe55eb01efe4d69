"""Arithmetic on small matrices, each held in the top left corner of a padded workspace."""

import math

import numpy as np
from numpy.typing import NDArray

from pcadenoise.core.compiled import has_wide_registers, subkernel
from pcadenoise.denoising.lanes import LANES, broadcast, clear, load, splat, store, total
from pcadenoise.denoising.registers import multiply_block, transpose_square

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]

IS_WIDE = has_wide_registers()
PIVOTS_AT_ONCE = 4


def padded(length: int) -> int:
    """The length rounded up to whole vectors."""
    return -(-length // LANES) * LANES


def aligned(*shape: int) -> Floats:
    """An array, not filled, that starts a cache line."""
    buffer = np.empty(math.prod(shape) + LANES, np.float32)
    skip = -(buffer.ctypes.data // buffer.itemsize) % LANES
    return buffer[skip : skip + math.prod(shape)].reshape(shape)


def workspace(*shape: int) -> Floats:
    """Zeros for matrices of up to `shape[-2:]`, padded, with each row starting a cache line."""
    *count, rows, columns = shape
    matrices = aligned(*count, padded(rows), padded(columns) + LANES)
    matrices.fill(0)
    return matrices


def in_workspace(matrix: NDArray[np.floating]) -> Floats:
    """A padded copy of the matrix, or of a stack of them."""
    copy = workspace(*matrix.shape)
    copy[..., : matrix.shape[-2], : matrix.shape[-1]] = matrix
    return copy


@subkernel
def multiply(left: Floats, right: Floats, out: Floats, rows: int, inner: int, columns: int) -> None:
    """out (rows, columns) = left (rows, inner) @ right (inner, columns)."""
    # A block has as many sums as fit in the registers.
    if IS_WIDE:
        for column in range(0, columns, 2 * LANES):
            for row in range(0, rows, 8):
                if columns - column > LANES:
                    multiply_block(left, right, out, (row, column), inner, 8, 2)
                else:
                    multiply_block(left, right, out, (row, column), inner, 8, 1)
        return
    rows += rows % 2
    sixes = rows - (0, 8, 4)[rows % 6 // 2]  # none, two or one block of four fills the rest
    for column in range(0, columns, LANES):
        for row in range(0, sixes, 6):
            multiply_block(left, right, out, (row, column), inner, 6, 1)
        for row in range(max(sixes, 0), rows, 4):
            multiply_block(left, right, out, (row, column), inner, 4, 1)


@subkernel
def transpose(matrix: Floats, out: Floats, rows: int, columns: int) -> None:
    """out (columns, rows) = matrix (rows, columns) transposed."""
    for row in range(0, rows, LANES):
        for column in range(0, columns, LANES):
            transpose_square(matrix, (row, column), out)


@subkernel
def rescale(matrix: Floats, scale: float, diagonal: float, out: Floats, size: int) -> None:
    """out (size, size) = scale * matrix + diagonal * identity."""
    for column in range(0, size, LANES):
        for row in range(size):
            store(out, (row, column), splat(scale) * load(matrix, (row, column)))
    add_to_diagonal(out, diagonal, size)


@subkernel
def add_scaled(matrix: Floats, other: Floats, scale: float, size: int) -> None:
    """matrix (size, size) += scale * other."""
    for column in range(0, size, LANES):
        for row in range(size):
            store(matrix, (row, column), load(matrix, (row, column)) + splat(scale) * load(other, (row, column)))


@subkernel
def sum_of_squares(matrix: Floats, rows: int, columns: int) -> float:
    squares = splat(0)
    for row in range(rows):
        for column in range(0, columns, LANES):
            squares += load(matrix, (row, column)) * load(matrix, (row, column))
    return total(squares)


@subkernel
def add_to_diagonal(matrix: Floats, amount: float, size: int) -> None:
    for row in range(size):
        matrix[row, row] += amount


@subkernel
def trace(matrix: Floats, size: int) -> float:
    found = 0.0
    for row in range(size):
        found += matrix[row, row]
    return found


@subkernel
def sweep(matrix: Floats, scratch: Floats, size: int) -> None:
    """Replace a positive definite (size, size) matrix by minus its inverse: the sweep operator, four pivots a time.

    The matrix stays symmetric, so a pivot's row also serves as its column. The other rows get the very updates that
    one pivot at a time would make, as in Cholesky's method: going by the inverse of four would square the round-off.
    """
    for first in range(0, size, PIVOTS_AT_ONCE):
        for pivot in range(first, first + PIVOTS_AT_ONCE):
            _sweep_rows(matrix, pivot, first, size, scratch)
        for column in range(0, size, LANES):
            at_pivots = _lanes_between(first - column, first - column + PIVOTS_AT_ONCE)
            done0, done1 = load(matrix, (first, column)), load(matrix, (first + 1, column))
            done2, done3 = load(matrix, (first + 2, column)), load(matrix, (first + 3, column))
            new0, new1 = load(scratch, (4, column)), load(scratch, (5, column))
            new2, new3 = load(scratch, (6, column)), load(scratch, (7, column))
            for row in range(size):
                entries = clear(load(matrix, (row, column)), at_pivots)
                entries = entries - broadcast(scratch, (0, row)) * new0 - broadcast(scratch, (1, row)) * new1
                entries = entries - broadcast(scratch, (2, row)) * new2 - broadcast(scratch, (3, row)) * new3
                store(matrix, (row, column), entries)
            for step, done in enumerate((done0, done1, done2, done3)):
                store(matrix, (first + step, column), done)


@subkernel
def _sweep_rows(matrix: Floats, pivot: int, first: int, size: int, updates: Floats) -> None:
    """Sweep one pivot through the four rows from `first` alone. Its row, before and after, is noted in `updates`."""
    scale = splat(np.float32(1) / matrix[pivot, pivot] if pivot < size else np.float32(0))
    factors = (
        broadcast(matrix, (pivot, first)),
        broadcast(matrix, (pivot, first + 1)),
        broadcast(matrix, (pivot, first + 2)),
        broadcast(matrix, (pivot, first + 3)),
    )
    for column in range(0, size, LANES):
        at_pivot = _lanes_between(pivot - column, pivot - column + 1)
        at_later_pivots = _lanes_between(pivot - column + 1, first - column + PIVOTS_AT_ONCE)
        old_row = load(matrix, (pivot, column))
        new_row = (clear(old_row, at_pivot) + clear(splat(-1), ~at_pivot)) * scale
        for step in range(PIVOTS_AT_ONCE):
            entries = clear(load(matrix, (first + step, column)), at_pivot)
            store(matrix, (first + step, column), entries - factors[step] * new_row)
        store(matrix, (pivot, column), new_row)
        store(updates, (pivot - first, column), old_row)
        store(updates, (pivot - first + PIVOTS_AT_ONCE, column), clear(new_row, at_later_pivots))


@subkernel
def _lanes_between(first: int, end: int) -> int:
    return (1 << end) - (1 << first) if 0 <= first < LANES else 0
