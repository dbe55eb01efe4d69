"""MRC pictures, stacks and maps, with mrcfile's description of their header."""

import math
import struct
from pathlib import Path
from typing import Any

import numpy as np
from mrcfile import utils
from mrcfile.dtypes import HEADER_DTYPE

from pcadenoise.core.arrays import Samples
from pcadenoise.core.data import Data
from pcadenoise.io import provenance
from pcadenoise.io.carried import carried, carry, leave_out
from pcadenoise.io.gzipped import unzipped, zipped_if_named
from pcadenoise.io.raw import RawArray
from pcadenoise.io.slabs import in_tiles, slabs

DTYPES = ("int8", "uint8", "int16", "uint16", "float16", "float32")
LABELS, EXTENDED = "labels", "extended header"
MOST_LABELS = 10
BIG_ENDIAN_STAMP = 0x11
STACK, VOLUME, STACK_OF_VOLUMES = 0, 1, 401  # space groups
IMOD_STAMP, IMOD_STAMP_OFFSET = 1146047817, 152  # the flags that follow it say whether bytes are signed


def read(path: Path) -> Data:
    plain = unzipped(path)
    with plain.open("rb") as file:
        start = file.read(HEADER_DTYPE.itemsize)
        # Older programs leave the machine stamp empty, so a mode that is too large counts as well.
        little = _as_header(start, "<")
        order = ">" if little.machst[0] == BIG_ENDIAN_STAMP or little.mode > 255 else "<"
        header = _as_header(start, order)
        shape = utils.data_shape_from_header(header)
        samples = RawArray(plain, len(start) + int(header.nsymbt), shape, _dtype(header), order).checked()
        extended = file.read(max(0, header.nsymbt))
    metadata: dict[str, Any] = {}
    labels = [label.decode("latin-1") for label in header.label[: header.nlabl]]
    if text := provenance.take_from("\n".join(filter(None, labels)), metadata):
        carry(metadata, "mrc", LABELS, text)
    if extended:
        carry(metadata, "mrc", EXTENDED, extended)
    header.label = b""
    metadata["mrc"] = {"header": header.tobytes(), "order": order}
    # The pictures in .mrcs are separate particles; those of another stack are frames or tilts.
    stack = "Z" if header.ispg != STACK else "R" if ".mrcs" in path.name.lower() else "I"
    return Data(samples, f"R{stack}YX"[-len(shape) :], metadata)


def write(path: Path, data: Data) -> None:
    header, kept = _header_for(data), dict(carried(data.metadata, "mrc"))
    extended = kept.get(EXTENDED, b"")
    header.nsymbt, header.exttyp = len(extended), header.exttyp if extended else b""
    labels = provenance.as_text(data.metadata, kept.get(LABELS, "")).splitlines()
    if len(labels) > MOST_LABELS:
        leave_out("the earliest labels")
    header.nlabl = min(len(labels), MOST_LABELS)
    header.label[: header.nlabl] = [label.encode("latin-1") for label in labels[-MOST_LABELS:]]
    with zipped_if_named(path) as plain:
        plain.write_bytes(header.tobytes() + extended)
        target = RawArray(plain, plain.stat().st_size, data.shape, _dtype(header), header.mode.dtype.str[0])
        in_tiles(data).store(target.reserved())
        header.dmin, header.dmax, header.dmean, header.rms = _statistics(target)
        with plain.open("r+b") as file:
            file.write(header.tobytes())


def objection(data: Data) -> str | None:
    if "mrc" not in data.metadata and not (data.axes.endswith("YX") and len(data.axes) <= 4):
        return f"the axes {data.axes}"
    return None if data.dtype.name in DTYPES else f"{data.dtype.name} samples"


def _as_header(content: bytes, order: str) -> Any:
    return np.frombuffer(bytearray(content), HEADER_DTYPE.newbyteorder(order)).reshape(()).view(np.recarray)


def _dtype(header: Any) -> np.dtype[Any]:
    stamp, flags = struct.unpack_from(header.mode.dtype.str[0] + "ii", header.tobytes(), IMOD_STAMP_OFFSET)
    is_unsigned = header.mode == 0 and stamp == IMOD_STAMP and not flags & 1
    return np.dtype(np.uint8) if is_unsigned else utils.dtype_from_mode(header.mode)


def _header_for(data: Data) -> Any:
    """The source's header, or a new one with voxels of 1 Å, with the samples' shape and type."""
    source = data.metadata.get("mrc", {"header": bytes(HEADER_DTYPE.itemsize), "order": "<"})
    header = _as_header(source["header"], source["order"])
    if "mrc" not in data.metadata:
        header.cellb, header.nversion = (90, 90, 90), 20141
        header.mapc, header.mapr, header.maps = 1, 2, 3
    if utils.data_shape_from_header(header) != data.shape:
        _reshape(header, data)
    if _dtype(header).name != data.dtype.name:
        header.mode = utils.mode_from_dtype(data.dtype)  # the standard has no unsigned bytes, so they are widened
    header.map, header.machst = b"MAP ", utils.machine_stamp_from_byte_order(source["order"])
    return header


def _reshape(header: Any, data: Data) -> None:
    grid = (header.mx, header.my, header.mz)
    voxel = [length / count if count else 1 for length, count in zip(header.cella.item(), grid, strict=True)]
    *outer, header.ny, header.nx = data.shape
    header.ispg = STACK_OF_VOLUMES if len(outer) == 2 else VOLUME if data.axes == "ZYX" else STACK
    header.nz = math.prod(outer)
    header.mx, header.my, header.mz = grid = header.nx, header.ny, 1 if header.ispg == STACK else outer[-1]
    header.cella = tuple(size * count for size, count in zip(voxel, grid, strict=True))


def _statistics(samples: Samples) -> tuple[float, float, float, float]:
    """The least, greatest and mean value and the deviation from it, by which viewers set their contrast."""
    with np.errstate(invalid="ignore"):
        parts = [(s.size, s.min(), s.max(), s.mean(dtype=float), s.var(dtype=float)) for s in slabs(samples)]
        counts, lows, highs, means, variances = np.array(parts, float).T
        mean = np.average(means, weights=counts)
        deviation = np.sqrt(np.average(variances + (means - mean) ** 2, weights=counts))
    return (lows.min(), highs.max(), mean, deviation) if np.isfinite(mean) else (0, -1, -2, -1)  # which says "unknown"
