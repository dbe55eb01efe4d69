"""The one table from extension to format. A format's module is imported when a file first needs it.

docs/new-formats.md says what a module has: `read`, `write`, `objection`, and a few optional names.
"""

import functools
import importlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError

ENTRY_POINTS = "pcadenoise.formats"
CAMERA_RAW = "camera raw"
RAW_EXTENSIONS = (".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw", ".3fr")
CSV_OPTIONS = ("exclude", "columns", "encoding", "header", "decimal", "separator", "channel_axis")
DEVELOPED_BITS = {"tiff": 16, "png": 16, "jpeg": 8, "webp": 8, "avif": 8, "bmp": 8, "gif": 8}


@dataclass(frozen=True)
class Format:
    name: str
    extensions: tuple[str, ...]  # the first is the usual one
    signature: bytes | None = None  # a pattern for the first bytes, since downloads often bear the wrong extension
    options: tuple[str, ...] = ()  # those of `io.read` that its reader takes
    module_name: str | None = None  # if not the format's name
    extra: str | None = None  # the optional dependency that brings its library
    result_extension: str | None = None  # of an output for which no name is given, if not the input's own
    has_members: bool = False  # whether a path may go on into a file, as in scan.h5/entry/data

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


class PluginFormat(Format):
    """Another package's format. If its module is broken, only its own files fail."""

    def load(self) -> ModuleType:
        try:
            return importlib.import_module(str(self.module_name))
        except Exception as error:
            raise PcaDenoiseError(f"the plugin {self.module_name} for {self.title} files is broken: {error}") from error


GENERAL = (
    Format("png", (".png", ".apng"), rb"\x89PNG"),
    Format("jpeg", (".jpg", ".jpeg", ".jpe", ".jfif"), rb"\xff\xd8\xff"),
    Format("webp", (".webp",), rb"RIFF....WEBP"),
    Format("avif", (".avif",), rb"....ftypavi[fs]"),
    Format("bmp", (".bmp",), rb"BM....\0\0\0\0"),
    Format("gif", (".gif",), rb"GIF8[79]a"),
    Format("tiff", (".tif", ".tiff", ".ome.tif", ".ome.tiff", ".btf"), rb"II[*+]\0|MM\0[*+]", ("lazy",)),
    Format("wav", (".wav",), rb"(RIFF|RIFX|RF64)....WAVE"),
    Format("flac", (".flac",), rb"fLaC"),
    Format("csv", (".csv", ".tsv"), options=CSV_OPTIONS, module_name="delimited"),
    Format("npy", (".npy",)),
    Format("envi", (".hdr",)),
    Format("zarr", (".zarr", ".ome.zarr"), extra="zarr"),
)
# These are never offered as alternatives, so that no refusal has to import their libraries.
INSTRUMENTS = (
    Format("nifti", (".nii", ".nii.gz"), extra="nifti"),
    Format("mrc", (".mrc", ".mrcs", ".map", ".rec", ".st", ".mrc.gz", ".map.gz"), extra="mrc"),
    Format("fits", (".fits", ".fit", ".fts", ".fits.gz"), rb"SIMPLE  =", extra="fits", has_members=True),
    Format("hdf5", (".h5", ".hdf5", ".hspy", ".nxs"), rb"\x89HDF\r\n", extra="hdf5", has_members=True),
    Format("edf", (".edf", ".bdf"), options=("exclude", "columns"), extra="edf"),
    Format("heic", (".heic", ".heif", ".hif"), rb"....ftyphei[cx]", extra="heic", result_extension=".png"),
    Format(CAMERA_RAW, RAW_EXTENSIONS, module_name="camera_raw", extra="raw", result_extension=".tif"),
)
FORMATS = {each.name: each for each in (*GENERAL, *INSTRUMENTS)}
BY_EXTENSION = {extension: each for each in FORMATS.values() for extension in each.extensions}
ZARR_MARKERS = ("zarr.json", ".zarray", ".zgroup")
SIGNATURE_BYTES = 12


