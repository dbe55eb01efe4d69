"""Finding the one picture or stack in a TIFF file."""

import logging
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

import tifffile
from tifffile import PHOTOMETRIC, TiffPageSeries

from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io.carried import leave_out
from pcadenoise.io.failures import CUT_SHORT
from pcadenoise.io.tiff import meaning, microscopy, segments, tags

SLIDE_EXTRAS = ("thumbnail", "label", "macro")  # what slide scanners store beside the scan
MOSAICS = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
CANON_RAW = b"CR\2\0"  # after the header

# tifffile logs what it works around; what would lose samples is checked here instead.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read(path: Path, *, lazy: bool) -> Data:
    with tifffile.TiffFile(path) as file:
        if file.pages and _is_camera_raw(file):
            raise PcaDenoiseError("it is a camera's RAW file; give it its own extension, such as .dng")
        _check_complete(file)
        stacked = _main_series(file)
        first = stacked[0]
        pages: list[Any] = [page for series in stacked for page in series]
        if any(page is None for page in pages):
            raise PcaDenoiseError("some of its planes are missing; are the set's other files with it?")
        shape, axes, offset = tuple(first.shape), first.axes, first.dataoffset
        if len(stacked) > 1:
            shape, axes, offset = (len(stacked), *shape), _series_axis(first) + axes, None
        last = pages[-1] if pages[-1].parent is file and not pages[-1].is_virtual else pages[0]
        metadata = tags.describe(file, first.keyframe, last.aspage()) | microscopy.describe(file, stacked)
        stored = Data(segments.samples(pages, shape, offset, lazy=lazy), axes, metadata)
        return meaning.from_stored(stored, pages, _mask(file, first, lazy=lazy), is_imagej=file.is_imagej)


def parts(path: Path) -> list[Path]:
    """The files over which an OME or Micro-Manager stack is spread."""
    with tifffile.TiffFile(path) as file:
        series = file.series if file.is_ome or file.is_micromanager else []
        return [*map(Path, {page.parent.filehandle.path for each in series for page in each if page is not None})]


def is_camera_raw(path: Path) -> bool:
    """Whether a file that starts as a TIFF does holds a sensor's values, which are no grey or colour picture."""
    with suppress(Exception), tifffile.TiffFile(path) as file:  # damage is for the reader to report
        return _is_camera_raw(file)
    return False


def _is_camera_raw(file: tifffile.TiffFile) -> bool:
    first = file.pages.first
    file.filehandle.seek(8)
    if first.is_dng or file.filehandle.read(len(CANON_RAW)) == CANON_RAW:
        return True
    return any(page.aspage().photometric in MOSAICS for page in (first, *(first.pages or ())))


def _mask(file: tifffile.TiffFile, main: TiffPageSeries, *, lazy: bool) -> Any:
    """The page that says which of a picture's pixels are valid, as GDAL writes it."""
    size = (main.keyframe.imagelength, main.keyframe.imagewidth)
    masks = [series for series in file.series if series.keyframe.is_mask and series is not main]
    if fitting := [series for series in masks if series.shape == size]:
        return segments.samples(list(fitting[0]), size, None, lazy=lazy)
    leave_out(*("mask" for _ in masks))
    return None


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
    found = [series for series in file.series if not series.keyframe.is_mask] or list(file.series)
    if found[0].kind == "generic":  # here tifffile takes any page of half the size for a preview
        found = [level for series in found for level in series.levels]
    largest = max(series.keyframe.size for series in found)
    kept = [series for series in found if not _is_preview(series, largest)]
    if len(kept) < len(found) or kept[0].keyframe.subifds or (kept[0].kind != "generic" and kept[0].is_pyramidal):
        leave_out("previews and smaller pyramid levels")
    if kept[0].kind == "generic" and len(kept) > 1:  # grouped by their coding, out of order
        pages: list[Any] = sorted((page for part in kept for page in part), key=_place)
        kept = [TiffPageSeries([page], kind="generic") for page in pages]
    kinds = dict.fromkeys(_kind(series) for series in kept)
    if len(kinds) > 1:
        first, second, *_ = kinds
        raise PcaDenoiseError(f"its pages differ in size or type ({first}; {second}); save each as a file of its own")
    return kept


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
