"""The header: what the samples are, how they are tiled, and what their tiles share."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pcadenoise.codec.container.metadata import encode_metadata, read_metadata
from pcadenoise.codec.tiles.decoding import Shared
from pcadenoise.codec.tiles.patchwise import PatchBasis
from pcadenoise.codec.tiles.scale import Scale
from pcadenoise.codec.tiles.stacking import SMALL_FRAME
from pcadenoise.codec.wire import Reader, numbers, require, string
from pcadenoise.core.arrays import Shape
from pcadenoise.core.data import MAX_AXES
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.layout import Layout

DTYPES = ("b1", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8")
MODES = ("lossless", "max_error", "psnr", "size", "noise", "k", "quality")
MOST_SAMPLES = 2**44
MOST_TILE_VALUES = 2**23
BIG_ENDIAN, RECORD, ALPHA, HAS_SCALE, HAS_BASIS, JOINED = (1 << bit for bit in range(6))


def joined(layout: Layout) -> Layout:
    """The layout in which small frames share tiles, because their last axis of positions counts as space."""
    if not layout.batch or layout.batch_axes[-1] > layout.space_axes[0] or math.prod(layout.space) > SMALL_FRAME:
        return layout
    *batch, frames = layout.batch_axes
    return replace(layout, batch_axes=tuple(batch), space_axes=(frames, *layout.space_axes), time_axis=None)


@dataclass(frozen=True, eq=False)
class Header:
    shape: Shape
    axes: str
    dtype: np.dtype[Any]  # with the source's byte order
    metadata: dict[str, Any]
    is_record: bool  # a `Data` went in, rather than a bare array
    tile: Shape
    mode: str  # the promise that the encoder kept, and its figure; decoding needs neither
    setting: str
    shared: Shared

    @functools.cached_property
    def layout(self) -> Layout:
        layout = Layout.of(self.shape, self.axes)
        return layout if len(self.tile) == len(layout.space) else joined(layout)

    @property
    def tile_counts(self) -> Shape:
        """Along each axis of the batch, then of space."""
        return (
            *self.layout.batch,
            *(-(-extent // side) for extent, side in zip(self.layout.space, self.tile, strict=True)),
        )

    @functools.cached_property
    def content(self) -> bytes:
        shared = self.shared
        flags = BIG_ENDIAN * (self.dtype.str[0] == ">") + RECORD * self.is_record + ALPHA * shared.alpha
        flags += HAS_SCALE * bool(shared.scale) + HAS_BASIS * bool(shared.basis)
        flags += JOINED * (self.layout != Layout.of(self.shape, self.axes))
        # Most small files are one tile, whose sides then take a byte each.
        tile = (side * (side < extent) for side, extent in zip(self.tile, self.layout.space, strict=True))
        return b"".join(
            [
                numbers(flags, DTYPES.index(self.dtype.str[1:]) + len(DTYPES) * MODES.index(self.mode)),
                string(self.setting.encode()),
                numbers(len(self.axes), *map(ord, self.axes), *self.shape, *tile),
                encode_metadata(self.metadata),
                *(part.to_bytes() for part in (shared.scale, shared.basis) if part),
            ]
        )

    @classmethod
    def read(cls, reader: Reader) -> "Header":
        start, flags = reader.position, reader.number((2 * JOINED if reader.version > 1 else JOINED) - 1)
        mode, kind = divmod(reader.number(len(DTYPES) * len(MODES) - 1), len(DTYPES))
        dtype, setting = np.dtype(DTYPES[kind]), reader.string()
        axes = "".join(chr(reader.number(0xD7FF, 32)) for _ in range(reader.number(MAX_AXES, 1)))
        shape = tuple(reader.number(MOST_SAMPLES, 1) for _ in axes)
        require(math.prod(shape) <= MOST_SAMPLES, "it claims more samples than a file may have")
        require(axes.isprintable() and not setting.strip(b"0123456789.e+-"), "a label is not text")
        try:
            layout = Layout.of(shape, axes)
        except PcaDenoiseError:
            layout = None
        alpha = bool(flags & ALPHA)
        require(layout and layout.channels > alpha, "its axes make no sense")
        assert layout
        if flags & JOINED:
            require(joined(layout) != layout, "it has no frames to join")
            layout = joined(layout)
        tile = tuple(reader.number(extent) or extent for extent in layout.space)
        require(math.prod(tile) * layout.channels <= MOST_TILE_VALUES, "its tiles are over the size limit")
        metadata, channels = read_metadata(reader), layout.channels - alpha
        scale = Scale.read(reader, dtype, channels) if flags & HAS_SCALE else None
        basis = PatchBasis.read(reader, tile, channels) if flags & HAS_BASIS else None
        shared = Shared(dtype, channels, alpha, scale, basis, reader.version)
        stored = dtype.newbyteorder(">" if flags & BIG_ENDIAN else "<")
        header = cls(shape, axes, stored, metadata, bool(flags & RECORD), tile, MODES[mode], setting.decode(), shared)
        vars(header)["content"] = reader.since(start)  # as it is stored, in its own version
        return header
