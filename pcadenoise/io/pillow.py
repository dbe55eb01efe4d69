"""Pillow pictures to and from Data, for the formats that Pillow reads at full depth.

Formats open their plugin's class and not `Image.open`, whose own limit of 179 MP is below a phone's largest photo.
"""

import io
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from pcadenoise.core.arrays import Array
from pcadenoise.core.data import Data
from pcadenoise.io import exif, palettes, pictures, xmp
from pcadenoise.io.failures import encoding

Opened = TypeVar("Opened")
_limit_lock = threading.Lock()


def opened(plugin: Callable[[io.BytesIO], Opened], content: bytes) -> Opened:
    """For plugins that apply that limit themselves. It is the whole process's, so it is lifted for the header alone."""
    with _limit_lock:
        theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return plugin(io.BytesIO(content))
        finally:
            Image.MAX_IMAGE_PIXELS = theirs


def decode(picture: Image.Image, metadata: dict[str, Any], count: int = 1) -> Data:
    """The first `count` frames, with palettes expanded."""
    pictures.check_size(count, *picture.size, Image.getmodebands(_mode(picture)))
    if picture.mode == "P" and count == 1:
        colours = palettes.expand(np.asarray(picture), _entries(picture), metadata)
        return pictures.from_frames(colours[np.newaxis], metadata, alpha=colours.shape[-1] == 4)
    if picture.mode == "P":  # the first frame's, which also marks the animation as no photo
        metadata["palette"] = _entries(picture).tobytes()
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
    }
    metadata = {name: value for name, value in found.items() if value}
    xmp.take_provenance(metadata)
    return metadata


def to_pictures(data: Data, *, indexed: bool = False) -> list[Image.Image]:
    """One Pillow picture per frame. With `indexed`, a still one that has only its palette's colours gets it back."""
    frames = pictures.as_8_bits(pictures.to_frames(data))
    count, height, width, channels = frames.shape
    if indexed and count == 1 and (picture := _indexed(frames[0], data.metadata)):
        return [picture]
    cmyk = data.metadata.get("colour") == "cmyk"
    mode = "CMYK" if cmyk else ("L", "LA", "RGB", "RGBA")[channels - 1]
    return [Image.frombytes(mode, (width, height), frame.data) for frame in frames]


def encode(name: str, frames: list[Image.Image], metadata: dict[str, Any], **options: Any) -> bytes:
    """The file's content. Each of Pillow's writers takes what its format holds of the metadata."""
    kept = {
        "icc_profile": metadata.get("icc"),
        "exif": metadata.get("exif") and exif.PREFIX + metadata["exif"],
        "xmp": metadata.get("xmp"),
        "comment": metadata.get("comment"),
        "dpi": len(metadata.get("dpi", ())) == 2 and tuple(metadata["dpi"]),
    }
    options |= {key: value for key, value in kept.items() if value}
    if len(frames) > 1:
        durations = [round(time) for time in pictures.durations(metadata, len(frames))]
        options |= {"save_all": True, "append_images": frames[1:], "duration": durations}
    encoded = io.BytesIO()  # given a real file, Pillow misses a disk that fills during its last write
    with encoding():
        frames[0].save(encoded, name, **options)
    return encoded.getvalue()


def same_picture(first: Data, second: Data) -> bool:
    return np.array_equal(pictures.to_frames(first), pictures.to_frames(second))


def _entries(picture: Image.Image) -> Array:
    entries = np.array(picture.getpalette(), np.uint8).reshape(-1, 3)
    if (clear := picture.info.get("transparency")) is None:
        return entries
    entries = np.pad(entries, [(0, max(0, clear + 1 - len(entries))), (0, 1)])
    entries[np.arange(len(entries)) != clear, 3] = 255
    return entries


def _indexed(frame: Array, metadata: dict[str, Any]) -> Image.Image | None:
    if (indices := palettes.indices_of(frame, metadata)) is None:
        return None
    picture, entries = Image.fromarray(indices), palettes.stored(metadata, frame.shape[-1])
    picture.putpalette(entries[:, :3].tobytes())
    clear = np.flatnonzero(entries[:, 3:] == 0).tolist()
    if clear:
        picture.info["transparency"] = clear[0]
    return picture if len(clear) < 2 else None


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
