"""WebP, still or animated, through Pillow. It is written lossless unless the source was lossy."""

import io
from collections.abc import Iterator
from pathlib import Path

from PIL import WebPImagePlugin

from pcadenoise.core.data import Data
from pcadenoise.io import pictures, pillow, riff, xmp
from pcadenoise.io.carried import leave_out

HOLDS = ("icc", "exif", "xmp", "durations", *pictures.APPLIED)
LOSSY_QUALITY = 98
LOSSLESS_EFFORT = {"method": 1, "quality": 25}  # twice as fast as the default, for a few percent more bytes
LOSSY = "VP8 "
INTERPRETED = (LOSSY, "VP8L", "VP8X", "ALPH", "ANIM", "ICCP", "EXIF", "XMP ")
FRAME_HEADER_BYTES = 16


def read(path: Path) -> Data:
    return _decode(path.read_bytes())


def write(path: Path, data: Data) -> None:
    path.write_bytes(_encode(data))


def objection(data: Data) -> str | None:
    return pictures.objection(data, max_side=16_383)


def alters(data: Data) -> bool:
    """Even lossless WebP widens grey, drops an opaque alpha and merges equal frames."""
    return bool(data.metadata.get("lossy")) or not pillow.same_picture(_decode(_encode(data)), data)


def _decode(content: bytes) -> Data:
    with pillow.opened(WebPImagePlugin.WebPImageFile, content) as picture:
        names = list(_chunk_names(content))
        leave_out(*(f"WebP {name}" for name in names if name not in INTERPRETED))
        metadata = pillow.describe(picture) | {"lossy": LOSSY in names, "plays": picture.info["loop"]}
        return pillow.decode(picture, metadata, picture.n_frames)


def _chunk_names(content: bytes) -> Iterator[str]:
    file = io.BytesIO(content)
    for name, size in riff.chunks(file):
        if name == "ANMF":
            yield from (inner for inner, _ in riff.chunks(io.BytesIO(file.read(size)), FRAME_HEADER_BYTES))
        else:
            yield name


def _encode(data: Data) -> bytes:
    metadata = pictures.shown_metadata(data)
    metadata["xmp"] = xmp.with_provenance(metadata)
    options = {"quality": LOSSY_QUALITY} if metadata.get("lossy") else {"lossless": True, **LOSSLESS_EFFORT}
    plays = metadata.get("plays", 0)
    return pillow.encode("WEBP", pillow.to_pictures(data), metadata, exact=True, loop=plays, **options)
