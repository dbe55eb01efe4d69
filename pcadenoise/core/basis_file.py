"""A basis on disk: an .npz of plain arrays, with a version and no pickle."""

import dataclasses
import math
import zipfile
import zlib
from os import PathLike
from pathlib import Path

import numpy as np

from pcadenoise.core.basis import Basis, Origin
from pcadenoise.core.errors import PcaDenoiseError

KIND = "pcadenoise basis"
VERSION = 1
MOST_BYTES = 2**32  # unpacked; the largest basis that can be fitted takes half of this


def save(basis: Basis, path: str | PathLike[str]) -> None:
    fields = {field.name: getattr(basis, field.name) for field in dataclasses.fields(basis) if field.name != "origin"}
    origin = dataclasses.asdict(basis.origin) if basis.origin else {}
    with Path(path).open("wb") as file:  # given a name, NumPy would add an extension
        np.savez(file, kind=KIND, version=VERSION, **fields, **origin)


def load(path: str | PathLike[str]) -> Basis:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MOST_BYTES:
                raise ValueError(f"it holds over {MOST_BYTES:,} bytes")
        with np.load(path, allow_pickle=False) as arrays:
            if "kind" not in arrays or arrays["kind"].item() != KIND:
                raise ValueError("it holds other arrays")
            if (version := int(arrays["version"])) != VERSION:
                raise PcaDenoiseError(f"{path} is a basis of version {version}; upgrade pcadenoise to read it")
            return _checked(dict(arrays))
    except OSError as error:
        raise PcaDenoiseError(f"cannot read the basis {path}: {error.strerror or error}") from None
    except (ValueError, TypeError, KeyError, EOFError, MemoryError, RuntimeError, zipfile.error, zlib.error) as error:
        raise PcaDenoiseError(f"{path} is not a saved basis, or is damaged: {error}") from None


def _checked(arrays: dict[str, np.ndarray]) -> Basis:
    mean, components, eigenvalues = (arrays[name].astype(float) for name in ("mean", "components", "eigenvalues"))
    origin = None
    if "patch" in arrays:
        patch, channels = tuple(map(int, arrays["patch"])), int(arrays["channels"])
        origin = Origin(patch, channels, bool(arrays["is_whole"]), str(arrays["dtype"]), float(arrays["span"]))
    if not (
        (mean.ndim, eigenvalues.ndim, components.shape) == (1, 1, (eigenvalues.size, mean.size))
        and 0 < eigenvalues.size <= mean.size
        and int(arrays["count"]) > 0
        and all(np.isfinite(part).all() for part in (mean, components, eigenvalues))
        and (origin is None or (min(origin.patch) > 0 and math.prod(origin.patch) * origin.channels == mean.size))
    ):
        raise ValueError("its parts do not fit together")
    return Basis(mean, components, eigenvalues, int(arrays["count"]), origin)
