"""Planes of integers, stored exactly: each sample is predicted from its neighbours, and the miss is coded.

The prediction is the sample to the left (or, in the first column, above) plus a weighted sum of how the taps differ
from that same sample of their own plane. The weights are fitted for each plane by least squares.
"""

import numpy as np

from pcadenoise.codec.compiling import inlined
from pcadenoise.codec.contexts import PLAIN
from pcadenoise.codec.geometry import Geometry
from pcadenoise.codec.stream import Stream
from pcadenoise.codec.wire import Reader, numbers, packed, require, signed
from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.compiled import kernel

BITS = 24  # that are predicted; lower bytes of wider numbers are packed as they are
MOST_PRECISION = 12  # fractional bits of a weight
FITTED_SAMPLES = 2**12

# (planes back, rows down, columns along)
_OWN = [(-1, 0), (-1, 1), (-1, -1), (0, -2), (-2, 0), (-2, 1), (-1, -2), (-1, 2)]
PICTURE_TAPS = np.array(
    [(0, *tap) for tap in _OWN]
    + [(1, *tap) for tap in [(0, 0), *_OWN[:5], (0, 1), (1, 0)]]
    + [(2, *tap) for tap in [(0, 0), *_OWN[:3]]]
    + [(back, *tap) for back in range(3, 7) for tap in [(0, 0), (-1, 0)]]
)
SIGNAL_TAPS = np.array(
    [(0, 0, -lag) for lag in range(2, 25)]
    + [(back, 0, along) for back in (1, 2) for along in (0, 1, -2, -3)]
    + [(back, 0, 0) for back in range(3, 13)]
)
REACH = 24  # of any tap along a row; across rows it is 2


