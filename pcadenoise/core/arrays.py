"""The kinds of array that the package passes around."""

from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]
Key: TypeAlias = tuple[int | slice, ...]


class Samples(Protocol):
    """An array in memory, or a lazy one that yields blocks, from any thread, when indexed by a `Key`."""

    @property
    def shape(self) -> Shape: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, key: Any, /) -> Any: ...


def whole(samples: Samples) -> Array:
    """All the samples, in memory."""
    return np.asarray(samples if hasattr(samples, "__array__") else samples[(slice(None),) * len(samples.shape)])


def extent(shape: Shape) -> str:
    """As in `512×768`."""
    return "×".join(map(str, shape))


def comes_from(library: str, value: object) -> bool:
    """Whether `value` is an object of an optional library, without importing that library."""
    return type(value).__module__.partition(".")[0] == library


def is_shared(samples: object) -> bool:
    """Whether this is a store that tasks on any machine may read, and write a tile of, by themselves."""
    return getattr(samples, "is_shared", False)
