"""GIF, still or animated, through Pillow. Frames are read as a viewer composes them."""

import io
from pathlib import Path

import numpy as np
from PIL import GifImagePlugin, Image

from pcadenoise.core.data import Data
from pcadenoise.io import pictures, pillow

HOLDS = (
    "comment",
    "durations",
    "palette",
    "orientation",
)
TRANSPARENT = 255  # the palette entry set aside in pictures with alpha
KEEP, CLEAR = 1, 2  # what happens to a frame before the next is drawn


def read(path: Path) -> Data:
    return _decode(path.read_bytes())


def write(path: Path, data: Data) -> None:
    path.write_bytes(_encode(data))


def objection(data: Data) -> str | None:
    if found := pictures.objection(data, max_side=65_535):
        return found
    if data.alpha:
        alpha = pictures.as_8_bits(pictures.to_frames(data))[..., -1]
        return "partial transparency" if ((alpha > 0) & (alpha < 255)).any() else None
    return None


def alters(data: Data) -> bool:
    return not pillow.same_picture(_decode(_encode(data)), data)


def _decode(content: bytes) -> Data:
    with GifImagePlugin.GifImageFile(io.BytesIO(content)) as picture:
        repeats = picture.info.get("loop")  # absent: play once; 0: for ever
        plays = 1 if repeats is None else repeats and repeats + 1
        data = pillow.decode(picture, picture.n_frames, plays=plays)
    if data.alpha:
        pixels = np.asarray(data.samples)
        pixels[pixels[..., -1] == 0] = 0  # the hidden colour is an accident of coding
    return data


def _encode(data: Data) -> bytes:
    plays = data.metadata.get("plays", 0)
    options = {"loop": plays and plays - 1} if plays != 1 else {}
    if data.alpha:
        options |= {"transparency": TRANSPARENT, "optimize": False}
    frames = [_indexed(frame) for frame in pillow.to_pictures(data)]
    return pillow.encode("GIF", frames, data, disposal=CLEAR if data.alpha else KEEP, **options)


def _indexed(frame: Image.Image) -> Image.Image:
    """The frame in a palette of its own, which is exact if it has few enough colours."""
    if frame.mode == "L":
        return frame
    if frame.mode == "RGB":
        return frame.quantize(256)
    hidden = frame.getchannel("A").point(lambda alpha: 255 - alpha)
    indexed = frame.convert("RGB").quantize(TRANSPARENT)
    indexed.putpalette(bytes(indexed.getpalette() or ()).ljust(3 * 256, b"\0"))
    indexed.paste(TRANSPARENT, mask=hidden)
    return indexed
