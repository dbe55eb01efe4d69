"""A PNG file as a list of chunks."""

import struct
import zlib

import imagecodecs
import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io.carried import leave_out
from pcadenoise.io.failures import CUT_SHORT

Chunk = tuple[str, bytes]

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY, PALETTE = 0, 3  # colour types; those above have alpha
IN_COLOUR, WITH_ALPHA = 2, 4  # a colour type's bits


def colours(colour_type: int) -> int:
    return 3 if colour_type & IN_COLOUR else 1


def split(content: bytes) -> list[Chunk]:
    if not content.startswith(SIGNATURE):
        raise PcaDenoiseError("it is not a PNG file")
    chunks: list[Chunk] = []
    start = len(SIGNATURE)
    while not chunks or chunks[-1][0] != "IEND":
        if start + 12 > len(content):
            raise PcaDenoiseError(CUT_SHORT)
        length, name = struct.unpack_from(">I4s", content, start)
        body, start = content[start + 8 : start + 8 + length], start + 12 + length
        if start > len(content):
            raise PcaDenoiseError(CUT_SHORT)
        if content[start - 4 : start] == _checksum(name, body):
            chunks.append((name.decode("ascii"), body))
        elif name[:1].isupper() or name == b"fdAT":
            raise PcaDenoiseError("it is damaged (a checksum is wrong)")
        else:
            leave_out("a damaged PNG chunk")
    if content[start:].strip(b"\0"):
        leave_out("bytes after the picture")
    return chunks


def join(chunks: list[Chunk]) -> bytes:
    parts = [SIGNATURE]
    for name, body in chunks:
        parts += [struct.pack(">I4s", len(body), name.encode()), body, _checksum(name.encode(), body)]
    return b"".join(parts)


def decode(chunks: list[Chunk]) -> Array:
    """(height, width, channels)."""
    return np.atleast_3d(imagecodecs.png_decode(join(chunks)))


def _checksum(name: bytes, body: bytes) -> bytes:
    return struct.pack(">I", zlib.crc32(body, zlib.crc32(name)))
