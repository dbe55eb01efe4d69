"""What the picture formats share: their axes, which way is up, and palettes."""

import math
import re
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array, whole
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import exif

MAX_BYTES = 4 * 2**30  # of decoded samples; a 200 MP photo at 16 bits takes 1.2 GB
INCHES_PER_METRE = 1 / 0.0254
FRAME_MILLISECONDS = 100  # for frames that bring no duration of their own
XMP_ORIENTATION = re.compile(rb'(tiff:Orientation(?:="|>))\d')


def check_size(*shape: int, itemsize: int = 1) -> None:
    """Refuse, before decoding, a picture that is too large to hold whole."""
    size = math.prod(shape) * itemsize
    if size > MAX_BYTES:
        raise PcaDenoiseError(
            f"it would decode to {size / 2**30:,.1f} GiB and this format's limit is "
            f"{MAX_BYTES // 2**30} GiB; convert it to TIFF or Zarr, which are streamed"
        )


def from_frames(frames: Array, metadata: dict[str, Any], *, alpha: bool) -> Data:
    """Turn decoded (frames, height, width, channels) upright and drop the unused axes."""
    frames = np.ascontiguousarray(_upright(frames, _take_orientation(metadata)))
    axes = "TYXS"
    if frames.shape[-1] == 1:
        frames, axes = frames[..., 0], axes[:-1]
    if len(frames) == 1:
        frames, axes = frames[0], axes[1:]
    return Data(frames, axes, metadata, alpha)


def to_frames(data: Data) -> Array:
    """The samples as a viewer shows them, shaped (frames, height, width, channels)."""
    order = sorted(range(len(data.axes)), key=lambda axis: _place(data.axes[axis]))
    frames = whole(data.samples).transpose(order).reshape(_frames_shape(data))
    frames = frames.astype(frames.dtype.newbyteorder("="), copy=False)
    if data.metadata.get("colour") == "miniswhite":
        frames = np.concatenate([~frames[..., :1], frames[..., 1:]], axis=-1)
    return np.ascontiguousarray(_upright(frames, data.metadata.get("orientation", 1)))


def as_8_bits(frames: Array) -> Array:
    return frames * np.uint8(255) if frames.dtype == bool else frames


def durations(data: Data, count: int) -> list[float]:
    """Each frame's time on screen in milliseconds."""
    kept = data.metadata.get("durations", [])
    return list(kept) if len(kept) == count else [FRAME_MILLISECONDS] * count


def objection(
    data: Data,
    *,
    max_side: int,
    deep: bool = False,
    alpha: bool = True,
    animated: bool = True,
    cmyk: bool = False,
) -> str | None:
    """What a picture format with these abilities cannot hold of the data, if anything."""
    dtype = data.dtype
    colour = data.metadata.get("colour")
    frames, height, width, channels = _frames_shape(data)
    colours = channels - data.alpha
    if "Y" not in data.axes or "X" not in data.axes:
        return "a signal"
    if math.prod(data.shape) != frames * height * width * channels:
        return "a stack"
    if frames > 1 and not animated:
        return "several frames"
    if colour not in (None, "miniswhite") and not (cmyk and colour == "cmyk"):
        return f"{colour} colours"
    if colours not in (1, 3) and colour != "cmyk":
        return f"{colours} channels"
    if dtype.name not in ("bool", "uint8") and not (deep and dtype.name == "uint16"):
        return f"{dtype.name} samples"
    if data.alpha and not alpha:
        return "transparency"
    if max(height, width) > max_side:
        return f"a side of over {max_side:,} pixels"
    return None


def palette_indices(picture: Array, palette: bytes) -> Array | None:
    """Each pixel's place in the palette, or None if the picture has a colour outside it."""
    channels = picture.shape[-1]
    if picture.dtype != np.uint8 or channels < 3 or not palette or len(palette) % channels:
        return None
    weights = 256 ** np.arange(channels, dtype=np.uint32)
    entries = np.frombuffer(palette, np.uint8).reshape(-1, channels) @ weights
    known, first = np.unique(entries, return_index=True)
    pixels = picture @ weights
    places = np.searchsorted(known, pixels).clip(max=len(known) - 1)
    return first.astype(np.uint8)[places] if np.array_equal(known[places], pixels) else None


def _place(letter: str) -> int:
    return {"Y": 1, "X": 2, "C": 3, "S": 3}.get(letter, 0)


def _frames_shape(data: Data) -> tuple[int, int, int, int]:
    sizes = dict(zip(data.axes, data.shape, strict=True))
    channels = sizes.get("S", 1) if sizes.get("S", 1) > 1 else sizes.get("C", 1)
    return sizes.get("T", 1), sizes.get("Y", 1), sizes.get("X", 1), channels


def _upright(frames: Array, orientation: int) -> Array:
    """Undo one of the eight orientations that TIFF and EXIF define."""
    if orientation in (5, 6, 7, 8):
        frames = frames.swapaxes(1, 2)
    if orientation in (3, 4, 7, 8):
        frames = frames[:, ::-1]
    if orientation in (2, 3, 6, 7):
        frames = frames[:, :, ::-1]
    return frames


def _take_orientation(metadata: dict[str, Any]) -> int:
    """The EXIF orientation, which is reset so that no viewer applies it a second time."""
    if "exif" not in metadata:
        return 1
    metadata["exif"], orientation = exif.reset_orientation(metadata["exif"])
    if orientation != 1 and "xmp" in metadata:
        metadata["xmp"] = XMP_ORIENTATION.sub(rb"\g<1>1", metadata["xmp"])
    return orientation
