"""Planes of integers, stored as the misses of their predictions: exactly, or in multiples of a spacing."""

import numpy as np

from pcadenoise.codec.entropy.features import PLAIN
from pcadenoise.codec.entropy.stream import Stream, open_stream
from pcadenoise.codec.tiles.matching import LARGEST_SAMPLE, code_planes
from pcadenoise.codec.tiles.prediction import BITS, MOST_PRECISION, NO_SPACINGS, SEGMENT, Predictor
from pcadenoise.codec.wire import Reader, numbers, packed, require, signed
from pcadenoise.core.arrays import Array, Shape

LEAST_CLASSED = 2**15  # samples in a picture's plane; with fewer, a set of weights for each class costs too much
MOST_MATCHED_ACTIVITY = 60  # of a plane's quietest third; in more noise, exact values recur too seldom to count


def encode_integers(planes: Array) -> bytes:
    """Planes (count, rows, columns) of any integer dtype. Bytes below the top 24 bits are packed as they are."""
    origin = int(planes.min())
    offsets = (planes - planes.dtype.type(origin)).view(f"u{planes.itemsize}")
    factor = _common_factor(offsets.ravel())
    offsets = offsets // factor if factor > 1 else offsets
    low_bytes = max(0, -(-(int(offsets.max()).bit_length() - BITS) // 8))
    lower = b"".join(packed((offsets >> 8 * place).astype(np.uint8).tobytes()) for place in range(low_bytes))
    fields, stream = encode_predicted((offsets >> 8 * low_bytes).astype(np.int32, order="C"))
    return signed(origin) + numbers(factor, low_bytes) + fields + lower + stream


def decode_integers(reader: Reader, shape: Shape) -> Array:
    """The planes as uint64, to be cast to their dtype: negative numbers have wrapped around."""
    origin, factor, low_bytes = reader.signed(), reader.number(2**64 - 1), reader.number(5)
    predictor = read_predictor(reader, shape)
    lower = [reader.packed_array(np.dtype(np.uint8), shape) for _ in range(low_bytes)]
    planes = decode_predicted(reader, predictor).astype(np.uint64)
    for part in reversed(lower):
        planes <<= 8
        planes |= part
    planes *= np.uint64(factor)
    planes += np.uint64(origin % 2**64)
    return planes


def encode_predicted(planes: Array, spacings: Array | None = None) -> tuple[bytes, bytes]:
    """The predictor's field and the stream for int32 planes of 24 bits.

    With `spacings`, one for each cell of each plane, `planes` are overwritten with what they decode to.
    """
    count, height, width = planes.shape
    if height == 1:
        has_sets = width > 2 * SEGMENT and _segments_pay(planes[0, 0])
    else:
        has_sets = height * width >= LEAST_CLASSED and min(height, width) >= 16
    predictor, stream = _predictor_for(planes, has_sets), Stream()
    weights, limits = map(np.array, zip(*(predictor.fit(planes, index) for index in range(count)), strict=True))
    stream.write_table(weights.reshape(-1, weights.shape[-1]))
    is_narrow = planes.max() <= LARGEST_SAMPLE and limits.min() <= MOST_MATCHED_ACTIVITY
    is_matched = predictor.is_classed and spacings is None and is_narrow
    if predictor.is_classed:
        stream.write_table(np.r_[limits, [[is_matched, 0]]])
    if is_matched:
        code_planes(stream, predictor, planes, weights, limits)
    for index in range(0 if is_matched else count):
        own = NO_SPACINGS if spacings is None else spacings[index]
        stream.write_plane(predictor.misses(planes, index, weights[index], limits[index], own), PLAIN)
    return numbers(2 * predictor.precision + has_sets), stream.finish()


def read_predictor(reader: Reader, shape: Shape) -> Predictor:
    precision, has_sets = divmod(reader.number(2 * MOST_PRECISION + 1), 2)
    predictor = Predictor(shape, has_sets > 0, precision, flips=reader.version > 1)
    require(reader.version > 1 or not predictor.is_classed, "a picture is in segments")
    return predictor


def decode_predicted(reader: Reader, predictor: Predictor, spacings: Array | None = None) -> Array:
    (count, height, width), stream = predictor.shape, open_stream(reader)
    weights = stream.read_table(count * predictor.sets, len(predictor.taps)).reshape(count, predictor.sets, -1)
    limits = stream.read_table(count + 1, 2) if predictor.is_classed else np.zeros((count + 1, 2), np.int32)
    planes, is_matched = np.zeros(predictor.shape, np.int32), limits[count, 0]
    if is_matched:
        assert isinstance(stream, Stream)  # version 1 has no classes
        code_planes(stream, predictor, planes, weights, limits)
        return planes
    for index in range(count):
        own, misses = NO_SPACINGS if spacings is None else spacings[index], stream.read_plane(height, width, PLAIN)
        predictor.restore(planes, index, weights[index], limits[index], own, misses)
    require(planes.min() >= 0 and planes.max() < 2**BITS, "a sample is out of range")
    return planes


def _common_factor(offsets: Array) -> int:
    """Samples often sit on a coarser grid than their dtype's: 24-bit audio in 32 bits, 8-bit pictures in 16."""
    return 1 if np.gcd.reduce(offsets[:: len(offsets) // 256 + 1]) == 1 else int(np.gcd.reduce(offsets)) or 1


def _predictor_for(planes: Array, has_sets: bool) -> Predictor:
    """Finer weights pay when they serve more samples, and wider ones."""
    predictor = Predictor(planes.shape, has_sets, 0)
    served = planes[0].size // predictor.sets
    precision = served.bit_length() // 2 + int(planes.max()).bit_length() // 3 - 3
    return predictor._replace(precision=min(max(precision, 1), MOST_PRECISION))


def _segments_pay(samples: Array) -> bool:
    """They do where a signal's spectrum changes, as in speech and music."""
    segments = samples[: len(samples) - len(samples) % SEGMENT].reshape(-1, SEGMENT)
    signal = segments[:: len(segments) // 16 + 1].reshape(1, 1, -1)

    def bits(has_sets: bool) -> float:
        predictor = _predictor_for(signal, has_sets)
        weights, limits = predictor.fit(signal, 0)
        misses = predictor.misses(signal, 0, weights, limits)
        return float(np.log2(1 + 2.0 * np.abs(misses)).sum() + np.log2(2 + 4.0 * np.abs(weights)).sum())

    return bits(True) < bits(False)
