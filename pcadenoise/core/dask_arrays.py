"""Dask arrays in and out. Each tile's task depends on the chunks that it touches, however the input is chunked."""

import bisect
import itertools
import uuid
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import dask.array
import numpy as np
from dask.base import compute
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from pcadenoise.core.arrays import Array, Key, Shape, comes_from
from pcadenoise.core.layout import LazySamples
from pcadenoise.core.tasks import Task, read_block, run_alone, shipped

TASKS_PER_GRAPH = 512  # bounds how many values of a pass wait in the client's memory


def on_dask(tasks: Iterable[Task]) -> Iterator[Any]:
    """A scheduler for tasks that read Dask arrays. They run wherever Dask is set to compute."""
    remaining = iter(tasks)
    while group := list(itertools.islice(remaining, TASKS_PER_GRAPH)):
        name = _new_name()
        keyed = {(name, index): task for index, task in enumerate(group)}
        graph = _graph(name, keyed)
        yield from compute(*(Delayed(key, graph, layer=name) for key in keyed))


def as_dask_array(samples: LazySamples) -> Any:
    """The samples as a lazy Dask array with a chunk for each tile."""
    tiled, layout, chunk, name = samples.tiled, samples.layout, samples.chunk, _new_name()
    tasks = {}
    for region in tiled.regions():
        starts = (index if isinstance(index, int) else index.start or 0 for index in layout.key(region))
        place = (start // side for start, side in zip(starts, chunk, strict=True))
        block = Task(layout.outward, tiled.task_for(region))
        tasks[name, *place] = Task(np.expand_dims, Task(np.asarray, block, samples.dtype), layout.batch_axes)
    return dask.array.Array(_graph(name, tasks), name, chunk, samples.dtype, shape=samples.shape)


@dataclass(frozen=True)
class _Mosaic:
    """A block as pieces of chunks: for each, the chunk's key, the part of it that is needed, and where that goes."""

    shape: Shape
    pieces: list[tuple[Hashable, Key, Key]]

    @classmethod
    def of(cls, name: str, edges: list[list[int]], key: Key) -> "_Mosaic":
        axes = [list(_cuts(bounds, index)) for bounds, index in zip(edges, key, strict=True)]
        pieces: list[tuple[Hashable, Key, Key]] = []
        for cuts in itertools.product(*axes):
            chunk, part, place = zip(*cuts, strict=True)
            pieces.append(((name, *chunk), part, tuple(span for span in place if span is not None)))
        return cls(tuple(cuts[-1][2].stop for cuts in axes if cuts[-1][2] is not None), pieces)

    def laid(self, chunks: Mapping[Hashable, Array]) -> Array:
        block = np.empty(self.shape, chunks[self.pieces[0][0]].dtype)
        for chunk, part, place in self.pieces:
            block[place] = chunks[chunk][part]
        return block


def _cuts(edges: list[int], index: int | slice) -> Iterator[tuple[int, int | slice, slice | None]]:
    """Along one axis: each chunk that `index` touches, the index within it, and the place in the block."""
    if isinstance(index, int):
        chunk = bisect.bisect(edges, index) - 1
        yield chunk, index - edges[chunk], None
        return
    start, stop, _ = index.indices(edges[-1])
    for chunk in range(bisect.bisect(edges, start) - 1, bisect.bisect_left(edges, stop)):
        low, high = max(start, edges[chunk]), min(stop, edges[chunk + 1])
        yield chunk, slice(low - edges[chunk], high - edges[chunk]), slice(low - start, high - start)


def _graph(name: str, tasks: Mapping[Any, Task]) -> HighLevelGraph:
    arrays: dict[str, Any] = {}
    needed: list[Hashable] = []

    @cache
    def edges(array: str) -> list[list[int]]:
        return [[0, *itertools.accumulate(map(int, sizes))] for sizes in arrays[array].chunks]

    def from_chunks(samples: Any, key: Key) -> Task | Array:
        if not comes_from("dask", samples):
            return shipped(samples, key)
        arrays[samples.name] = samples
        mosaic = _Mosaic.of(samples.name, edges(samples.name), key)
        needed.extend(chunk for chunk, _, _ in mosaic.pieces)
        return Task(read_block, mosaic, ())

    layer = {}
    for key, task in tasks.items():
        detached, chunks = task.with_reads(from_chunks), list(dict.fromkeys(needed))
        layer[key] = (partial(_run_on_chunks, detached, chunks), *chunks)
        needed.clear()
    return HighLevelGraph.from_collections(name, layer, list(arrays.values()))


def _run_on_chunks(task: Task, keys: list[Hashable], *values: Array) -> Any:
    chunks = dict(zip(keys, values, strict=True))

    def read(samples: Any, key: Key) -> Array:
        return read_block(samples.laid(chunks) if isinstance(samples, _Mosaic) else samples, key)

    return run_alone(task.with_reads(read))


def _new_name() -> str:
    return f"pcadenoise-{uuid.uuid4().hex}"
