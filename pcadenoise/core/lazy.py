"""NumPy's indexing for arrays that are read piece by piece."""

import math
import operator
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array, Samples, Shape, extent, is_shared, whole

NOTHING: np.dtype[Any] = np.dtype([])  # an array of this takes no memory, whatever its shape
MOST_BOX_BYTES = 2**26  # read at once to pick a few samples from, so that a thinned view of a huge file stays small


class LazyArray(ABC):
    """An array that indexes as NumPy's do and suits `dask.array.from_array`, given `read_box`, `shape` and `dtype`."""

    @abstractmethod
    def read_box(self, spans: tuple[range, ...]) -> Array:
        """The samples in a box: a non-empty range of step 1 for each axis."""

    @property
    def ndim(self: Samples) -> int:
        return len(self.shape)

    @property
    def size(self: Samples) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self: Samples) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def __len__(self: Samples) -> int:
        return self.shape[0]

    def __repr__(self: Samples) -> str:
        return f"<lazy array {extent(self.shape)}, {self.dtype.name}>"

    def __dask_tokenize__(self) -> str:
        return self.__dict__.setdefault("_token", uuid.uuid4().hex)

    def __array__(self: Samples, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[...], dtype)

    def __getitem__(self: Any, key: Any) -> Any:
        wanted, within = _split(key, self.shape)
        if not all(map(len, wanted)):
            return np.empty([len(each) for each in wanted], self.dtype)[within]
        return _gathered(self, wanted)[within]


class LazyFile(LazyArray):
    """A file's samples, whose reader takes only a slice of step 1 for each axis."""

    def __init__(self, samples: Samples) -> None:
        self._samples, self.is_shared = samples, is_shared(samples)
        self.shape, self.dtype = tuple(samples.shape), np.dtype(samples.dtype)

    def read_box(self, spans: tuple[range, ...]) -> Array:
        return np.asarray(self._samples[tuple(slice(span.start, span.stop) for span in spans)])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(whole(self._samples), dtype)  # a reader may have a leaner way to read all


def _split(key: Any, shape: Shape) -> tuple[list[range | Array], tuple[Any, ...]]:
    """The ascending indices that `key` touches on each axis, and the key that does its work on just those."""
    np.empty(shape, NOTHING)[key]  # NumPy's own errors for a wrong key
    entries = list(_entries(key))
    taken = sum(entry is not None and entry is not Ellipsis and not isinstance(entry, bool) for entry in entries)
    if not any(entry is Ellipsis for entry in entries):
        entries += [slice(None)] * (len(shape) - taken)
    wanted: list[range | Array] = []
    within = []
    for entry in entries:
        if entry is Ellipsis:
            wanted += map(range, shape[len(wanted) : len(wanted) + len(shape) - taken])
        elif entry is not None and not isinstance(entry, bool):
            indices, entry = _along_axis(entry, shape[len(wanted)])
            wanted.append(indices)
        within.append(entry)
    return wanted, tuple(within)


def _entries(key: Any) -> Iterator[Any]:
    """The parts of a key, with each mask as the indices that it picks."""
    for entry in key if isinstance(key, tuple) else (key,):
        if not isinstance(entry, np.ndarray | list | tuple | range):
            yield bool(entry) if isinstance(entry, np.bool) else entry
        elif (array := np.asarray(entry)).dtype == bool:
            yield from array.nonzero()
        else:
            yield array if array.size else array.astype(int)


def _along_axis(entry: Any, length: int) -> tuple[range | Array, Any]:
    if isinstance(entry, slice):
        chosen = range(length)[entry]
        return (chosen, slice(None)) if chosen.step > 0 else (chosen[::-1], slice(None, None, -1))
    if not isinstance(entry, np.ndarray):
        index = range(length)[operator.index(entry)]
        return range(index, index + 1), 0
    indices, places = np.unique(entry.astype(int) % length, return_inverse=True)
    return indices, places.reshape(entry.shape)


def _gathered(array: Any, wanted: list[range | Array]) -> Array:
    """The samples at every combination of the indices. Far-apart or sparse ones are read in several boxes."""
    spans = tuple(range(int(each[0]), int(each[-1]) + 1) for each in wanted)
    sparseness = [len(span) / len(each) for span, each in zip(spans, wanted, strict=True)]
    if max(sparseness) == 1:
        return array.read_box(spans)
    if math.prod(map(len, spans)) * array.dtype.itemsize > MOST_BOX_BYTES:
        axis = next(axis for axis, ratio in enumerate(sparseness) if ratio > 1)
        half = len(wanted[axis]) // 2
        halves = ([*wanted[:axis], part, *wanted[axis + 1 :]] for part in (wanted[axis][:half], wanted[axis][half:]))
        return np.concatenate([_gathered(array, each) for each in halves], axis, dtype=array.dtype)
    return array.read_box(spans)[np.ix_(*(np.subtract(each, each[0]) for each in wanted))]
