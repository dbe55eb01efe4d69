"""ENVI cubes: a text header, which `spectral` reads and writes, and a plain file of samples beside it."""

import locale
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from spectral.io import envi

from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io.raw import RawArray
from pcadenoise.io.slabs import in_tiles

HOLDS = ("no_data",)
SIZES = {"Y": "lines", "X": "samples", "C": "bands"}
INTERLEAVES = {"bsq": "CYX", "bil": "YCX", "bip": "YXC"}
SAMPLE_SUFFIXES = (".img", "", ".dat", ".raw", ".bin", ".bsq", ".bil", ".bip", ".hyspex", ".cube")
STORAGE = (*SIZES.values(), "header offset", "data type", "byte order")  # rewritten from the samples
NO_DATA = "data ignore value"
UNSUPPORTED = ("major frame offsets", "minor frame offsets", "file compression")
DATA_TYPES = {np.dtype(letter).name: code for code, letter in envi.envi_to_dtype.items()}


def read(path: Path) -> Data:
    header = _read_header(path)
    shape = tuple(int(header[field]) for field in SIZES.values())
    dtype = np.dtype(envi.envi_to_dtype[header["data type"]])
    byteorder = ">" if header.get("byte order") == "1" else "<"  # writers that leave it out mean Intel's
    header["interleave"] = header["interleave"].lower()
    order = _order("YXC", header["interleave"])
    samples = RawArray(_samples_file(path), int(header.get("header offset", 0)), shape, dtype, byteorder, order)
    fields = {name: value for name, value in header.items() if name not in STORAGE}
    marker = {"no_data": float(header[NO_DATA])} if NO_DATA in header else {}
    return Data(samples.checked(), "YXC", {"envi": fields, **marker})


def write(path: Path, data: Data) -> None:
    axes = data.axes.replace("S", "C")
    sizes = dict(zip(axes, data.shape, strict=True))
    header = {"interleave": "bip"} | data.metadata.get("envi", {})
    header |= {field: sizes.get(letter, 1) for letter, field in SIZES.items()}
    header |= {"header offset": 0, "data type": DATA_TYPES[data.dtype.name], "byte order": 0}
    if data.no_data is not None:
        header.setdefault(NO_DATA, data.no_data)
    envi.write_envi_header(str(path), header)
    (samples_path,) = companions(path)
    samples_path.touch()
    target = RawArray(samples_path, 0, data.shape, data.dtype, "<", _order(axes, header["interleave"]))
    in_tiles(data).store(target.reserved())


def objection(data: Data) -> str | None:
    if sorted(data.axes.replace("S", "C")) not in (["C", "X", "Y"], ["X", "Y"]):
        return "data other than one picture or cube (see --channel-axis)"
    return None if data.dtype.name in DATA_TYPES else f"{data.dtype.name} samples"


def companions(path: Path) -> list[Path]:
    """The file of samples that is written with this header: cube.img for cube.hdr and for cube.img.hdr."""
    bare = path.with_suffix("")
    if bare.suffix and bare.suffix.lower() in SAMPLE_SUFFIXES:
        samples, rival = bare, bare.with_suffix(".hdr")
    else:
        samples, rival = path.with_suffix(".img"), path.with_suffix(".img.hdr")
    if rival.exists() and rival != path:
        raise PcaDenoiseError(f"{samples.name} belongs to {rival.name}; choose another name than {path.name}")
    return [samples]


def parts(path: Path) -> list[Path]:
    return [_samples_file(path)]


def _read_header(path: Path) -> dict[str, Any]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about capitals in the fields' names
            header = envi.read_envi_header(str(path))
    except (envi.FileNotAnEnviHeader, UnicodeDecodeError) as error:
        raise PcaDenoiseError(
            f"an ENVI header is {locale.getpreferredencoding()} text that starts with ENVI, with no byte-order mark"
        ) from error
    for field in (*SIZES.values(), "data type", "interleave"):
        if field not in header:
            raise PcaDenoiseError(f"its header has no '{field}' line")
    for field in UNSUPPORTED:
        if np.array(header.get(field, 0), int).any():
            raise PcaDenoiseError(f"ENVI's '{field}' is not supported; export the cube without it")
    return header


def _order(axes: str, interleave: str) -> tuple[int, ...]:
    return tuple(axes.index(letter) for letter in INTERLEAVES[interleave] if letter in axes)


def _samples_file(header: Path) -> Path:
    names = (header.stem + ending for suffix in SAMPLE_SUFFIXES for ending in (suffix, suffix.upper()))
    for candidate in map(header.with_name, names):
        if candidate.is_file():
            return candidate
    raise PcaDenoiseError(f"no file of samples, such as {header.stem}.img or .raw, lies beside it")
