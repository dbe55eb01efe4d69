"""Lossless tiles. Measurements are predicted; labels, drawings and screenshots repeat themselves, and are packed."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from pcadenoise.codec.tiles.integers import decode_integers, encode_integers
from pcadenoise.codec.tiles.methods import Method, opening
from pcadenoise.codec.tiles.stacking import Stacking, channels_first
from pcadenoise.codec.wire import Reader, little_endian, numbers, packed, packing_estimate, require
from pcadenoise.core.arrays import Array, Shape

# Floats that were typed as decimals, or scaled from 8-, 16- or 24-bit integers.
DIVISORS = sorted([*(10**digits for digits in range(10)), 255, 2**15, 2**16 - 1, 2**23])
PROBED = 1024  # samples or positions that a quick test looks at
LZMA_GAIN = 2.5  # the most by which LZMA is expected to beat the quick estimate
NOISY_SHARE = 0.8  # bytes that the quick estimate shrinks less than this hold no repeats, and LZMA is slow on them
FEWEST_PREDICTED = 24  # samples; with fewer, the weights cost more than they save


def encode_exact(block: Array) -> bytes:
    """The shortest of the exact methods for a block (*space, channels)."""
    first = block.reshape(-1, block.shape[-1])[:1]
    if (_bits(block) == _bits(first)).all():
        return opening(Method.INDEXED) + numbers(1) + packed(little_endian(first))
    method, fields, content = _repeats(block)
    if block.size < FEWEST_PREDICTED:
        return opening(method) + fields + packed(content)
    best = _predicted(channels_first(block), Stacking(block.shape).planes)
    estimate = packing_estimate(content)
    if len(content) < len(best) or estimate < (
        LZMA_GAIN * len(best) if is_flat(block) else min(1.2 * len(best), NOISY_SHARE * len(content))
    ):
        return min(best, opening(method) + fields + packed(content), key=len)
    return best


def decode_exact(method: int, reader: Reader, shape: Shape, dtype: np.dtype[Any]) -> Array:
    """Samples (channels, ...) for a block of `shape` (*space, channels)."""
    if method == Method.PACKED:
        return channels_first(reader.packed_array(dtype, shape))
    if method == Method.INDEXED:
        palette = reader.packed_array(dtype, (reader.number(256, 1), shape[-1]))
        count = math.prod(shape[:-1])
        indices = reader.packed_array(np.dtype(np.uint8), (count,)) if len(palette) > 1 else np.zeros(count, np.uint8)
        require(indices.max() < len(palette), "an index is beyond the palette")
        return palette.T[:, indices]
    if method == Method.FRACTIONS:
        divisor = reader.number(2**53, 1)
        require(dtype.kind == "f", "integers are stored as fractions")
        return _divided(decode_integers(reader, Stacking(shape).planes).view(np.int64), divisor, dtype)
    integers = decode_integers(reader, Stacking(shape).planes)
    return _ordered(integers.astype(f"i{dtype.itemsize}")).view(dtype) if dtype.kind == "f" else integers.astype(dtype)


def is_flat(block: Array) -> bool:
    return flat_share(block) > 0.4


def flat_share(block: Array) -> float:
    """About what share of the positions equal the one before them in every channel."""
    positions = block.reshape(-1, block.shape[-1])
    stride = len(positions) // (4 * PROBED) | 1
    same = (_bits(positions[1::stride]) == _bits(positions[:-1:stride])).all(axis=1)
    return float(same.mean()) if same.size else 1.0


def _bits(samples: Array) -> Array:
    return samples.view(f"u{samples.itemsize}")


def _repeats(block: Array) -> tuple[Method, bytes, bytes]:
    """The method, fields and bytes to pack: indices if the positions take at most 256 values, else the samples."""
    positions = np.ascontiguousarray(_bits(block)).reshape(-1, block.shape[-1])
    width = positions[0].nbytes
    if 1 < width <= 8:
        keys = np.pad(positions.view(np.uint8), ((0, 0), (0, 8 - width))).view(np.uint64).ravel()
        if len(np.unique(keys[:: len(keys) // (2 * PROBED) | 1])) <= 256 and len(palette := np.unique(keys)) <= 256:
            colours = np.ascontiguousarray(palette.view(np.uint8).reshape(-1, 8)[:, :width]).view(block.dtype)
            fields = numbers(len(palette)) + packed(little_endian(colours))
            return Method.INDEXED, fields, np.searchsorted(palette, keys).astype(np.uint8).tobytes()
    return Method.PACKED, b"", little_endian(block)


def _predicted(samples: Array, planes: Shape) -> bytes:
    if samples.dtype.kind != "f":
        integers = samples.view(np.uint8) if samples.dtype.kind == "b" else samples
        return opening(Method.INTEGERS) + encode_integers(integers.reshape(planes))
    for divisor in _likely_divisors(samples):
        integers, strays = _as_fractions(samples, divisor)
        if np.count_nonzero(strays & np.isfinite(samples)) <= samples.size / 20:
            fields = opening(Method.FRACTIONS, samples, strays) + numbers(divisor)
            return fields + encode_integers(integers.reshape(planes))
    return opening(Method.INTEGERS) + encode_integers(_ordered(samples.view(f"i{samples.itemsize}")).reshape(planes))


def _likely_divisors(samples: Array) -> Iterator[int]:
    probe = samples.flat[:: samples.size // PROBED | 1]
    probe = probe[np.isfinite(probe) & (probe != 0)]
    # A grid as fine as the floats themselves fits anything, and saves nothing.
    finest = 2.0 ** np.finfo(samples.dtype).nmant / float(np.abs(probe).max(initial=1))
    for divisor in DIVISORS:
        if divisor <= max(1, 2 * finest) and _as_fractions(probe, divisor)[1].sum() <= probe.size / 100:
            yield divisor


def _as_fractions(samples: Array, divisor: int) -> tuple[Array, Array]:
    """The numerators, and which samples they do not give back."""
    with np.errstate(all="ignore"):
        scaled = np.rint(samples.astype(float) * divisor)
    usable = np.abs(scaled) < 2**53
    integers = np.where(usable, scaled, scaled[usable][:1].sum()).astype(np.int64)
    return integers, _bits(_divided(integers, divisor, samples.dtype)) != _bits(samples)


def _divided(integers: Array, divisor: int, dtype: np.dtype[Any]) -> Array:
    with np.errstate(over="ignore"):
        return (integers / divisor).astype(dtype)


def _ordered(bits: Array) -> Array:
    """A float's bits as an integer that rises with it; its own inverse."""
    return bits ^ (bits >> 8 * bits.itemsize - 1 & np.iinfo(bits.dtype).max)
