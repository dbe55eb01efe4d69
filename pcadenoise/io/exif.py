"""EXIF blocks, kept as bytes without their JPEG prefix.

They are edited in place, because rebuilding one would break the offsets in its maker notes.
"""

import struct
from contextlib import suppress

PREFIX = b"Exif\0\0"
ORIENTATION, PHOTO_DIRECTORY, SHORT = 274, 34665, 3
# The tags for x and for y: size, resolution, size again, and the sensor's resolution.
PAIRS = ((256, 257), (282, 283), (40962, 40963), (41486, 41487))
ENTRY_BYTES, VALUE = 12, 8  # an entry is a tag, a type, a count and a value


def reset_orientation(block: bytes) -> tuple[bytes, int]:
    """The block saying "upright", and the orientation that it gave before."""
    with suppress(struct.error, KeyError):  # viewers show a picture with damaged EXIF as it is stored
        entries, end = _directory(block, pointer=4)
        kind, _, orientation = struct.unpack_from(_order(block) + "HIH", block, entries[ORIENTATION] + 2)
        if kind == SHORT and 2 <= orientation <= 8:
            edited = bytearray(block)
            struct.pack_into(_order(block) + "H", edited, entries[ORIENTATION] + VALUE, 1)
            edited[end : end + 4] = bytes(4)  # unlink the thumbnail, which would lie sideways
            return bytes(edited), orientation
    return block, 1


def transposed(block: bytes) -> bytes:
    """The block of a picture whose rows have become its columns."""
    entries: dict[int, int] = {}
    with suppress(struct.error, KeyError):
        entries |= _directory(block, pointer=4)[0]
        entries |= _directory(block, entries[PHOTO_DIRECTORY] + VALUE)[0]
    edited = bytearray(block)
    for pair in filter(lambda pair: entries.keys() >= set(pair), PAIRS):
        x, y = (slice(entries[tag] + 2, entries[tag] + ENTRY_BYTES) for tag in pair)
        edited[x], edited[y] = block[y], block[x]
    return bytes(edited)


def _order(block: bytes) -> str:
    return "<" if block.startswith(b"II") else ">"


def _directory(block: bytes, pointer: int) -> tuple[dict[int, int], int]:
    """Where each tag's entry lies, and where the entries end."""
    (start,) = struct.unpack_from(_order(block) + "I", block, pointer)
    (count,) = struct.unpack_from(_order(block) + "H", block, start)
    end = start + 2 + count * ENTRY_BYTES
    places = range(start + 2, min(end, len(block) - ENTRY_BYTES + 1), ENTRY_BYTES)
    return {struct.unpack_from(_order(block) + "H", block, place)[0]: place for place in places}, end
