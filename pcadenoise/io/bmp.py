"""BMP, through Pillow."""

import io
import struct
from pathlib import Path

from PIL import BmpImagePlugin

from pcadenoise.core.data import Data
from pcadenoise.io import pictures, pillow
from pcadenoise.io.carried import leave_out

HOLDS = ("dpi", "palette", *pictures.APPLIED)
FILE_HEADER, PLAIN_HEADER, V4_HEADER, V5_HEADER = 14, 40, 108, 124  # their sizes
BIT_FIELDS = 3  # as a kind of compression: the header has a mask for each channel
RGBA_MASKS = (0xFF_0000, 0xFF00, 0xFF, 0xFF00_0000)
SRGB, EMBEDDED_PROFILE = b"BGRs", b"DEBM"  # kinds of colour space


def read(path: Path) -> Data:
    content = path.read_bytes()
    with BmpImagePlugin.BmpImageFile(io.BytesIO(content)) as picture:
        metadata, header = pillow.describe(picture), content[FILE_HEADER : FILE_HEADER + V5_HEADER]
        if header[0] == V5_HEADER and header[56:60] == EMBEDDED_PROFILE:
            start, size = struct.unpack_from("<II", header, 112)
            metadata["icc"] = content[FILE_HEADER + start :][:size]
        return pillow.decode(picture, metadata)


def write(path: Path, data: Data) -> None:
    (picture,) = pillow.to_pictures(data, indexed=not data.alpha)
    if "palette" in data.metadata and picture.mode != "P":
        leave_out("palette")
    content = pillow.encode("BMP", [picture.convert("RGBA") if data.alpha else picture], pictures.shown_metadata(data))
    path.write_bytes(_declaring_alpha(content) if data.alpha else content)


def objection(data: Data) -> str | None:
    return pictures.objection(data, max_side=32_767, animated=False)


def alters(data: Data) -> bool:
    return bool(data.dtype == bool)


def _declaring_alpha(content: bytes) -> bytes:
    """Pillow before 13 writes four bytes a pixel under the plain header, by which the fourth is padding."""
    header = bytearray(content[FILE_HEADER : FILE_HEADER + PLAIN_HEADER] + struct.pack("<4I", *RGBA_MASKS) + SRGB)
    struct.pack_into("<I", header, 0, V4_HEADER)
    struct.pack_into("<I", header, 16, BIT_FIELDS)
    pixels, start = content[int.from_bytes(content[10:FILE_HEADER], "little") :], FILE_HEADER + V4_HEADER
    return struct.pack("<2sI4xI", b"BM", start + len(pixels), start) + header.ljust(V4_HEADER, b"\0") + pixels
