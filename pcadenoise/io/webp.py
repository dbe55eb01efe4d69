"""WebP, still or animated, through Pillow. It is written lossless unless the source was lossy."""

import io
from pathlib import Path

from PIL import WebPImagePlugin

from pcadenoise.core.data import Data
from pcadenoise.io import pictures, pillow

HOLDS = (
    "icc",
    "exif",
    "xmp",
    "durations",
    "orientation",
)
LOSSY_QUALITY = 98
LOSSLESS_EFFORT = {"method": 1, "quality": 25}  # twice as fast as the default, for a few percent more bytes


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
    with WebPImagePlugin.WebPImageFile(io.BytesIO(content)) as picture:
        lossy = b"VP8L" not in content  # the name of the lossless chunk
        return pillow.decode(picture, picture.n_frames, lossy=lossy, plays=picture.info["loop"])


def _encode(data: Data) -> bytes:
    options = {"quality": LOSSY_QUALITY} if data.metadata.get("lossy") else {"lossless": True, **LOSSLESS_EFFORT}
    plays = data.metadata.get("plays", 0)
    return pillow.encode("WEBP", pillow.to_pictures(data), data, exact=True, loop=plays, **options)
