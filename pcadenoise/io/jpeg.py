"""JPEG, through Pillow. It is written with its source's quantisation tables and chroma subsampling."""

import struct
from pathlib import Path
from typing import Any

from PIL import ExifTags, JpegImagePlugin

from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import jpeg_segments, pictures, pillow, xmp
from pcadenoise.io.carried import leave_out

HOLDS = (*pictures.PHOTO_METADATA, *pictures.APPLIED)
QUALITY = 98  # for other sources: with full chroma, a smooth picture is within 1 dB of 100, at about half the bytes
END_OF_IMAGE = b"\xff\xd9"
MP_ENTRIES = 0xB002
JFIF_DENSITY = 14  # where a file that starts with a JFIF segment has it
MAX_DENSITY = 0xFFFF
UNITS_PER_INCH = {2: 1, 3: 2.54}  # by EXIF's ResolutionUnit


def read(path: Path) -> Data:
    content = path.read_bytes()
    picture = pillow.opened(JpegImagePlugin.jpeg_factory, content)
    # Other pictures in the file are previews and gain maps, unless they are marked as views.
    others = getattr(picture, "mpinfo", {}).get(MP_ENTRIES, [])[1:]
    if any(other["Attribute"]["MPType"].startswith("Multi-Frame") for other in others):
        raise PcaDenoiseError("it holds several views (MPO); save each as a file of its own")
    metadata = {key: value for key, value in pillow.describe(picture).items() if key not in ("dpi", "comment")}
    metadata |= _density(picture) | jpeg_segments.to_metadata(picture.applist) | {"jpeg": _coding(picture)}
    if "mp" in picture.info:
        leave_out("embedded pictures (previews, gain map)")
    elif not content.rstrip(b"\0").endswith(END_OF_IMAGE):
        leave_out("bytes after the picture (such as a video)")
    if "xmp" in metadata:
        metadata["xmp"] = xmp.without_announcements(metadata["xmp"])
    return pillow.decode(picture, metadata)


def write(path: Path, data: Data) -> None:
    metadata, frames = pictures.shown_metadata(data, max_dpi=MAX_DENSITY), pillow.to_pictures(data)
    extra, rest = jpeg_segments.from_metadata(metadata)
    content = bytearray(pillow.encode("JPEG", frames, rest, extra=extra, **_options(metadata.get("jpeg", {}))))
    if "pixel_aspect" in metadata and "dpi" not in metadata and content[6:10] == b"JFIF":
        scale = max(1, max(metadata["pixel_aspect"]) / MAX_DENSITY)
        struct.pack_into(">HH", content, JFIF_DENSITY, *(round(dots / scale) for dots in metadata["pixel_aspect"]))
    path.write_bytes(content)


def objection(data: Data) -> str | None:
    return pictures.objection(data, max_side=65_500, alpha=False, animated=False, cmyk=True)


def alters(data: Data) -> bool:
    return True


def _density(picture: JpegImagePlugin.JpegImageFile) -> dict[str, Any]:
    """Where JFIF gives no resolution, Pillow takes EXIF's for x as that for y too, or makes up 72."""
    x, y = picture.info.get("jfif_density", (0, 0))
    if x and y and picture.info["jfif_unit"] in (1, 2):
        return {"dpi": [float(dots) for dots in picture.info["dpi"]]}
    tags, names = picture.getexif(), ExifTags.Base
    dots: list[Any] = [tags.get(names.XResolution), tags.get(names.YResolution)]
    per_inch = UNITS_PER_INCH.get(tags.get(names.ResolutionUnit, 2))
    if per_inch and all(hasattr(each, "denominator") and 1 <= each * per_inch <= MAX_DENSITY for each in dots):
        return {"dpi": [float(each * per_inch) for each in dots]}
    return {"pixel_aspect": [x, y]} if x and y and x != y else {}


def _coding(picture: JpegImagePlugin.JpegImageFile) -> dict[str, Any]:
    """The tables of luma and chroma, and by how much chroma is subsampled along x and y."""
    layers = picture.layer[:2] if len(picture.layer) == 3 else picture.layer[:1]  # each an id, two rates and a table
    steps = [step for *_, table in layers for step in picture.quantization.get(table, [1] * 64)]
    subsampling = [layers[0][axis] // max(1, layers[-1][axis]) for axis in (1, 2)]
    return {"tables": bytes(min(max(step, 1), 255) for step in steps), "subsampling": subsampling}


def _options(coding: dict[str, Any]) -> dict[str, Any]:
    x, y = coding.get("subsampling", (1, 1))
    options = {"subsampling": "4:4:4" if x < 2 else "4:2:2" if y < 2 else "4:2:0"}  # Pillow writes no others
    if "quality" in coding or "tables" not in coding:
        return options | {"quality": coding.get("quality", QUALITY)}
    steps = list(coding["tables"])
    return options | {"qtables": [steps[start : start + 64] for start in range(0, len(steps), 64)]}
