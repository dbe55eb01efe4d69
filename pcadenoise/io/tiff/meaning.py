"""Between the numbers that a TIFF stores and samples that can be averaged.

Indices become colours, narrow samples are widened, signed chroma gets an offset, and alpha or a mask becomes the last
channel. Each step notes in `metadata["tiff"]` what the writer needs to undo it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffPage

from pcadenoise.core.arrays import Array, Samples
from pcadenoise.core.data import CHANNEL_LETTERS, Data
from pcadenoise.core.spool import allocate
from pcadenoise.io import depth, palettes
from pcadenoise.io.carried import leave_out
from pcadenoise.io.slabs import persisted, regions, slabs

Region = tuple[slice, ...]

WORKING_BYTES = 32  # for each sample, about what matching colours or rescaling takes
PICTURE_AXES = ("YX", "YXS", "SYX")


class Stored(NamedTuple):
    data: Data
    bits: int | None = None  # if not the dtype's
    mask: Samples | None = None


def samples_axis(data: Data) -> int | None:
    """The axis that is stored as each pixel's samples; other channels become pages."""
    if data.axes[-1] in CHANNEL_LETTERS:
        return -1 if data.shape[-1] > 1 else None
    return -3 if data.axes.endswith("SYX") and data.shape[-3] > 1 else None


def from_stored(data: Data, pages: list[Any], mask: Samples | None, *, is_imagej: bool) -> Data:
    """The stored samples as they are meant. The metadata are edited in place."""
    page, metadata = pages[0].keyframe, data.metadata
    bits = page.bitspersample if data.dtype.kind == "u" and isinstance(page.bitspersample, int) else None
    # ImageJ stores a display table as a palette, but its indices are the measurements; 16-bit ones are labels.
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None and not is_imagej and (bits or 1) <= 8:
        data = _in_colours(data, pages)
    elif page.colormap is not None:
        metadata["colormap"] = page.colormap.astype("<u2").tobytes()
    elif bits and bits != 8 * data.dtype.itemsize:
        metadata["bits"] = bits
        if bits < 8:  # or the picture would be nearly black
            data = _with_marker(_mapped(data, lambda block, _: depth.widened(block, bits)), 255 / (2**bits - 1))
    elif bits and page.photometric == PHOTOMETRIC.CIELAB:
        metadata["tiff"]["signed_chroma"] = True
        data = _mapped(data, _flip_chroma)
    extras = list(page.extrasamples)
    if alphas := [place - len(extras) for place, kind in enumerate(extras) if kind != EXTRASAMPLE.UNSPECIFIED]:
        if (place := alphas[0]) != -1:
            metadata["tiff"]["alpha_place"] = place
            data = _mapped(data, lambda block, _: _moved(block, place, -1))
        data = data.replace(alpha=True)
    return data if mask is None else _with_mask(data, mask)


def to_stored(data: Data, *, is_plain: bool) -> Stored:
    """Undo `from_stored`, as far as the samples still allow. Only a plain TIFF gets a mask or an odd depth."""
    source, mask = data.metadata.get("tiff", {}), None
    if source.get("mask") and is_plain and data.alpha and data.axes in PICTURE_AXES:
        data = data.replace(samples=persisted(data.samples))
        mask = _mapped(data, lambda block, _: block[..., -1:] > 0).samples
        data = _mapped(data, lambda block, _: block[..., :-1]).replace(alpha=False)
    if "alpha_place" in source and data.alpha:
        data = _mapped(data, lambda block, _: _moved(block, -1, source["alpha_place"]))
    if source.get("signed_chroma"):
        data = _mapped(data, _flip_chroma)
    if depth.is_narrow_range(data):
        has_alpha = data.alpha
        data = _mapped(data, lambda block, _: depth.in_full_range(block, has_alpha))
    if "palette" in data.metadata:
        data = _indexed_if_possible(data.replace(samples=persisted(data.samples)))
    if "bits" not in data.metadata or not is_plain:
        return Stored(data, mask=mask)
    data = data.replace(samples=persisted(data.samples))
    bits = depth.stored_bits(data)
    return Stored(_with_marker(data, (2**bits - 1) / 255) if bits and bits < 8 else data, bits, mask)


def _mapped(data: Data, function: Callable[[Array, Region], Array]) -> Data:
    """`function` of each region's pixels, with their samples last, kept in bounded memory."""
    samples, axis = persisted(data.samples), samples_axis(data)
    place = len(data.shape) if axis is None else axis % len(data.shape)
    outer, axes = data.shape[:place] + data.shape[place + 1 :], data.axes[:place] + data.axes[place + 1 :]
    target = None
    for region in regions(outer, WORKING_BYTES * (1 if axis is None else data.shape[axis])):
        key = (*region[:place], slice(None), *region[place:])
        block = np.asarray(samples[region])[..., None] if axis is None else np.moveaxis(samples[key], place, -1)
        block = function(block, region)
        channels = block.shape[-1:] if block.shape[-1] > 1 else ()
        if target is None:
            target = allocate(outer[:place] + channels + outer[place:], block.dtype)
        target[key if channels else region] = np.moveaxis(block, -1, place) if channels else block[..., 0]
    return Data(target, data.axes.ljust(place + 1, "S") if channels else axes, data.metadata, data.alpha)  # type: ignore[arg-type]


