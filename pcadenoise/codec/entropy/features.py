"""The tables that turn a level's place and its neighbours into features. All of them are part of the format.

A level is a multiple of the quantiser's step. Under the trellis it is coded as an index of half its size; a plain
level is its own index. Context is kept in half indices either way, and called a magnitude.
"""

import functools

import numpy as np

from pcadenoise.codec.transform.geometry import scans
from pcadenoise.codec.transform.trellis import NEXT_STATE
from pcadenoise.core.arrays import Array

# Kinds of plane: transformed ones of several rows or one; untransformed scores; plain integers; small tables.
KINDS = 5
PATCHES, SIGNAL_PATCHES, DIRECT, PLAIN, TABLE = range(KINDS)
QUESTIONS = 4  # each kind has a network for each
MAGNITUDE, SIGN, COUNT, SPLIT = range(QUESTIONS)

MARGIN = 2  # of zeros around a leaf's magnitudes and signs, so that neighbours need no test
SIGNAL_STRIDE = 4  # one row is read as if it were folded at this length, so its neighbours are the last nine entries
BANDS = 64

# What `scan_entries` holds for each entry of a scan.
FIELDS = 5
OFFSET, DOWN, ALONG, BAND, PLACE = range(FIELDS)

LARGEST_MEAN = 511
_FIRST_INDICES = [0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32]
_LOGARITHMS = [((16 + mean) ** 4).bit_length() - 17 for mean in range(0, 8 * (LARGEST_MEAN + 1), 8)]
_TABLES = [
    np.minimum(_LOGARITHMS, 31),  # a mean magnitude, in 16ths, as a feature: four values to an octave
    np.minimum(np.minimum(np.arange(LARGEST_MEAN + 1), 12 + np.arange(LARGEST_MEAN + 1) // 4), 31),  # a sum, likewise
    np.clip(np.arange(256) - 128, 0, 31),  # any number from −128 on, likewise
    np.searchsorted([1, 2, 3, 5, 8, 14, 30, 80, 300], np.arange(2**12 + 1)),  # how much of a run is left
    # An index, less any low bits, is a symbol and some plain bits. The last symbol's are counted in unary.
    np.searchsorted(_FIRST_INDICES, np.arange(33), "right") - 1,
    np.array(_FIRST_INDICES),
    np.array([0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 5]),
    NEXT_STATE.ravel(),
]
LOOKUP = np.concatenate(_TABLES).astype(np.int8)
_STARTS = np.cumsum([0, *map(len, _TABLES)]).tolist()
OF_MEAN, OF_SUM, _CLIPPED, OF_REST, SYMBOL_OF, FIRST_INDEX, PLAIN_BITS, STATE_AFTER, _ = _STARTS
CLIPPED = _CLIPPED + 128


@functools.cache
def scan_entries(row_root: int, column_root: int, is_leaf: bool) -> Array:
    """(entries, FIELDS), beside `scans`. The offset is into a leaf's magnitudes, which have the margin."""
    starts, places = scans(row_root, column_root)
    row_order, column_order = (
        each.ravel().repeat(1 << np.indices(starts.shape).sum(axis=0).ravel()) for each in np.indices(starts.shape)
    )
    down, along = places.astype(int).T
    band = np.where(row_order, 8 * (down << 3 >> row_order) + (along << 3 >> column_order), along << 6 >> column_order)
    place = 5 * np.searchsorted([0, 1, 2, 5], down) + np.searchsorted([0, 1, 2, 5], along)
    offset = down * ((1 << column_order) + 2 * MARGIN) + along
    return np.stack([offset, down, along, band * is_leaf, place * is_leaf], axis=1).astype(np.int16)
