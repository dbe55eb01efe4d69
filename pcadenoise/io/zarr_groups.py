"""Finding the array that a path into a Zarr store means, and carrying what lies beside it."""

import base64
import json
import struct
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.storage import LocalStore

from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import ome_zarr
from pcadenoise.io.attributes import MOST_CARRIED_BYTES, ask_for_member
from pcadenoise.io.carried import carried, carry, leave_out
from pcadenoise.io.formats import is_zarr_store

DIMENSIONS = "_ARRAY_DIMENSIONS"  # where xarray keeps the names in Zarr 2
ATTRIBUTES = "group attributes"
# The CF attributes by which one array names others that describe it.
REFERENCES = ("coordinates", "bounds", "grid_mapping", "ancillary_variables", "cell_measures")


@dataclass(frozen=True)
class Place:
    """Where the samples lie: `member` of the group in `folder`, or with no member the array in `folder` itself."""

    folder: Path
    member: str = ""
    image: ome_zarr.Image = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)  # the group's, but for the image
    siblings: tuple[str, ...] = ()  # those that describe the samples


def open_node(folder: Path) -> Any:
    store = LocalStore(folder, read_only=True)
    if _is_group(folder):
        return zarr.open_group(store, mode="r", use_consolidated=False)  # a consolidated list may be out of date
    return zarr.open_array(store, mode="r")


def dimension_names(array: Any) -> list[Any]:
    return list(array.attrs.get(DIMENSIONS) or getattr(array.metadata, "dimension_names", None) or ())


def locate(path: Path) -> Place:
    """The place of the one array that the path stands for. What will not travel with it is named as left out."""
    node = open_node(path)
    if isinstance(node, zarr.Array):
        return _place_of_array(path, node)
    if levels := ome_zarr.levels(dict(node.attrs)):
        return _in_image(path, levels[0])
    variables = _variables(path)
    if len(variables) == 1:
        return _in_dataset(path, variables[0])
    # bioformats2raw puts each image in a numbered group, beside one for the XML.
    choices = variables or [name for name in _members(path) if name != "OME" and _is_group(path / name)]
    if len(choices) != 1:
        ask_for_member(path, choices)
    leave_out(*(name for name in _members(path) if name not in choices))
    if node.attrs.keys() - {"bioformats2raw.layout", "ome"}:
        leave_out("the outer group's attributes")
    return locate(path / choices[0])


def carry_surroundings(place: Place, metadata: dict[str, Any]) -> None:
    """Keep the group's attributes, and its other members file by file."""
    if place.attributes:
        carry(metadata, "zarr", ATTRIBUTES, place.attributes)
    bytes_left = MOST_CARRIED_BYTES
    for name in place.siblings:
        if (files := _files(place.folder / name, bytes_left)) is None:
            leave_out(name)
        else:
            carry(metadata, "zarr", name, {"files": files})
            bytes_left -= sum(map(len, files.values()))


def carried_attributes(metadata: dict[str, Any]) -> dict[str, Any]:
    return dict(carried(metadata, "zarr")).get(ATTRIBUTES, {})


def restore_siblings(folder: Path, metadata: dict[str, Any], *, as_zarr_3: bool) -> None:
    """Put the carried members into a new group, as they were or converted from Zarr 2."""
    for name, content in carried(metadata, "zarr"):
        if name == ATTRIBUTES:
            continue
        if not as_zarr_3:
            _unpack(folder, name, content["files"])
        elif ".zarray" in content["files"]:
            with tempfile.TemporaryDirectory() as scratch:
                _unpack(Path(scratch), name, content["files"])
                _convert(open_node(Path(scratch, name)), folder, name)
        else:
            leave_out(name)
    for label in filter(is_zarr_store, folder.glob("labels/*")):
        _keep_finest_level(label)


def fill_attribute(marker: float, dtype: np.dtype[Any]) -> Any:
    """`_FillValue` as xarray writes it in Zarr 3."""
    return base64.b64encode(struct.pack("<d", marker)).decode() if dtype.kind == "f" else int(marker)


def fill_from_attribute(value: Any) -> Any:
    try:
        return struct.unpack("<d", base64.b64decode(value, validate=True))[0]
    except (TypeError, ValueError, struct.error):  # a plain number, or none
        return value


