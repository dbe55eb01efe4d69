"""Where a computed array is kept: in memory when it is small, in a temporary file when it is not."""

import math
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np

from pcadenoise.core.arrays import Array, Key, Shape

MEMORY_BYTES = 2**24  # above this an array goes to disk, so that memory does not grow with the input
MAPPED_BYTES = 2**23


class Spool:
    """An array in an unnamed temporary file. Each access maps the file anew, so its pages never stay resident."""

    def __init__(self, shape: Shape, dtype: np.dtype[Any]) -> None:
        self.shape, self.dtype = shape, dtype
        self._lock = threading.Lock()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        reserve(self._file, math.prod(shape) * dtype.itemsize)

    def __getitem__(self, key: Key) -> Array:
        return read_mapped(self._mapped, key, self.dtype)

    def __setitem__(self, key: Key, block: Array) -> None:
        write_mapped(self._mapped, key, block)

    def _mapped(self) -> Array:
        with self._lock:  # mapping moves the shared file position
            return np.memmap(self._file, self.dtype, "r+", shape=self.shape)


def read_mapped(map_anew: Callable[[], Array], key: Key, dtype: np.dtype[Any]) -> Array:
    """A block of a mapped file, copied piece by piece."""
    block = np.empty(map_anew()[key].shape, dtype)
    for in_file, in_block in _pieces(map_anew(), key):
        block[in_block] = map_anew()[in_file]
    return block


def write_mapped(map_anew: Callable[[], Array], key: Key, block: Array) -> None:
    for in_file, in_block in _pieces(map_anew(), key):
        map_anew()[in_file] = block[in_block]


def _pieces(mapped: Array, key: Key) -> Iterator[tuple[Key, Key]]:
    """The keys, in the file and in the block, of parts that each span little of the file.

    Pages stay resident until their map is closed, and a movie's tile touches hundreds of whole frames.
    """
    key = (*key, *[slice(None)] * (mapped.ndim - len(key)))
    spans = {axis: range(mapped.shape[axis])[index] for axis, index in enumerate(key) if isinstance(index, slice)}
    long = [axis for axis, span in spans.items() if len(span) > 1]
    if not long:
        yield key, ()
        return
    axis = max(long, key=mapped.strides.__getitem__)
    span, step, before = spans[axis], max(1, MAPPED_BYTES // mapped.strides[axis]), list(spans).index(axis)
    for first in range(0, len(span), step):
        part = span[first : first + step]
        in_file = (*key[:axis], slice(part.start, part.stop, part.step), *key[axis + 1 :])
        yield in_file, (*[slice(None)] * before, slice(first, first + step))


def reserve(file: IO[bytes], size: int) -> None:
    """Write `size` zeros. Met now, a full disk is an OSError; met through a memory map, it would kill the process."""
    zeros = memoryview(bytes(min(size, 2**16)))
    file.writelines(zeros[: size - done] for done in range(0, size, len(zeros)))
    file.flush()


def allocate(shape: Shape, dtype: np.dtype[Any]) -> Array | Spool:
    return np.empty(shape, dtype) if math.prod(shape) * dtype.itemsize <= MEMORY_BYTES else Spool(shape, dtype)
