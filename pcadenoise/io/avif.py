"""AVIF, through Pillow; 10 and 12 bits, which Pillow cuts to 8, through imagecodecs."""

import io
import struct
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import AvifImagePlugin

from pcadenoise.core.data import Data
from pcadenoise.io import pictures, pillow

HOLDS = (
    "icc",
    "cicp",
    "exif",
    "xmp",
    "durations",
    "orientation",
)
QUALITY = 98
SPEED = 8  # at this quality slower settings save little
COLOUR_BOX = b"colrnclx"  # followed by the primaries and the transfer curve, as H.273 codes
SRGB_PRIMARIES, SRGB_TRANSFER, UNSPECIFIED = 1, 13, 2


def read(path: Path) -> Data:
    content = path.read_bytes()
    extra = _colour_space(content)
    with AvifImagePlugin.AvifImageFile(io.BytesIO(content)) as picture:
        bits = _bits(content)
        if bits == 8:
            return pillow.decode(picture, picture.n_frames, **extra)
        pictures.check_size(picture.n_frames, *picture.size, len(picture.mode), itemsize=2)
        frames = imagecodecs.avif_decode(content)
        frames = frames.reshape(picture.n_frames, picture.height, picture.width, -1)
        widened = frames << np.uint16(16 - bits) | frames >> np.uint16(2 * bits - 16)
        metadata = pillow.describe(picture) | extra
        return pictures.from_frames(widened, metadata, alpha=frames.shape[-1] in (2, 4))


def write(path: Path, data: Data) -> None:
    frames = pillow.to_pictures(data)
    subsampling = "4:0:0" if frames[0].mode == "L" else "4:4:4"
    quality = 100 if data.alpha else QUALITY  # Pillow has one quality for both, and alpha must stay exact
    content = bytearray(pillow.encode("AVIF", frames, data, quality=quality, speed=SPEED, subsampling=subsampling))
    if "cicp" in data.metadata and COLOUR_BOX in content:
        start = content.index(COLOUR_BOX) + len(COLOUR_BOX)
        struct.pack_into(">HH", content, start, *data.metadata["cicp"][:2])
    path.write_bytes(content)


def objection(data: Data) -> str | None:
    return pictures.objection(data, max_side=16_384)


def alters(data: Data) -> bool:
    return True


def _bits(content: bytes) -> int:
    """The depth, from the high_bitdepth and twelve_bit flags of the AV1 configuration box."""
    flags = content[content.index(b"av1C") + 6]
    return 8 if not flags & 0x40 else 12 if flags & 0x20 else 10


def _colour_space(content: bytes) -> dict[str, Any]:
    """A wide gamut or HDR curve, as the four bytes of PNG's cICP chunk (full-range RGB)."""
    if COLOUR_BOX not in content:
        return {}
    start = content.index(COLOUR_BOX) + len(COLOUR_BOX)
    primaries, transfer = struct.unpack_from(">HH", content, start)
    if primaries in (SRGB_PRIMARIES, UNSPECIFIED) and transfer in (SRGB_TRANSFER, UNSPECIFIED):
        return {}
    return {"cicp": bytes([primaries, transfer, 0, 1])}
