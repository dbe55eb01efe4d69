"""TIFF tags, to metadata and back."""

import math
from typing import Any

import numpy as np
import tifffile
from tifffile import DATATYPE, EXTRASAMPLE, PHOTOMETRIC, TiffPage, TiffTag

from pcadenoise.io import provenance
from pcadenoise.io.carried import carried, carry, leave_out
from pcadenoise.io.tiff import camera

DESCRIPTION, ORIENTATION, X_RESOLUTION, Y_RESOLUTION, SOFTWARE = 270, 274, 282, 283, 305
NO_DATA = 42113  # GDAL's
BLOCKS = {"xmp": 700, "iptc": 33723}
# How the samples lie in the file, and what is interpreted. The writer makes these anew.
REWRITTEN = {
    *tifffile.TIFF.TAG_FILTERED, *BLOCKS.values(), ORIENTATION, X_RESOLUTION, Y_RESOLUTION, NO_DATA,
    254, 255, 288, 289, 292, 293, 296, 297, 320, 347, *range(512, 522), 530, 559, 32995, 32996, 34675, 50674,
}  # fmt: skip
# What the samples mean, which `--strip` keeps: their range, response curves, white point, primaries and inks.
CALIBRATION = (280, 281, 290, 291, 301, 318, 319, 332, 333, 334, 336, 340, 341, 342)
YCBCR = (529, 531, 532)  # likewise: its coefficients, siting and range
# These hold places in the old file or its old samples: MetaMorph, FluoView, LSM, Olympus, MD Gel, TVIPS, Photoshop's
# layers, NIH Image, Micro-Manager's planes and NDPI.
STALE = {*range(33628, 33632), 34361, 34362, 34363, 34412, 33560, 33445, 37706, 37724, 43314, 51123, 65420, 65426}
POINTERS = (DATATYPE.IFD, DATATYPE.IFD8)
IMAGEJ = (50838, 50839)
KNOWN_KINDS = ("generic", "uniform", "shaped", "imagej", "ome", "mmstack")  # in others the description is a vendor's
UNITS_PER_INCH: dict[int, float] = {tifffile.RESUNIT.INCH: 1, tifffile.RESUNIT.CENTIMETER: 2.54}
ASPECT_STEPS = 55_440  # fits JPEG's 16 bits, and every number up to 12 divides it
USUAL = ("minisblack", "rgb", "palette")  # colour models that need no mention in the metadata
JPEG = (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG)


def photometric(page: TiffPage) -> str:
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression in JPEG:
        return "rgb"  # which is what the decoder gives
    name = PHOTOMETRIC(page.photometric).name.lower()
    return "cmyk" if name == "separated" else name


def describe(file: tifffile.TiffFile, page: TiffPage, last: TiffPage) -> dict[str, Any]:
    """The metadata of the pages from `page` to `last`."""
    model, orientation = photometric(page), int(page.tags.valueof(ORIENTATION, 1))
    calibration = CALIBRATION + (YCBCR if model == "ycbcr" else ())
    found: dict[str, Any] = {
        "tiff": {"photometric": model, "compressed": page.compression != 1} | _resolution(page),
        "colour": "premultiplied" if EXTRASAMPLE.ASSOCALPHA in page.extrasamples else model not in USUAL and model,
        **_density(page),
        "icc": page.iccprofile,
        "orientation": orientation != 1 and orientation,
        "exif": camera.extract(file, page),
        "tiff_tags": [_copy(tag) for tag in page.tags if tag.code in calibration],
    }
    found |= {name: _raw(page.tags[code]) for name, code in BLOCKS.items() if code in page.tags}
    metadata = {name: value for name, value in found.items() if value}
    if NO_DATA in page.tags:
        metadata["no_data"] = float(page.tags[NO_DATA].value.replace(",", "."))
    others = _others(page)
    for tag in others:
        _carry(tag, file.series[0].kind, metadata)
    if last.offset != page.offset and {*map(_identity, _others(last))} - {*map(_identity, others)}:
        leave_out("TIFF tags of the later pages")
    if file.series[0].kind == "shaped" and file.shaped_metadata:
        for name in sorted(file.shaped_metadata[0].keys() - {"shape", "axes", "truncated"}):
            carry(metadata, "tiff", f"description's {name}", {name: file.shaped_metadata[0][name]})
    return metadata


def label(code: int) -> str:
    name = tifffile.TIFF.TAGS.get(code, None)
    return f"tag {code} ({name})" if name else f"tag {code}"


def described_fields(metadata: dict[str, Any]) -> dict[str, Any]:
    """What the source had in tifffile's JSON description, beside its shape and axes."""
    kept = (content for _, content in carried(metadata, "tiff") if isinstance(content, dict))
    return {name: value for field in kept for name, value in field.items()}


