"""Pillow pictures to and from Data, for the formats that Pillow reads at full depth.

Formats open their plugin's class and not `Image.open`, whose own limit of 179 MP is below a phone's largest photo
and can be raised only for the whole process.
"""

import io
from typing import Any

import numpy as np
from PIL import Image

from pcadenoise.core.arrays import Array
from pcadenoise.core.data import Data
from pcadenoise.io import exif, pictures
from pcadenoise.io.failures import encoding


def decode(picture: Image.Image, count: int = 1, **extra: Any) -> Data:
    """The first `count` frames, with palettes expanded and the metadata that Pillow found."""
    pictures.check_size(count, *picture.size, Image.getmodebands(_mode(picture)))
    metadata = describe(picture) | extra
    frames, durations = [], []
    for index in range(count):
        picture.seek(index)
        mode = _mode(picture)
        shown = picture if picture.mode == mode else picture.convert(mode)
        frames.append(np.array(shown))
        durations.append(picture.info.get("duration", 0))
    if count > 1:
        metadata["durations"] = durations
    stack = _stacked(frames)
    alpha = stack.shape[-1] in (2, 4) and picture.mode != "CMYK"
    return pictures.from_frames(stack, metadata, alpha=alpha)


def describe(picture: Image.Image) -> dict[str, Any]:
    info = picture.info
    found = {
        "icc": info.get("icc_profile"),
        "exif": info.get("exif", b"").removeprefix(exif.PREFIX),
        "xmp": info.get("xmp"),
        "comment": info.get("comment"),
        "dpi": [float(dots) for dots in info.get("dpi", ()) if dots > 0],
        "colour": picture.mode == "CMYK" and "cmyk",
        "palette": picture.mode == "P" and bytes(picture.getpalette() or ()),
    }
    return {name: value for name, value in found.items() if value}


def to_pictures(data: Data) -> list[Image.Image]:
    """One Pillow picture per frame."""
    frames = pictures.as_8_bits(pictures.to_frames(data))
    _, height, width, channels = frames.shape
    cmyk = data.metadata.get("colour") == "cmyk"
    mode = "CMYK" if cmyk else ("L", "LA", "RGB", "RGBA")[channels - 1]
    return [Image.frombytes(mode, (width, height), frame.data) for frame in frames]


def encode(name: str, frames: list[Image.Image], data: Data, **options: Any) -> bytes:
    """The file's content. Each of Pillow's writers takes what its format holds of the metadata."""
    metadata = data.metadata
    kept = {
        "icc_profile": metadata.get("icc"),
        "exif": metadata.get("exif") and exif.PREFIX + metadata["exif"],
        "xmp": metadata.get("xmp"),
        "comment": metadata.get("comment"),
        "dpi": len(metadata.get("dpi", ())) == 2 and tuple(metadata["dpi"]),
    }
    options |= {key: value for key, value in kept.items() if value}
    if len(frames) > 1:
        durations = [round(time) for time in pictures.durations(data, len(frames))]
        options |= {"save_all": True, "append_images": frames[1:], "duration": durations}
    encoded = io.BytesIO()  # given a real file, Pillow misses a disk that fills during its last write
    with encoding():
        frames[0].save(encoded, name, **options)
    return encoded.getvalue()


def same_picture(first: Data, second: Data) -> bool:
    return np.array_equal(pictures.to_frames(first), pictures.to_frames(second))


def _mode(picture: Image.Image) -> str:
    """The mode in which the current frame is a plain array of what a viewer shows."""
    if picture.has_transparency_data:
        return "RGBA"
    return "RGB" if picture.mode == "P" else picture.mode


def _stacked(frames: list[Array]) -> Array:
    """(frames, height, width, channels); a GIF's frames may differ in their channels."""
    if len(frames) == 1:
        return np.atleast_3d(frames[0])[np.newaxis]
    frames = [np.atleast_3d(frame) for frame in frames]
    channels = max(frame.shape[-1] for frame in frames)
    stack = np.full((len(frames), *frames[0].shape[:2], channels), 255, np.uint8)
    for target, frame in zip(stack, frames, strict=True):
        target[..., : max(frame.shape[-1], 3)] = frame
    return stack
