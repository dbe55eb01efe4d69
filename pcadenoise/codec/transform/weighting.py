"""Steps that vary with colour, frequency and place, so that a photo's bytes go where people look."""

import functools
from dataclasses import dataclass

import numpy as np

from pcadenoise.codec.transform.geometry import unpack
from pcadenoise.core.arrays import Array

# The format's constants.
CELL_ORDER = 5  # cells of 32×32 positions share a step
CELL_CODES = 16
CELL_WEIGHTS = np.rint(2**16 * 2.0 ** (-np.arange(CELL_CODES) * 2 / 3)).astype(
    np.int64
)  # a code is a third of an octave
UNIT = 16  # of the colours' steps and of the curves' numbers
# Red, green and blue in a unit of brightness, of red against green, and of blue against yellow.
OPPONENTS = np.array([[1, 1, 1], [1.25, -0.5, 0], [-0.25, -0.125, 1.5]]) / 2

Curve = tuple[int, int]  # how steeply the step rises with frequency, and how soon it levels off
FLAT: Curve = (0, 0)


@dataclass(frozen=True, eq=False)
class Weighting:
    colours: tuple[int, int]  # the steps of the two opponent colours
    curves: tuple[Curve, Curve]  # of the first plane, and of the others
    cells: Array  # (rows, columns) codes

    def to_channels(self, count: int) -> Array:
        """The matrix that turns a row of weighted channels into the picture's."""
        if count != len(OPPONENTS):
            return np.eye(count, dtype=np.float32)
        return (OPPONENTS * np.array([[UNIT, *self.colours]]).T / UNIT).astype(np.float32)

    def steps(self, nodes: Array) -> Array:
        """Each node's factor on the step. Its error counts by the mean weight of the cells that it touches."""
        top, left, row_order, column_order = unpack(nodes)
        height, width = self.cells.shape
        first_row, first_column = np.minimum(top >> CELL_ORDER, height - 1), np.minimum(left >> CELL_ORDER, width - 1)
        end_row = np.minimum(first_row + 1 + ((1 << row_order) - 1 >> CELL_ORDER), height)
        end_column = np.minimum(first_column + 1 + ((1 << column_order) - 1 >> CELL_ORDER), width)
        sums = self._sums
        total = sums[end_row, end_column] - sums[first_row, end_column] - sums[end_row, first_column]
        total += sums[first_row, first_column]
        return np.sqrt((end_row - first_row) * (end_column - first_column) * CELL_WEIGHTS[0] / total).astype(np.float32)

    @functools.cached_property
    def _sums(self) -> Array:
        return np.pad(CELL_WEIGHTS[self.cells].cumsum(axis=0).cumsum(axis=1), (1, 0))


def along_curve(curve: Curve, side: int) -> Array:
    """The factor on the step of each of a patch's cosines, as a column."""
    frequencies = (np.arange(side)[:, None] + 0.25) / side
    return (1 + curve[0] * frequencies / (UNIT + curve[1] * frequencies)).astype(np.float32)
