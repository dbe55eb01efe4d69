"""JPEG, through Pillow."""

import struct
from pathlib import Path

from PIL import JpegImagePlugin

from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import pictures, pillow

HOLDS = (
    "icc",
    "exif",
    "xmp",
    "iptc",
    "comment",
    "dpi",
    "orientation",
)
QUALITY = 98  # with full chroma, a smooth picture is within 1 dB of quality 100, at about half the bytes
IPTC = 0x0404  # among Photoshop's resources: captions, keywords and credits


def read(path: Path) -> Data:
    with path.open("rb") as file:
        picture = JpegImagePlugin.jpeg_factory(file)
        # Other pictures in the file are previews and gain maps, unless they are marked as views.
        others = getattr(picture, "mpinfo", {}).get(0xB002, [])[1:]
        if any(other["Attribute"]["MPType"].startswith("Multi-Frame") for other in others):
            raise PcaDenoiseError("it holds several views (MPO); save each as a file of its own")
        iptc = picture.info.get("photoshop", {}).get(IPTC)
        return pillow.decode(picture, 1, **({"iptc": iptc} if iptc else {}))


def write(path: Path, data: Data) -> None:
    extra = _iptc_segment(data.metadata["iptc"]) if "iptc" in data.metadata else b""
    frames, quality = pillow.to_pictures(data), data.metadata.get("jpeg", {}).get("quality", QUALITY)
    path.write_bytes(pillow.encode("JPEG", frames, data, quality=quality, subsampling="4:4:4", extra=extra))


def objection(data: Data) -> str | None:
    return pictures.objection(data, max_side=65_500, alpha=False, animated=False, cmyk=True)


def alters(data: Data) -> bool:
    return True


def _iptc_segment(iptc: bytes) -> bytes:
    resource = b"8BIM" + struct.pack(">HHI", IPTC, 0, len(iptc)) + iptc + bytes(len(iptc) % 2)
    content = b"Photoshop 3.0\0" + resource
    return b"\xff\xed" + struct.pack(">H", len(content) + 2) + content