def for_extension(extension: str) -> Format | None:
    """A built-in format, or else a plugin's."""
    return BY_EXTENSION.get(extension.lower()) or _plugins().get(extension.lower())


def split_name(path: str | Path) -> tuple[str, str]:
    """A file's stem and its extension, of which `.ome.tif` and `.nii.gz` are one each."""
    name = (path if isinstance(path, Path) else Path(path)).name
    stem, last = os.path.splitext(name)  # noqa: PTH122 (pathlib is slow enough to show in a folder of thumbnails)
    double = os.path.splitext(stem)[1] + last  # noqa: PTH122
    extension = double if double.lower() in BY_EXTENSION else last
    return name.removesuffix(extension), extension


def readable(path: str | Path) -> bool:
    """Whether the name is that of an input, and not of a plain folder, a hidden file or ENVI's samples."""
    path = Path(path)
    if path.is_dir():
        return is_zarr_store(path)
    path = container(path)
    return for_extension(split_name(path)[1]) is not None and not path.name.startswith(".")


def is_zarr_store(path: Path) -> bool:
    return any((path / marker).is_file() for marker in ZARR_MARKERS)


def container(path: Path) -> Path:
    """The file that a path such as scan.h5/entry/data leads into; any other path itself."""
    for parent in () if path.exists() else path.parents:
        found = BY_EXTENSION.get(split_name(parent)[1].lower())
        if found and found.has_members and parent.is_file():
            return parent
    return path


def output_like(path: Path) -> Path:
    """The name from which an input's outputs take theirs: scan.a.b.h5 for scan.h5/a/b, and photo.png for photo.heic."""
    file = container(path)
    stem, extension = split_name(file)
    found = BY_EXTENSION.get(extension.lower())
    if found is None:
        return path
    return file.with_name(".".join([stem, *path.relative_to(file).parts]) + (found.result_extension or extension))


def converted(data: Data, target: Format) -> Data:
    """The data as they go into that format: for a picture format, a camera's sensor planes are developed."""
    if CAMERA_RAW in data.metadata and target.name in DEVELOPED_BITS:
        return FORMATS[CAMERA_RAW].load().developed(data, DEVELOPED_BITS[target.name])
    return data


def named(path: Path) -> Format:
    """The format that the extension stands for."""
    if found := for_extension(split_name(path)[1]):
        return found
    known = " ".join(each.extensions[0] for each in (*FORMATS.values(), *_plugins().values()))
    raise PcaDenoiseError(f"{path.name} has none of the known extensions: {known}")


def identify(path: Path) -> Format:
    """The format of an existing file or store."""
    if is_zarr_store(path):
        return FORMATS["zarr"]
    path = container(path)
    with path.open("rb") as file:
        head = file.read(SIGNATURE_BYTES)
    if not head:
        raise PcaDenoiseError("it is empty")
    by_name = for_extension(split_name(path)[1])
    if by_name and (
        isinstance(by_name, PluginFormat) or by_name.name == CAMERA_RAW
    ):  # many of them start as a TIFF does
        return by_name
    matches = (each for each in FORMATS.values() if each.signature and re.match(each.signature, head, re.DOTALL))
    if found := next(matches, None):
        return FORMATS[CAMERA_RAW] if found.name == "tiff" and found.load().is_camera_raw(path) else found
    if by_name is None and (header := path.with_suffix(".hdr")).is_file():
        raise PcaDenoiseError(f"{path.name} holds an ENVI cube's samples; give its header, {header.name}")
    return named(path)


@functools.cache
def _plugins() -> dict[str, Format]:
    """By extension. The search takes milliseconds, so only an unknown extension starts it."""
    from importlib.metadata import entry_points

    modules = {entry.name.lower(): entry.module for entry in entry_points(group=ENTRY_POINTS)}
    return {f".{name}": PluginFormat(name, (f".{name}",), module_name=module) for name, module in modules.items()}
