"""Zarr in a local folder: an array, one variable of a group, or one level of an OME-Zarr image."""

import base64
import json
import math
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import zarr
from zarr.storage import LocalStore

from pcadenoise.core.arrays import comes_from
from pcadenoise.core.data import Data
from pcadenoise.core.layout import LazySamples
from pcadenoise.io import ome_zarr, zarr_groups
from pcadenoise.io.attributes import CALIBRATION, axes_or_guess, no_data_among, packing_note
from pcadenoise.io.carried import EVERYTHING, carried, leave_out
from pcadenoise.io.slabs import in_tiles
from pcadenoise.io.zarr_arrays import SlowlyDecoded, Stored
from pcadenoise.io.zarr_groups import DIMENSIONS, Place

HOLDS = EVERYTHING
OURS = "pcadenoise"  # the attribute that holds the axes, and the metadata from other formats
STORED_ELSEWHERE = ("zarr", "zarr_attributes", "bare", "left_out", "carried")
BYTES = "base64"


def read(path: Path) -> Data:
    place = zarr_groups.locate(path)
    array = zarr_groups.open_node(place.folder / place.member)
    attributes = {name: value for name, value in array.attrs.items() if name != DIMENSIONS}
    ours = json.loads(json.dumps(attributes.pop(OURS, {})), object_hook=_as_bytes)
    metadata = ours.get("metadata", {}) | _no_data(array, place) | packing_note(attributes)
    names, axes = zarr_groups.dimension_names(array), None
    if place.image:
        names, axes = ome_zarr.axes_of(place.image, array.ndim)
    # Other programs copy our attribute along when they slice or transpose the array.
    is_current = len(ours.get("axes", "")) == array.ndim and ours.get("names", names) == names
    axes = (is_current and ours["axes"]) or axes or axes_or_guess(names, array.shape, metadata)
    fill = array.metadata.fill_value
    metadata["zarr_attributes"] = attributes
    metadata["zarr"] = {
        "version": array.metadata.zarr_format,
        "names": names,
        "image": place.image,
        "member": "" if place.image else place.member,
        "fills_with_nan": isinstance(fill, float | np.floating) and math.isnan(fill),
        "calibration": {name: attributes[name] for name in CALIBRATION if name in attributes},
    }
    zarr_groups.carry_surroundings(place, metadata)
    is_compressed_by_us = any(comes_from("pcadenoise", codec) for codec in getattr(array.metadata, "codecs", ()))
    samples = (SlowlyDecoded if is_compressed_by_us else Stored)(path, array)
    return Data(samples, axes, metadata, is_current and ours.get("alpha", False))


def write(path: Path, data: Data) -> None:
    """`metadata["zarr"]["codec"]`, if present, is the name and configuration of a codec for the chunks."""
    path, header = path.absolute(), data.metadata.get("zarr", {})
    codec, image, member = header.get("codec"), header.get("image"), header.get("member", "")
    version: Literal[2, 3] = 3 if codec else header.get("version", 3)
    names = header.get("names") or list(data.axes.lower())
    is_new_image = not image and path.name.lower().endswith(".ome.zarr")
    if is_new_image:
        data, image = ome_zarr.describe(data)
        version, names = 3, ome_zarr.axes_of(image, len(data.axes))[0]
        leave_out(*(label for label, _ in carried(data.metadata, "zarr")))
    if image or member:
        attributes = {} if is_new_image else zarr_groups.carried_attributes(data.metadata)
        described = ome_zarr.as_attributes(image, len(data.axes), version) if image else {}
        zarr.create_group(LocalStore(path), zarr_format=version, attributes=attributes | described)
        if not is_new_image:
            zarr_groups.restore_siblings(path, data.metadata, as_zarr_3=version != header.get("version", 3))
    is_variable = bool(member) and not image
    fill = _fill_value(data, is_masked_by_fill=is_variable and version == 2)
    samples = _in_coded_tiles(data, codec["configuration"]) if codec else in_tiles(data)
    array = zarr.create_array(
        LocalStore(path),
        name=ome_zarr.level_of(image) if image else member or None,
        shape=data.shape,
        dtype=data.dtype.newbyteorder("="),
        chunks=samples.chunk,  # so that no two tasks write to one
        fill_value=fill,
        attributes=_attributes(data, names, version),
        zarr_format=version,
        dimension_names=names if version == 3 else None,
        chunk_key_encoding={"name": "v2", "separator": "/"} if image and version == 2 else None,
        config={"write_empty_chunks": fill is None},
        **(_coded_by(codec, data) if codec else {}),
    )
    samples.store(Stored(path, array))
    if is_variable:
        with warnings.catch_warnings(action="ignore"):  # that Zarr 3 does not specify it; xarray warns without it
            zarr.consolidate_metadata(LocalStore(path))


