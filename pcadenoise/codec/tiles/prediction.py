"""Planes of integers, stored exactly: each sample is predicted from its neighbours, and the miss is coded.

The prediction is the sample to the left (or, in the first column, above) plus a weighted sum of how the taps differ
from that same sample of their own plane. The weights are fitted for each plane, or segment, by least squares.
"""

import numpy as np

from pcadenoise.codec.entropy.contexts import PLAIN
from pcadenoise.codec.entropy.stream import Stream
from pcadenoise.codec.wire import Reader, numbers, packed, require, signed
from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.compiled import kernel

BITS = 24  # that are predicted; lower bytes of wider numbers are packed as they are
MOST_PRECISION = 12  # fractional bits of a weight
FITTED_SAMPLES = 2**12
SEGMENT = 2048  # samples of a signal that may have weights of their own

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

    _, height, width = upper.shape
    is_segmented = height == 1 and width > 2 * SEGMENT and _segments_pay(upper[0, 0])
    precision, stream = _precision(upper, is_segmented), Stream()
    weights = _fit_all(upper, is_segmented, precision)
    stream.write_table(weights.reshape(-1, weights.shape[-1]))
    for index, own in enumerate(weights):
        stream.write_plane(_predicted(upper, index, own, precision, None), PLAIN)
    return signed(origin) + numbers(factor, low_bytes, 2 * precision + is_segmented) + lower + stream.finish()


def decode_integers(reader: Reader, shape: Shape) -> Array:
    """The planes as uint64, to be cast to their dtype: negative numbers have wrapped around."""
    origin, factor, low_bytes = reader.signed(), reader.number(2**64 - 1), reader.number(5)
    precision, is_segmented = divmod(reader.number(2 * MOST_PRECISION + 1), 2)
    require(shape[1] == 1 or not is_segmented, "a picture is in segments")
    lower = [reader.packed_array(np.dtype(np.uint8), shape) for _ in range(low_bytes)]
    stream, upper, segments = Stream(reader.rest()), np.zeros(shape, np.int32), len(_spans(shape[2], is_segmented > 0))
    weights = stream.read_table(shape[0] * segments, len(_taps(shape))).reshape(shape[0], segments, -1)
    for index, own in enumerate(weights):
        _predicted(upper, index, own, precision, stream.read_plane(shape[1], shape[2], PLAIN))
    require(upper.min() >= 0 and upper.max() < 2**BITS, "a sample is out of range")
    planes = upper.astype(np.uint64)
    for part in reversed(lower):
        planes = planes << 8 | part
    return planes * np.uint64(factor) + np.uint64(origin % 2**64)


def _taps(shape: Shape) -> Array:
    taps = PICTURE_TAPS if shape[1] > 1 else SIGNAL_TAPS
    return taps[taps[:, 0] < shape[0]]


def _spans(width: int, is_segmented: bool) -> list[tuple[int, int]]:
    """The columns that each set of weights serves. The last segment takes the remainder too."""
    starts = range(0, max(1, width - SEGMENT + 1), SEGMENT) if is_segmented else range(1)
    return list(zip(starts, [*starts[1:], width], strict=True))


