"""What self-describing files share: what their stored numbers mean, and the choice of one array among several."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from pcadenoise.core.arrays import Shape
from pcadenoise.core.data import name_axes
from pcadenoise.core.dimensions import axes_from_names
from pcadenoise.core.errors import PcaDenoiseError

NO_DATA = ("_FillValue", "missing_value")
# These outlast --strip. Most are the CF conventions'; the last is the voxel size that Fiji and ilastik read.
CALIBRATION = (
    *NO_DATA, "scale_factor", "add_offset", "_Unsigned", "valid_min", "valid_max", "valid_range", "units", "unit",
    "element_size_um",
)  # fmt: skip
MOST_CARRIED_BYTES = 2**26  # of the arrays beside the samples, which travel in memory; larger ones are left out
MOST_NAMED = 8


def no_data_among(candidates: Iterable[Any]) -> dict[str, Any]:
    """The metadata for the first candidate that is a finite number. NaN marks a gap without being declared."""
    marker = _first_number(candidates)
    return {} if marker is None else {"no_data": marker}


def axes_or_guess(names: Sequence[Any], shape: Shape, metadata: dict[str, Any]) -> str:
    """The axes that the names give. If they give none, the metadata say that the array is bare."""
    if len(names) == len(shape) and (axes := axes_from_names(names)):
        return axes
    metadata["bare"] = True
    return name_axes(shape)


def ask_for_member(path: Path, names: Sequence[str]) -> NoReturn:
    """Refuse a file or group in which no one array stands out."""
    if not names:
        raise PcaDenoiseError("it holds no array of numbers")
    listed = ", ".join(names[:MOST_NAMED]) + ", …" * (len(names) > MOST_NAMED)
    raise PcaDenoiseError(f"it holds {listed}; give the path of one of them, such as {path / names[0]}")


def scaling_note(slope: float, intercept: float) -> dict[str, Any]:
    """The metadata that tell the user, if the samples are stored values which the header scales."""
    is_scaled = (slope, intercept) != (1, 0)
    note = f"stored values, which the header scales by {slope:g} and offsets by {intercept:g}"
    return {"notes": [note]} if is_scaled else {}


def packing_note(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The same for the CF conventions' attributes."""
    slope, intercept = (_first_number([attributes.get(name)]) for name in ("scale_factor", "add_offset"))
    return scaling_note(slope or 1, intercept or 0)


def _first_number(candidates: Iterable[Any]) -> float | None:
    """The first finite one. An attribute may hold a number as an array of one."""
    numbers = (each[0].item() for each in map(np.ravel, candidates) if each.size and each.dtype.kind in "iuf")
    return next(filter(math.isfinite, numbers), None)
