"""AVIF, through Pillow. Samples are decoded by imagecodecs, since Pillow cuts them to 8 bits and stops at 45 MP.

Neither library tells the depth or the colour space, so those come from the file's boxes.
"""

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import AvifImagePlugin

from pcadenoise.core.data import Data
from pcadenoise.io import pictures, pillow, xmp
from pcadenoise.io.carried import leave_out

Box = tuple[bytes, memoryview]

HOLDS = ("icc", "cicp", "exif", "xmp", "durations", *pictures.APPLIED)
QUALITY = 98
SPEED = 8  # at this quality slower settings save little
SRGB_PRIMARIES, SRGB_TRANSFER, UNSPECIFIED = 1, 13, 2  # codes of ITU-T H.273
HIGH_DEPTH, TWELVE_BITS = 0x40, 0x20  # flags of av1C
# The boxes that hold others, and how many bytes of their own come first.
CONTAINERS = {b"meta": 4, b"iref": 4, b"stsd": 8, b"av01": 78}
CONTAINERS |= dict.fromkeys([b"iprp", b"ipco", b"grpl", b"moov", b"trak", b"mdia", b"minf", b"stbl"], 0)
NOT_KEPT = {
    b"thmb": "preview",
    b"altr": "gain map or other alternative picture",
    b"clap": "AVIF crop",
    b"pasp": "pixel aspect ratio",
    b"clli": "HDR light levels",
    b"mdcv": "HDR mastering display",
    b"udes": "AVIF description",
    b"uuid": "AVIF uuid box",
    b"smhd": "sound",
}


def read(path: Path) -> Data:
    content = path.read_bytes()
    with AvifImagePlugin.AvifImageFile(io.BytesIO(content)) as picture:
        boxes = list(_boxes(memoryview(content)))
        leave_out(*(NOT_KEPT[name] for name, _ in boxes if name in NOT_KEPT))
        if any(name == b"auxC" and b"alpha" not in bytes(body) for name, body in boxes):
            leave_out("depth map or other auxiliary picture")
        metadata = pillow.describe(picture) | _colour_space(boxes)
        flags = next(body[2] for name, body in boxes if name == b"av1C")
        pictures.check_size(picture.n_frames, *picture.size, len(picture.mode), itemsize=2 if flags & HIGH_DEPTH else 1)
        frames = imagecodecs.avif_decode(content).reshape(picture.n_frames, picture.height, picture.width, -1)
        if picture.is_animated:
            metadata["durations"] = [_duration(picture, index) for index in range(picture.n_frames)]
    if flags & HIGH_DEPTH:
        bits = 12 if flags & TWELVE_BITS else 10
        frames = frames << np.uint16(16 - bits) | frames >> np.uint16(2 * bits - 16)
    return pictures.from_frames(frames, metadata, alpha=frames.shape[-1] in (2, 4))


def write(path: Path, data: Data) -> None:
    metadata, frames = pictures.shown_metadata(data), pillow.to_pictures(data)
    metadata["xmp"] = xmp.with_provenance(metadata)
    subsampling = "4:0:0" if frames[0].mode == "L" else "4:4:4"
    quality = 100 if data.alpha else QUALITY  # Pillow has one quality for both, and alpha must stay exact
    content = bytearray(pillow.encode("AVIF", frames, metadata, quality=quality, speed=SPEED, subsampling=subsampling))
    if "cicp" in metadata:
        for codes in _colour_codes(list(_boxes(memoryview(content)))):
            struct.pack_into(">HH", codes, 0, *metadata["cicp"][:2])
    path.write_bytes(content)


def objection(data: Data) -> str | None:
    return pictures.objection(data, max_side=16_384)


def alters(data: Data) -> bool:
    return True


def _boxes(content: memoryview) -> Iterator[Box]:
    """Every box's name and content, depth first."""
    while len(content) >= 8:
        size, name = struct.unpack_from(">I4s", content)
        start, size = (16, int.from_bytes(content[8:16])) if size == 1 else (8, size or len(content))
        yield name, content[start:size]
        if name in CONTAINERS:
            yield from _boxes(content[start + CONTAINERS[name] : size])
        content = content[max(size, start) :]


def _colour_codes(boxes: list[Box]) -> list[memoryview]:
    """Of each colour box that has them: the primaries, the transfer curve, the matrix and the range."""
    return [body[4:] for name, body in boxes if name == b"colr" and bytes(body[:4]) == b"nclx"]


def _colour_space(boxes: list[Box]) -> dict[str, Any]:
    """A wide gamut or HDR curve, as the four bytes of PNG's cICP chunk (full-range RGB)."""
    for codes in _colour_codes(boxes)[:1]:
        primaries, transfer = struct.unpack_from(">HH", codes)
        if primaries not in (SRGB_PRIMARIES, UNSPECIFIED) or transfer not in (SRGB_TRANSFER, UNSPECIFIED):
            return {"cicp": bytes([primaries, transfer, 0, 1])}
    return {}


def _duration(picture: AvifImagePlugin.AvifImageFile, index: int) -> float:
    picture.seek(index)
    picture.load()
    return float(picture.info["duration"])
