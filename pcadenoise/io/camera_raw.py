"""A camera's RAW file, through rawpy, as the four planes of its Bayer sensor, whose noise no demosaicing has mixed.

`metadata["camera raw"]` holds what developing needs. The planes go back to rawpy as a DNG, without their source.
"""

import io
import threading
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import IO, Any

import numpy as np
import rawpy
import tifffile

from pcadenoise.core.arrays import Array, Key, whole
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import provenance
from pcadenoise.io.carried import leave_out
from pcadenoise.io.formats import CAMERA_RAW

# The camera's white balance and sRGB's curve. Brightening would clip the brightest hundredth.
DEVELOPMENT: dict[str, Any] = {"use_camera_wb": True, "no_auto_bright": True, "gamma": (2.4, 12.92)}
XYZ_FROM_SRGB = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # TIFF's, for each of LibRaw's flips
LEAST_OWN_MATRIX = 0.125  # LibRaw prefers a file's colour matrix to its own table if the first entry exceeds this
D65 = 21  # as an EXIF light source


class Developed:
    """The picture that the planes develop into, made when it is first read."""

    def __init__(self, planes: Data, bits: int) -> None:
        sensor = planes.metadata[CAMERA_RAW]
        height, width = _mosaic_shape(planes)
        self.shape = (width, height, 3) if sensor["orientation"] > 4 else (height, width, 3)
        self.dtype = np.dtype(f"uint{bits}")
        self._planes, self._lock = planes, threading.Lock()
        self._picture: Array | None = None

    def __getitem__(self, key: Key) -> Array:
        with self._lock:
            if self._picture is None:
                _write_dng(file := io.BytesIO(), self._planes)
                file.seek(0)
                with rawpy.imread(file) as raw:
                    self._picture = raw.postprocess(output_bps=8 * self.dtype.itemsize, **DEVELOPMENT)
        return self._picture[key]


def read(path: Path) -> Data:
    metadata: dict[str, Any] = {}
    with suppress(tifffile.TiffFileError), tifffile.TiffFile(path) as file:
        provenance.take_from(file.pages.first.description, metadata)
    leave_out("the camera's EXIF, maker notes and previews")
    with rawpy.imread(str(path)) as raw:
        if not _is_bayer(raw):
            picture = raw.postprocess(output_bps=16, **DEVELOPMENT)
            return Data(picture, "YXS", metadata | {"notes": ["developed first, since it is not a Bayer mosaic"]})
        mosaic = raw.raw_image_visible
        even = np.pad(mosaic, [(0, extent % 2) for extent in mosaic.shape], "reflect")
        planes = np.stack([even[row::2, column::2] for row, column in np.ndindex(2, 2)], axis=-1)
        return Data(planes, "YXS", metadata | {CAMERA_RAW: _describe(raw), "notes": ["the sensor's four planes"]})


def write(path: Path, data: Data) -> None:
    if path.suffix.lower() != ".dng":
        raise PcaDenoiseError(f"{path.suffix} is only read; end the name in .dng, or in .tif for the developed picture")
    with path.open("wb") as file:
        _write_dng(file, data)


def objection(data: Data) -> str | None:
    if CAMERA_RAW not in data.metadata or data.shape[2:] != (4,):
        return "anything but the planes of a camera's sensor"
    return None if data.dtype.name == "uint16" else f"{data.dtype.name} samples"


def developed(data: Data, bits: int) -> Data:
    """A sensor's planes as a picture in sRGB; other data, such as a residual in floats, as they are."""
    if objection(data):
        return data
    metadata = {name: value for name, value in data.metadata.items() if name not in (CAMERA_RAW, "notes")}
    return Data(Developed(data, bits), "YXS", metadata)


def _is_bayer(raw: Any) -> bool:
    if raw.raw_type != rawpy.RawType.Flat or raw.color_desc != b"RGBG" or raw.sizes.pixel_aspect != 1:
        return False
    return np.shape(raw.raw_pattern) == (2, 2) and raw.raw_image_visible.shape == (raw.sizes.height, raw.sizes.width)


def _describe(raw: Any) -> dict[str, Any]:
    colours = raw.raw_colors_visible[:2, :2].ravel()  # as indices into RGBG
    daylight = np.array(raw.daylight_whitebalance[:3])
    balance = np.array(raw.camera_whitebalance[:3])
    balance = balance if balance.min() > 0 else daylight
    matrix = raw.rgb_xyz_matrix[:3]
    if raw.color_matrix[0, 0] > LEAST_OWN_MATRIX or not matrix.any():
        srgb_from_camera = raw.color_matrix[:, :3] if raw.color_matrix.any() else np.eye(3)
        matrix = np.linalg.inv(XYZ_FROM_SRGB @ srgb_from_camera * daylight / daylight[1])
    return {
        "is_odd": [bool(extent % 2) for extent in raw.raw_image_visible.shape],
        "pattern": [(0, 1, 2, 1)[colour] for colour in colours],
        "black": [raw.black_level_per_channel[colour] for colour in colours],
        "white": raw.white_level,
        "neutral": (balance[1] / balance).tolist(),
        "camera_from_xyz": matrix.ravel().tolist(),
        "orientation": ORIENTATIONS[raw.sizes.flip],
    }


def _mosaic_shape(planes: Data) -> tuple[int, int]:
    height, width = (
        2 * extent - odd for extent, odd in zip(planes.shape, planes.metadata[CAMERA_RAW]["is_odd"], strict=False)
    )
    return height, width


def _write_dng(file: IO[bytes], planes: Data) -> None:
    sensor, samples, (height, width) = planes.metadata[CAMERA_RAW], whole(planes.samples), _mosaic_shape(planes)
    rows, columns, _ = samples.shape
    mosaic = samples.reshape(rows, columns, 2, 2).swapaxes(1, 2).reshape(2 * rows, 2 * columns)[:height, :width]
    tags: list[Any] = [
        ("Orientation", "H", 1, sensor["orientation"]),
        ("CFARepeatPatternDim", "H", 2, (2, 2)),
        ("CFAPattern", "B", 4, sensor["pattern"]),
        ("DNGVersion", "B", 4, (1, 4, 0, 0)),
        ("UniqueCameraModel", "s", 0, "pcadenoise"),
        ("BlackLevelRepeatDim", "H", 2, (2, 2)),
        ("BlackLevel", "H", 4, sensor["black"]),
        ("WhiteLevel", "I", 1, sensor["white"]),
        ("ColorMatrix1", "2i", 9, _as_ratios(sensor["camera_from_xyz"])),
        ("AsShotNeutral", "2I", 3, _as_ratios(sensor["neutral"])),
        ("CalibrationIlluminant1", "H", 1, D65),
    ]
    description = provenance.as_text(planes.metadata) or None
    tifffile.imwrite(file, mosaic, photometric="cfa", description=description, metadata=None, extratags=tags)


def _as_ratios(values: list[float]) -> list[int]:
    return [part for value in values for part in Fraction(value).limit_denominator(10**6).as_integer_ratio()]
