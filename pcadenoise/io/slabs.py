"""Handing samples, lazy or not, to a writer in pieces of bounded size."""

import math
from collections.abc import Iterator

import numpy as np

from pcadenoise.core.arrays import Array, Samples, Shape
from pcadenoise.core.data import Data
from pcadenoise.core.layout import Layout, LazySamples

SLAB_BYTES = 2**23


def in_tiles(data: Data) -> LazySamples:
    """The samples as tiles, to `store` in a target that takes them in any order."""
    if isinstance(data.samples, LazySamples):
        return data.samples
    layout = Layout.of(data.shape, data.axes)
    return LazySamples(layout.tiled(data.samples), layout, data.dtype)


def persisted(samples: Samples) -> Samples:
    """Samples that can be read in any pieces without computing a tile twice."""
    return samples.persist() if isinstance(samples, LazySamples) else samples


def regions(shape: Shape, itemsize: int) -> Iterator[tuple[slice, ...]]:
    """Regions that follow one another in C order and cover the shape."""
    sizes = [math.prod(shape[axis + 1 :]) * itemsize for axis in range(len(shape))]
    cut = next(axis for axis, size in enumerate(sizes) if size <= SLAB_BYTES)
    step = SLAB_BYTES // sizes[cut]
    rest = tuple(slice(0, size) for size in shape[cut + 1 :])
    for outer in np.ndindex(shape[:cut]):
        for start in range(0, shape[cut], step):
            along = slice(start, min(start + step, shape[cut]))
            yield (*(slice(index, index + 1) for index in outer), along, *rest)


def slabs(samples: Samples) -> Iterator[Array]:
    """The samples from first to last."""
    stored = persisted(samples)
    return (np.asarray(stored[region]) for region in regions(stored.shape, stored.dtype.itemsize))
