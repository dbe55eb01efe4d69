"""What the picture formats share: their axes and which way is up."""

import math
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array, whole
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import depth, exif, xmp
from pcadenoise.io.carried import leave_out

MAX_BYTES = 4 * 2**30  # of decoded samples; a 200 MP photo at 16 bits takes 1.2 GB
INCHES_PER_METRE = 1 / 0.0254
FRAME_MILLISECONDS = 100  # for frames that bring no duration of their own
PHOTO_METADATA = ("icc", "exif", "xmp", "iptc", "comment", "dpi", "pixel_aspect")
APPLIED = ("orientation", "colour", "bits")  # metadata that a picture format holds by showing the samples accordingly
TRANSPOSING = (5, 6, 7, 8)  # orientations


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
    if "exif" in metadata:
        metadata["exif"], orientation = exif.reset_orientation(metadata["exif"])
        frames, metadata = _upright(frames, orientation), _turned(metadata, orientation)
    frames = np.ascontiguousarray(frames)
    axes = "TYXS"
    if frames.shape[-1] == 1:
        frames, axes = frames[..., 0], axes[:-1]
    if len(frames) == 1:
        frames, axes = frames[0], axes[1:]
    return Data(frames, axes, metadata, alpha)


def to_frames(data: Data, *, keep_range: bool = False) -> Array:
    """The samples as a viewer shows them, shaped (frames, height, width, channels)."""
    order = sorted(range(len(data.axes)), key=lambda axis: _place(data.axes[axis]))
    frames = whole(data.samples).transpose(order).reshape(_frames_shape(data))
    frames = frames.astype(frames.dtype.newbyteorder("="), copy=False)
    if data.metadata.get("bits", 0) > 8 and (bits := depth.stored_bits(data.replace(samples=frames, axes="TYXS"))):
        frames = depth.widened(frames, bits)
    if depth.is_narrow_range(data) and not keep_range:
        frames = depth.in_full_range(frames, data.alpha)
    if data.metadata.get("colour") == "miniswhite":
        frames = np.concatenate([~frames[..., :1], frames[..., 1:]], axis=-1)
    return np.ascontiguousarray(_upright(frames, data.metadata.get("orientation", 1)))


def shown_metadata(data: Data, *, max_dpi: float = 2**31 / INCHES_PER_METRE) -> dict[str, Any]:
    """A copy of the metadata that goes with `to_frames`. A microscope's resolution can be beyond a photo format."""
    metadata = _turned(data.metadata, data.metadata.get("orientation", 1))
    if not all(1 <= dots <= max_dpi for dots in metadata.get("dpi", ())):
        del metadata["dpi"]
        leave_out("resolution")
    return metadata


def as_8_bits(frames: Array) -> Array:
    return frames * np.uint8(255) if frames.dtype == bool else frames


def durations(metadata: dict[str, Any], count: int) -> list[float]:
    """Each frame's time on screen in milliseconds."""
    kept = metadata.get("durations", [])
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


def _place(letter: str) -> int:
    return {"Y": 1, "X": 2, "C": 3, "S": 3}.get(letter, 0)


def _frames_shape(data: Data) -> tuple[int, int, int, int]:
    sizes = dict(zip(data.axes, data.shape, strict=True))
    channels = sizes.get("S", 1) if sizes.get("S", 1) > 1 else sizes.get("C", 1)
    return sizes.get("T", 1), sizes.get("Y", 1), sizes.get("X", 1), channels


def _upright(frames: Array, orientation: int) -> Array:
    """Undo one of the eight orientations that TIFF and EXIF define."""
    if orientation in TRANSPOSING:
        frames = frames.swapaxes(1, 2)
    if orientation in (3, 4, 7, 8):
        frames = frames[:, ::-1]
    if orientation in (2, 3, 6, 7):
        frames = frames[:, :, ::-1]
    return frames


def _turned(metadata: dict[str, Any], orientation: int) -> dict[str, Any]:
    """The metadata of a picture that has been turned upright: no viewer turns it again, and x may have become y."""
    turned = dict(metadata)
    if orientation != 1 and "xmp" in metadata:
        turned["xmp"] = xmp.upright(metadata["xmp"])
    if orientation not in TRANSPOSING:
        return turned
    turned |= {key: metadata[key][::-1] for key in ("dpi", "pixel_aspect") if key in metadata}
    if "exif" in metadata:
        turned["exif"] = exif.transposed(metadata["exif"])
    if subsampling := metadata.get("jpeg", {}).get("subsampling"):
        turned["jpeg"] = metadata["jpeg"] | {"subsampling": subsampling[::-1]}
    if scale := metadata.get("png", {}).get("sCAL"):  # a unit, then a pixel's width and height as text
        turned["png"] = metadata["png"] | {"sCAL": scale[:1] + b"\0".join(scale[1:].split(b"\0")[::-1])}
    return turned
