"""BMP: read through Pillow, and written through imagecodecs, which keeps alpha."""

from pathlib import Path

import imagecodecs
from PIL import BmpImagePlugin

from pcadenoise.core.data import Data
from pcadenoise.io import pictures, pillow

HOLDS = (
    "dpi",
    "orientation",
)


def read(path: Path) -> Data:
    with BmpImagePlugin.BmpImageFile(path) as picture:
        return pillow.decode(picture)


def write(path: Path, data: Data) -> None:
    (picture,) = pictures.as_8_bits(pictures.to_frames(data))
    if picture.shape[-1] == 2:
        picture = picture[..., [0, 0, 0, 1]]
    elif picture.shape[-1] == 1:
        picture = picture[..., 0]
    dpi = data.metadata.get("dpi")
    per_metre = round(dpi[0] * pictures.INCHES_PER_METRE) if dpi else None
    path.write_bytes(imagecodecs.bmp_encode(picture, ppm=per_metre))


def objection(data: Data) -> str | None:
    return pictures.objection(data, max_side=32_767, animated=False)


def alters(data: Data) -> bool:
    return bool(data.dtype == bool)
