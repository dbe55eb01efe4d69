"""A TIFF's samples, in bounded memory.

Samples stored in one plain run are read in place. Strips and tiles are decoded once, into memory
or a spool file, because a job reads its input several times and in tiles of its own shape.
"""

import math
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.spool import Spool, allocate
from pcadenoise.io.failures import CUT_SHORT
from pcadenoise.io.raw import RawArray
from pcadenoise.io.slabs import SLAB_BYTES, regions

DEFLATE = (tifffile.COMPRESSION.ADOBE_DEFLATE, tifffile.COMPRESSION.DEFLATE)

# A block and its corner, both over (separate samples, depth, rows, columns, interleaved samples).
Piece = tuple[Array, tuple[int, ...]]


def samples(pages: list[Any], shape: tuple[int, ...], offset: int | None, *, lazy: bool) -> Any:
    """The pages' stored values, stacked to `shape`. They have an `offset` if they are one plain run."""
    first = pages[0].keyframe
    if offset is not None:
        return _in_place(pages[0], offset, shape)
    stored, dtype = (len(pages), *first.shaped), np.dtype(first.dtype)
    if math.prod(stored) != math.prod(shape) or len(first.dataoffsets) < math.prod(first.chunked):
        raise PcaDenoiseError(CUT_SHORT)
    unpacked = _allocate(stored, dtype) if lazy else np.empty(stored, dtype)
    for index, page in enumerate(pages):
        for block, corner in _pieces(page):
            inside = block[tuple(slice(0, size - at) for size, at in zip(first.shaped, corner, strict=True))]
            place = (slice(at, at + size) for at, size in zip(corner, inside.shape, strict=True))
            unpacked[slice(index, index + 1), *place] = inside[np.newaxis]
    if isinstance(unpacked, Spool):
        unpacked.shape = shape
        return unpacked
    return unpacked.reshape(shape)


def _in_place(page: Any, offset: int, shape: tuple[int, ...]) -> RawArray:
    return RawArray(Path(page.parent.filehandle.path), offset, shape, page.dtype, page.parent.byteorder).checked()


def _allocate(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array | Spool:
    size, folder = math.prod(shape) * dtype.itemsize, tempfile.gettempdir()
    if size > shutil.disk_usage(folder).free:
        raise PcaDenoiseError(f"it unpacks to {size / 2**30:,.1f} GiB, more than is free in {folder}; set TMPDIR")
    return allocate(shape, dtype)


def _pieces(page: Any) -> Iterator[Piece]:
    key, handle = page.keyframe, page.parent.filehandle
    if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > handle.size:
        raise PcaDenoiseError(CUT_SHORT)
    was_closed = handle.closed  # as are the other files of an OME set
    handle.open()
    try:
        is_huge = math.prod(key.chunks) * key.dtype.itemsize > SLAB_BYTES
        if is_huge and key.is_final:
            yield from _plain_pieces(page)
        elif is_huge and _is_deflate_strips(key):
            yield from _inflated_pieces(page)
        else:
            for block, corner, shape in page.segments(maxworkers=1, buffersize=SLAB_BYTES):
                filled = np.full(shape, key.nodata, key.dtype) if block is None else block
                yield filled[np.newaxis], corner
    finally:
        if was_closed:
            handle.close()


def _plain_pieces(page: Any) -> Iterator[Piece]:
    key = page.keyframe
    stored = _in_place(page, page.dataoffsets[0], key.shaped)
    for region in regions(key.shaped, key.dtype.itemsize):
        yield stored[region], tuple(along.start for along in region)


def _is_deflate_strips(page: Any) -> bool:
    is_simple = page.bitspersample == 8 * page.dtype.itemsize and page.fillorder == 1
    is_flat = not page.is_tiled and not page.is_subsampled and page.imagedepth == 1
    return page.compression in DEFLATE and page.predictor in (1, 2, 3) and is_simple and is_flat


def _inflated_pieces(page: Any) -> Iterator[Piece]:
    """Huge deflated strips, a few rows at a time; tifffile would inflate each one whole."""
    key = page.keyframe
    _, _, height, width, interleaved = key.shaped
    row_bytes = width * interleaved * key.dtype.itemsize
    step = max(1, SLAB_BYTES // row_bytes)
    # The floating-point predictor fixes its own byte order.
    dtype = key.dtype if key.predictor == 3 else key.dtype.newbyteorder(page.parent.byteorder)
    for strip, offset in enumerate(page.dataoffsets):
        plane, position = divmod(strip, math.ceil(height / key.rowsperstrip))
        top, bottom = position * key.rowsperstrip, min((position + 1) * key.rowsperstrip, height)
        page.parent.filehandle.seek(offset)
        stream = zlib.decompressobj()
        for row in range(top, bottom, step):
            inflated = _inflate(stream, page.parent.filehandle, min(step, bottom - row) * row_bytes)
            block = np.frombuffer(inflated, dtype).astype(key.dtype)
            block = block.reshape(1, 1, -1, width, interleaved)
            yield tifffile.TIFF.UNPREDICTORS[key.predictor](block, axis=-2), (plane, 0, row, 0, 0)


def _inflate(stream: Any, handle: tifffile.FileHandle, count: int) -> bytearray:
    inflated = bytearray()
    while len(inflated) < count:
        packed = stream.unconsumed_tail or handle.read(SLAB_BYTES)
        more = stream.decompress(packed, count - len(inflated))
        if not more and (stream.eof or not packed):
            raise PcaDenoiseError(CUT_SHORT)
        inflated += more
    return inflated
