"""PNG's chunks, and the metadata that they carry."""

import struct
import zlib
from pathlib import Path
from typing import Any

from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import exif
from pcadenoise.io.failures import CUT_SHORT
from pcadenoise.io.pictures import INCHES_PER_METRE

Chunk = tuple[str, bytes]

SIGNATURE = b"\x89PNG\r\n\x1a\n"
COPIED = ("gAMA", "cHRM", "sRGB", "mDCV", "cLLI", "pHYs", "oFFs", "sCAL", "pCAL")
TEXT = ("tEXt", "zTXt", "iTXt", "tIME")
XMP_HEADING = b"XML:com.adobe.xmp\0\0\0\0\0"  # an uncompressed iTXt in no language
MAX_PROFILE_BYTES = 2**26
METRE = 1


def split(content: bytes) -> list[Chunk]:
    if not content.startswith(SIGNATURE):
        raise PcaDenoiseError("it is not a PNG file")
    chunks: list[Chunk] = []
    start = len(SIGNATURE)
    while not chunks or chunks[-1][0] != "IEND":
        if start + 12 > len(content):
            raise PcaDenoiseError(CUT_SHORT)
        length, name = struct.unpack_from(">I4s", content, start)
        chunks.append((name.decode("latin-1"), content[start + 8 : start + 8 + length]))
        start += 12 + length
    return chunks


def save(path: Path, chunks: list[Chunk]) -> None:
    with path.open("wb") as file:
        file.write(SIGNATURE)
        for name, body in chunks:
            named = name.encode() + body
            file.write(struct.pack(">I", len(body)) + named + struct.pack(">I", zlib.crc32(named)))


def to_metadata(chunks: list[Chunk]) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    for name, body in chunks:
        if name == "iCCP":
            packed = body.partition(b"\0")[2][1:]
            metadata["icc"] = zlib.decompressobj().decompress(packed, MAX_PROFILE_BYTES)
        elif name == "cICP":
            metadata["cicp"] = body
        elif name == "eXIf":
            metadata["exif"] = body.removeprefix(exif.PREFIX)
        elif name == "iTXt" and body.startswith(XMP_HEADING):
            metadata["xmp"] = body.removeprefix(XMP_HEADING)
        elif name in TEXT:
            metadata.setdefault("png_text", []).append([name, body])
        elif name in COPIED:
            metadata.setdefault("png", {})[name] = body
    if "pHYs" in metadata.get("png", {}):
        *density, unit = struct.unpack(">IIB", metadata["png"]["pHYs"])
        if unit == METRE and all(density):
            metadata["dpi"] = [dots / INCHES_PER_METRE for dots in density]
    return metadata


def from_metadata(metadata: dict[str, Any]) -> list[Chunk]:
    """Chunks that may all stand right after the header."""
    chunks = dict(metadata.get("png", {}))
    if "dpi" in metadata:
        density = [round(dots * INCHES_PER_METRE) for dots in metadata["dpi"]]
        chunks["pHYs"] = struct.pack(">IIB", *density, METRE)
    if "icc" in metadata:
        chunks["iCCP"] = b"ICC profile\0\0" + zlib.compress(metadata["icc"])
    if "cicp" in metadata:
        chunks["cICP"] = metadata["cicp"]
    if "exif" in metadata:
        chunks["eXIf"] = metadata["exif"]
    if "xmp" in metadata:
        chunks["iTXt"] = XMP_HEADING + metadata["xmp"]
    texts = [(name, body) for name, body in metadata.get("png_text", [])]
    if "comment" in metadata:
        texts.append(("tEXt", b"Comment\0" + metadata["comment"].replace(b"\0", b"")))
    if iptc := metadata.get("iptc"):  # PNG has no chunk for it; this is ImageMagick's and ExifTool's convention
        texts.append(("tEXt", f"Raw profile type iptc\0\niptc\n{len(iptc):8}\n{iptc.hex()}\n".encode()))
    return [*chunks.items(), *texts]
