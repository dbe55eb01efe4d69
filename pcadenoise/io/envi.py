"""ENVI cubes: a text header, and a plain file of samples beside it.

The header is read here, since `spectral` splits and rejoins every value, after which GDAL rejects a coordinate system.
"""

import codecs
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import provenance
from pcadenoise.io.carried import carried, carry, leave_out
from pcadenoise.io.raw import RawArray
from pcadenoise.io.slabs import in_tiles

HOLDS = ("no_data",)
SIZES = {"Y": "lines", "X": "samples", "C": "bands"}
INTERLEAVES = {"bsq": "CYX", "bil": "YCX", "bip": "YXC"}
SAMPLE_SUFFIXES = (".img", "", ".dat", ".raw", ".bin", ".bsq", ".bil", ".bip", ".hyspex", ".cube")
NO_DATA, PROVENANCE = "data ignore value", "provenance"
UNSUPPORTED = ("major frame offsets", "minor frame offsets", "file compression")
STORAGE = (*SIZES.values(), "header offset", "data type", "byte order", *UNSUPPORTED)  # rewritten from the samples
# The fields of `metadata["envi"]`, which `--strip` keeps.
CALIBRATION = {
    "interleave", "file type", NO_DATA, "wavelength", "wavelength units", "fwhm", "bbl", "band names", "default bands",
    "reflectance scale factor", "data gain values", "data offset values", "data reflectance gain values",
    "data reflectance offset values", "classes", "class names", "class lookup",
}  # fmt: skip
DTYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 6: "c8", 9: "c16", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
DATA_TYPES = {np.dtype(letters).name: code for code, letters in DTYPES.items()}
# A name and a value, which may span lines inside braces; or any other line, such as a comment.
ENTRY = re.compile(rb"([^;=\n][^=\n]*)=[ \t]*(\{.*?(?:\}[ \t]*$|\Z)|[^\n]*)|[^\n]+", re.DOTALL | re.MULTILINE)


def read(path: Path) -> Data:
    metadata: dict[str, Any] = {}
    header = _read_header(path, metadata)
    shape = tuple(int(header[field]) for field in SIZES.values())
    dtype, offset = np.dtype(DTYPES[int(header["data type"])]), int(header.get("header offset", 0))
    byteorder = ">" if header.get("byte order") == "1" else "<"  # writers that leave it out mean Intel's
    header["interleave"] = header["interleave"].lower()
    samples = RawArray(_samples_file(path), offset, shape, dtype, byteorder, _order("YXC", header["interleave"]))
    if offset:
        leave_out("header embedded before the samples")
    provenance.take_from("\n".join(header.pop(PROVENANCE, [])), metadata)
    metadata["envi"] = {name: value for name, value in header.items() if name not in STORAGE}
    if NO_DATA in header:
        metadata["no_data"] = float(header[NO_DATA])
    return Data(samples.checked(), "YXC", metadata)


def write(path: Path, data: Data) -> None:
    axes = data.axes.replace("S", "C")
    sizes = dict(zip(axes, data.shape, strict=True))
    header: dict[str, Any] = {field: sizes.get(letter, 1) for letter, field in SIZES.items()}
    header |= {"header offset": 0, "data type": DATA_TYPES[data.dtype.name], "byte order": 0}
    header |= {"file type": "ENVI Standard", "interleave": "bip"}
    header |= {name: value for name, value in data.metadata.get("envi", {}).items() if name not in STORAGE}
    if data.no_data is not None:
        header.setdefault(NO_DATA, data.no_data)
    if history := provenance.as_text(data.metadata):
        header[PROVENANCE] = f"{{{history}}}"
    lines = [f"{name} = {_as_text(name, value)}".encode() for name, value in header.items()]
    path.write_bytes(b"\n".join([b"ENVI", *lines, *(entry for _, entry in carried(data.metadata, "envi")), b""]))
    (samples_path,) = companions(path)
    samples_path.touch()
    target = RawArray(samples_path, 0, data.shape, data.dtype, "<", _order(axes, header["interleave"]))
    in_tiles(data).store(target.reserved())


def strip(metadata: dict[str, Any]) -> dict[str, Any]:
    return metadata | {"envi": {name: value for name, value in metadata["envi"].items() if name in CALIBRATION}}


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


def _read_header(path: Path, metadata: dict[str, Any]) -> dict[str, Any]:
    """The fields that are interpreted. The other entries are carried, byte for byte."""
    first, *lines = path.read_bytes().removeprefix(codecs.BOM_UTF8).strip().splitlines() or [b""]
    if not first.startswith(b"ENVI"):
        raise PcaDenoiseError("an ENVI header is plain text that starts with ENVI")
    header: dict[str, Any] = {}
    for entry in ENTRY.finditer(b"\n".join(line.rstrip() for line in lines)):
        name, value = (entry[1] or b"comments").decode("ascii", "replace").strip().lower(), entry[2] or b""
        if value.startswith(b"{") and not value.endswith(b"}"):
            raise PcaDenoiseError(f"the brace of {name!r} in its header is never closed")
        if name in CALIBRATION or name in STORAGE or (name == PROVENANCE and value.startswith(b"{pcadenoise ")):
            with suppress(UnicodeDecodeError):  # text in another encoding is carried
                header[name] = _as_value(name, value.decode())
                continue
        carry(metadata, "envi", name, entry[0])
    for field in (*SIZES.values(), "data type", "interleave"):
        if field not in header:
            raise PcaDenoiseError(f"its header has no '{field}' line")
    for field in UNSUPPORTED:
        if np.array(header.get(field, 0), int).any():
            raise PcaDenoiseError(f"ENVI's '{field}' is not supported; export the cube without it")
    return header


def _as_value(name: str, text: str) -> str | list[str]:
    if not text.startswith("{"):
        return text
    return [item.strip() for item in text[1:-1].split("\n" if name == PROVENANCE else ",")]


def _as_text(name: str, value: Any) -> str:
    if isinstance(value, str) or not np.ndim(value):
        return f"{{{value}}}" if name == "description" else str(value)
    return "{" + ("," if name == "coordinate system string" else ", ").join(map(str, value)) + "}"


def _order(axes: str, interleave: str) -> tuple[int, ...]:
    return tuple(axes.index(letter) for letter in INTERLEAVES[interleave] if letter in axes)


def _samples_file(header: Path) -> Path:
    names = (header.stem + ending for suffix in SAMPLE_SUFFIXES for ending in (suffix, suffix.upper()))
    for candidate in map(header.with_name, names):
        if candidate.is_file():
            return candidate
    raise PcaDenoiseError(f"no file of samples, such as {header.stem}.img or .raw, lies beside it")
