"""A Zarr array as lazy samples."""

import functools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array, Key, Shape
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.regions import Region
from pcadenoise.core.tasks import Task
from pcadenoise.core.tiles import Tiled
from pcadenoise.io.failures import reading

KEPT_BYTES = 2**26


@dataclass(frozen=True)
class Stored:
    """A Zarr array that tasks on any machine use by themselves. Damaged chunks give one-line errors."""

    path: Path
    array: Any
    is_shared = True

    @property
    def shape(self) -> Shape:
        return tuple(self.array.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.array.dtype)

    def __getitem__(self, key: Key) -> Array:
        with reading(self.path):
            return np.asarray(self._in_sight()[key])

    def __setitem__(self, key: Key, block: Array) -> None:
        self._in_sight()[key] = block

    def _in_sight(self) -> Any:
        # Where the folder is missing, Zarr reads zeros and writes into a new one.
        if not self.path.is_dir():
            raise PcaDenoiseError(f"{self.path} is not there; on a cluster, every worker needs it at that path")
        return self.array


class SlowlyDecoded(Stored):
    """An array that keeps its latest chunks, since tiles and their margins cut across them again and again."""

    def __getitem__(self, key: Key) -> Array:
        chosen = [range(extent)[index] for extent, index in zip(self.shape, key, strict=True)]
        spans = [span if isinstance(span, range) else range(span, span + 1) for span in chosen]
        region = Region((), tuple(span.start for span in spans), tuple(span.stop for span in spans))
        if math.prod(region.shape) * self.dtype.itemsize > KEPT_BYTES // 4:  # Zarr decodes many chunks side by side
            return super().__getitem__(key)
        return self._chunks.read(region).reshape([len(span) for span in chosen if isinstance(span, range)]).copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return Stored, (self.path, self.array)  # a worker is sent the array anew with each task

    @functools.cached_property
    def _chunks(self) -> Tiled:
        stored, chunk = Stored(self.path, self.array), tuple(self.array.chunks)

        @functools.lru_cache(KEPT_BYTES // (math.prod(chunk) * self.dtype.itemsize))
        def decoded(region: Region) -> Array:
            return stored[region.key][..., np.newaxis]

        return Tiled.from_tiles((*self.shape, 1), self.dtype, chunk, functools.partial(Task, decoded))
