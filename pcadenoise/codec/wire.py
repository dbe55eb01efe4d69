"""The plain fields of a file: numbers of any length, byte strings, arrays, and bytes packed with LZMA."""

import lzma
import math
import zlib
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.errors import PcaDenoiseError

VERSION = 2  # of the format, as it is written; every earlier one is read
LONGEST_NUMBER = 10  # bytes; enough for 64 bits and a sign
PROBE_BYTES = 2**18  # how much of a string is tried before LZMA, which is slow on noise, gets all of it
LARGEST_DICTIONARY = 2**22


class DamagedError(PcaDenoiseError):
    """A file that breaks the format."""


def require(condition: object, what: str) -> None:
    """Refuse the file unless `condition` holds; `what` names the part that is wrong."""
    if not condition:
        raise DamagedError(f"the .pcaz file is damaged ({what}); restore it from a copy or compress the source again")


def numbers(*values: int) -> bytes:
    """Unsigned numbers, seven bits a byte, low bits first."""
    out = bytearray()
    for value in map(int, values):
        while value > 127:
            out.append(value & 127 | 128)
            value >>= 7
        out.append(value)
    return bytes(out)


def signed(value: int) -> bytes:
    return numbers(2 * value if value >= 0 else -2 * value - 1)


def string(content: bytes) -> bytes:
    return numbers(len(content)) + content


def little_endian(values: Array) -> bytes:
    return values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()


def packed(content: bytes) -> bytes:
    """A string that holds `content`, through LZMA if that makes it shorter."""
    if len(content) > 32 and packing_estimate(content) < 0.95 * len(content):
        shorter = lzma.compress(content, lzma.FORMAT_RAW, filters=_filters(len(content)))
        return string(min(content, shorter, key=len))
    return string(content)


def packing_estimate(content: bytes) -> float:
    """Quickly, a generous guess at the length of `packed(content)`."""
    probe = content[max(0, (len(content) - PROBE_BYTES) // 2) :][:PROBE_BYTES]
    return len(zlib.compress(probe, 1)) * len(content) / len(probe)


class Reader:
    """Reads fields in order, and refuses any that is out of range or cut short."""

    def __init__(self, content: bytes, version: int = VERSION) -> None:
        self._content, self.position, self.version = content, 0, version

    def take(self, count: int) -> bytes:
        require(count <= len(self._content) - self.position, "a field is cut short")
        self.position += count
        return self._content[self.position - count : self.position]

    def since(self, position: int) -> bytes:
        return self._content[position : self.position]

    def rest(self) -> bytes:
        return self.take(len(self._content) - self.position)

    def number(self, most: int = 2**66, least: int = 0) -> int:
        value = 0
        for place in range(LONGEST_NUMBER):
            byte = self.take(1)[0]
            value |= (byte & 127) << 7 * place
            if byte < 128:
                break
        require(byte < 128 and least <= value <= most, "a number is out of range")
        return value

    def signed(self) -> int:
        value = self.number()
        return -(value + 1) // 2 if value & 1 else value // 2

    def string(self) -> bytes:
        return self.take(self.number())

    def inner(self) -> "Reader":
        """For the fields that a string holds."""
        return Reader(self.string(), self.version)

    def array(self, dtype: np.dtype[Any], shape: Shape) -> Array:
        return _as_array(self.take(math.prod(shape) * dtype.itemsize), dtype, shape)

    def packed(self, length: int) -> bytes:
        """The content of a packed string, which must have `length` bytes."""
        content = self.string()
        if len(content) < length:
            try:
                content = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=_filters(length)).decompress(content, length)
            except lzma.LZMAError:
                content = b""
        require(len(content) == length, "packed bytes do not unpack")
        return content

    def packed_array(self, dtype: np.dtype[Any], shape: Shape) -> Array:
        return _as_array(self.packed(math.prod(shape) * dtype.itemsize), dtype, shape)


def _as_array(content: bytes, dtype: np.dtype[Any], shape: Shape) -> Array:
    stored = np.uint8 if dtype.kind == "b" else dtype.newbyteorder("<")
    return np.frombuffer(content, stored).astype(dtype).reshape(shape)


def _filters(length: int) -> list[dict[str, int]]:
    return [{"id": lzma.FILTER_LZMA2, "preset": 4, "pb": 0, "dict_size": min(max(length, 4096), LARGEST_DICTIONARY)}]
