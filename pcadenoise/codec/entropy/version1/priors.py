"""The entropy model's weights at the start of a stream. They adapt from the first decision on.

Starting from these rather than from zeros saves the bytes of learning, which matters in small files. They are the mean
of where adaptation ends on scikit-image's samples. They are part of the format: changing one breaks every file.
"""

import functools

import numpy as np

from pcadenoise.codec.entropy.version1.arithmetic import FEATURES, FIRST_RATE, ONE, RATE, UNARY_ROWS
from pcadenoise.codec.entropy.version1.contexts import (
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
    ((MEAN,), SMALL, (33, 0, 13, 6, 5, -13, 4, -5, 10, -9, 6, 3, 0, -33, 11, 0)),
    ((MEAN,), SMALL + 1, (-38, 2, 11, 7, 6, 8, -10, 1, 5, -6, 11, 3, 0, 38, 38, 0)),
    ((MEAN,), SMALL + 2, (10, 1, 16, 12, 9, 0, -6, -7, 4, -16, 6, 14, 0, -10, 17, 0)),
    ((TOP_ROW, LEFT_COLUMN), SMALL, (-126, 13, 3, 4, 3, 5, 3, 35, 20, -27, 8, 4, -10, 24, -2, -10)),
    ((TOP_ROW, LEFT_COLUMN), SMALL + 1, (-192, 9, 0, 5, 4, 3, 4, 31, 12, -12, 5, 7, -19, 7, -9, -13)),
    ((TOP_ROW, LEFT_COLUMN), SMALL + 2, (-106, 4, -3, 6, 4, -3, 1, 21, 11, -12, 6, 16, -44, -3, -16, -6)),
    ((INTERIOR,), SMALL, (-163, 4, 8, -1, -4, 4, 1, 37, 19, -15, 7, -13, 15, 30, 9, 4)),
    ((INTERIOR,), SMALL + 1, (-312, 0, 6, 0, -2, 2, 2, 46, 16, -2, 8, -3, 9, 15, 4, -5)),
    ((INTERIOR,), SMALL + 2, (-227, 1, 11, 2, 0, 3, -2, 29, 18, -2, 2, 25, -42, 3, -10, -11)),
    ((DIRECT,), SMALL, (-135, 10, 1, -4, -11, -8, 5, 17, 30, -18, 4, 16, -16, 26, 18, -16)),
    ((DIRECT,), SMALL + 1, (-182, 8, -1, -6, -7, -6, 18, 19, 10, -15, 9, 14, -9, 15, 2, -13)),
    ((DIRECT,), SMALL + 2, (-125, 6, -1, -12, -7, -1, 11, 26, -6, -10, 7, 4, -8, 2, -6, -6)),
    ((PLAIN,), SMALL, (-62, 3, -2, -1, -4, 1, 5, 16, 42, -18, 11, 7, -3, 62, -4, -9)),
    ((PLAIN,), SMALL + 1, (-139, 0, -1, 0, -5, -4, 17, 16, 55, -16, 13, 14, -5, 139, -9, -5)),
    ((PLAIN,), SMALL + 2, (-61, 9, 6, -6, -4, -17, 24, 9, 20, -11, 4, 25, -7, 61, -10, -9)),
    ((SIDE,), SMALL, (-16, 35, -6, 43, 24, 0, 0, -10, -10, 23, 1, 33, 33, 16, 33, 46)),
    ((SIDE,), SMALL + 1, (-7, 5, 7, 20, -1, 0, 0, 4, 4, 2, 3, 14, 14, 7, 14, 28)),
    ((SIDE,), SMALL + 2, (8, 11, 17, -1, -11, 0, 0, -4, -4, -8, 2, -16, -16, -8, -16, -26)),
    (range(GROUPS), LARGE, (-197, 24, 12, 11, 5, 7, 15, 3, -1, 3, 12, 11, 8, 6, -11, 10)),
    (range(GROUPS), LARGE + 1, (-212, 10, 3, 4, 0, 1, 8, 33, 12, -15, 9, 12, -13, -1, -1, 0)),
    (range(GROUPS), LARGE + 2, (-169, 1, -3, 1, -3, -4, 2, 33, 21, -17, 8, 10, -12, -1, 3, 2)),
    (range(GROUPS), LARGE + 3, (-66, -4, -7, 0, -5, -8, -1, 16, 26, -16, 10, 12, -14, -1, 3, 7)),
    ((MEAN,), LAST, (47, -5, -2, -7, -2, -24, 10, -11, 0, 7, -26, 5, 0, -56, -77, 0)),
    ((TOP_ROW, LEFT_COLUMN, INTERIOR), LAST, (-38, -3, -7, -4, -5, -7, 3, 1, -9, -27, -68, -45, 12, -26, -54, 33)),
    ((MEAN,), ANY, (-8, 20, 23, 22, 20, 18, -5, 5, 3, -6, 2, -1, 0, 8, 116, 0)),
    ((DIRECT, PLAIN, SIDE), ANY, (89, 6, 14, 18, 0, 59, 37, -17, 33, 53, 53, 7, -31, -89, 14, 0)),
    ((MEAN,), SPLIT, (-33, -8, -15, -11, -9, -9, -13, -16, -19, 38, 14, -7, -15, 36, 11, 11)),
    ((MEAN,), ACROSS, (1, 18, -17, 7, -4, 2, 0, 34, -33, 34, -12, 8, 2, 1, -3, -6)),
    ((TOP_ROW,), SIGN, (1, 7, 0, -1, -2, 0, -2, -3, -3, 0, -5, -2, -18, 0, -16, -2)),
    ((LEFT_COLUMN,), SIGN, (8, 0, 0, 1, 1, 1, -2, -2, -2, 1, -4, -16, 1, -12, 0, -2)),
    ((INTERIOR,), SIGN, (1, -1, 0, -1, 3, 4, -8, -10, -8, 0, -5, -9, -10, -8, -7, -5)),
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