def _place_of_array(path: Path, array: Any) -> Place:
    if not is_zarr_store(path.parent):
        return Place(path)
    if path.name in ome_zarr.levels(dict(open_node(path.parent).attrs)):
        return _in_image(path.parent, path.name)
    if dimension_names(array):
        return _in_dataset(path.parent, path.name)
    leave_out(*(name for name in _members(path.parent) if name != path.name))
    if open_node(path.parent).attrs:
        leave_out(ATTRIBUTES)
    return Place(path)


def _in_image(folder: Path, level: str) -> Place:
    attributes = dict(open_node(folder).attrs)
    levels = ome_zarr.levels(attributes)
    if len(levels) > 1:
        leave_out("the pyramid's other levels")
    in_pyramid = {Path(each).parts[0] for each in levels}
    siblings = tuple(name for name in _members(folder) if name not in in_pyramid)
    return Place(folder, level, *ome_zarr.split(attributes, level), siblings)


def _in_dataset(folder: Path, member: str) -> Place:
    """A variable travels with its coordinates, and without the other variables."""
    others = [name for name in _variables(folder) if name != member]
    leave_out(*others)
    siblings = tuple(name for name in _members(folder) if name != member and name not in others)
    return Place(folder, member, {}, dict(open_node(folder).attrs), siblings)


def _variables(folder: Path) -> list[str]:
    """The group's arrays, less those that are the coordinates of others."""
    arrays = {name: open_node(folder / name) for name in _members(folder) if not _is_group(folder / name)}
    nodes = [open_node(folder), *arrays.values()]
    described = {word for node in nodes for key in REFERENCES for word in str(node.attrs.get(key, "")).split()}
    described |= {name for name, array in arrays.items() if dimension_names(array) == [name] or not array.ndim}
    return [name for name in arrays if name not in described] or list(arrays)


def _members(folder: Path) -> list[str]:
    return sorted(entry.name for entry in folder.iterdir() if is_zarr_store(entry))


def _is_group(folder: Path) -> bool:
    if (described := folder / "zarr.json").is_file():
        return bool(json.loads(described.read_bytes())["node_type"] == "group")
    return (folder / ".zgroup").is_file()


def _files(folder: Path, bytes_left: int) -> dict[str, bytes] | None:
    """The folder's files by their paths in it, or None if they take more than `bytes_left` bytes."""
    files = {}
    for file in filter(Path.is_file, folder.rglob("*")):
        if (bytes_left := bytes_left - file.stat().st_size) < 0:
            return None
        files[file.relative_to(folder).as_posix()] = file.read_bytes()
    return dict(sorted(files.items()))


def _unpack(folder: Path, name: str, files: dict[str, bytes]) -> None:
    for relative, content in files.items():
        file = (folder / name / relative).resolve()
        if not file.is_relative_to(folder.resolve()):
            raise PcaDenoiseError("its metadata name a file outside the store; drop them with --strip")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)


def _keep_finest_level(folder: Path) -> None:
    """Labels must have as many levels as their image."""
    node: Any = zarr.open(LocalStore(folder), mode="r+")
    if len(levels := ome_zarr.levels(dict(node.attrs))) > 1:
        image, others = ome_zarr.split(dict(node.attrs), levels[0])
        node.attrs.put(others | ({"ome": image} if "ome" in node.attrs else image))
        for level in levels[1:]:
            del node[level]


def _convert(old: Any, folder: Path, name: str) -> None:
    values = np.asarray(old[...])
    attributes = {key: value for key, value in old.attrs.items() if key != DIMENSIONS}
    if old.metadata.fill_value is not None and values.dtype.kind in "iuf" and DIMENSIONS in old.attrs:
        attributes["_FillValue"] = fill_attribute(old.metadata.fill_value, values.dtype)
    dtype: Any = str if values.dtype.kind in "OUT" else values.dtype.newbyteorder("=")
    described: dict[str, Any] = {"attributes": attributes, "dimension_names": dimension_names(old) or None}
    zarr.create_array(LocalStore(folder), name=name, shape=old.shape, dtype=dtype, **described)[...] = values
