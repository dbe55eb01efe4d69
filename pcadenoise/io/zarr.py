"""Zarr in a local folder: an array, a group of one array, or the full resolution of an OME-Zarr image."""

import base64
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.storage import LocalStore

from pcadenoise.core.arrays import Array, Key, Shape
from pcadenoise.core.data import Data, name_axes
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io.failures import reading
from pcadenoise.io.slabs import in_tiles

OURS = "pcadenoise"  # the attribute that holds the axes, and the metadata from other formats
BYTES = "base64"
LETTERS = {"x": "X", "y": "Y", "z": "Z", "t": "T", "time": "T", "c": "C", "channel": "C", "band": "C", "s": "S"}


@dataclass(frozen=True)
class Stored:
    """A Zarr array that tasks on any machine use by themselves. Damaged chunks give one-line errors."""

    path: Path
    array: Any
    is_shared = True

    @property
    def shape(self) -> Shape:
        return tuple(self.array.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.array.dtype)

    def __getitem__(self, key: Key) -> Array:
        with reading(self.path):
            return np.asarray(self._in_sight()[key])

    def __setitem__(self, key: Key, block: Array) -> None:
        self._in_sight()[key] = block

    def _in_sight(self) -> Any:
        # Where the folder is missing, Zarr reads zeros and writes into a new one.
        if not self.path.is_dir():
            raise PcaDenoiseError(f"{self.path} is not there; on a cluster, every worker needs it at that path")
        return self.array


def read(path: Path) -> Data:
    root: Any = zarr.open(LocalStore(path, read_only=True), mode="r")
    image = _ome_image(dict(root.attrs))
    array = root[image["multiscales"][0]["datasets"][0]["path"]] if image else _only_array(root)
    attributes = dict(array.attrs)
    ours = json.loads(json.dumps(attributes.pop(OURS, {})), object_hook=_as_bytes)
    names = attributes.pop("_ARRAY_DIMENSIONS", None) or getattr(array.metadata, "dimension_names", None)
    if image:
        described = image["multiscales"][0].get("axes", "tczyx")  # the oldest version has no choice of axes
        names = [axis if isinstance(axis, str) else axis["name"] for axis in described]
    found = {"version": array.metadata.zarr_format, "names": list(names or ()), "image": image}
    metadata = ours.get("metadata", {}) | {"zarr": found, "zarr_attributes": attributes}
    axes = ours.get("axes") or _axes(names, array.shape)
    if axes is None:
        axes, metadata["bare"] = name_axes(array.shape), True
    return Data(Stored(path, array), axes, metadata, ours.get("alpha", False))


def write(path: Path, data: Data) -> None:
    metadata = {name: value for name, value in data.metadata.items() if name != "bare"}
    source, attributes = metadata.pop("zarr", {}), dict(metadata.pop("zarr_attributes", {}))
    ours = {"axes": data.axes, "alpha": data.alpha, "metadata": metadata}
    attributes[OURS] = json.loads(json.dumps(ours, default=_as_text))
    names, version = source.get("names") or list(data.axes.lower()), source.get("version", 3)
    if version == 2:
        attributes["_ARRAY_DIMENSIONS"] = names
    path, place = path.absolute(), None
    store = LocalStore(path)
    if image := source.get("image"):
        place = image["multiscales"][0]["datasets"][0]["path"]
        zarr.create_group(store, zarr_format=version, attributes={"ome": image} if version == 3 else image)
    samples = in_tiles(data)
    array = zarr.create_array(
        store,
        name=place,
        shape=data.shape,
        dtype=data.dtype,
        chunks=samples.chunk,  # so that no two tasks write to one
        attributes=attributes,
        zarr_format=version,
        dimension_names=names if version == 3 else None,
        chunk_key_encoding={"name": "v2", "separator": "/"} if image and version == 2 else None,
    )
    samples.store(Stored(path, array))


def objection(data: Data) -> str | None:
    return None


def _ome_image(attributes: dict[str, Any]) -> dict[str, Any]:
    """An OME-Zarr group's description, cut down to its first and finest level; empty for anything else."""
    image = attributes.get("ome", attributes)
    if not isinstance(image, dict) or "multiscales" not in image:
        return {}
    pyramid = image["multiscales"][0]
    kept = {name: image[name] for name in ("version", "omero") if name in image}
    return kept | {"multiscales": [pyramid | {"datasets": pyramid["datasets"][:1]}]}


def _only_array(node: Any) -> Any:
    if isinstance(node, zarr.Array):
        return node
    arrays = dict(node.arrays())
    if len(arrays) != 1:
        names = ", ".join(sorted(node.keys())[:8]) or "nothing"
        raise PcaDenoiseError(f"it is a group that holds {names}; give the path of one array inside it")
    return next(iter(arrays.values()))


def _axes(names: Any, shape: Shape) -> str | None:
    """Letters for the dimensions, if they all have the usual names."""
    letters = "".join(LETTERS.get(str(name).lower(), "") for name in names or ())
    return letters if len(set(letters)) == len(shape) else None


def _as_text(content: bytes) -> dict[str, str]:
    return {BYTES: base64.b64encode(content).decode()}


def _as_bytes(fields: dict[str, Any]) -> Any:
    return base64.b64decode(fields[BYTES]) if fields.keys() == {BYTES} else fields