def encode_integers(planes: Array) -> bytes:
    """Planes (count, rows, columns) of any integer dtype."""
    origin = int(planes.min())
    offsets = (planes - planes.dtype.type(origin)).view(f"u{planes.itemsize}")
    factor = _common_factor(offsets.ravel())
    offsets = offsets // factor if factor > 1 else offsets
    low_bytes = max(0, -(-(int(offsets.max()).bit_length() - BITS) // 8))
    lower = b"".join(packed((offsets >> 8 * place).astype(np.uint8).tobytes()) for place in range(low_bytes))
    upper = (offsets >> 8 * low_bytes).astype(np.int32, order="C")

    precision = min(MOST_PRECISION, upper[0].size.bit_length() // 2 + int(upper.max()).bit_length() // 8 - 1)
    precision = max(precision, 1)
    taps, stream = _taps(upper.shape), Stream()
    weights = np.array([_fit(upper, index, taps, precision) for index in range(len(upper))], np.int32)
    stream.write_table(weights)
    for index, own in enumerate(weights):
        misses = np.empty(upper.shape[1:], np.int32)
        _predict(upper, index, taps[own != 0], own[own != 0], precision, misses, False)
        write_plain(stream, misses)
    return signed(origin) + numbers(factor, low_bytes, precision) + lower + stream.finish()


def decode_integers(reader: Reader, shape: Shape) -> Array:
    """The planes as uint64, to be cast to their dtype: negative numbers have wrapped around."""
    origin, factor = reader.signed(), reader.number(2**64 - 1)
    low_bytes, precision = reader.number(5), reader.number(MOST_PRECISION)
    lower = [reader.packed_array(np.dtype(np.uint8), shape) for _ in range(low_bytes)]
    taps, stream, upper = _taps(shape), Stream(reader.rest()), np.zeros(shape, np.int32)
    for index, own in enumerate(stream.read_table(shape[0], len(taps))):
        _predict(upper, index, taps[own != 0], own[own != 0], precision, read_plain(stream, shape[1:]), True)
    require(upper.min() >= 0 and upper.max() < 2**BITS, "a sample is out of range")
    planes = upper.astype(np.uint64)
    for part in reversed(lower):
        planes = planes << 8 | part
    return planes * np.uint64(factor) + np.uint64(origin % 2**64)


def write_plain(stream: Stream, plane: Array) -> None:
    stream.plane(Geometry.of(*plane.shape), PLAIN, np.ascontiguousarray(plane, np.int32))


def read_plain(stream: Stream, shape: Shape) -> Array:
    plane = np.zeros(shape, np.int32)
    stream.plane(Geometry.of(*shape), PLAIN, plane)
    return plane


def _taps(shape: Shape) -> Array:
    taps = PICTURE_TAPS if shape[1] > 1 else SIGNAL_TAPS
    return taps[taps[:, 0] < shape[0]]


def _common_factor(offsets: Array) -> int:
    """Samples often sit on a coarser grid than their dtype's: 24-bit audio in 32 bits, 8-bit pictures in 16."""
    return 1 if np.gcd.reduce(offsets[:: len(offsets) // 256 + 1]) == 1 else int(np.gcd.reduce(offsets)) or 1


def _fit(planes: Array, index: int, taps: Array, precision: int) -> Array:
    """Integer weights for one plane, from samples whose taps all lie inside it."""
    _, height, width = planes.shape
    usable, weights = taps[:, 0] <= index, np.zeros(len(taps))
    (_, top, left), (_, below, beyond) = -taps.min(axis=0), taps.max(axis=0)
    inner_height, inner_width = height - top - below, width - left - beyond
    if min(inner_height, inner_width) < 1 or inner_height * inner_width < 8 * len(taps):
        weights[0] = 0.5 * (height > 1)
        return np.rint(weights * 2**precision)
    rows, columns = np.divmod(
        np.arange(0, inner_height * inner_width, inner_height * inner_width // FITTED_SAMPLES | 1), inner_width
    )
    places, flat = (index * height + rows + top) * width + columns + left, planes.ravel()
    bases = places - taps[usable, :1] * height * width
    inputs = (flat[bases + taps[usable, 1:2] * width + taps[usable, 2:]] - flat[bases - 1]).astype(float)
    wanted = (flat[places] - flat[places - 1]).astype(float)
    # Bits follow the logarithm of a miss, so busy places must not outweigh the quiet ones.
    activity = np.abs(inputs[:4]).mean(axis=0)
    weighted = inputs / (activity + activity.mean() / 2 + 1) ** 2
    gram = weighted @ inputs.T
    weights[usable] = np.linalg.solve(gram + np.eye(len(gram)) * (1e-9 * gram.max() + 1e-3), weighted @ wanted)
    return np.rint(weights.clip(-64, 64) * 2**precision)


@kernel
def _predict(
    planes: Array, index: int, taps: Array, weights: Array, precision: int, misses: Array, is_decoding: bool
) -> None:
    """Fill `misses` from a plane or, when decoding, the plane from `misses`. A tap outside the planes adds nothing."""
    _, height, width = planes.shape
    flat, behind, offsets = planes.reshape(-1), np.empty(len(taps), np.int64), np.empty(len(taps), np.int64)
    is_usable, reach = True, 2 if height > 1 else REACH
    for tap in range(len(taps)):
        behind[tap] = taps[tap, 0] * height * width
        offsets[tap] = taps[tap, 1] * width + taps[tap, 2] - behind[tap]
        is_usable &= taps[tap, 0] <= index
    for row in range(height):
        is_inner_row = is_usable and (height == 1 or 2 <= row < height - 1)
        for column in range(width):
            place = (index * height + row) * width + column
            base, total = place - (1 if column else width), 1 << precision >> 1
            is_inner = is_inner_row and reach <= column < width - 2
            prediction = 0
            if row or column:
                for tap in range(len(taps)):
                    if is_inner or _is_inside(taps[tap], index, row, column, height, width):
                        total += weights[tap] * (
                            flat[np.uint64(place + offsets[tap])] - flat[np.uint64(base - behind[tap])]
                        )
                prediction = min(max(flat[base] + (total >> precision), 0), 2**BITS - 1)
            elif index:
                prediction = flat[place - height * width]
            if is_decoding:
                flat[place] = prediction + misses[row, column]
            else:
                misses[row, column] = flat[place] - prediction


@inlined
def _is_inside(tap: Array, index: int, row: int, column: int, height: int, width: int) -> bool:
    return tap[0] <= index and 0 <= row + tap[1] < height and 0 <= column + tap[2] < width
