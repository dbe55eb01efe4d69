"""ImageJ's and OME's headers: voxel size, timing, channels and display settings."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from pcadenoise.core.data import Data
from pcadenoise.io.carried import leave_out

IMAGEJ_AXES = re.compile("T?[ZI]?C?YXS?")
IMAGEJ_DTYPES = ("uint8", "uint16", "int16", "float32")
IMAGEJ_SHAPE = ("ImageJ", "images", "channels", "slices", "frames")  # rewritten from the samples
NOT_ASCII, ESCAPE = re.compile(r"[^\x00-\x7f]"), re.compile(r"\\u([0-9A-Fa-f]{4})")
TIFFFILE_ESCAPES = tifffile.imagej_description((1, 1), unit="µm").isascii()  # its last release for Python 3.11 does not
OME_CALIBRATION = ("PhysicalSize", "TimeIncrement", "SignificantBits")
OME_KEPT = {"Image", "Description", "AcquisitionDate", "Pixels", "Channel", "Plane", "TiffData", "MetadataOnly"}
MODULO = "openmicroscopy.org/omero/dimension/modulo"  # the annotation that gives axes which OME lacks
OME_UNITS = {"um": "µm", "micron": "µm", "microns": "µm", "inch": "in"}
OME_UNITS |= {unit: unit for unit in ("nm", "µm", "mm", "cm", "m")}


def describe(file: tifffile.TiffFile, parts: list[tifffile.TiffPageSeries]) -> dict[str, Any]:
    if parts[0].kind in ("ome", "mmstack") and file.ome_metadata:
        root = ElementTree.fromstring(file.ome_metadata)
        leave_out(*(f"OME {name}" for name in _not_kept(root)))
        fields = [_ome_fields(image) for image in root.findall("{*}Image")]
        if parts[0].kind == "mmstack" and "R" in parts[0].axes:
            return {"ome": [_merged_positions(fields, parts[0])]}
        return {"ome": [image for image, series in zip(fields, file.series, strict=False) if series in parts]}
    if parts[0].kind == "imagej":
        return {"imagej": _imagej_fields(file.imagej_metadata or {})}
    return {}


def fits_imagej(data: Data) -> bool:
    dtype = data.dtype.name
    holds = dtype == "uint8" if "S" in data.axes else dtype in IMAGEJ_DTYPES
    return holds and IMAGEJ_AXES.fullmatch(data.axes) is not None


def imagej_header(data: Data) -> dict[str, Any]:
    header = data.metadata["imagej"] | {"axes": data.axes.replace("I", "Z")}
    if "LUTs" in header:
        header["LUTs"] = [np.frombuffer(table, np.uint8).reshape(3, 256) for table in header["LUTs"]]
    if "Ranges" in header:
        header["Ranges"] = tuple(header["Ranges"])  # older tifffile takes a list for several entries
    return _with_texts(header, NOT_ASCII, lambda letter: f"\\u{ord(letter[0]):04X}")


def ome_headers(data: Data) -> list[dict[str, Any]]:
    """A header for each image in the file; with several, the first axis runs over them."""
    images = data.metadata.get("ome") or [_calibration_from_imagej(data.metadata)]
    if data.metadata.get("bits", 0) > 8:
        images = [image | {"SignificantBits": data.metadata["bits"]} for image in images]
    if len(images) != data.shape[0]:
        images = images[:1]
    letters = re.sub("C$", "S", data.axes.replace("I", "Q"))  # OME's names for them
    sizes = dict(zip(letters, data.shape, strict=True))
    axes = letters[len(images) > 1 :]
    counts = {
        "Channel": sizes.get("C", 1),
        "Plane": math.prod(sizes[letter] for letter in axes if letter not in "YXS"),
    }
    # Lists of channels or planes are left out once they no longer match the samples.
    return [
        {"axes": axes} | {key: item for key, item in image.items() if key not in counts or len(item) == counts[key]}
        for image in images
    ]


def _with_texts(
    header: dict[str, Any], pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]
) -> dict[str, Any]:
    """ImageJ's description is ASCII, with Java's escapes. The capitalised fields go in a tag of their own."""
    texts = {name: text for name, text in header.items() if name.islower() and isinstance(text, str)}
    return header if TIFFFILE_ESCAPES else header | {name: pattern.sub(replace, text) for name, text in texts.items()}


def _imagej_fields(header: dict[str, Any]) -> dict[str, Any]:
    fields = {name: value for name, value in header.items() if name not in IMAGEJ_SHAPE}
    if "LUTs" in fields:
        tables = np.reshape(fields["LUTs"], (-1, 3, 256))
        fields["LUTs"] = [table.tobytes() for table in tables]
    if "Ranges" in fields:
        fields["Ranges"] = list(fields["Ranges"])
    return _with_texts(fields, ESCAPE, lambda escape: chr(int(escape[1], 16)))


def _not_kept(element: ElementTree.Element) -> Iterator[str]:
    """The outermost elements, such as Instrument and ROI, that tifffile's writer has no place for."""
    for child in element:
        name = child.tag.rpartition("}")[2]
        if name in OME_KEPT:
            yield from _not_kept(child)
        elif name in ("StructuredAnnotations", "LightPath"):
            yield from [name] * any(entry.get("Namespace") != MODULO for entry in child)
        elif name != "UUID" and not name.endswith("Ref"):
            yield name


