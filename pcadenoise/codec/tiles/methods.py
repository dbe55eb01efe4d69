"""How a tile's bytes begin: the method that coded its samples, and the samples that are exceptions to it."""

from enum import IntEnum
from typing import Any

import numpy as np

from pcadenoise.codec.wire import Reader, little_endian, numbers, packed
from pcadenoise.core.arrays import Array


class Method(IntEnum):
    PACKED = 0  # the samples' bytes
    INDEXED = 1  # a palette, and a byte for each position
    INTEGERS = 2  # predicted; for floats, their bits
    FRACTIONS = 3  # floats that are integers over one divisor
    SEPARABLE = 4  # scores on the tile's own separable basis
    PATCHWISE = 5  # scores on the file's basis of whole patches
    GRID = 6  # predicted multiples of a spacing
    CORRECTED = 7  # SEPARABLE, plus multiples of a spacing
    VARYING = 8  # predicted, with misses in multiples of a spacing that varies from cell to cell
    WEIGHTED = 9  # SEPARABLE, with steps that vary with colour, frequency and place


EXACT_METHODS = Method.FRACTIONS + 1


def opening(method: Method, samples: Array | None = None, exceptions: Array | None = None) -> bytes:
    """`exceptions` marks the `samples` (channels, *space) that are stored as they are: gaps, and strays."""
    if samples is None or exceptions is None or not exceptions.any():
        return numbers(2 * method)
    return (
        numbers(2 * method + 1) + packed(np.packbits(exceptions).tobytes()) + packed(little_endian(samples[exceptions]))
    )


def read_exceptions(reader: Reader, dtype: np.dtype[Any], count: int) -> tuple[Array, Array]:
    """Which of `count` samples are exceptions, and their values."""
    marks = np.unpackbits(reader.packed_array(np.dtype(np.uint8), (-(-count // 8),)), count=count).view(bool)
    return marks, reader.packed_array(dtype, (int(np.count_nonzero(marks)),))
