"""Passes over the tiles, which code again only those whose step has changed."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pcadenoise.codec.container.file import file_size
from pcadenoise.codec.container.header import Header
from pcadenoise.codec.container.store import TileStore
from pcadenoise.codec.tiles.encoding import Attempt, TileEncoder
from pcadenoise.codec.tiles.scale import LARGEST_CODE, OCTAVE
from pcadenoise.codec.tiles.sketch import Sketch
from pcadenoise.core.arrays import Array
from pcadenoise.core.regions import Region
from pcadenoise.core.spread import GOLDEN_RATIO
from pcadenoise.core.tasks import Task, run_tasks
from pcadenoise.core.threads import thread_map

RUNG = OCTAVE // 4  # the most by which streamed tiles' steps differ; near its optimum, size barely depends on that
KEPT_RUNG = OCTAVE // 10  # the same for kept tiles, which are quicker to code again


class Tile(NamedTuple):
    """A tile at one step, and its exact form if that is smaller. A code of None means that it stays as it is."""

    code: int | None
    attempt: Attempt
    exact: Attempt | None = None


@dataclass(frozen=True, eq=False)
class Pass:
    """Every tile of a `Coding`, coded."""

    coding: "Coding"
    position: float
    tiles: list[Tile]

    @functools.cached_property
    def squares(self) -> Array:
        return np.sum([tile.attempt.squares for tile in self.tiles], axis=0)

    @functools.cached_property
    def counts(self) -> Array:
        return np.sum([tile.attempt.counts for tile in self.tiles], axis=0)

    @functools.cached_property
    def size(self) -> float:
        """Of the whole file; estimated, if the tiles are a sample."""
        lengths = list(thread_map(lambda tile: len(tile.attempt.content()), self.tiles))
        return file_size(self.coding.header, lengths) + sum(lengths) * (1 / self.coding.share - 1)


class Coding:
    """Tiles that are `share` of the data. If `keep`, their encoders stay in memory; else only their bytes."""

    def __init__(
        self,
        header: Header,
        regions: Sequence[Region],
        encoder_for: Callable[[Region], Task],
        keep: bool,
        share: float = 1,
    ) -> None:
        self.header, self.regions, self.share = header, regions, share
        self.values = sum(math.prod(region.shape) for region in regions) * header.shared.channels
        self._encoder_for, self._store = encoder_for, TileStore()
        self._kept = list(thread_map(operator.call, map(encoder_for, regions))) if keep else None
        self._origin: float | None = None
        self._bit_cost = 1.0
        self.tiles: dict[int, Tile] = {}

    def each(self, function: Callable[..., Tile], arguments: Mapping[int, object]) -> None:
        """Set the tiles of the given indices to `function(encoder, argument)`."""
        if kept := self._kept:
            done = thread_map(lambda index: function(kept[index], arguments[index]), arguments)
        else:
            tasks = (
                Task(function, self._encoder_for(self.regions[index]), given) for index, given in arguments.items()
            )
            done = map(self._stored, run_tasks((Task(_finished, task) for task in tasks), len(arguments)))
        self.tiles.update(zip(arguments, done, strict=True))

    def at(self, position: float) -> Pass:
        """The tiles at the step whose code is about `position`."""
        codes = enumerate(self._codes(position))
        stale = {at: code for at, code in codes if at not in self.tiles or self.tiles[at].code not in (code, None)}
        self.each(functools.partial(_at_step, bit_cost=self._bit_cost), stale)
        return self.as_it_stands(position)

    def as_it_stands(self, position: float = 0) -> Pass:
        return Pass(self, position, [self.tiles[index] for index in range(len(self.regions))])

    def sketch(self) -> Sketch:
        assert self._kept
        return functools.reduce(Sketch.merge, thread_map(TileEncoder.sketch, self._kept))

    def set_bit_cost(self, bit_cost: float) -> None:
        """From now on the quantiser takes a bit to be worth so many times the usual."""
        self._bit_cost, self.tiles = bit_cost, {index: tile for index, tile in self.tiles.items() if tile.code is None}

    def release(self) -> None:
        """Free the kept encoders."""
        self._kept, self.tiles = None, {}

    def _codes(self, position: float) -> Iterator[int]:
        """Tiles climb from one rung to the next one at a time, so that a small move recodes few of them."""
        count = len(self.regions)
        self._origin = position if self._origin is None else self._origin
        rung = KEPT_RUNG if self._kept else RUNG
        below, fraction = divmod((position - self._origin) / rung, 1)
        turns = np.argsort(np.argsort(np.arange(count) * GOLDEN_RATIO % 1))
        codes = self._origin + rung * (below + np.clip(fraction * count - turns, 0, 1))
        return iter(np.rint(codes).clip(0, LARGEST_CODE).astype(int).tolist())

    def _stored(self, tile: Tile) -> Tile:
        def store(attempt: Attempt) -> Attempt:
            return replace(attempt, content=functools.partial(self._store.get, self._store.put(attempt.content())))

        return Tile(tile.code, store(tile.attempt), tile.exact and store(tile.exact))


def _at_step(encoder: TileEncoder, code: int, bit_cost: float) -> Tile:
    attempt = encoder.at_step(code, bit_cost)
    return Tile(code, attempt, encoder.exact_if_smaller(attempt, code))


def _finished(tile: Tile) -> Tile:
    """With its bytes made, in the worker, and nothing else held."""

    def finish(attempt: Attempt) -> Attempt:
        return replace(attempt, content=functools.partial(bytes, attempt.content()))

    return Tile(tile.code, finish(tile.attempt), tile.exact and finish(tile.exact))
