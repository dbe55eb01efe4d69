"""Tiles whose every sample is within a bound: multiples of a spacing, alone or added to a lossy picture."""

import math

import numpy as np

from pcadenoise.codec.entropy.contexts import PLAIN
from pcadenoise.codec.entropy.stream import Stream
from pcadenoise.codec.tiles.prediction import BITS, decode_integers, encode_integers
from pcadenoise.codec.tiles.scale import Scale
from pcadenoise.codec.tiles.separable import decode_separable
from pcadenoise.codec.tiles.stacking import Stacking
from pcadenoise.codec.wire import Reader, little_endian, require, string
from pcadenoise.core.arrays import Array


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
    base = scale.samples(decode_separable(Reader(reader.string()), stacking).reshape(stacking.shape[-1], -1))
    stream = Stream(reader.rest())
    multiples = np.array([stream.read_plane(height, width, PLAIN) for _ in range(count)])
    return _moved(base.reshape(multiples.shape), multiples, spacing, scale)


def _moved(base: Array, multiples: Array, spacing: float, scale: Scale) -> Array:
    with np.errstate(over="ignore"):
        moved = multiples * spacing + base
    return scale.clipped(moved.reshape(len(scale.low), -1)).reshape(multiples.shape)


def _spacing_field(spacing: float) -> bytes:
    return little_endian(np.array(spacing, float))


def _read_spacing(reader: Reader) -> float:
    spacing = float(reader.array(np.dtype(float), ()))
    require(0 < spacing < math.inf, "a spacing is out of range")
    return spacing