def options(metadata: dict[str, Any], *, bigtiff: bool, is_plain: bool) -> dict[str, Any]:
    """Arguments for tifffile's writer. ImageJ's and OME's files, which are not plain, have no room for a caption."""
    kept = [content for _, content in carried(metadata, "tiff") if isinstance(content, list)]
    captions = [value for code, *_, value in kept if code == DESCRIPTION]
    if len(captions) > is_plain or (described_fields(metadata) and not is_plain):
        leave_out(f"TIFF {label(DESCRIPTION)}")
    software = b"\n".join(value.rstrip(b"\0") for code, *_, value in kept if code == SOFTWARE).decode("latin-1")
    extra = [(*tag, True) for tag in kept if tag[0] not in (DESCRIPTION, SOFTWARE)]
    extra += [(*tag, False) for tag in metadata.get("tiff_tags", [])]
    extra += [(code, DATATYPE.BYTE, 0, metadata[name], True) for name, code in BLOCKS.items() if name in metadata]
    if "no_data" in metadata:
        extra.append((NO_DATA, DATATYPE.ASCII, 0, f"{metadata['no_data']:.17g}", True))
    if "orientation" in metadata:
        extra.append((ORIENTATION, DATATYPE.SHORT, 1, metadata["orientation"], False))
    if "exif" in metadata and bigtiff:  # EXIF is defined with 32-bit offsets
        leave_out("EXIF")
    elif "exif" in metadata:
        taken = {tag[0] for tag in extra}
        extra += [tag for tag in camera.tags(metadata["exif"]) if tag[0] not in taken]
    found = {
        "extratags": extra,
        "iccprofile": metadata.get("icc"),
        "description": captions[0] if captions and is_plain else None,
        "software": provenance.as_text(metadata, software).encode("latin-1") or None,
    }
    source = metadata.get("tiff", {})
    if "resolution" in source:
        return found | {"resolution": tuple(map(tuple, source["resolution"])), "resolutionunit": source["unit"]}
    if "pixel_aspect" in metadata:
        return found | {"resolution": metadata["pixel_aspect"], "resolutionunit": tifffile.RESUNIT.NONE}
    return found | {"resolution": metadata.get("dpi")}


def _others(page: TiffPage) -> list[TiffTag]:
    """The tags that are not interpreted."""
    headers = (page.shaped_description, page.imagej_description, page.is_ome and page.description)
    return [
        tag
        for tag in page.tags
        if tag.code not in REWRITTEN
        and tag.code not in CALIBRATION + YCBCR
        and not (tag.code == DESCRIPTION and tag.value in (*headers, ""))
        and not (tag.code == SOFTWARE and tag.value == "tifffile.py")
    ]


def _carry(tag: TiffTag, kind: str, metadata: dict[str, Any]) -> None:
    is_text = tag.dtype == DATATYPE.ASCII
    if tag.code in IMAGEJ:
        leave_out(*["ImageJ header"] * (kind != "imagej"))
    elif tag.code in STALE or tag.dtype in POINTERS or (tag.code == DESCRIPTION and kind not in KNOWN_KINDS):
        leave_out(f"TIFF {label(tag.code)}")
    elif tag.code in (DESCRIPTION, SOFTWARE):
        if text := provenance.take_from(_raw(tag).rstrip(b"\0").decode("latin-1"), metadata):
            carry(metadata, "tiff", label(tag.code), [tag.code, int(DATATYPE.ASCII), 0, text.encode("latin-1")])
    elif tag.count and not (is_text and tag.code in camera.TEXT and "exif" in metadata and _raw(tag).isascii()):
        carry(metadata, "tiff", label(tag.code), _copy(tag))


def _resolution(page: TiffPage) -> dict[str, Any]:
    ratios = [page.tags.valueof(code, (0, 0)) for code in (X_RESOLUTION, Y_RESOLUTION)]
    if not all(np.shape(ratio) == (2,) and all(ratio) for ratio in ratios):
        return {}
    return {"resolution": [list(ratio) for ratio in ratios], "unit": int(page.resolutionunit)}


def _density(page: TiffPage) -> dict[str, Any]:
    """The resolution as other formats hold it: in dots per inch or, without a unit, as their ratio."""
    if not _resolution(page):
        return {}
    if page.resolutionunit in UNITS_PER_INCH:
        return {"dpi": [dots * UNITS_PER_INCH[page.resolutionunit] for dots in page.resolution]}
    x, y = (round(ASPECT_STEPS * dots / max(page.resolution)) for dots in page.resolution)
    return {"pixel_aspect": [x // math.gcd(x, y), y // math.gcd(x, y)]} if x != y and min(x, y) > 0 else {}


def _raw(tag: TiffTag) -> bytes:
    tag.parent.filehandle.seek(tag.valueoffset)
    return tag.parent.filehandle.read(tag.valuebytecount)


def _identity(tag: TiffTag) -> tuple[int, bytes]:
    return tag.code, _raw(tag)


def _copy(tag: TiffTag) -> list[Any]:
    """A tag as [code, type, count, value]. Text stays in bytes, since it is often not the ASCII that it should be."""
    value: Any = _raw(tag)
    if tag.dtype not in (DATATYPE.ASCII, DATATYPE.BYTE, DATATYPE.UNDEFINED):
        value = np.frombuffer(value, tag.parent.tiff.byteorder + tag.dataformat[-1]).tolist()
    return [tag.code, int(tag.dtype), tag.count, value]
