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
    """Decode the bytes of a .pcaz file.

    Parameters
    ----------
    blob : bytes
        What `compress` returned, or a whole file's content.

    Returns
    -------
    The kind of thing that `compress` was given: an array for an array, a `Data` for a `Data`, and so on.

    Examples
    --------
    >>> pca.decompress(pca.compress(np.arange(5, dtype="uint8")))
    array([0, 1, 2, 3, 4], dtype=uint8)
    """
    from pcadenoise.codec.container.file import Encoded

    if not isinstance(blob, bytes | bytearray | memoryview):
        raise PcaDenoiseError(f"decompress takes bytes, not {type(blob).__name__}; for a path, use open_compressed")
    encoded = Encoded.open(io.BytesIO(blob)).checked()
    record = encoded.record()
    size = math.prod(record.shape) * record.dtype.itemsize
    try:
        if size > MOST_BYTES_IN_MEMORY:
            raise MemoryError
        samples = np.asarray(record.samples)
    except MemoryError:
        raise PcaDenoiseError(f"{size:,} bytes are too many to decode into memory; use open_compressed") from None
    record = record.replace(samples=samples)
    return _as_stored(encoded, record) if encoded.header.is_record else restored(record)


def open_compressed(path: str | os.PathLike[str]) -> Data:
    """Open a .pcaz file without decoding it.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    Data
        Its samples are lazy: indexing decodes only the tiles that it touches.

    Examples
    --------
    >>> with open("ramp.pcaz", "wb") as file:
    ...     _ = file.write(pca.compress(np.arange(100, dtype="uint8")))
    >>> pca.open_compressed("ramp.pcaz").samples[40:43]
    array([40, 41, 42], dtype=uint8)
    """
    encoded = open_encoded(path).checked()
    return _as_stored(encoded, encoded.record())


def describe_compressed(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read what the header of a .pcaz file says.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    dict
        JSON values: the version, shape, axes, dtype, rate, tiles, size and the keys of the metadata.

    Examples
    --------
    >>> with open("flat.pcaz", "wb") as file:
    ...     _ = file.write(pca.compress(np.zeros((20, 30))))
    >>> pca.describe_compressed("flat.pcaz")["rate"]
    'lossless'
    """
    encoded = open_encoded(path).checked()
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


def noting_loss(encoded: "Encoded", record: Data) -> Data:
    """What a file decodes to, with a line of provenance unless the file is lossless."""
    from pcadenoise.io.provenance import with_provenance

    mode, setting = encoded.header.mode, encoded.header.setting
    if mode == "lossless":
        return record
    return with_provenance(record, "compress", **{"within_noise" if mode == "noise" else mode: setting or True})


def _as_stored(encoded: "Encoded", record: Data) -> Data:
    # Version 1 promised its metadata back exactly.
    return noting_loss(encoded, record) if encoded.header.shared.version > 1 else record


def open_encoded(path: str | os.PathLike[str]) -> "Encoded":
    """Only the header is read."""
    from pcadenoise.codec.container.file import Encoded

    try:
        return Encoded.open(Path(path).open("rb"))
    except OSError as error:
        raise PcaDenoiseError(f"cannot read {path}: {error.strerror}") from None
