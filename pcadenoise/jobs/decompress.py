"""Open .pcaz files. No pipeline runs and no plugin is loaded."""

import io
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pcadenoise.core.containers import restored
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError

if TYPE_CHECKING:
    from pcadenoise.codec.container.file import Encoded

MOST_BYTES_IN_MEMORY = 2**36


def decompress(blob: bytes | bytearray | memoryview) -> Any:
    """What `compress` was given, as it decodes: an array for an array, a `Data` for a `Data`."""
    from pcadenoise.codec.container.file import Encoded

    if not isinstance(blob, bytes | bytearray | memoryview):
        raise PcaDenoiseError(f"decompress takes bytes, not {type(blob).__name__}; for a path, use open_compressed")
    encoded = Encoded.open(io.BytesIO(blob))
    record = encoded.record()
    size = math.prod(record.shape) * record.dtype.itemsize
    try:
        if size > MOST_BYTES_IN_MEMORY:
            raise MemoryError
        samples = np.asarray(record.samples)
    except MemoryError:
        raise PcaDenoiseError(f"{size:,} bytes are too many to decode into memory; use open_compressed") from None
    record = record.replace(samples=samples)
    return record if encoded.header.is_record else restored(record)


def open_compressed(path: str | os.PathLike[str]) -> Data:
    """The record in a .pcaz file. Its samples are lazy: indexing decodes only the tiles that it touches."""
    return _open(path).record()


def describe_compressed(path: str | os.PathLike[str]) -> dict[str, Any]:
    """What the header of a .pcaz file says, as JSON values."""
    encoded = _open(path)
    header, basis = encoded.header, encoded.header.shared.basis
    source_format = header.metadata.get("format")
    return {
        "version": header.shared.version,
        "shape": list(header.shape),
        "axes": header.axes,
        "dtype": header.dtype.name,
        "alpha": header.shared.alpha,
        "format": source_format if isinstance(source_format, str) else None,
        "rate": f"{header.mode} {header.setting}".strip(),
        **({"k": basis.k, "patch": list(basis.size)} if basis else {}),
        "tile": list(header.tile),
        "tiles": len(encoded.spans),
        "bytes": encoded.size,
        "ratio": math.prod(header.shape) * header.dtype.itemsize / encoded.size,
        "metadata": sorted(header.metadata),
    }


def _open(path: str | os.PathLike[str]) -> "Encoded":
    from pcadenoise.codec.container.file import Encoded

    try:
        return Encoded.open(Path(path).open("rb"))
    except OSError as error:
        raise PcaDenoiseError(f"cannot read {path}: {error.strerror}") from None
