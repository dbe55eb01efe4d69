"""Animated PNG. Frames are composed here, since imagecodecs blends alpha wrongly and Pillow has only 8 bits."""

import struct
from fractions import Fraction
from typing import Any, NamedTuple

import imagecodecs
import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import pictures, png_chunks
from pcadenoise.io.carried import leave_out
from pcadenoise.io.failures import CUT_SHORT
from pcadenoise.io.png_chunks import Chunk

CLEAR, RESTORE = 1, 2  # what happens to a frame's region before the next is drawn
DELAY = slice(20, 24)  # in an fcTL chunk


class Control(NamedTuple):
    """An fcTL chunk."""

    sequence: int
    width: int
    height: int
    left: int
    top: int
    ticks: int
    ticks_per_second: int
    disposal: int
    is_blended: int


def decode(chunks: list[Chunk], metadata: dict[str, Any]) -> Array:
    """The frames as a viewer shows them, with alpha if the file has it or a frame leaves part of the canvas clear."""
    named = dict(chunks)
    width, height, bits, colour_type = struct.unpack_from(">IIBB", named["IHDR"])
    count, metadata["plays"] = struct.unpack(">II", named["acTL"])
    frames, colours = _frames(chunks), png_chunks.colours(colour_type)
    if not frames or len(frames) < count:
        raise PcaDenoiseError(CUT_SHORT)
    metadata["durations"] = [1000 * each.ticks / (each.ticks_per_second or 100) for each, _ in frames]
    pictures.check_size(len(frames), height, width, colours + 1, itemsize=max(1, bits // 8))
    shown: Array = np.empty((len(frames), height, width, colours + 1), np.uint16 if bits == 16 else np.uint8)
    canvas, opaque = np.zeros_like(shown[0]), np.iinfo(shown.dtype).max
    tables = [(name, named[name]) for name in ("PLTE", "tRNS") if name in named]
    for target, (control, parts) in zip(shown, frames, strict=True):
        if control.left + control.width > width or control.top + control.height > height:
            raise PcaDenoiseError("one of its frames lies outside the picture")
        header = struct.pack(">II", control.width, control.height) + named["IHDR"][8:]
        drawn = png_chunks.decode([("IHDR", header), *tables, *parts, ("IEND", b"")])
        has_alpha = drawn.shape[-1] > colours
        if not has_alpha:
            drawn = np.dstack([drawn, np.full_like(drawn[..., 0], opaque)])
        region = np.s_[control.top : control.top + control.height, control.left : control.left + control.width]
        target[:] = canvas
        target[region] = _over(drawn, canvas[region]) if control.is_blended and has_alpha else drawn
        if control.disposal != RESTORE:
            canvas[region] = 0 if control.disposal == CLEAR else target[region]
    return shown if has_alpha or shown[..., -1].min() < opaque else shown[..., :-1]


def encode(frames: Array, metadata: dict[str, Any]) -> list[Chunk]:
    """Whole frames, each with its own delay: imagecodecs takes only one for all."""
    durations = iter(pictures.durations(metadata, len(frames)))
    chunks = []
    for name, body in png_chunks.split(bytes(imagecodecs.apng_encode(frames, level=3))):
        if name == "acTL":
            body = struct.pack(">II", len(frames), metadata.get("plays", 0))
        elif name == "fcTL":
            body = body[: DELAY.start] + _delay(next(durations)) + body[DELAY.stop :]
        chunks.append((name, body))
    return chunks


def _frames(chunks: list[Chunk]) -> list[tuple[Control, list[Chunk]]]:
    """Each frame's control, and its samples as the chunks of a still picture."""
    frames: list[tuple[Control, list[Chunk]]] = []
    for name, body in chunks:
        if name == "fcTL":
            frames.append((Control(*struct.unpack(">5I2H2B", body)), []))
        elif name == "IDAT" and not frames:
            leave_out("still picture for viewers without animation")
        elif name in ("IDAT", "fdAT"):
            frames[-1][1].append(("IDAT", body if name == "IDAT" else body[4:]))
    return frames


def _over(front: Array, back: Array) -> Array:
    """Porter and Duff's "over", for colours that are not premultiplied."""
    opaque = np.float32(np.iinfo(front.dtype).max)
    covering = front[..., -1:] / opaque
    showing = back[..., -1:] / opaque * (1 - covering)
    alpha = covering + showing
    colours = (front[..., :-1] * covering + back[..., :-1] * showing) / np.where(alpha > 0, alpha, 1)
    return np.rint(np.dstack([colours, alpha * opaque])).astype(front.dtype)


def _delay(milliseconds: float) -> bytes:
    seconds = milliseconds / 1000
    ratio = Fraction(seconds).limit_denominator(int(0xFFFF / max(seconds, 1)))
    return struct.pack(">HH", ratio.numerator, ratio.denominator)
