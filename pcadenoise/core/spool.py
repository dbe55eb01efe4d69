"""Room for a computed array: memory when it is small, a temporary file when it is not."""

import math
import tempfile
import threading
import weakref
from typing import IO, Any

import numpy as np

from pcadenoise.core.arrays import Array, Key, Shape

MEMORY_BYTES = 2**24  # above this an array goes to disk, so that memory does not grow with the input


class Spool:
    """An array in an unnamed temporary file. Each access maps the file anew, so its pages never stay resident."""

    def __init__(self, shape: Shape, dtype: np.dtype[Any]) -> None:
        self.shape, self.dtype = shape, dtype
        self._lock = threading.Lock()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        reserve(self._file, math.prod(shape) * dtype.itemsize)

    def __getitem__(self, key: Key) -> Array:
        return np.array(self._mapped()[key])

    def __setitem__(self, key: Key, block: Array) -> None:
        self._mapped()[key] = block

    def _mapped(self) -> Array:
        with self._lock:  # mapping moves the shared file position
            return np.memmap(self._file, self.dtype, "r+", shape=self.shape)


def reserve(file: IO[bytes], size: int) -> None:
    """Write `size` zeros. Met now, a full disk is an OSError; met through a memory map, it would kill the process."""
    zeros = memoryview(bytes(min(size, 2**16)))
    file.writelines(zeros[: size - done] for done in range(0, size, len(zeros)))
    file.flush()


def allocate(shape: Shape, dtype: np.dtype[Any]) -> Array | Spool:
    return np.empty(shape, dtype) if math.prod(shape) * dtype.itemsize <= MEMORY_BYTES else Spool(shape, dtype)
