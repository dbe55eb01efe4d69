"""EXIF in a TIFF file. tifffile writes no EXIF directories, so Pillow makes them."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import tifffile
from PIL import Image

from pcadenoise.io import exif
from pcadenoise.io.carried import leave_out

ExtraTag = tuple[int | str, int, int, Any, bool]  # code, type, count, value, first page only

TEXT = (269, 271, 272, 306, 315, 33432)  # document, make, model, date, artist, copyright
DIRECTORIES = {"ExifTag": 34665, "GPSTag": 34853}
INTEROPERABILITY = 40965  # a pointer, which means nothing in another file
HEADER_BYTES = 8
VALUE = 8  # where the value lies in a directory's entry


def extract(file: tifffile.TiffFile, page: tifffile.TiffPage) -> bytes:
    """The EXIF directories and the camera's name, as the block that other formats hold."""
    codes = [code for code in DIRECTORIES.values() if code in page.tags]
    if not codes:
        return b""
    stored, kept = Image.Exif(), Image.Exif()
    stored.endian, stored.bigtiff = file.byteorder, file.is_bigtiff
    # Pillow raises every kind of exception on damaged EXIF, and the picture still counts.
    with suppress(Exception), Path(file.filehandle.path).open("rb") as handle:
        stored.load_from_fp(handle, page.offset)
        kept.update({code: stored[code] for code in TEXT if code in stored})
        kept.update({code: _directory(stored, code) for code in codes})
        return kept.tobytes().removeprefix(exif.PREFIX)
    leave_out("damaged EXIF")
    return b""


def tags(block: bytes) -> list[ExtraTag]:
    """The block's text, and provisional pointers for `append` to fill in."""
    parsed = _parse(block)
    texts: list[ExtraTag] = [
        (code, tifffile.DATATYPE.ASCII, 0, text.encode("latin-1", "replace"), True)
        for code in TEXT
        if isinstance(text := parsed.get(code), str)
    ]
    names = (name for name, code in DIRECTORIES.items() if _directory(parsed, code))
    return texts + [(name, tifffile.DATATYPE.LONG, 1, HEADER_BYTES, True) for name in names]


def append(path: Path, block: bytes) -> None:
    parsed = _parse(block)
    with tifffile.TiffFile(path) as written:
        pointers = [tag for tag in written.pages.first.tags if tag.name in DIRECTORIES]
    with path.open("r+b") as file:
        for pointer in pointers:
            # Pillow serialises a directory only below another, whose one entry points to it.
            holder = Image.Exif()
            holder.endian = "<"
            holder[pointer.code] = _directory(parsed, pointer.code)
            file.write(bytes(file.seek(0, os.SEEK_END) % 2))
            content = holder.tobytes(file.tell()).removeprefix(exif.PREFIX)[HEADER_BYTES:]
            file.write(content)
            file.seek(pointer.offset + VALUE)
            file.write(content[2 + VALUE :][:4])


def _parse(block: bytes) -> Image.Exif:
    parsed = Image.Exif()
    try:
        parsed.load(block)
        for code in DIRECTORIES.values():
            parsed.get_ifd(code)
        parsed.tobytes()
    except Exception:
        leave_out("damaged EXIF")
        return Image.Exif()
    return parsed


def _directory(parsed: Image.Exif, code: int) -> dict[int, Any]:
    return {tag: value for tag, value in parsed.get_ifd(code).items() if tag != INTEROPERABILITY}
