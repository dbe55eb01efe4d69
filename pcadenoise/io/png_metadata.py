"""The chunks around a PNG's samples, to metadata and back."""

import struct
import zlib
from typing import Any

from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import exif, provenance
from pcadenoise.io.carried import carried, carry, leave_out
from pcadenoise.io.pictures import INCHES_PER_METRE
from pcadenoise.io.png_chunks import PALETTE, WITH_ALPHA, Chunk, colours

SAMPLES = ("IHDR", "IDAT", "IEND", "tRNS", "acTL", "fcTL", "fdAT")
CALIBRATION = ("gAMA", "cHRM", "sRGB", "mDCV", "cLLI", "oFFs", "sCAL", "pCAL", "sBIT", "sTER")  # `--strip` keeps them
OF_ONE_LAYOUT = ("bKGD", "hIST")  # they hold stored values, and so go only with the same depth and colour type
INDEPENDENT = ("tIME", "sPLT")  # of the samples, although their names say "unsafe to copy"
TEXT = ("tEXt", "zTXt", "iTXt")
XMP_KEYWORD, PROVENANCE_KEYWORD = b"XML:com.adobe.xmp\0", b"Provenance\0"
MAX_INFLATED_BYTES = 2**26
METRE = 1


def from_chunks(chunks: list[Chunk]) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    layout = _layout(chunks)
    for name, body in chunks:
        if name in SAMPLES or (name == "PLTE" and layout[1] == PALETTE):
            continue
        if name == "iCCP":
            metadata["icc"] = _inflated(body.partition(b"\0")[2][1:])
        elif name == "cICP":
            metadata["cicp"] = body
        elif name == "eXIf":
            metadata["exif"] = body.removeprefix(exif.PREFIX)
        elif name == "pHYs":
            metadata |= _density(*struct.unpack(">IIB", body))
        elif name == "iTXt" and body.startswith(XMP_KEYWORD):
            is_packed, text = body[len(XMP_KEYWORD)], body[len(XMP_KEYWORD) + 2 :].split(b"\0", 2)[2]
            metadata["xmp"] = _inflated(text) if is_packed else text
        elif name == "tEXt" and body.startswith(PROVENANCE_KEYWORD + b"pcadenoise "):
            provenance.take_from(body.removeprefix(PROVENANCE_KEYWORD).decode("latin-1"), metadata)
        elif name in CALIBRATION:
            metadata.setdefault("png", {})[name] = body
        elif name in OF_ONE_LAYOUT:
            carry(metadata, "png", name, [name, body, layout])
        elif name in INDEPENDENT or (name[0] + name[3]).islower():  # ancillary, and safe to copy
            carry(metadata, "png", label(name, body), [name, body])
        else:
            leave_out(f"PNG {name}")
    return metadata


def label(name: str, body: bytes) -> str:
    keyword = body.partition(b"\0")[0][:80].decode("latin-1")
    return f"{name} {keyword}" if name in TEXT else name


def inserted(metadata: dict[str, Any], chunks: list[Chunk]) -> list[Chunk]:
    """The samples' chunks with the metadata's in their places: calibration before a palette, and the rest after it."""
    header, *rest = chunks
    tables = [chunk for chunk in rest[:2] if chunk[0] in ("PLTE", "tRNS")]
    others = _texts(metadata)
    for _, (name, body, *layout) in carried(metadata, "png"):
        if layout in ([], [_layout(chunks)]):
            others.append((name, body))
        else:
            leave_out(f"PNG {name}")
    return [header, *_calibration(metadata, *header[1][8:10]), *tables, *others, *rest[len(tables) :]]


def _layout(chunks: list[Chunk]) -> list[int]:
    bits, colour_type = chunks[0][1][8:10]
    return [8 if colour_type == PALETTE else bits, colour_type & ~WITH_ALPHA]


def _density(x: int, y: int, unit: int) -> dict[str, Any]:
    if not x or not y:
        return {}
    return {"dpi": [x / INCHES_PER_METRE, y / INCHES_PER_METRE]} if unit == METRE else {"pixel_aspect": [x, y]}


def _inflated(packed: bytes) -> bytes:
    stream = zlib.decompressobj()
    content = stream.decompress(packed, MAX_INFLATED_BYTES)
    if stream.unconsumed_tail:
        raise PcaDenoiseError(f"its profile or XMP unpacks to over {MAX_INFLATED_BYTES // 2**20} MiB")
    return content


def _calibration(metadata: dict[str, Any], bits: int, colour_type: int) -> list[Chunk]:
    chunks = dict(metadata.get("png", {}))
    if "sBIT" in chunks:  # one for each channel, and a transparent colour may have become a channel
        count, most = colours(colour_type) + (colour_type > PALETTE), 8 if colour_type == PALETTE else bits
        chunks["sBIT"] = bytes(min(each, most) for each in chunks["sBIT"].ljust(count, b"\xff")[:count])
    if "dpi" in metadata:
        chunks["pHYs"] = struct.pack(">IIB", *(round(dots * INCHES_PER_METRE) for dots in metadata["dpi"]), METRE)
    elif "pixel_aspect" in metadata:
        chunks["pHYs"] = struct.pack(">IIx", *metadata["pixel_aspect"])
    if "icc" in metadata:
        chunks["iCCP"] = b"ICC profile\0\0" + zlib.compress(metadata["icc"])
    chunks |= {name: metadata[key] for name, key in (("cICP", "cicp"), ("eXIf", "exif")) if key in metadata}
    return list(chunks.items())


def _texts(metadata: dict[str, Any]) -> list[Chunk]:
    texts = []
    if "xmp" in metadata:
        texts.append(("iTXt", XMP_KEYWORD + bytes(4) + metadata["xmp"]))  # uncompressed, in no language
    if "comment" in metadata:
        texts.append(("tEXt", b"Comment\0" + metadata["comment"].replace(b"\0", b"")))
    if iptc := metadata.get("iptc"):  # PNG has no chunk for it; this is ImageMagick's and ExifTool's convention
        texts.append(("tEXt", f"Raw profile type iptc\0\niptc\n{len(iptc):8}\n{iptc.hex()}\n".encode()))
    if history := provenance.as_text(metadata):
        texts.append(("tEXt", PROVENANCE_KEYWORD + history.encode()))
    return texts