def objection(data: Data) -> str | None:
    return None


def strip(metadata: dict[str, Any]) -> dict[str, Any]:
    header = metadata["zarr"]
    return metadata | {"zarr": header | {"image": header.get("image") and ome_zarr.impersonal(header["image"])}}


def _no_data(array: Any, place: Place) -> dict[str, Any]:
    """A fill value of 0 is Zarr's default, and so marks gaps only where xarray takes it to."""
    fill, attributes = array.metadata.fill_value, array.attrs
    is_variable = place.member and not place.image and DIMENSIONS in attributes
    declared = zarr_groups.fill_from_attribute(attributes.get("_FillValue")), attributes.get("missing_value")
    return no_data_among([*declared, fill if fill or is_variable else None])


def _fill_value(data: Data, *, is_masked_by_fill: bool) -> float | None:
    if data.no_data is not None:
        return data.no_data
    if data.metadata.get("zarr", {}).get("fills_with_nan") and data.dtype.kind == "f":
        return math.nan
    return None if is_masked_by_fill else data.dtype.type(0).item()


def _attributes(data: Data, names: list[Any], version: int) -> dict[str, Any]:
    attributes = data.metadata.get("zarr", {}).get("calibration", {}) | data.metadata.get("zarr_attributes", {})
    if version == 2:
        attributes[DIMENSIONS] = names
    elif data.no_data is not None:
        attributes["_FillValue"] = zarr_groups.fill_attribute(data.no_data, data.dtype)
    metadata = {name: value for name, value in data.metadata.items() if name not in STORED_ELSEWHERE}
    if foreign := {name: items for name, items in data.metadata.get("carried", {}).items() if name != "zarr"}:
        metadata["carried"] = foreign
    ours = {"axes": data.axes, "names": names, "alpha": data.alpha, "metadata": metadata}
    return attributes | {OURS: json.loads(json.dumps(ours, default=_as_text))}


def _in_coded_tiles(data: Data, rate: dict[str, Any]) -> LazySamples:
    """The tiles of a .pcaz file, which are shaped for coding."""
    from pcadenoise.codec.rate.tiling import SLAB, lossy_slab, plan

    samples = in_tiles(data).persist()
    tiled = samples.tiled
    is_lossy = any(rate.get(name) for name in ("psnr", "max_error", "within_noise", "quality"))
    sides = plan(tiled.space, tiled.channels, slab=lossy_slab(tiled) if is_lossy else SLAB)
    return replace(samples, tiled=tiled.retiled(sides))


def _coded_by(codec: dict[str, Any], data: Data) -> dict[str, Any]:
    """The arguments for an array whose codec, which sees bare chunks, is told what they are."""
    configuration = codec["configuration"] | {"axes": data.axes, "alpha": data.alpha, "no_data": data.no_data}
    return {"serializer": codec | {"configuration": configuration}, "compressors": None}


def _as_text(content: bytes) -> dict[str, str]:
    return {BYTES: base64.b64encode(content).decode()}


def _as_bytes(fields: dict[str, Any]) -> Any:
    return base64.b64decode(fields[BYTES]) if fields.keys() == {BYTES} else fields
