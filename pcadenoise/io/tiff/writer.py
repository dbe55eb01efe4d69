"""Writing TIFF piece by piece: as OME, as ImageJ, or plain with the axes in its description."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile

from pcadenoise.core.arrays import Samples, Shape
from pcadenoise.core.data import CHANNEL_LETTERS, Data
from pcadenoise.core.spool import allocate
from pcadenoise.core.threads import thread_map
from pcadenoise.io.failures import encoding
from pcadenoise.io.palettes import indices_of
from pcadenoise.io.raw import RawArray
from pcadenoise.io.slabs import in_tiles, persisted, regions
from pcadenoise.io.tiff import camera, microscopy, tags

HOLDS = (
    "icc",
    "exif",
    "xmp",
    "iptc",
    "dpi",
    "no_data",
    "palette",
    "colormap",
    "orientation",
    "tiff_tags",
    "imagej",
    "ome",
)
CLASSIC_BYTES = 2**32 - 2**26  # above it BigTIFF is needed; the rest is room for the directories
STRIP_BYTES = 2**18
DEFLATE_LEVEL = 3  # the default takes up to twice as long and saves about 2%
NO_PREDICTOR, INTEGER_PREDICTOR, FLOAT_PREDICTOR = 1, 2, 3
CHANNELS = {"rgb": 3, "cmyk": 4, "cielab": 3, "icclab": 3, "itulab": 3, "ycbcr": 3}  # other models have 1


def write(path: Path, data: Data) -> None:
    if "palette" in data.metadata and data.axes.endswith("XS") and data.shape[-1] == 3:
        data = _indexed_if_possible(data.replace(samples=persisted(data.samples)))
    metadata = data.metadata
    ome = "ome" in metadata or ".ome.tif" in path.name.lower()
    imagej = not ome and "imagej" in metadata and microscopy.fits_imagej(data)
    bigtiff = not imagej and math.prod(data.shape) * data.dtype.itemsize > CLASSIC_BYTES
    headers = _headers(data, ome=ome, imagej=imagej)
    options = _colour_options(data, imagej=imagej) | tags.options(metadata, bigtiff=bigtiff)
    options |= {"dtype": data.dtype, "shape": data.shape[len(headers) > 1 :]}
    # Only one plain run of whole bytes can be filled tile by tile.
    is_plain = len(headers) == 1 and data.dtype != bool and not metadata.get("tiff", {}).get("compressed")
    if not is_plain:
        data = data.replace(samples=persisted(data.samples))
    with encoding(), tifffile.TiffWriter(path, byteorder="<", bigtiff=bigtiff, ome=ome, imagej=imagej) as file:
        if is_plain:
            place = file.write(metadata=headers[0], returnoffset=True, **options)
        else:
            _write_compressed(file, data, headers, options)
    if is_plain and place:
        in_tiles(data).store(RawArray(path, place[0], data.shape, data.dtype, "<").reserved())
    if "exif" in metadata:
        camera.append(path, metadata["exif"])


def objection(data: Data) -> str | None:
    if "X" not in data.axes or "Y" not in data.axes:
        return "a signal"
    return "1-bit samples in several channels" if data.dtype == bool and _samples_axis(data) is not None else None


def _headers(data: Data, *, ome: bool, imagej: bool) -> list[Any]:
    """What goes in the description of each image in the file. An ordinary picture needs nothing."""
    if ome:
        return microscopy.ome_headers(data)
    if imagej:
        return [microscopy.imagej_header(data)]
    is_ordinary = data.axes in ("YX", "YXS", "SYX") and 1 not in data.shape[2:]
    return [None if is_ordinary else {"axes": data.axes}]


def _samples_axis(data: Data) -> int | None:
    """The axis that is stored as each pixel's samples; other channels become pages."""
    if data.axes[-1] in CHANNEL_LETTERS:
        return -1 if data.shape[-1] > 1 else None
    return -3 if data.axes.endswith("SYX") and data.shape[-3] > 1 else None


