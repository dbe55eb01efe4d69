"""HEIC photos, read through pi-heif. Its wheels hold decoders alone, whereas pillow-heif's add a GPL encoder."""

from pathlib import Path
from typing import Any

import numpy as np
import pi_heif

from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import exif, pictures
from pcadenoise.io.carried import leave_out

SRGB_PRIMARIES, SRGB_TRANSFER, UNSPECIFIED = 1, 13, 2  # H.273 codes
LEFT_OUT = {"thumbnails": "preview", "depth_images": "depth map", "aux": "gain map and mattes"}


def read(path: Path) -> Data:
    file = pi_heif.open_heif(path, convert_hdr_to_8bit=False)
    if len(file) > 1:
        raise PcaDenoiseError(f"it holds {len(file)} pictures; save each as a file of its own")
    (picture,) = file
    info = picture.info
    pictures.check_size(*picture.size, 3 + picture.has_alpha, itemsize=1 + (info["bit_depth"] > 8))
    leave_out(*(name for key, name in LEFT_OUT.items() if info.get(key)))
    pi_heif.set_orientation(info)  # the decoder turns the picture upright, and a viewer must not do so again
    found = {
        "icc": info.get("icc_profile"),
        "exif": (info.get("exif") or b"").removeprefix(exif.PREFIX),
        "xmp": info.get("xmp"),
        "cicp": _colour_space(info.get("nclx_profile", {})),
        "colour": picture.premultiplied_alpha and "premultiplied",
    }
    frames = np.atleast_3d(np.array(picture))[np.newaxis, :, : picture.size[0]]
    if frames.itemsize == 2:
        frames |= frames >> info["bit_depth"]  # so that white is the largest value
    return pictures.from_frames(
        frames, {name: value for name, value in found.items() if value}, alpha=picture.has_alpha
    )


def objection(data: Data) -> str | None:
    return "anything, since it is only read"


def _colour_space(profile: dict[str, Any]) -> bytes | None:
    """A wide gamut or HDR curve, as the four bytes of PNG's cICP chunk (full-range RGB)."""
    primaries, transfer = (profile.get(name, UNSPECIFIED) for name in ("color_primaries", "transfer_characteristics"))
    is_usual = primaries in (SRGB_PRIMARIES, UNSPECIFIED) and transfer in (SRGB_TRANSFER, UNSPECIFIED)
    return None if is_usual else bytes([primaries, transfer, 0, 1])
