"""An HDF5 file's skeleton: the bytes of a copy in which a placeholder with its attributes stands for one dataset."""

import io
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import h5py

from pcadenoise.io.attributes import CALIBRATION, MOST_CARRIED_BYTES
from pcadenoise.io.carried import leave_out

SCALE_LINKS = ("DIMENSION_LIST", "REFERENCE_LIST")  # they hold addresses, so scales are attached anew
# Without these groups beside the dataset, and these attributes, HyperSpy would not open a stripped file.
HYPERSPY_GROUPS = re.compile(r"axis-\d+|metadata|original_metadata")
HYPERSPY_FILE = ("file_format", "file_format_version")
HYPERSPY_AXIS = ("_type", "name", "navigate", "is_binned", "size", "scale", "offset", "units")


def take(file: Any, dataset: Any) -> dict[str, Any]:
    """The skeleton of the file around the dataset. Other datasets too large to carry are named as left out."""
    copier, content = _Copier(dataset), io.BytesIO()
    with h5py.File(content, "w") as copy:
        copier.copy_group(file["/"], copy)
    return {"file": content.getvalue(), "dataset": copier.places[dataset], "scales": copier.scales}


def put(file: Any, dataset: Any, skeleton: dict[str, Any]) -> None:
    """In a file made from the skeleton, put a nameless dataset in the placeholder's place."""
    name = skeleton["dataset"]
    _copy_attributes(file[name], dataset)
    del file[name]
    file[name] = dataset
    for user, axis, scale in skeleton["scales"]:
        if scale in file and axis < file[user].ndim:
            file[user].dims[axis].attach_scale(file[scale])


def impersonal(skeleton: dict[str, Any]) -> dict[str, Any]:
    """The skeleton with the placeholder and its calibration alone."""
    content = io.BytesIO()
    with h5py.File(io.BytesIO(skeleton["file"])) as old, h5py.File(content, "w") as new:
        placeholder = old[skeleton["dataset"]]
        name = PurePosixPath(placeholder.name)
        if old.attrs.get("file_format") == "HyperSpy":
            name = PurePosixPath("/Experiments/untitled", name.name)  # the group's name is the title
            _copy_attributes(old, new, HYPERSPY_FILE)
            for part in filter(HYPERSPY_GROUPS.fullmatch, placeholder.parent):
                kept = HYPERSPY_AXIS if part.startswith("axis") else ()
                _copy_attributes(placeholder.parent[part], new.create_group(str(name.with_name(part))), kept)
        _copy_attributes(placeholder, new.create_dataset(str(name), (), "u1"), (*CALIBRATION, "DIMENSION_LABELS"))
    return skeleton | {"file": content.getvalue(), "dataset": str(name), "scales": []}


@dataclass
class _Copier:
    chosen: Any
    bytes_left: int = MOST_CARRIED_BYTES
    places: dict[Any, str] = field(default_factory=dict)  # of each object copied; one may have several names
    scales: list[list[Any]] = field(default_factory=list)  # each a dataset, its axis and that axis's scale

    def copy_group(self, source: Any, target: Any) -> None:
        self.places[source] = target.name
        _copy_attributes(source, target)
        for name in source:
            link = source.get(name, getlink=True)
            if isinstance(link, h5py.SoftLink) or (
                isinstance(link, h5py.ExternalLink) and not self._leads_to_chosen(source.get(name))
            ):
                target[name] = link
            elif (node := source[name]) in self.places:
                target[name] = h5py.SoftLink(self.places[node])
            elif isinstance(node, h5py.Group):
                self.copy_group(node, target.create_group(name))
            elif isinstance(node, h5py.Dataset):
                self._copy_dataset(node, target, name)
            else:
                source.copy(node, target, name)

    def _leads_to_chosen(self, node: Any) -> bool:
        """Such a link to another file is replaced by a copy, or it would still lead to the old samples."""
        is_there = node is not None and node.file == self.chosen.file
        return is_there and PurePosixPath(self.chosen.name).is_relative_to(node.name)

    def _copy_dataset(self, dataset: Any, target: Any, name: str) -> None:
        if dataset == self.chosen:
            target.create_dataset(name, (), "u1")
        elif dataset.id.get_storage_size() > self.bytes_left or h5py.check_ref_dtype(dataset.dtype):
            return leave_out(f"dataset {dataset.name}")
        else:
            target.copy(dataset, name, without_attrs=True)
            self.bytes_left -= dataset.id.get_storage_size()
        self.places[dataset] = target[name].name
        _copy_attributes(dataset, target[name])
        if SCALE_LINKS[0] in dataset.attrs:
            self.scales += [
                [target[name].name, axis, scale.name]
                for axis, each in enumerate(dataset.dims)
                for scale in each.values()
            ]


def _copy_attributes(source: Any, target: Any, only: tuple[str, ...] | None = None) -> None:
    for name in source.attrs:
        if name in SCALE_LINKS or (only is not None and name not in only):
            continue
        try:
            dtype = source.attrs.get_id(name).dtype
            if h5py.check_ref_dtype(dtype):
                raise TypeError("an address means nothing in another file")
            target.attrs.create(name, source.attrs[name], dtype=dtype)
        except (TypeError, OSError):  # h5py cannot represent every type
            leave_out(f"attribute {name} of {source.name}")
