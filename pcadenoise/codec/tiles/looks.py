"""A photo's weighting: what the encoder chooses, and its fields.

People see an error less in colour than in brightness, less at high frequencies, and less in texture than beside it.
"""

import numpy as np

from pcadenoise.codec.tiles.integers import decode_integers, encode_integers
from pcadenoise.codec.transform.weighting import CELL_CODES, CELL_ORDER, Weighting
from pcadenoise.codec.wire import Reader, numbers, require, string
from pcadenoise.core.arrays import Array, Shape

# These were tuned on photos for the fewest bytes at equal SSIMULACRA 2, with a fifth as much weight on equal PSNR: that
# measure alone would give up fine detail and colour that people do see.
COLOURS = (32, 22)
CURVES = ((20, 16), (52, 16))  # flatter still: foliage and cloth looked soft beside AVIF's
BIT_COST = 0.7  # likewise: cheaper bits keep more of a texture's energy
MASKING = 0.28  # an error's weight falls as this power of the variance around it
QUIET = 0.02  # of white: texture with a smaller standard deviation hides nothing
MEAN_WEIGHT = 0.45  # a weighted photo takes about the bytes of a plain one with so much of its contrast
LUMA = np.array([0.27, 0.65, 0.08], np.float32)

MOST_SETTING = 2**12


def choose_weighting(values: Array) -> Weighting:
    """For a picture's (channels, rows, columns), whose white is 1."""
    luma = np.tensordot(LUMA, values, 1) if len(values) == 3 else values[0]
    small = _means(np.pad(luma, [(0, -extent % (1 << CELL_ORDER)) for extent in luma.shape], "symmetric"), 2)
    variance = np.maximum(_means(small * small, 4) - _means(small, 4) ** 2, 0)
    # The mean is of weights, so the quiet parts of a cell count most: ringing would show there.
    weights = _means(1 / (1 + variance / QUIET**2), 2**CELL_ORDER // 8) ** MASKING
    codes = np.rint(-1.5 * np.log2(weights))
    return Weighting(COLOURS, CURVES, codes.clip(0, CELL_CODES - 1).astype(np.int64))


def _means(plane: Array, side: int) -> Array:
    rows = plane.reshape(-1, side, plane.shape[1]).mean(axis=1)
    return rows.reshape(len(rows), -1, side) @ np.full(side, 1 / side, np.float32)


def weighting_fields(weighting: Weighting) -> bytes:
    first, others = weighting.curves
    return numbers(*weighting.colours, *first, *others) + string(encode_integers(weighting.cells[None]))


def read_weighting(reader: Reader, planes: Shape) -> Weighting:
    colours, first, others = ((reader.number(MOST_SETTING), reader.number(MOST_SETTING)) for _ in range(3))
    require(planes[0] in (1, len(LUMA)), "a weighted tile is no picture")
    cells = decode_integers(reader.inner(), (1, *(-(-extent >> CELL_ORDER) for extent in planes[1:])))[0]
    require(cells.max() < CELL_CODES, "a cell's step is out of range")
    return Weighting(colours, (first, others), cells.astype(np.int64))