def _common_factor(offsets: Array) -> int:
    """Samples often sit on a coarser grid than their dtype's: 24-bit audio in 32 bits, 8-bit pictures in 16."""
    return 1 if np.gcd.reduce(offsets[:: len(offsets) // 256 + 1]) == 1 else int(np.gcd.reduce(offsets)) or 1


def _precision(planes: Array, is_segmented: bool) -> int:
    """Finer weights pay when they serve more samples, and wider ones."""
    served = SEGMENT if is_segmented else planes[0].size
    return min(max(served.bit_length() // 2 + int(planes.max()).bit_length() // 3 - 3, 1), MOST_PRECISION)


def _segments_pay(samples: Array) -> bool:
    """They do where a signal's spectrum changes, as in speech and music."""
    segments = samples[: len(samples) - len(samples) % SEGMENT].reshape(-1, SEGMENT)
    signal = segments[:: len(segments) // 16 + 1].reshape(1, 1, -1)

    def bits(is_segmented: bool) -> float:
        precision = _precision(signal, is_segmented)
        weights = _fit_all(signal, is_segmented, precision)[0]
        misses = _predicted(signal, 0, weights, precision, None)
        return float(np.log2(1 + 2.0 * np.abs(misses)).sum() + np.log2(2 + 4.0 * np.abs(weights)).sum())

    return bits(True) < bits(False)


def _fit_all(planes: Array, is_segmented: bool, precision: int) -> Array:
    """(planes, segments, taps) integer weights."""
    taps, spans = _taps(planes.shape), _spans(planes.shape[2], is_segmented)
    weights = np.array([[_fit(planes, index, taps, *span) for span in spans] for index in range(len(planes))])
    return np.rint(weights.clip(-64, 64) * 2**precision).astype(np.int32)


def _fit(planes: Array, index: int, taps: Array, start: int, stop: int) -> Array:
    """Weights for some columns of one plane, from samples whose taps all lie inside them."""
    _, height, width = planes.shape
    usable, weights = taps[:, 0] <= index, np.zeros(len(taps))
    (_, top, left), (_, below, beyond) = -taps.min(axis=0), taps.max(axis=0).clip(0)
    inner_width = max(0, stop - start - left - beyond)
    inner = max(0, height - top - below) * inner_width
    if inner < 8 * len(taps):
        weights[0] = 0.5 * (height > 1)
        return weights
    rows, columns = np.divmod(np.arange(0, inner, inner // FITTED_SAMPLES | 1), inner_width)
    places, flat = (index * height + top + rows) * width + start + left + columns, planes.ravel()
    bases = places - taps[usable, :1] * height * width
    inputs = (flat[bases + taps[usable, 1:2] * width + taps[usable, 2:]] - flat[bases - 1]).astype(float)
    wanted = (flat[places] - flat[places - 1]).astype(float)
    # Bits follow the logarithm of a miss, so busy places must not outweigh the quiet ones.
    activity = np.abs(inputs[:4]).mean(axis=0)
    weighted = inputs / (activity + activity.mean() / 2 + 1) ** 2
    gram = weighted @ inputs.T
    weights[usable] = np.linalg.solve(gram + np.eye(len(gram)) * (1e-9 * gram.max() + 1e-3), weighted @ wanted)
    return weights


def _predicted(planes: Array, index: int, weights: Array, precision: int, given: Array | None) -> Array:
    """The misses of one plane under `weights` (segments, taps). If they are `given`, the plane is filled from them."""
    _, height, width = planes.shape
    misses, taps = np.empty((height, width), np.int32) if given is None else given, _taps(planes.shape)
    for own, span in zip(weights, _spans(width, len(weights) > 1), strict=True):
        used = (own != 0) & (taps[:, 0] <= index)
        _predict(planes, index, span, taps[used], own[used], precision, misses, given is not None)
    return misses


@kernel
def _predict(
    planes: Array,
    index: int,
    span: tuple[int, int],
    taps: Array,
    weights: Array,
    precision: int,
    misses: Array,
    is_decoding: bool,
) -> None:
    """Fill a span of columns of `misses` from a plane, or of the plane from them. A tap outside adds nothing."""
    _, height, width = planes.shape
    flat, behind, offsets = planes.reshape(-1), np.empty(len(taps), np.int64), np.empty(len(taps), np.int64)
    for tap in range(len(taps)):
        behind[tap] = taps[tap, 0] * height * width
        offsets[tap] = taps[tap, 1] * width + taps[tap, 2] - behind[tap]
    reach = 2 if height > 1 else REACH
    for row in range(height):
        for column in range(*span):
            place = (index * height + row) * width + column
            is_inner = (height == 1 or 2 <= row < height - 1) and reach <= column < width - 2
            prediction = flat[place - height * width] if index and not (row or column) else 0
            if row or column:
                base, total = place - (1 if column else width), 1 << precision >> 1
                for tap in range(len(taps)):
                    if is_inner or (0 <= row + taps[tap, 1] < height and 0 <= column + taps[tap, 2] < width):
                        value, own_base = flat[np.uint64(place + offsets[tap])], flat[np.uint64(base - behind[tap])]
                        total += weights[tap] * (value - own_base)
                prediction = min(max(flat[base] + (total >> precision), 0), 2**BITS - 1)
            if is_decoding:
                flat[place] = prediction + misses[row, column]
            else:
                misses[row, column] = flat[place] - prediction
