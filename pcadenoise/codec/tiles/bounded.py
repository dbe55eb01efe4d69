"""Tiles whose every sample is within a bound: multiples of a spacing, alone or added to a lossy picture."""

import math

import numpy as np

from pcadenoise.codec.entropy.features import PLAIN
from pcadenoise.codec.entropy.stream import Stream, open_stream
from pcadenoise.codec.tiles.integers import (
    decode_integers,
    decode_predicted,
    encode_integers,
    encode_predicted,
    read_predictor,
)
from pcadenoise.codec.tiles.prediction import BITS, cell_sides
from pcadenoise.codec.tiles.scale import Scale
from pcadenoise.codec.tiles.separable import decode_separable
from pcadenoise.codec.tiles.stacking import Stacking
from pcadenoise.codec.tiles.tolerance import in_cells
from pcadenoise.codec.wire import Reader, little_endian, packed, require, string
from pcadenoise.core.arrays import Array

SPACINGS = np.array([1, 2, 3, *(4 + code % 4 << code // 4 for code in range(4 * (BITS - 2)))], np.int32)  # the format's
FINENESS = 8  # the encoder's: floats are first rounded to so small a part of the least error allowed


def spacing_for(bound: float, scale: Scale) -> float:
    """The widest grid whose points, cast to the dtype, are within `bound` of every sample between them."""
    if scale.dtype.kind != "f":
        return 2.0 * math.floor(min(bound, 2.0**53)) + 1
    largest = max(np.abs(scale.low).max(), np.abs(scale.high).max())
    round_off = float(largest * np.finfo(scale.dtype).eps)
    return min(max(2 * (bound - round_off), bound), 4 * float(scale.high.max() - scale.low.min()))


def encode_grid(samples: Array, spacing: float, scale: Scale) -> tuple[Array, bytes]:
    """What finite samples (planes, rows, columns) decode to, and their bytes."""
    spacing = max(spacing, float(scale.high.max() - scale.low.min()) / 2**62)  # finer multiples would overflow
    multiples = np.rint((samples.astype(float) - scale.low.min()) / spacing).astype(np.int64)
    return _moved(scale.low.min(), multiples, spacing, scale), _spacing_field(spacing) + encode_integers(multiples)


def decode_grid(reader: Reader, stacking: Stacking, scale: Scale) -> Array:
    spacing = _read_spacing(reader)
    return _moved(scale.low.min(), decode_integers(reader, stacking.planes), spacing, scale)


def encode_corrected(
    samples: Array, base: Array, base_bytes: bytes, spacing: float, scale: Scale
) -> tuple[Array, bytes]:
    """The same, as corrections to `base`: the samples that the separable tile `base_bytes` decodes to."""
    multiples = (
        np.rint(np.subtract(samples, base, dtype=float) / spacing).clip(1 - 2**BITS, 2**BITS - 1).astype(np.int32)
    )
    stream = Stream()
    for plane in multiples:
        stream.write_plane(plane, PLAIN)
    return _moved(base, multiples, spacing, scale), _spacing_field(spacing) + string(base_bytes) + stream.finish()


def decode_corrected(reader: Reader, stacking: Stacking, scale: Scale) -> Array:
    spacing, (count, height, width) = _read_spacing(reader), stacking.planes
    base = scale.samples(decode_separable(reader.inner(), stacking).reshape(stacking.shape[-1], -1))
    stream = open_stream(reader)
    multiples = np.array([stream.read_plane(height, width, PLAIN) for _ in range(count)])
    return _moved(base.reshape(multiples.shape), multiples, spacing, scale)


def encode_varying(samples: Array, allowed: Array, stacking: Stacking, scale: Scale) -> tuple[Array, bytes]:
    """The same for (channels, positions), with about the root mean square error that is `allowed` to each sample."""
    lows, units = _grids(samples, allowed)
    multiples = (samples - lows) / units
    rounded = np.rint(multiples)
    is_whole = np.array_equal(multiples, rounded)
    errors = np.sqrt((SPACINGS.astype(float) ** 2 + 3 * (SPACINGS % 2 == 0) - is_whole) / 12)
    codes = np.searchsorted(errors, in_cells((allowed / units).reshape(stacking.planes)).min(axis=-1), "right") - 1
    codes[codes < 0] = codes.max(initial=0)  # these samples become exceptions, and so need few bits here
    planes = rounded.astype(np.int32).reshape(stacking.planes)
    fields, stream = encode_predicted(planes, SPACINGS[codes])
    grids = packed(little_endian(np.array([lows, units])))
    decoded = _moved(lows, planes.reshape(samples.shape), units, scale)
    return decoded, grids + string(encode_integers(codes)) + fields + stream


def decode_varying(reader: Reader, stacking: Stacking, scale: Scale) -> Array:
    (count, height, width), grids = stacking.planes, reader.packed_array(np.dtype(float), (2, stacking.shape[-1], 1))
    down, along = cell_sides(height)
    codes = decode_integers(reader.inner(), (count, -(-height // down), -(-width // along)))
    require(np.isfinite(grids).all() and codes.max() < len(SPACINGS), "a spacing is out of range")
    planes = decode_predicted(reader, read_predictor(reader, stacking.planes), SPACINGS[codes.astype(int)])
    return _moved(grids[0], planes.reshape(len(grids[0]), -1), grids[1], scale)


def _grids(samples: Array, allowed: Array) -> tuple[Array, Array]:
    """Each channel's origin and unit, as columns. Channels share them if 24 bits are enough for that."""
    low, finest = float(samples.min()), (float(samples.max()) - float(samples.min())) / (2**BITS - 1)
    if finest <= 1 and (samples.dtype.kind != "f" or np.array_equal(samples, np.rint(samples))):
        return np.full((len(samples), 1), low), np.ones((len(samples), 1))
    wanted = allowed.min(axis=1, where=allowed > 0, initial=allowed.max() or 1, keepdims=True) / FINENESS
    if wanted.min() >= finest:
        return np.full(wanted.shape, low), np.full(wanted.shape, wanted.min())
    lows = samples.min(axis=1, keepdims=True).astype(float)
    return lows, np.maximum(wanted, (samples.max(axis=1, keepdims=True) - lows) / (2**BITS - 1))


def _moved(base: Array, multiples: Array, spacing: float | Array, scale: Scale) -> Array:
    with np.errstate(over="ignore"):
        moved = multiples * spacing + base
    return scale.clipped(moved.reshape(len(scale.low), -1)).reshape(multiples.shape)


def _spacing_field(spacing: float) -> bytes:
    return little_endian(np.array(spacing, float))


def _read_spacing(reader: Reader) -> float:
    spacing = float(reader.array(np.dtype(float), ()))
    require(0 < spacing < math.inf, "a spacing is out of range")
    return spacing
