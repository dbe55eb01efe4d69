"""The standard TIFF tags, to metadata and back."""

from typing import Any

import numpy as np
import tifffile
from tifffile import DATATYPE, EXTRASAMPLE, PHOTOMETRIC

from pcadenoise.core.arrays import Array
from pcadenoise.io.tiff import camera

DESCRIPTION, ORIENTATION, X_RESOLUTION, Y_RESOLUTION = 270, 274, 282, 283
NO_DATA = 42113  # GDAL's
BLOCKS = {"xmp": 700, "iptc": 33723}
COPIED = {
    "tiff_text": camera.TEXT,
    "tiff_tags": (318, 319, 33421, 33422),  # white point, primaries, colour filter pattern
    "tiff_map": (33550, 33922, 34264, 34735, 34736, 34737, 42112),  # GeoTIFF's place on the map, and GDAL's notes
}
UNITS_PER_INCH: dict[int, float] = {tifffile.RESUNIT.INCH: 1, tifffile.RESUNIT.CENTIMETER: 2.54}
USUAL = ("minisblack", "rgb", "palette")  # colour models that need no mention in the metadata
JPEG = (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG)


def photometric(page: tifffile.TiffPage) -> str:
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression in JPEG:
        return "rgb"  # which is what the decoder gives
    name = PHOTOMETRIC(page.photometric).name.lower()
    return "cmyk" if name == "separated" else name


def has_alpha(page: tifffile.TiffPage) -> bool:
    return bool(page.extrasamples) and page.extrasamples[-1] != EXTRASAMPLE.UNSPECIFIED


def palette(page: tifffile.TiffPage) -> Array | None:
    """A palette picture's (entries, 3) colours; 16-bit indices are labels and stay as they are."""
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None or page.bitspersample > 8:
        return None
    shift = 8 if page.colormap.max() > 255 else 0  # some writers store 8 bits, and viewers allow for it
    return np.ascontiguousarray(page.colormap.T >> shift, np.uint8)


def describe(file: tifffile.TiffFile, page: tifffile.TiffPage) -> dict[str, Any]:
    model = photometric(page)
    found: dict[str, Any] = {
        "tiff": {"photometric": model, "compressed": page.compression != 1} | _resolution(page),
        "colour": "premultiplied" if EXTRASAMPLE.ASSOCALPHA in page.extrasamples else model not in USUAL and model,
        "dpi": _dpi(page),
        "icc": page.iccprofile,
        "orientation": int(page.tags.valueof(ORIENTATION, 1)),
        "exif": camera.extract(file, page),
    }
    found |= {name: _copies(page, codes) for name, codes in COPIED.items()}
    if _is_plain(file):
        found["tiff_text"] += _copies(page, (DESCRIPTION,))
    found |= {name: _raw(page.tags[code]) for name, code in BLOCKS.items() if code in page.tags}
    marker = {"no_data": float(page.tags[NO_DATA].value.replace(",", "."))} if NO_DATA in page.tags else {}
    return {name: value for name, value in found.items() if value} | marker


def options(metadata: dict[str, Any], *, bigtiff: bool) -> dict[str, Any]:
    """Arguments for tifffile's writer."""
    extra: list[camera.ExtraTag] = [
        (code, DATATYPE.BYTE, len(metadata[name]), metadata[name], True)
        for name, code in BLOCKS.items()
        if name in metadata
    ]
    extra += [
        (code, kind, count, value, True) for name in COPIED for code, kind, count, value in metadata.get(name, [])
    ]
    if "no_data" in metadata:
        extra.append((NO_DATA, DATATYPE.ASCII, 0, f"{metadata['no_data']:.17g}", True))
    if metadata.get("orientation", 1) != 1:
        extra.append((ORIENTATION, DATATYPE.SHORT, 1, metadata["orientation"], False))
    if "exif" in metadata and not bigtiff:  # EXIF is defined with 32-bit offsets
        taken = {tag[0] for tag in extra}
        extra += [tag for tag in camera.tags(metadata["exif"]) if tag[0] not in taken]
    source = metadata.get("tiff", {})
    found = {"extratags": extra, "iccprofile": metadata.get("icc")}
    if "resolution" in source:
        resolution = tuple(map(tuple, source["resolution"]))
        return found | {"resolution": resolution, "resolutionunit": source["unit"]}
    return found | {"resolution": metadata.get("dpi")}


def _is_plain(file: tifffile.TiffFile) -> bool:
    """Whether the description is a caption, and not a header that describes the old file."""
    return file.series[0].kind in ("generic", "uniform") and not file.is_imagej and not file.is_ome


def _resolution(page: tifffile.TiffPage) -> dict[str, Any]:
    ratios = [page.tags.valueof(code, (0, 0)) for code in (X_RESOLUTION, Y_RESOLUTION)]
    if not all(np.shape(ratio) == (2,) and all(ratio) for ratio in ratios):
        return {}
    return {"resolution": [list(ratio) for ratio in ratios], "unit": int(page.resolutionunit)}


def _dpi(page: tifffile.TiffPage) -> list[float]:
    if not _resolution(page) or page.resolutionunit not in UNITS_PER_INCH:
        return []
    return [dots * UNITS_PER_INCH[page.resolutionunit] for dots in page.resolution]


def _raw(tag: tifffile.TiffTag) -> bytes:
    tag.parent.filehandle.seek(tag.valueoffset)
    return tag.parent.filehandle.read(tag.valuebytecount)


def _copies(page: tifffile.TiffPage, codes: tuple[int, ...]) -> list[list[Any]]:
    """Tags as [code, type, count, value]. Text stays in bytes, since it is often not the ASCII that it should be."""
    found = (page.tags[code] for code in codes if code in page.tags)
    return [[tag.code, int(tag.dtype), tag.count, _plain_value(tag, page.parent.byteorder)] for tag in found]


def _plain_value(tag: tifffile.TiffTag, byteorder: str) -> bytes | list[float]:
    if tag.dtype == DATATYPE.ASCII:
        return _raw(tag)
    return list(np.frombuffer(_raw(tag), byteorder + tag.dataformat[-1]).tolist())
