"""One dataset of an HDF5 file, through h5py. The rest of the file is kept as its skeleton, in `metadata["hdf5"]`."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import h5py
import numpy as np

from pcadenoise.core.arrays import Array, Key, Shape
from pcadenoise.core.data import Data, name_axes
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import hdf5_skeleton, provenance
from pcadenoise.io.attributes import NO_DATA, ask_for_member, axes_or_guess, no_data_among, packing_note
from pcadenoise.io.failures import encoding, reading
from pcadenoise.io.formats import container
from pcadenoise.io.slabs import in_tiles

HOLDS = ("no_data",)
PROVENANCE = "pcadenoise"  # the dataset's attribute
DEFLATE = {"compression": "gzip", "compression_opts": 1, "shuffle": True}


@dataclass(frozen=True)
class Stored:
    """A lazy dataset. Each access opens the file anew, so it may come from any thread or forked process."""

    path: Path
    name: str
    shape: Shape
    dtype: np.dtype[Any]

    def __getitem__(self, key: Key) -> Array:
        with reading(self.path), h5py.File(self.path) as file:
            return np.asarray(file[self.name][key])


def read(path: Path) -> Data:
    with h5py.File(container(path)) as file:
        dataset = _chosen(file, path)
        if missing := [name for code, *_, name in _filters(dataset) if not h5py.h5z.filter_avail(code)]:
            raise PcaDenoiseError(
                f"its samples need the filter {missing[0][:30]!r}; set HDF5_PLUGIN_PATH to its folder"
            )
        metadata = no_data_among([*map(dataset.attrs.get, NO_DATA), dataset.fillvalue or None])
        provenance.take_from(str(dataset.attrs.get(PROVENANCE, "")), metadata)
        metadata["hdf5"] = hdf5_skeleton.take(file, dataset) | {"compressed": bool(_filters(dataset))}
        metadata["notes"] = [f"dataset {dataset.name}", *packing_note(dataset.attrs).get("notes", [])]
        samples = Stored(Path(dataset.file.filename), dataset.name, dataset.shape, dataset.dtype)
        return Data(samples, _axes(dataset, metadata), metadata)


def write(path: Path, data: Data) -> None:
    skeleton, samples = data.metadata.get("hdf5"), in_tiles(data)
    if not skeleton and path.suffix.lower() not in (".h5", ".hdf5"):
        raise PcaDenoiseError(f"only data from such a file can be written as {path.suffix}; end the name in .h5")
    storage = DEFLATE | {"chunks": samples.chunk} if skeleton and skeleton["compressed"] else {}
    path.write_bytes(skeleton["file"] if skeleton else b"")
    with encoding(), h5py.File(path, "r+" if skeleton else "w") as file:
        dataset = file.create_dataset(None, data.shape, data.dtype, fillvalue=data.no_data, **storage)
        if skeleton:
            hdf5_skeleton.put(file, dataset, skeleton)
        else:
            file["data"] = dataset
            for dimension, letter in zip(dataset.dims, data.axes, strict=True):
                dimension.label = letter
        if data.no_data is not None and (not skeleton or NO_DATA[0] in dataset.attrs):
            dataset.attrs[NO_DATA[0]] = np.array([data.no_data], data.dtype)
        if lines := provenance.as_text(data.metadata):
            dataset.attrs[PROVENANCE] = lines
        samples.store(dataset)


def objection(data: Data) -> str | None:
    return None


def parts(path: Path) -> list[Path]:
    """The other files that its links and virtual datasets lead to."""
    names: list[str] = []

    def note(name: str, link: Any) -> None:
        if isinstance(link, h5py.ExternalLink):
            names.append(link.filename)
        elif isinstance(dataset := file.get(name), h5py.Dataset):
            names.extend(source.file_name for source in (dataset.virtual_sources() if dataset.is_virtual else ()))
            names.extend(stored for stored, *_ in dataset.external or ())

    with h5py.File(path := container(path)) as file:
        file.visititems_links(note)
    return list(filter(Path.is_file, (path.parent / name for name in names)))


def strip(metadata: dict[str, Any]) -> dict[str, Any]:
    return metadata | {"hdf5": hdf5_skeleton.impersonal(metadata["hdf5"]), "notes": []}


def _chosen(file: Any, path: Path) -> Any:
    """The dataset that the path names or, of those below it, one with more axes and more samples than any other."""
    node = file.get(path.relative_to(container(path)).as_posix())
    if isinstance(node, h5py.Dataset):
        return node
    members: list[Any] = []
    (file if node is None else node).visititems(lambda _, member: members.append(member))
    datasets = [each for each in members if isinstance(each, h5py.Dataset) and each.dtype.kind in "biuf" and each.ndim]
    datasets = sorted((each for each in datasets if not each.is_scale), key=lambda each: -each.size)
    if node is None or not datasets or any(other.ndim >= datasets[0].ndim for other in datasets[1:]):
        ask_for_member(container(path), [each.name.lstrip("/") for each in datasets])
    return datasets[0]


def _filters(dataset: Any) -> list[tuple[Any, ...]]:
    properties = dataset.id.get_create_plist()
    return [properties.get_filter(index) for index in range(properties.get_nfilters())]


def _axes(dataset: Any, metadata: dict[str, Any]) -> str:
    """From HyperSpy's description of the axes, or else from the dimensions' labels or scales."""
    described = [dataset.parent.get(f"axis-{axis}") for axis in range(dataset.ndim)]
    if all(isinstance(group, h5py.Group) and "navigate" in group.attrs for group in described):
        of_signal = [axis for axis, group in enumerate(described) if not group.attrs["navigate"]]
        return name_axes(dataset.shape, of_signal[0] if len(of_signal) == 1 < dataset.ndim else None)
    names = [each.label or (PurePosixPath(each[0].name).name if len(each) else "") for each in dataset.dims]
    if all(len(name) == 1 and name.isupper() for name in names) and set(names) & set("XT"):  # as `write` labels them
        return "".join(names)
    return axes_or_guess(names, dataset.shape, metadata)
