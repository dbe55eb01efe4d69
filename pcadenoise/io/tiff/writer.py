"""Writing TIFF piece by piece: as OME, as ImageJ, or plain with the axes in its description."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile

from pcadenoise.core.arrays import Array, Samples, Shape
from pcadenoise.core.data import Data
from pcadenoise.core.threads import thread_map
from pcadenoise.io import depth, pictures
from pcadenoise.io.carried import leave_out
from pcadenoise.io.failures import encoding
from pcadenoise.io.raw import RawArray
from pcadenoise.io.slabs import in_tiles, persisted
from pcadenoise.io.tiff import camera, meaning, microscopy, tags
from pcadenoise.io.tiff.meaning import samples_axis

HOLDS = (
    "icc", "exif", "xmp", "iptc", "dpi", "pixel_aspect", "no_data", "palette", "colormap", "tiff_tags", "imagej", "ome",
    *pictures.APPLIED,
)  # fmt: skip
CLASSIC_BYTES = 2**32 - 2**26  # above it BigTIFF is needed; the rest is room for the directories
STRIP_BYTES = 2**18
DEFLATE_LEVEL = 3  # the default takes up to twice as long and saves about 2%
NO_PREDICTOR, INTEGER_PREDICTOR, FLOAT_PREDICTOR = 1, 2, 3
CHANNELS = {"rgb": 3, "cmyk": 4, "cielab": 3, "icclab": 3, "itulab": 3, "ycbcr": 3}  # other models have 1


def write(path: Path, data: Data) -> None:
    ome = "ome" in data.metadata or ".ome.tif" in path.name.lower()
    data, bits, mask = meaning.to_stored(data, is_plain=not ome and "imagej" not in data.metadata)
    metadata = data.metadata
    imagej = not ome and "imagej" in metadata and microscopy.fits_imagej(data)
    if "imagej" in metadata and not imagej:
        leave_out("ImageJ header" + " (but its calibration)" * ome)
    bigtiff = not imagej and math.prod(data.shape) * data.dtype.itemsize > CLASSIC_BYTES
    headers = _headers(data, ome=ome, imagej=imagej)
    options = _colour_options(data, imagej=imagej) | tags.options(
        metadata, bigtiff=bigtiff, is_plain=not (ome or imagej)
    )
    options |= {"dtype": data.dtype, "shape": data.shape[len(headers) > 1 :]}
    # Only one plain run of whole bytes can be filled tile by tile.
    is_one_run = (
        len(headers) == 1 and data.dtype != bool and not bits and not metadata.get("tiff", {}).get("compressed")
    )
    if not is_one_run:
        data = data.replace(samples=persisted(data.samples))
    with encoding(), tifffile.TiffWriter(path, byteorder="<", bigtiff=bigtiff, ome=ome, imagej=imagej) as file:
        if is_one_run:
            place = file.write(metadata=headers[0], returnoffset=True, **options)
        else:
            _write_strips(file, data, headers, options, bits)
        if mask is not None:
            layout = {"dtype": bool, "shape": mask.shape, "photometric": "mask", "subfiletype": tifffile.FILETYPE.MASK}
            _write_strips(file, Data(mask, "YX"), [None], layout)
    if is_one_run and place:
        in_tiles(data).store(RawArray(path, place[0], data.shape, data.dtype, "<").reserved())
    if "exif" in metadata:
        camera.append(path, metadata["exif"])


def objection(data: Data) -> str | None:
    if "X" not in data.axes or "Y" not in data.axes:
        return "a signal"
    if data.metadata.get("tiff", {}).get("signed_chroma") and data.dtype.kind != "u":
        return f"CIELAB colours as {data.dtype.name}"
    return "1-bit samples in several channels" if data.dtype == bool and samples_axis(data) is not None else None


def _headers(data: Data, *, ome: bool, imagej: bool) -> list[Any]:
    """What goes in the description of each image in the file. An ordinary picture needs nothing."""
    if ome:
        return microscopy.ome_headers(data)
    if imagej:
        return [microscopy.imagej_header(data)]
    fields = tags.described_fields(data.metadata)
    is_ordinary = data.axes in meaning.PICTURE_AXES and 1 not in data.shape[2:]
    return [None if is_ordinary and not fields else fields | {"axes": data.axes}]


def _colour_options(data: Data, *, imagej: bool) -> dict[str, Any]:
    """Always explicit, or tifffile would take three slices for colours."""
    axis = samples_axis(data)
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
            place = data.metadata.get("tiff", {}).get("alpha_place", -1)
            extras[place] = "assocalpha" if data.metadata.get("colour") == "premultiplied" else "unassalpha"
        options |= {"planarconfig": "contig" if axis == -1 else "separate", "extrasamples": extras}
    if model == "ycbcr":
        options["subsampling"] = (1, 1)
    return options


def _write_strips(
    file: tifffile.TiffWriter, data: Data, headers: list[Any], options: dict[str, Any], bits: int | None = None
) -> None:
    """Deflated or, if the samples have an odd depth, packed: tifffile does not declare both at once."""
    row_axis = len(data.shape) - 2 - (samples_axis(data) == -1)
    while samples_axis(data) is None and row_axis > (len(headers) > 1) and data.shape[row_axis + 1] == 1:
        row_axis -= 1  # tifffile drops trailing axes of length 1
    rows = max(1, STRIP_BYTES // (math.prod(data.shape[row_axis + 1 :]) * data.dtype.itemsize))
    is_narrow_integer = data.dtype.kind in "iu" and data.dtype.itemsize <= 4
    predictor = FLOAT_PREDICTOR if data.dtype.kind == "f" else INTEGER_PREDICTOR if is_narrow_integer else NO_PREDICTOR
    coding = {"bitspersample": bits} if bits else {"compression": "zlib", "predictor": predictor}
    encode = partial(_packed, bits) if bits else partial(_deflated, predictor)
    strips = _strips(data.samples, data.shape[: row_axis + 1], rows, encode)
    per_image = math.prod(data.shape[:row_axis]) // len(headers) * math.ceil(data.shape[row_axis] / rows)
    for header in headers:
        file.write(itertools.islice(strips, per_image), metadata=header, rowsperstrip=rows, **coding, **options)


def _strips(samples: Samples, outer: Shape, rows: int, encode: Callable[[Array], bytes]) -> Iterator[bytes]:
    """Each strip, encoded from (rows, columns, samples); `outer` is the shape down to the rows of a page."""
    inner = samples.shape[len(outer) :]

    def strip(key: tuple[int | slice, ...]) -> bytes:
        block = np.asarray(samples[*key, *(slice(None) for _ in inner)])
        return encode(np.ascontiguousarray(block, block.dtype.newbyteorder("<")).reshape(len(block), inner[0], -1))

    tops = range(0, outer[-1], rows)
    return thread_map(strip, ((*page, slice(top, top + rows)) for page in np.ndindex(outer[:-1]) for top in tops))


def _deflated(predictor: int, strip: Array) -> bytes:
    predict = np.packbits if strip.dtype == bool else tifffile.TIFF.PREDICTORS[predictor]
    return bytes(imagecodecs.deflate_encode(predict(strip, axis=1).tobytes(), level=DEFLATE_LEVEL))


def _packed(bits: int, strip: Array) -> bytes:
    return depth.packed(depth.narrowed(strip, bits), bits).tobytes()
