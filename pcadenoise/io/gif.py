"""GIF, still or animated, through Pillow. Frames are read as a viewer composes them."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import GifImagePlugin, Image

from pcadenoise.core.data import Data
from pcadenoise.io import pictures, pillow, provenance
from pcadenoise.io.carried import carried, carry, leave_out

HOLDS = ("comment", "durations", "palette", *pictures.APPLIED)
TRANSPARENT = 255  # the palette entry set aside in pictures with alpha
KEEP, CLEAR = 1, 2  # what happens to a frame before the next is drawn
EXTENSION, IMAGE = b"!,"
TEXT, CONTROL, COMMENT = 0x01, 0xF9, 0xFE  # kinds of extension
LOOPING = (b"NETSCAPE2.0", b"ANIMEXTS1.0")
SCREEN_BYTES, DESCRIPTOR_BYTES = 13, 10


def read(path: Path) -> Data:
    return _decode(path.read_bytes())


def write(path: Path, data: Data) -> None:
    content = _encode(data)
    extensions = b"".join(block for _, block in carried(data.metadata, "gif"))
    path.write_bytes(b"GIF89a" + content[6:-1] + extensions + content[-1:])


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
        metadata = pillow.describe(picture)
        metadata["plays"] = 1 if repeats is None else repeats and repeats + 1
        if comment := provenance.take_from(metadata.pop("comment", b"").decode("latin-1"), metadata):
            metadata["comment"] = comment.encode("latin-1")
        _carry_extensions(content, metadata)
        data = pillow.decode(picture, metadata, picture.n_frames)
    if data.alpha and "T" in data.axes:
        pixels = np.asarray(data.samples)
        pixels[pixels[..., -1] == 0] = 0  # the hidden colour is an accident of coding
    return data


def _carry_extensions(content: bytes, metadata: dict[str, Any]) -> None:
    has_begun = False  # Pillow gives the comments that precede the first frame
    for block in _blocks(content):
        if block[0] == IMAGE:
            has_begun = True
        elif block[1] == TEXT:
            leave_out("GIF plain text")
        elif block[1] == COMMENT:
            if has_begun:
                carry(metadata, "gif", "further comments", block)
        elif block[1] != CONTROL and block[3:14] not in LOOPING:
            carry(metadata, "gif", f"extension {block[3:11].decode('ascii', 'replace')}", block)


def _blocks(content: bytes) -> Iterator[bytes]:
    """Each whole image and extension: a heading, then parts that start with their length, down to an empty one."""
    start = SCREEN_BYTES + _table_bytes(content[10])
    while start + DESCRIPTOR_BYTES // 2 < len(content) and content[start] in (EXTENSION, IMAGE):
        end = start + 2
        if content[start] == IMAGE:
            end = start + DESCRIPTOR_BYTES + _table_bytes(content[start + DESCRIPTOR_BYTES - 1]) + 1
        while end < len(content) and content[end]:
            end += content[end] + 1
        if end < len(content):
            yield content[start : end + 1]
        start = end + 1


def _table_bytes(flags: int) -> int:
    return 3 * 2 ** ((flags & 7) + 1) if flags & 0x80 else 0


def _encode(data: Data) -> bytes:
    metadata, plays = dict(data.metadata), data.metadata.get("plays", 0)
    metadata["comment"] = provenance.as_text(metadata, metadata.get("comment", b"").decode("latin-1")).encode("latin-1")
    options = {"loop": plays and plays - 1} if plays != 1 else {}
    frames = pillow.to_pictures(data, indexed=True)
    if frames[0].mode == "P":
        options["optimize"] = False  # which would renumber the colours
    elif data.alpha:
        options |= {"transparency": TRANSPARENT, "optimize": False}
    return pillow.encode("GIF", [*map(_indexed, frames)], metadata, disposal=CLEAR if data.alpha else KEEP, **options)


def _indexed(frame: Image.Image) -> Image.Image:
    """The frame in a palette of its own, which is exact if it has few enough colours."""
    if frame.mode in ("L", "P"):
        return frame
    if frame.mode == "RGB":
        return frame.quantize(256, Image.Quantize.MEDIANCUT)
    hidden = frame.getchannel("A").point(lambda alpha: 255 - alpha)
    indexed = frame.convert("RGB").quantize(TRANSPARENT, Image.Quantize.MEDIANCUT)
    indexed.putpalette(bytes(indexed.getpalette() or ()).ljust(3 * 256, b"\0"))
    indexed.paste(TRANSPARENT, mask=hidden)
    return indexed
