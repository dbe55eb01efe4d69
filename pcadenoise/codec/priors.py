"""The entropy model's weights at the start of a stream. They adapt from the first decision on.

Starting from these rather than from zeros saves the bytes of learning, which matters in small files. They are the mean
of where adaptation ends on scikit-image's sample pictures. They are part of the format: changing one breaks every file.
"""

import functools

import numpy as np

from pcadenoise.codec.arithmetic import FEATURES, FIRST_RATE, ONE, RATE, UNARY_ROWS
from pcadenoise.codec.contexts import (
    ACROSS,
    ANY,
    DIRECT,
    GROUPS,
    INTERIOR,
    LARGE,
    LAST,
    LEFT_COLUMN,
    MEAN,
    PLAIN,
    ROWS,
    SIDE,
    SIGN,
    SMALL,
    SPLIT,
    TOP_ROW,
)
from pcadenoise.core.arrays import Array

UNIT = 64

# (groups, row, a weight for each feature in 64ths). A magnitude's later rows repeat the last that is given.
PRIORS = (
    ((MEAN,), SMALL, (29, 17, 4, 8, 9, -9, 2, -2, 10, -13, 4, 6, 0, -29, 21, 0)),
    ((MEAN,), SMALL + 1, (-46, 0, 16, 6, 3, 11, -9, 9, 3, -13, 12, 16, 0, 46, 43, 0)),
    ((MEAN,), SMALL + 2, (12, 12, 11, 12, 8, 3, -9, -9, -2, -16, 7, 21, 0, -12, 23, 0)),
    ((TOP_ROW, LEFT_COLUMN), SMALL, (-127, 11, 6, 1, 0, 5, 3, 39, 22, -25, 4, 5, -11, 25, -2, -10)),
    ((TOP_ROW, LEFT_COLUMN), SMALL + 1, (-197, 6, 2, 4, 1, 2, 3, 36, 21, -15, 2, 10, -26, 8, -9, -11)),
    ((TOP_ROW, LEFT_COLUMN), SMALL + 2, (-110, 6, 0, 4, 2, -3, 0, 20, 18, -14, 4, 16, -46, -3, -14, -6)),
    ((INTERIOR,), SMALL, (-172, 2, 9, -3, -6, 4, 3, 40, 19, -13, 7, -10, 15, 31, 9, 2)),
    ((INTERIOR,), SMALL + 1, (-332, -3, 7, -3, -4, 2, 3, 53, 21, -3, 6, -3, 7, 16, 6, -5)),
    ((INTERIOR,), SMALL + 2, (-236, 0, 12, 0, -1, 1, -1, 32, 18, -3, 1, 22, -42, 3, -6, -8)),
    ((DIRECT,), SMALL, (-178, 11, 1, 3, -8, -5, 36, 9, 43, -13, 2, 0, 0, 29, 0, -14)),
    ((DIRECT,), SMALL + 1, (-227, 15, 1, -6, -6, -2, 39, 32, 1, -7, 5, 0, 0, 10, 0, -2)),
    ((DIRECT,), SMALL + 2, (-88, 11, 1, -13, -8, 0, 8, 22, -10, -4, 8, 0, 0, 0, 0, -6)),
    ((PLAIN,), SMALL, (-58, 2, -2, -1, -4, 4, 3, 18, 41, -14, 11, 0, 0, 58, 0, -12)),
    ((PLAIN,), SMALL + 1, (-144, 2, 0, -5, -6, 5, 3, 18, 60, -15, 11, 0, 0, 144, 0, -3)),
    ((PLAIN,), SMALL + 2, (-66, 10, 7, -8, -4, 4, 11, 11, 19, -11, 1, 0, 0, 66, 0, -8)),
    ((SIDE,), SMALL, (-105, 31, -7, 46, 22, 0, 0, -14, -14, 26, 1, 0, 0, 105, 0, 38)),
    ((SIDE,), SMALL + 1, (-48, 1, 5, 26, 1, 0, 0, 3, 3, 0, 1, 0, 0, 48, 0, 16)),
    ((SIDE,), SMALL + 2, (44, 13, 19, 2, -6, 0, 0, -7, -7, -7, 0, 0, 0, -44, 0, -9)),
    (range(GROUPS), LARGE, (-199, 24, 13, 9, 4, 9, 12, 1, 2, 7, 9, 5, 20, 6, -8, 15)),
    (range(GROUPS), LARGE + 1, (-211, 10, 4, 2, -2, 2, 8, 35, 15, -12, 5, 14, -22, -1, -10, 8)),
    (range(GROUPS), LARGE + 2, (-172, 1, -2, -1, -5, -4, 6, 40, 19, -15, 6, 18, -32, 0, -13, 11)),
    (range(GROUPS), LARGE + 3, (-80, -3, -6, -1, -6, -7, 0, 18, 29, -14, 7, 19, -34, 0, -9, 8)),
    ((MEAN,), LAST, (53, 5, 4, -6, -3, -27, 8, -11, 5, 4, -28, 5, 0, -62, -73, 0)),
    ((TOP_ROW, LEFT_COLUMN, INTERIOR), LAST, (-34, -2, -8, -4, -3, -6, 4, 1, -6, -35, -69, -35, 4, -24, -41, 25)),
    ((MEAN,), ANY, (-9, 9, 19, 22, 19, 15, -5, 8, 7, -11, 0, 9, 0, 9, 114, 0)),
    ((DIRECT, PLAIN, SIDE), ANY, (103, 0, 21, 18, 0, 48, 36, -16, 29, 54, 67, 0, 0, -103, 0, 0)),
    ((MEAN,), SPLIT, (-41, -4, -12, -11, -7, -8, -10, -15, -21, 36, 19, -6, -14, 38, 11, 11)),
    ((MEAN,), ACROSS, (1, 14, -14, 9, -6, 3, -4, 36, -37, 35, -17, 6, -4, 1, -1, -3)),
    ((TOP_ROW,), SIGN, (5, 8, 1, 0, -5, -6, -2, -2, -2, 0, -2, -1, -17, 0, -24, 0)),
    ((LEFT_COLUMN,), SIGN, (7, 4, -2, 0, -7, -3, -3, -2, -2, 0, -3, -18, -1, -19, -1, 0)),
    ((INTERIOR,), SIGN, (1, 0, 0, 0, 4, 5, -7, -12, -10, 0, -6, -13, -15, -8, -8, 0)),
)


@functools.cache
def first_weights() -> Array:
    """(2 × GROUPS × ROWS, FEATURES + 1): for the first plane of a kind, and the same for the later ones."""
    weights = np.zeros((2, GROUPS, ROWS, FEATURES + 1), np.int32)
    for groups, row, values in PRIORS:
        stop = (row // UNARY_ROWS + 1) * UNARY_ROWS if row < SIGN else row + 1
        weights[:, list(groups), row:stop, :FEATURES] = np.array(values) * (ONE**2 // UNIT)
    weights[..., RATE] = FIRST_RATE
    return weights.reshape(-1, FEATURES + 1)
