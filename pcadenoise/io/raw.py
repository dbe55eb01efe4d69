"""Samples that lie in a file as one plain run of bytes: .npy, ENVI and uncompressed TIFF."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pcadenoise.core.arrays import Array, Key, Shape
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.spool import read_mapped, reserve, write_mapped
from pcadenoise.io.failures import CUT_SHORT, reading


@dataclass(frozen=True)
class RawArray:
    """A lazy array. Each access maps the file anew, so its pages never stay resident."""

    path: Path
    offset: int
    shape: Shape
    dtype: np.dtype[Any]
    byteorder: Any = "|"  # of the file; "|" for that of `dtype`
    order: Shape | None = None  # the axes as the file nests them, outermost first; None for C order

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def checked(self) -> "RawArray":
        """The array, for reading."""
        if self.path.stat().st_size < self.offset + self.nbytes:
            raise PcaDenoiseError(CUT_SHORT)
        return self

    def reserved(self) -> "RawArray":
        """The array, for writing."""
        with self.path.open("r+b") as file:
            file.seek(self.offset)
            reserve(file, self.nbytes)
        return self

    def __getitem__(self, key: Key) -> Array:
        with reading(self.path):
            return read_mapped(partial(self._mapped, "r"), key, self.dtype)

    def __setitem__(self, key: Key, block: Array) -> None:
        write_mapped(partial(self._mapped, "r+"), key, block)

    def _mapped(self, mode: Literal["r", "r+"]) -> Array:
        order = self.order or tuple(range(len(self.shape)))
        stored_shape = tuple(self.shape[axis] for axis in order)
        stored = np.memmap(self.path, self.dtype.newbyteorder(self.byteorder), mode, self.offset, stored_shape)
        return stored.transpose(np.argsort(order))
