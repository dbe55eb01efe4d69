"""RIFF, the container of WAV and WebP."""

import re
import struct
from collections.abc import Iterator
from typing import IO

HEADER_BYTES = 12  # "RIFF", a size and the kind of file
ELSEWHERE = 0xFFFF_FFFF  # as a size: see RF64's ds64 chunk or, without one, read to the end
NAME = re.compile(rb"[ -~]{4}")


def chunks(file: IO[bytes], start: int = HEADER_BYTES, order: str = "<") -> Iterator[tuple[str, int]]:
    """Each chunk's name and size, with the file placed at its content; at the end, at what follows the last."""
    long_size = ELSEWHERE
    file.seek(start)
    while len(heading := file.read(8)) == 8 and NAME.match(heading):
        name, size = struct.unpack(order + "4sI", heading)
        if name == b"ds64":
            long_size = int.from_bytes(file.read(16)[8:], "little")
        size = long_size if size == ELSEWHERE else size
        file.seek(start + 8)
        yield name.decode(), size
        start += 8 + size
        file.seek(start)
        start += size % 2 and not NAME.match(file.read(1) * 4)  # some writers leave out the byte of padding
        file.seek(start)
    file.seek(start)


def chunk(name: str, body: bytes) -> bytes:
    return struct.pack("<4sI", name.encode(), len(body)) + body + bytes(len(body) % 2)
