"""EXIF blocks, kept as bytes without their JPEG prefix."""

import struct
from contextlib import suppress

PREFIX = b"Exif\0\0"
ORIENTATION, SHORT = 274, 3
ENTRY_BYTES = 12


def reset_orientation(block: bytes) -> tuple[bytes, int]:
    """The block saying "upright", and the orientation that it gave before.

    It is edited in place, because rebuilding it would break the offsets in maker notes.
    """
    order = "<" if block.startswith(b"II") else ">"
    with suppress(struct.error):  # viewers show a picture with damaged EXIF as it is stored
        (directory,) = struct.unpack_from(order + "I", block, 4)
        (count,) = struct.unpack_from(order + "H", block, directory)
        end = directory + 2 + count * ENTRY_BYTES
        for entry in range(directory + 2, end, ENTRY_BYTES):
            tag, kind, _, orientation = struct.unpack_from(order + "HHIH", block, entry)
            if (tag, kind) == (ORIENTATION, SHORT) and 2 <= orientation <= 8:
                edited = bytearray(block)
                struct.pack_into(order + "H", edited, entry + 8, 1)
                edited[end : end + 4] = bytes(4)  # unlink the thumbnail, which would lie sideways
                return bytes(edited), orientation
    return block, 1
