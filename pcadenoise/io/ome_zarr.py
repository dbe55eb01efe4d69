"""The description of an OME-Zarr image, cut down to one level: reading it, making it and stripping it.

Version 0.4 goes with Zarr 2 and lies among the group's attributes; 0.5 goes with Zarr 3 and lies under `ome`.
"""

from typing import Any, TypeAlias

from pcadenoise.core.data import Data
from pcadenoise.core.dimensions import LETTERS, POSITION
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io.reordering import as_stack_letters, sorted_by

Image: TypeAlias = dict[str, Any]

FIELDS = ("version", "multiscales", "omero")
ORDER = "TCZYX"
TYPES = {"T": "time", "C": "channel", "Z": "space", "Y": "space", "X": "space"}
UNITS = {
    "Å": "angstrom", "pm": "picometer", "nm": "nanometer", "µm": "micrometer", "mm": "millimeter",
    "cm": "centimeter", "m": "meter", "in": "inch",
    "ns": "nanosecond", "µs": "microsecond", "ms": "millisecond", "s": "second", "min": "minute", "h": "hour",
}  # fmt: skip
# At any depth of the description, --strip keeps these fields alone; the axes stay whole.
IMPERSONAL = {
    *FIELDS, "datasets", "coordinateTransformations", "scale", "translation",
    "channels", "label", "color", "active", "coefficient", "family", "inverted", "window", "min", "max", "start", "end",
    "rdefs", "model", "defaultT", "defaultZ",
}  # fmt: skip


def levels(attributes: dict[str, Any]) -> list[str]:
    """The paths of a group's levels, finest first; none if it is not an image."""
    image = attributes.get("ome", attributes)
    pyramids = image.get("multiscales") if isinstance(image, dict) else None
    return [level["path"] for level in pyramids[0]["datasets"]] if pyramids else []


def split(attributes: dict[str, Any], level: str) -> tuple[Image, dict[str, Any]]:
    """The image with that level alone, and the group's other attributes."""
    image = attributes.get("ome") or {name: attributes[name] for name in FIELDS if name in attributes}
    pyramid = image["multiscales"][0]
    datasets = [each for each in pyramid["datasets"] if each["path"] == level]
    others = {name: value for name, value in attributes.items() if name not in ("ome", *FIELDS)}
    return image | {"multiscales": [pyramid | {"datasets": datasets}]}, others


def level_of(image: Image) -> str:
    return str(image["multiscales"][0]["datasets"][0]["path"])


def axes_of(image: Image, count: int) -> tuple[list[str], str]:
    """The names and letters of an image's `count` axes. An axis's type outranks its name."""
    axes = _described_axes(image, count)
    names = [axis["name"] for axis in axes]
    space = [axis["name"] for axis in axes if axis.get("type") == "space"]
    in_space = [name.upper() for name in space]
    if not set(in_space) <= set("ZYX"):
        in_space = list("ZYX"[-len(space) :])
    by_name, by_type = dict(zip(space, in_space, strict=True)), {"time": "T", "channel": "C"}
    letters = (by_name.get(axis["name"]) or by_type.get(axis.get("type", ""), POSITION) for axis in axes)
    return names, "".join(letters)


def as_attributes(image: Image, count: int, zarr_version: int) -> dict[str, Any]:
    """The attributes of the image's group. An image from Zarr 2 is brought up to the version that Zarr 3 needs."""
    if zarr_version == 2:
        return image
    (pyramid,) = image["multiscales"]
    if "version" not in pyramid:
        return {"ome": {"version": "0.5"} | image}
    level = {"coordinateTransformations": [{"type": "scale", "scale": [1.0] * count}]} | pyramid["datasets"][0]
    pyramid = {name: value for name, value in pyramid.items() if name != "version"}
    pyramid |= {"axes": _described_axes(image, count), "datasets": [level]}
    return {"ome": image | {"version": "0.5", "multiscales": [pyramid]}}


def describe(data: Data) -> tuple[Data, Image]:
    """Data from elsewhere with their axes in OME's order, and their description, with any voxel size that they have."""
    if (letters := as_stack_letters(data.axes, ORDER)) is None:
        raise PcaDenoiseError(f"OME-Zarr cannot hold the axes {data.axes}; end the name in .zarr, without .ome")
    fields = _ome_fields(data)
    data = sorted_by(data, list(map(ORDER.index, letters)))
    described = [_axis(*pair, fields) for pair in zip(sorted(letters, key=ORDER.index), data.axes, strict=True)]
    scale = {"type": "scale", "scale": [step for _, step in described]}
    level = {"path": "0", "coordinateTransformations": [scale]}
    return data, {"multiscales": [{"axes": [axis for axis, _ in described], "datasets": [level]}]}


def impersonal(image: Image) -> Image:
    """The image without its names, the converter's notes and its level's path."""
    kept = _impersonal(image)
    kept["multiscales"][0]["datasets"][0]["path"] = "0"
    return kept


def _impersonal(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_impersonal, value))
    if not isinstance(value, dict):
        return value
    kept = {name: _impersonal(item) for name, item in value.items() if name in IMPERSONAL}
    if "axes" in value:
        kept["axes"] = value["axes"]
    if value.get("type") in ("scale", "translation", "identity"):  # a pyramid's type is free text
        kept["type"] = value["type"]
    return kept


def _described_axes(image: Image, count: int) -> list[dict[str, str]]:
    """Axes as the later versions give them. The earliest have none, and 0.3 has names alone."""
    given = image["multiscales"][0].get("axes") or list(ORDER.lower()[-count:])
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in given]
    types = (TYPES.get(LETTERS.get(axis["name"].lower(), "")) for axis in axes)
    return [
        axis | {"type": kind} if kind and not axis.get("type") else axis for axis, kind in zip(axes, types, strict=True)
    ]


def _ome_fields(data: Data) -> dict[str, Any]:
    if not data.metadata.keys() & {"ome", "imagej"}:
        return {}
    from pcadenoise.io.tiff.microscopy import ome_headers

    return ome_headers(data)[0]


def _axis(letter: str, own_letter: str, fields: dict[str, Any]) -> tuple[dict[str, str], float]:
    """The description of the axis in the place of `letter`, and the step along it."""
    if letter == "C" and own_letter not in "CS":  # OME lets one axis of another type take the channels' place
        return {"name": own_letter.lower(), "type": "position"}, 1.0
    axis = {"name": letter.lower(), "type": TYPES[letter]}
    field, usual_unit = ("TimeIncrement", "s") if letter == "T" else (f"PhysicalSize{letter}", "µm")
    if field in fields and (unit := UNITS.get(fields.get(f"{field}Unit", usual_unit))):
        return axis | {"unit": unit}, float(fields[field])
    return axis, 1.0