def _ome_fields(image: ElementTree.Element) -> dict[str, Any]:
    """What tifffile's writer takes of an Image element."""
    (pixels,) = image.findall("{*}Pixels")
    fields: dict[str, Any] = {
        "Name": image.get("Name"),
        "Description": image.findtext("{*}Description"),
        "AcquisitionDate": image.findtext("{*}AcquisitionDate"),
        "Channel": [dict(channel.attrib) for channel in pixels.findall("{*}Channel")],
        "Plane": _ome_planes(pixels),
    }
    fields |= {name: text for name, text in pixels.items() if name.startswith(OME_CALIBRATION)}
    return {name: value for name, value in fields.items() if value}


def _ome_planes(pixels: ElementTree.Element) -> list[dict[str, str]]:
    """Each plane's time, exposure and stage position, in the order of the pages."""
    slowest_first = pixels.get("DimensionOrder", "XYCZT")[:1:-1]
    planes = sorted(
        pixels.findall("{*}Plane"),
        key=lambda plane: [int(plane.get(f"The{letter}", 0)) for letter in slowest_first],
    )
    return [dict(plane.attrib) for plane in planes]


def _merged_positions(images: list[dict[str, Any]], series: tifffile.TiffPageSeries) -> dict[str, Any]:
    """Micro-Manager describes each position as an image, and tifffile reads them as one series with an axis R."""
    planes = [
        plane | {"TheR": str(position)} for position, image in enumerate(images) for plane in image.get("Plane", [])
    ]
    planes.sort(key=lambda plane: [int(plane.get(f"The{letter}", 0)) for letter in series.axes])
    return images[0] | {"Plane": planes}


def _calibration_from_imagej(metadata: dict[str, Any]) -> dict[str, Any]:
    header = metadata.get("imagej", {})
    fields = {}
    if "finterval" in header and header.get("tunit", "sec") == "sec":
        fields["TimeIncrement"] = header["finterval"]
    per_unit = metadata.get("tiff", {}).get("resolution", [])
    sizes = {axis: units / dots for axis, (dots, units) in zip("XY", per_unit, strict=False)}
    sizes |= {"Z": header["spacing"]} if "spacing" in header else {}
    for axis, size in sizes.items():
        if unit := OME_UNITS.get(header.get(f"{axis.lower()}unit", header.get("unit"))):
            fields |= {f"PhysicalSize{axis}": size, f"PhysicalSize{axis}Unit": unit}
    return fields
