"""The one table from extension to format. A format's module is imported when a file first needs it.

Each module has `read(path) -> Data`, `write(path, data)` and `objection(data)`, which names what the format cannot
hold of the data, or is None. One that may change samples has `alters(data) -> bool`; one that writes a second file
has `companions(path)`.
"""

import importlib
import re
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from pcadenoise.core.errors import PcaDenoiseError


@dataclass(frozen=True)
class Format:
    name: str
    extensions: tuple[str, ...]  # the first is the usual one
    signature: bytes | None = None  # a pattern for the first bytes, since downloads often bear the wrong extension
    options: tuple[str, ...] = ()  # those of `io.read` that its reader takes
    module_name: str | None = None  # if not the format's name
    extra: str | None = None  # the optional dependency that brings its library

    @property
    def title(self) -> str:
        return self.name.upper()

    def load(self) -> ModuleType:
        try:
            return importlib.import_module(f"pcadenoise.io.{self.module_name or self.name}")
        except ModuleNotFoundError as error:
            if self.extra is None:
                raise
            raise PcaDenoiseError(
                f"{self.title} files need an extra: pip install 'pcadenoise[{self.extra}]'"
            ) from error


FORMATS = {
    each.name: each
    for each in (
        Format("png", (".png", ".apng"), rb"\x89PNG"),
        Format("jpeg", (".jpg", ".jpeg", ".jpe", ".jfif"), rb"\xff\xd8\xff"),
        Format("webp", (".webp",), rb"RIFF....WEBP"),
        Format("avif", (".avif",), rb"....ftypavi[fs]"),
        Format("bmp", (".bmp",), rb"BM....\0\0\0\0"),
        Format("gif", (".gif",), rb"GIF8[79]a"),
        Format("tiff", (".tif", ".tiff", ".ome.tif", ".ome.tiff", ".btf"), rb"II[*+]\0|MM\0[*+]", ("lazy",)),
        Format("wav", (".wav",), rb"(RIFF|RIFX|RF64)....WAVE"),
        Format("flac", (".flac",), rb"fLaC"),
        Format("csv", (".csv", ".tsv"), options=("exclude", "columns", "encoding"), module_name="delimited"),
        Format("npy", (".npy",)),
        Format("envi", (".hdr",), extra="envi"),
        Format("zarr", (".zarr", ".ome.zarr"), extra="zarr"),
    )
}
BY_EXTENSION = {extension: each for each in FORMATS.values() for extension in each.extensions}
ZARR_MARKERS = ("zarr.json", ".zarray", ".zgroup")
SIGNATURE_BYTES = 12


def split_name(path: str | Path) -> tuple[str, str]:
    """A file's stem and its extension, of which `.ome.tif` is one."""
    path = Path(path)
    double = "".join(path.suffixes[-2:])
    extension = double if double.lower() in BY_EXTENSION else path.suffix
    return path.name.removesuffix(extension), extension


def readable(path: str | Path) -> bool:
    """Whether the name is that of an input, and not of a plain folder, a hidden file or ENVI's samples."""
    path = Path(path)
    if path.is_dir():
        return is_zarr_store(path)
    return path.suffix.lower() in BY_EXTENSION and not path.name.startswith(".")


def is_zarr_store(path: Path) -> bool:
    return any((path / marker).is_file() for marker in ZARR_MARKERS)


def named(path: Path) -> Format:
    """The format that the extension stands for."""
    if path.suffix.lower() not in BY_EXTENSION:
        known = " ".join(each.extensions[0] for each in FORMATS.values())
        raise PcaDenoiseError(f"{path.name} has none of the known extensions: {known}")
    return BY_EXTENSION[path.suffix.lower()]


def identify(path: Path) -> Format:
    """The format of an existing file or store."""
    if is_zarr_store(path):
        return FORMATS["zarr"]
    with path.open("rb") as file:
        head = file.read(SIGNATURE_BYTES)
    if not head:
        raise PcaDenoiseError("it is empty")
    matches = (each for each in FORMATS.values() if each.signature and re.match(each.signature, head, re.DOTALL))
    if found := next(matches, None):
        return found
    if path.suffix.lower() not in BY_EXTENSION and (header := path.with_suffix(".hdr")).is_file():
        raise PcaDenoiseError(f"{path.name} holds an ENVI cube's samples; give its header, {header.name}")
    return named(path)
