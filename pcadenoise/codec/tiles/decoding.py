"""From one tile's bytes to its samples."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcadenoise.codec.tiles.bounded import decode_corrected, decode_grid, decode_varying
from pcadenoise.codec.tiles.exact import decode_exact
from pcadenoise.codec.tiles.looks import read_weighting
from pcadenoise.codec.tiles.methods import EXACT_METHODS, Method, read_exceptions
from pcadenoise.codec.tiles.patchwise import PatchBasis, decode_patchwise
from pcadenoise.codec.tiles.scale import Scale
from pcadenoise.codec.tiles.separable import decode_separable
from pcadenoise.codec.tiles.stacking import Stacking, channels_last, is_turned
from pcadenoise.codec.wire import VERSION, Reader, require
from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS


@dataclass(frozen=True, eq=False)
class Shared:
    """What the tiles of a file have in common. A lossless file has no scale, and only a patchwise one a basis."""

    dtype: np.dtype[Any]
    channels: int  # without alpha
    alpha: bool
    scale: Scale | None = None
    basis: PatchBasis | None = None
    version: int = VERSION

    def turns(self, space: Shape) -> bool:
        return self.version > 1 and self.basis is None and is_turned(space)


def decode_tile(shared: Shared, space: Shape, content: bytes) -> Array:
    """The block (*space, channels), with alpha last if there is any."""
    if shared.turns(space):
        return np.moveaxis(_decode_block(shared, (*space[1:], space[0]), content), -2, 0)
    return _decode_block(shared, space, content)


def _decode_block(shared: Shared, space: Shape, content: bytes) -> Array:
    reader = Reader(content, shared.version)
    block = np.empty((*space, shared.channels + shared.alpha), shared.dtype)
    if shared.alpha:
        block[..., -1] = _decode_samples(Shared(shared.dtype, 1, False), space, reader.inner())[0]
    samples = _decode_samples(shared, space, reader)
    if shared.channels > MAX_PICTURE_CHANNELS:
        block[..., : shared.channels] = channels_last(samples)
    else:  # several times quicker
        for channel, plane in enumerate(samples):
            block[..., channel] = plane
    return block


def _decode_samples(shared: Shared, space: Shape, reader: Reader) -> Array:
    methods = len(Method) if reader.version > 1 else Method.CORRECTED + 1
    method, has_exceptions = divmod(reader.number(2 * methods - 1), 2)
    shape = (shared.channels, *space)
    exceptions = read_exceptions(reader, shared.dtype, math.prod(shape)) if has_exceptions else None
    with np.errstate(all="ignore"):  # only a damaged tile overflows
        samples = _decode_by(method, shared, Stacking((*space, shared.channels)), reader).reshape(shape)
    if exceptions:
        samples[exceptions[0].reshape(shape)] = exceptions[1]
    return samples


def _decode_by(method: int, shared: Shared, stacking: Stacking, reader: Reader) -> Array:
    if method < EXACT_METHODS:
        return decode_exact(method, reader, stacking.shape, shared.dtype)
    scale, basis = shared.scale, shared.basis
    require(scale and (basis or method != Method.PATCHWISE), "a tile's method does not suit the header")
    assert scale
    if method == Method.GRID:
        return decode_grid(reader, stacking, scale)
    if method == Method.CORRECTED:
        return decode_corrected(reader, stacking, scale)
    if method == Method.VARYING:
        return decode_varying(reader, stacking, scale)
    if basis and method == Method.PATCHWISE:
        return scale.samples(decode_patchwise(reader, basis, stacking.shape[:-1]))
    weighting = read_weighting(reader, stacking.planes) if method == Method.WEIGHTED else None
    return scale.samples(decode_separable(reader, stacking, weighting).reshape(shared.channels, -1))