def _colour_options(data: Data, *, imagej: bool) -> dict[str, Any]:
    """Always explicit, or tifffile would take three slices for colours."""
    axis = _samples_axis(data)
    count = 1 if axis is None else data.shape[axis]
    model = data.metadata.get("tiff", {}).get("photometric") or data.metadata.get("colour")
    if model in (None, "palette") or CHANNELS.get(model, 1) > count:
        model = "rgb" if count - data.alpha == 3 else "minisblack"
    options: dict[str, Any] = {"photometric": "separated" if model == "cmyk" else model}
    if "colormap" in data.metadata and axis is None:
        colormap = np.frombuffer(data.metadata["colormap"], "<u2").reshape(3, -1)
        if imagej:
            options["colormap"] = colormap
        elif data.dtype.kind == "u" and colormap.shape[1] == 256**data.dtype.itemsize:
            options |= {"photometric": "palette", "colormap": colormap}
    if axis is not None:
        extras = ["unspecified"] * (count - CHANNELS.get(model, 1))
        if data.alpha and extras:
            extras[-1] = "assocalpha" if data.metadata.get("colour") == "premultiplied" else "unassalpha"
        options |= {"planarconfig": "contig" if axis == -1 else "separate", "extrasamples": extras}
    if model == "ycbcr":
        options["subsampling"] = (1, 1)
    return options


def _indexed_if_possible(data: Data) -> Data:
    """A picture that still has only its palette's colours gets its indices back: they may be labels."""
    palette = data.metadata["palette"]
    indices = allocate(data.shape[:-1], np.dtype(np.uint8))
    for region in regions(indices.shape, itemsize=32):  # matching colours takes about that much a pixel
        found = indices_of(np.asarray(data.samples[*region, slice(None)]), data.metadata)
        if found is None:
            return data
        indices[region] = found
    colours = np.frombuffer(palette.ljust(3 * 256, b"\0"), np.uint8).reshape(256, 3)
    return Data(indices, data.axes[:-1], data.metadata | {"colormap": (colours.T.astype("<u2") * 257).tobytes()})


def _write_compressed(file: tifffile.TiffWriter, data: Data, headers: list[Any], options: dict[str, Any]) -> None:
    row_axis = len(data.shape) - 2 - (_samples_axis(data) == -1)
    while _samples_axis(data) is None and row_axis > (len(headers) > 1) and data.shape[row_axis + 1] == 1:
        row_axis -= 1  # tifffile drops trailing axes of length 1
    rows = max(1, STRIP_BYTES // (math.prod(data.shape[row_axis + 1 :]) * data.dtype.itemsize))
    is_narrow_integer = data.dtype.kind in "iu" and data.dtype.itemsize <= 4
    predictor = FLOAT_PREDICTOR if data.dtype.kind == "f" else INTEGER_PREDICTOR if is_narrow_integer else NO_PREDICTOR
    strips = _strips(data.samples, data.shape[: row_axis + 1], rows, predictor)
    per_image = math.prod(data.shape[:row_axis]) // len(headers) * math.ceil(data.shape[row_axis] / rows)
    for header in headers:
        share = itertools.islice(strips, per_image)
        file.write(share, metadata=header, compression="zlib", predictor=predictor, rowsperstrip=rows, **options)


def _strips(samples: Samples, outer: Shape, rows: int, predictor: int) -> Iterator[bytes]:
    """Deflated strips; `outer` is the shape down to the rows of a page."""
    inner = samples.shape[len(outer) :]

    def encode(key: tuple[int | slice, ...]) -> bytes:
        block = np.asarray(samples[*key, *(slice(None) for _ in inner)])
        block = np.ascontiguousarray(block, block.dtype.newbyteorder("<")).reshape(len(block), inner[0], -1)
        predict = np.packbits if block.dtype == bool else tifffile.TIFF.PREDICTORS[predictor]
        return bytes(imagecodecs.deflate_encode(predict(block, axis=1).tobytes(), level=DEFLATE_LEVEL))

    tops = range(0, outer[-1], rows)
    return thread_map(encode, ((*page, slice(top, top + rows)) for page in np.ndindex(outer[:-1]) for top in tops))