def _with_marker(data: Data, scale: float) -> Data:
    """The no-data value, scaled as the samples are."""
    marker = data.no_data
    return data if marker is None else data.replace(metadata=data.metadata | {"no_data": float(round(marker * scale))})


def _flip_chroma(block: Array, _: Region) -> Array:
    """CIELAB's a* and b* are signed. With their top bit flipped they lie around mid-range, and do not wrap at grey."""
    flipped = block.copy()
    flipped[..., 1:3] ^= np.iinfo(block.dtype).max // 2 + 1
    return flipped


def _moved(block: Array, source: int, destination: int) -> Array:
    order = list(range(block.shape[-1]))
    order.insert(destination % block.shape[-1], order.pop(source))
    return block[..., order]


def _with_mask(data: Data, mask: Samples) -> Data:
    if data.alpha or data.dtype == bool or data.axes not in PICTURE_AXES:
        leave_out("mask")
        return data
    bits = data.metadata.get("bits", 0)
    opaque = 1 if data.dtype.kind == "f" else 2**bits - 1 if bits > 8 else np.iinfo(data.dtype).max
    data.metadata["tiff"]["mask"] = True
    masked = _mapped(data, lambda block, at: np.dstack([block, (mask[at] != 0) * block.dtype.type(opaque)]))
    return masked.replace(alpha=True)


def _entries(page: TiffPage) -> Array:
    colormap = np.asarray(page.colormap)
    shift = 8 if colormap.max() > 255 else 0  # some writers store 8 bits, and viewers allow for it
    return np.ascontiguousarray(colormap.T >> shift, np.uint8)


def _in_colours(data: Data, pages: list[Any]) -> Data:
    metadata, first, marker = data.metadata, pages[0].keyframe, data.no_data
    tables = np.stack([_entries(page.aspage()) for page in pages])
    if marker is not None and marker < tables.shape[1] and first.samplesperpixel == 1:
        metadata["tiff"]["no_data_index"] = int(marker)  # no colour can stand for it, so it becomes transparent
        tables = np.pad(tables, [(0, 0), (0, 0), (0, 1)], constant_values=255)
        tables[:, int(marker), -1] = 0
    metadata.pop("no_data", None)
    if first.samplesperpixel == 1 and (tables == tables[0]).all():
        used = np.any([palettes.used_in(block.view(np.uint8)) for block in slabs(data.samples)], axis=0)
        table = palettes.describe(tables[0], used, metadata)
        metadata["tiff"]["colormap"] = first.colormap.astype("<u2").tobytes()  # with its low bytes
        coloured = _mapped(data, lambda block, _: table.take(block[..., 0].view(np.uint8), axis=0))
    else:
        metadata["palette"] = tables[0].tobytes()  # the first page's, which also marks the stack as no photo
        numbers = np.arange(len(pages)).reshape(data.shape[: -len(first.shape)])

        def look_up(block: Array, region: Region) -> Array:
            colours = tables[numbers[*region[:-2], None, None], block[..., 0].view(np.uint8)]
            return np.concatenate([colours, block[..., 1:]], axis=-1, dtype=np.uint8)

        coloured = _mapped(data, look_up)
    return coloured.replace(alpha=tables.shape[-1] == 4)


def _indexed_if_possible(data: Data) -> Data:
    """A picture that still has only its palette's colours gets its indices back."""
    metadata, source = data.metadata, data.metadata.get("tiff", {})
    marker = {"no_data": float(source["no_data_index"])} if "no_data_index" in source else {}
    if not data.axes.endswith("XS") or data.shape[-1] != 3 + len(marker):
        leave_out("palette")
        return data
    indices = allocate(data.shape[:-1], np.dtype(np.uint8))
    for region in regions(indices.shape, WORKING_BYTES):
        found = palettes.indices_of(np.asarray(data.samples[*region, slice(None)]), metadata)
        if found is None:
            leave_out("palette")
            return data
        indices[region] = found
    colormap = palettes.stored(metadata, data.shape[-1])[:, :3].T.astype("<u2") * 257
    if "colormap" in source:
        colormap = np.frombuffer(source["colormap"], "<u2").reshape(3, -1)
    colormap = np.pad(colormap, [(0, 0), (0, palettes.ENTRIES - colormap.shape[1])])
    return Data(indices, data.axes[:-1], metadata | marker | {"colormap": colormap.tobytes()})
