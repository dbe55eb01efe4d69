"""Finding the one picture or stack in a TIFF file."""

import logging
import struct
from pathlib import Path
from typing import Any

import tifffile
from tifffile import TiffPageSeries

from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io.failures import CUT_SHORT
from pcadenoise.io.tiff import microscopy, segments, tags

SLIDE_EXTRAS = ("thumbnail", "label", "macro")  # what slide scanners store beside the scan

# tifffile logs what it works around; what would lose samples is checked here instead.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read(path: Path, *, lazy: bool) -> Data:
    with tifffile.TiffFile(path) as file:
        _check_complete(file)
        parts = _main_series(file)
        page = parts[0].keyframe
        shape, axes = tuple(parts[0].shape), parts[0].axes
        if len(parts) > 1:
            shape, axes = (len(parts), *shape), _series_axis(parts[0]) + axes
        metadata = tags.describe(file, page) | microscopy.describe(file, parts)
        # ImageJ stores a display table as a palette, but its indices are the measurements.
        palette = None if file.is_imagej else tags.palette(page)
        if palette is not None:
            shape, axes = (*shape, 3), axes + "S"
            metadata["palette"] = palette.tobytes()
        elif page.colormap is not None:
            metadata["colormap"] = page.colormap.astype("<u2").tobytes()
        samples = segments.samples(parts, shape, expand=palette is not None, lazy=lazy)
        return Data(samples, axes, metadata, tags.has_alpha(page))


def _check_complete(file: tifffile.TiffFile) -> None:
    """tifffile returns the pages before a cut as though they were all."""
    handle, layout = file.filehandle, file.tiff
    if not file.pages:
        raise PcaDenoiseError(CUT_SHORT)
    handle.seek(file.pages.next_page_offset or 0)
    (next_page,) = struct.unpack(layout.offsetformat, handle.read(layout.offsetsize))
    # A very large ImageJ stack has a single page, with the other planes behind its samples.
    planes = (file.imagej_metadata or {}).get("images", 1)
    plane_bytes = file.pages.first.nbytes
    lacks_planes = len(file.pages) == 1 and 2 <= handle.size / plane_bytes < planes
    if next_page or (lacks_planes and planes > 1):
        raise PcaDenoiseError(CUT_SHORT)


def _main_series(file: tifffile.TiffFile) -> list[TiffPageSeries]:
    """The series that are not previews; they must agree, to be stacked."""
    found = list(file.series)
    if found[0].kind == "generic":  # here tifffile takes any page of half the size for a preview
        found = [level for series in found for level in series.levels]
    largest = max(series.keyframe.size for series in found)
    parts = [series for series in found if not _is_preview(series, largest)]
    if parts[0].kind == "generic" and len(parts) > 1:  # grouped by their coding, out of order
        pages: list[Any] = sorted((page for part in parts for page in part), key=_place)
        parts = [TiffPageSeries([page], kind="generic") for page in pages]
    kinds = dict.fromkeys(_kind(series) for series in parts)
    if len(kinds) > 1:
        first, second, *_ = kinds
        raise PcaDenoiseError(f"its pages differ in size or type ({first}; {second}); save each as a file of its own")
    return parts


def _is_preview(series: TiffPageSeries, largest: int) -> bool:
    page = series.keyframe
    is_marked = page.is_reduced or page.is_subifd or series.name.lower() in SLIDE_EXTRAS
    return is_marked and page.size < largest


def _place(page: Any) -> tuple[int, ...]:
    return tuple(page.treeindex)


def _kind(series: TiffPageSeries) -> str:
    size = "×".join(map(str, series.shape))
    return f"{size} {series.dtype} {tags.photometric(series.keyframe)}"


def _series_axis(series: TiffPageSeries) -> str:
    """Plain pages follow one another as a sequence; anything else is a separate position."""
    letters = "RMVL" if series.kind == "ome" or series.shape != series.keyframe.shape else "I"
    return next(letter for letter in letters if letter not in series.axes)
