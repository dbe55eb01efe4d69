"""PNG and APNG. Samples go through imagecodecs, since Pillow cuts 16-bit colour to 8 bits."""

import io
import logging
import struct
from fractions import Fraction
from pathlib import Path

import imagecodecs
import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.data import Data
from pcadenoise.io import pictures, png_chunks
from pcadenoise.io.png_chunks import Chunk

HOLDS = (
    "icc",
    "cicp",
    "exif",
    "xmp",
    "iptc",
    "comment",
    "dpi",
    "durations",
    "palette",
    "orientation",
)
GREY, PALETTE = 0, 3
CHANNELS = {GREY: 1, 2: 3, PALETTE: 3, 4: 2, 6: 4}  # by colour type
DELAY = slice(20, 24)  # in an fcTL chunk: seconds as a numerator and a denominator
DRAWING_RATIO = 8  # a picture that shrinks this much is no photo, and gains from a full search

# libpng remarks on harmless things, such as every interlaced file.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def read(path: Path) -> Data:
    content = path.read_bytes()
    chunks = png_chunks.split(content)
    named = dict(chunks)
    width, height, bits, colour_type = struct.unpack_from(">IIBB", named["IHDR"])
    metadata = png_chunks.to_metadata(chunks)
    count, plays = struct.unpack(">II", named["acTL"]) if "acTL" in named else (1, None)
    pictures.check_size(count, height, width, CHANNELS[colour_type], itemsize=max(1, bits // 8))
    if plays is None:
        frames = np.atleast_3d(imagecodecs.png_decode(content))[np.newaxis]
    else:
        frames = _decode_animation(content, chunks, height, width)[-count:]
        delays = [struct.unpack(">HH", body[DELAY]) for name, body in chunks if name == "fcTL"]
        metadata["durations"] = [1000 * ticks / (rate or 100) for ticks, rate in delays]
        metadata["plays"] = plays
    channels = frames.shape[-1]
    if colour_type == PALETTE:
        metadata["palette"] = _palette(named["PLTE"], named.get("tRNS", b""), channels)
    elif bits == 1 and channels == 1:
        frames = frames.astype(bool)
    return pictures.from_frames(frames, metadata, alpha=channels in (2, 4))


def write(path: Path, data: Data) -> None:
    frames = pictures.to_frames(data)
    if len(frames) > 1:
        chunks = _encode_animation(pictures.as_8_bits(frames), data)
    else:
        chunks = png_chunks.split(_encode_still(frames[0], data.metadata.get("palette", b"")))
    png_chunks.save(path, [chunks[0], *png_chunks.from_metadata(data.metadata), *chunks[1:]])


def objection(data: Data) -> str | None:
    return pictures.objection(data, max_side=1_000_000, deep=True)  # libpng's limit


def _decode_animation(content: bytes, chunks: list[Chunk], height: int, width: int) -> Array:
    """Every frame, after the still picture for old viewers if the file has one."""
    names = [name for name, _ in chunks]
    stored = names.count("fcTL") + (names.index("IDAT") < names.index("fcTL"))
    return imagecodecs.apng_decode(content).reshape(stored, height, width, -1)


def _palette(colours: bytes, alphas: bytes, channels: int) -> bytes:
    entries = np.frombuffer(colours, np.uint8).reshape(-1, 3)
    opacity = np.frombuffer(alphas.ljust(len(entries), b"\xff"), np.uint8, len(entries))
    return np.column_stack([entries, opacity])[:, :channels].tobytes()


def _encode_still(picture: Array, palette: bytes) -> bytes:
    indices = pictures.palette_indices(picture, palette)
    if indices is not None:
        return _encode_narrow(indices, palette, "RGBA"[: picture.shape[-1]])
    if picture.dtype == bool and picture.shape[-1] == 1:
        return _encode_narrow(picture[..., 0])
    picture = pictures.as_8_bits(picture)
    # On photos, run lengths alone give the default's size five times as fast.
    quick = imagecodecs.png_encode(picture, level=1, strategy=imagecodecs.PNG.STRATEGY.RLE)
    is_drawing = len(quick) * DRAWING_RATIO < picture.nbytes
    return bytes(imagecodecs.png_encode(picture) if is_drawing else quick)


def _encode_narrow(plane: Array, palette: bytes = b"", mode: str = "RGB") -> bytes:
    """A 1-bit or palette PNG, which only Pillow writes."""
    from PIL import Image

    picture, encoded = Image.fromarray(plane), io.BytesIO()
    if palette:
        picture.putpalette(palette, mode)
    picture.save(encoded, "PNG")
    return encoded.getvalue()


def _encode_animation(frames: Array, data: Data) -> list[Chunk]:
    """Whole frames, each with its own delay: imagecodecs takes only one for all."""
    durations = iter(pictures.durations(data, len(frames)))
    chunks = []
    for name, body in png_chunks.split(bytes(imagecodecs.apng_encode(frames, level=3))):
        if name == "acTL":
            body = struct.pack(">II", len(frames), data.metadata.get("plays", 0))
        elif name == "fcTL":
            body = body[: DELAY.start] + _delay(next(durations)) + body[DELAY.stop :]
        chunks.append((name, body))
    return chunks


def _delay(milliseconds: float) -> bytes:
    seconds = milliseconds / 1000
    ratio = Fraction(seconds).limit_denominator(int(0xFFFF / max(seconds, 1)))
    return struct.pack(">HH", ratio.numerator, ratio.denominator)
