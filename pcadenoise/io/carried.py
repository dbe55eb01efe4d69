"""The rule for all that a file holds beside its samples: it reaches the output, or it is named as left out.

A reader `carry`s what it does not interpret, and only the same format's writer gets it back. What cannot be carried,
such as a preview of the old samples, it names with `leave_out`. A format's module lists in `HOLDS` the interpreted
metadata that it writes, and the rest is named for it.
"""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from pcadenoise.io.formats import FORMATS

# Interpreted metadata whose loss is worth a mention, in the user's words.
NAMES = {
    "icc": "ICC profile",
    "cicp": "colour space",
    "exif": "EXIF",
    "xmp": "XMP",
    "iptc": "IPTC",
    "comment": "comment",
    "dpi": "resolution",
    "durations": "frame timing",
    "no_data": "no-data value",
    "pixel_aspect": "pixel aspect ratio",
    "palette": "palette",
    "colour": "colour model",
    "bits": "bit depth",
    "colormap": "colour table",
    "orientation": "orientation",
    "wav": "WAV valid bits or ambisonic format",
    "tiff_tags": "TIFF colour tags",
    "imagej": "ImageJ header",
    "ome": "OME header",
    "sample_rate": "sample rate",
    "speakers": "speaker layout",
    "audio_tags": "audio tags",
    "zarr_attributes": "Zarr attributes",
}
UNNAMED = ("tiff", "jpeg", "png")  # two headers that only say how samples were coded, and one that is named by chunk
EVERYTHING = ("*",)  # the `HOLDS` of a format that stores the metadata whole


class Omission(NamedTuple):
    name: str
    output: Path | None  # the file that lacks it; None if it was left out on reading, and so all outputs lack it


_omissions: ContextVar[list[Omission] | None] = ContextVar("omissions", default=None)


def carry(metadata: dict[str, Any], format_name: str, label: str, content: Any) -> None:
    """Keep JSON values or bytes for that format's writer. Other formats name the `label`, and `--strip` drops all."""
    metadata.setdefault("carried", {}).setdefault(format_name, []).append([label, content])


def carried(metadata: dict[str, Any], format_name: str) -> list[tuple[str, Any]]:
    """The labels and contents that were kept for that format, in their order."""
    return [(label, content) for label, content in metadata.get("carried", {}).get(format_name, [])]


def leave_out(*names: str) -> None:
    """Say, while reading or writing a file, what will not be in the output."""
    report([Omission(name, None) for name in names])


def report(omissions: list[Omission]) -> bool:
    """Hand omissions to whoever collects them; False if nobody does."""
    if (collected := _omissions.get()) is not None:
        collected += omissions
    return collected is not None


@contextmanager
def collecting_omissions() -> Iterator[list[Omission]]:
    """Collect what the reads and writes inside the block leave out."""
    collected: list[Omission] = []
    token = _omissions.set(collected)
    try:
        yield collected
    finally:
        _omissions.reset(token)


def not_held(metadata: dict[str, Any], format_name: str, holds: Container[str]) -> list[str]:
    """The names of the metadata that a format has no place for. A key named after a format is that format's header."""
    if "*" in holds:
        return []
    headers = {name: f"{each.title} header" for name, each in FORMATS.items() if name not in UNNAMED}
    present = {key for key, value in metadata.items() if key != format_name and not _is_empty(value)}
    names = [name for key, name in (headers | NAMES).items() if key in present and key not in holds]
    if "png" in present:
        names += [f"PNG {chunk}" for chunk in metadata["png"]]
    for source in sorted(metadata.get("carried", {}).keys() - {format_name}):
        names += [f"{source.upper()} {label}" for label, _ in carried(metadata, source)]
    return names


def _is_empty(value: Any) -> bool:
    return isinstance(value, dict | list) and not value
