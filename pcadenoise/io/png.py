"""PNG. Samples go through imagecodecs, since Pillow cuts 16-bit colour to 8 bits."""

import logging
import struct
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.data import Data
from pcadenoise.io import apng, depth, palettes, pictures, png_chunks, png_metadata
from pcadenoise.io.carried import leave_out
from pcadenoise.io.png_chunks import GREY, PALETTE, Chunk

HOLDS = (*pictures.PHOTO_METADATA, "cicp", "durations", "palette", *pictures.APPLIED)
DRAWING_RATIO = 8  # a picture that shrinks this much is no photo, and gains from a full search
PACKED_DEPTHS = (1, 2, 4, 8)

# libpng remarks on harmless things, such as every interlaced file.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def read(path: Path) -> Data:
    content = path.read_bytes()
    chunks = png_chunks.split(content)
    named = dict(chunks)
    width, height, bits, colour_type = struct.unpack_from(">IIBB", named["IHDR"])
    metadata = png_metadata.from_chunks(chunks)
    channels = png_chunks.colours(colour_type) + (colour_type > PALETTE or "tRNS" in named)
    pictures.check_size(height, width, channels, itemsize=max(1, bits // 8))
    if "acTL" in named:
        frames = apng.decode(chunks, metadata)
        if colour_type == PALETTE:
            metadata["palette"] = _entries(named).tobytes()
    elif colour_type == PALETTE:
        frames = _decode_palette(chunks, metadata)[np.newaxis]
    else:
        frames = np.atleast_3d(imagecodecs.png_decode(content))[np.newaxis]
    if bits == 1 and frames.shape[-1] == 1:
        frames = frames.astype(bool)
    elif bits < 8 and frames.shape[-1] == 1:
        metadata["bits"] = bits
    return pictures.from_frames(frames, metadata, alpha=frames.shape[-1] in (2, 4))


def write(path: Path, data: Data) -> None:
    frames, metadata = pictures.to_frames(data, keep_range=True), pictures.shown_metadata(data)
    if len(frames) > 1:
        chunks = apng.encode(pictures.as_8_bits(frames), metadata)
    else:
        chunks = _encode_still(frames[0], metadata)
    if "palette" in metadata and "PLTE" not in dict(chunks):
        leave_out("palette")
    if alters(data):
        metadata["png"] = {"sBIT": bytes([metadata["bits"]] * frames.shape[-1])}
    path.write_bytes(png_chunks.join(png_metadata.inserted(metadata, chunks)))


def objection(data: Data) -> str | None:
    return pictures.objection(data, max_side=1_000_000, deep=True)  # libpng's limit


def alters(data: Data) -> bool:
    """Samples of 9 to 15 bits are widened to 16."""
    return bool(data.metadata.get("bits", 0) > 8 and data.dtype.itemsize == 2)


def _decode_palette(chunks: list[Chunk], metadata: dict[str, Any]) -> Array:
    """Without its palette the file is a grey picture of its indices, which libpng widens to 8 bits."""
    named = dict(chunks)
    header = named["IHDR"][:9] + bytes([GREY]) + named["IHDR"][10:]
    grey = png_chunks.decode([("IHDR", header), *(each for each in chunks if each[0] in ("IDAT", "IEND"))])
    return palettes.expand(grey[..., 0] // (255 // (2 ** header[8] - 1)), _entries(named), metadata)


def _entries(named: dict[str, bytes]) -> Array:
    colours = np.frombuffer(named["PLTE"], np.uint8).reshape(-1, 3)
    if "tRNS" not in named:
        return colours
    return np.column_stack([colours, np.frombuffer(named["tRNS"].ljust(len(colours), b"\xff"), np.uint8, len(colours))])


def _encode_still(picture: Array, metadata: dict[str, Any]) -> list[Chunk]:
    if (indices := palettes.indices_of(picture, metadata)) is not None:
        entries = palettes.stored(metadata, picture.shape[-1])
        header, *rest = _encode_packed(indices, next(n for n in PACKED_DEPTHS if 2**n >= len(entries)), PALETTE)
        opacity = [("tRNS", entries[:, 3].tobytes())] if entries.shape[1] == 4 else []
        return [header, ("PLTE", entries[:, :3].tobytes()), *opacity, *rest]
    if picture.shape[-1] == 1:
        if picture.dtype == bool:
            return _encode_packed(picture.view(np.uint8), 1, GREY)
        if (bits := depth.stored_bits(Data(picture, "YXS", metadata))) in PACKED_DEPTHS:
            return _encode_packed(depth.narrowed(picture, bits), bits, GREY)
    picture = pictures.as_8_bits(picture)
    # On photos, one filter and run lengths alone come close to the default's size, several times as fast.
    quick = imagecodecs.png_encode(
        picture, level=1, strategy=imagecodecs.PNG.STRATEGY.RLE, filter=imagecodecs.PNG.FILTER.PAETH
    )
    is_drawing = len(quick) * DRAWING_RATIO < picture.nbytes
    return png_chunks.split(bytes(imagecodecs.png_encode(picture) if is_drawing else quick))


def _encode_packed(plane: Array, bits: int, colour_type: int) -> list[Chunk]:
    """PNG codes packed rows as it does 8-bit grey ones, so only the header differs."""
    rows = plane if bits == 8 else depth.packed(plane, bits)
    _, *rest = png_chunks.split(bytes(imagecodecs.png_encode(rows, filter=imagecodecs.PNG.FILTER.NONE)))
    return [("IHDR", struct.pack(">IIBB3x", plane.shape[1], plane.shape[0], bits, colour_type)), *rest]
