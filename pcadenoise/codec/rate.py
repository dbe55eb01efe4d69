"""Rate control: the search for the step at which the decoded tiles keep a promise, and waste nothing beyond it.

Small inputs keep their tiles' analyses, so another step costs little. Large ones are streamed: the step is found on a
sample of tiles, every tile is coded with it, and a miss is then made up by coding some of them again.
"""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pcadenoise.codec.container import Shelf, file_size
from pcadenoise.codec.encoding import Attempt, TileEncoder
from pcadenoise.codec.goals import Goal
from pcadenoise.codec.header import Header
from pcadenoise.codec.scale import LARGEST_CODE, OCTAVE
from pcadenoise.codec.sketch import CODES, Sketch
from pcadenoise.core.arrays import Array
from pcadenoise.core.regions import Region
from pcadenoise.core.tasks import Task, run_tasks
from pcadenoise.core.threads import thread_map

RUNG = OCTAVE // 6  # the most by which streamed tiles' steps differ; that costs about 0.1% in size
MOST_TRIES = 30
LUCKY_VALUES = 2**15  # so few samples move in jumps, and nearby steps are tried in the hope of landing
LUCKY_TRIES = 60
GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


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

    @property
    def squares(self) -> Array:
        return np.sum([tile.attempt.squares for tile in self.tiles], axis=0)

    @property
    def counts(self) -> Array:
        return np.sum([tile.attempt.counts for tile in self.tiles], axis=0)

    @property
    def size(self) -> float:
        """Of the whole file; estimated, if the tiles are a sample."""
        lengths = [len(tile.attempt.content()) for tile in self.tiles]
        return file_size(self.coding.header, lengths) + sum(lengths) * (1 / self.coding.share - 1)


class Coding:
    """Tiles to code, which are `share` of the data. If `keep`, their encoders stay in memory; else their bytes are shelved."""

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
        self._encoder_for, self._shelf = encoder_for, Shelf()
        self._kept = list(thread_map(operator.call, map(encoder_for, regions))) if keep else None
        self._origin: float | None = None
        self.tiles: dict[int, Tile] = {}

    def each(self, function: Callable[..., Tile], arguments: dict[int, object]) -> None:
        """Set the tiles of the given indices to `function(encoder, argument)`."""
        if kept := self._kept:
            done = thread_map(lambda index: function(kept[index], arguments[index]), arguments)
        else:
            tasks = (
                Task(function, self._encoder_for(self.regions[index]), given) for index, given in arguments.items()
            )
            done = map(self._shelved, run_tasks((Task(_finished, task) for task in tasks), len(arguments)))
        self.tiles.update(zip(arguments, done, strict=True))

    def at(self, position: float) -> Pass:
        """The tiles at the step whose code is about `position`."""
        codes = enumerate(self._codes(position))
        self.each(
            _at_step,
            {at: code for at, code in codes if at not in self.tiles or self.tiles[at].code not in (code, None)},
        )
        return self.as_it_stands(position)

    def as_it_stands(self, position: float = 0) -> Pass:
        return Pass(self, position, [self.tiles[index] for index in range(len(self.regions))])

    def sketch(self) -> Sketch:
        assert self._kept
        return functools.reduce(Sketch.merge, thread_map(TileEncoder.sketch, self._kept))

    def release(self) -> None:
        """Free the kept encoders."""
        self._kept, self.tiles = None, {}

    def _codes(self, position: float) -> Iterator[int]:
        """Streamed tiles climb from one rung to the next one at a time, so that a small move recodes few of them."""
        count = len(self.regions)
        self._origin = position if self._origin is None else self._origin
        rung = 1 if self._kept else RUNG
        below, fraction = divmod((position - self._origin) / rung, 1)
        turns = np.argsort(np.argsort(np.arange(count) * GOLDEN_RATIO % 1))
        codes = self._origin + rung * (below + np.clip(fraction * count - turns, 0, 1))
        return iter(np.rint(codes).clip(0, LARGEST_CODE).astype(int).tolist())

    def _shelved(self, tile: Tile) -> Tile:
        def shelve(attempt: Attempt) -> Attempt:
            return replace(attempt, content=functools.partial(self._shelf.get, self._shelf.put(attempt.content())))

        return Tile(tile.code, shelve(tile.attempt), tile.exact and shelve(tile.exact))


def meet(goal: Goal, coding: Coding, pilot: Coding) -> Pass:
    """The pass that keeps the promise most narrowly or, if none keeps it, comes nearest. `pilot` may be `coding`."""
    assert pilot.header.shared.scale
    excesses = goal.sketched(pilot.sketch(), pilot.header.shared.scale.unit, pilot.values, pilot.share)
    nearest = int(np.abs(excesses + goal.window / 2).argmin())
    around = [max(0, nearest - 2), min(len(CODES) - 1, nearest + 2)]
    position, slope = float(CODES[nearest]), abs(float(np.diff(excesses[around])[0] / np.diff(CODES[around])[0]))
    position -= float(np.clip(goal.direction * (excesses[nearest] + goal.window / 2) / max(slope, 1e-9), -32, 32))
    if pilot is not coding:
        trial, slope = _settle(goal, pilot, position, slope)
        position = trial.position
        pilot.release()
    return _settle(goal, coding, position, slope)[0]


def _settle(goal: Goal, coding: Coding, position: float, slope: float) -> tuple[Pass, float]:
    """Search; then make exact the tiles that are smaller so, and search again to spend what that frees."""
    while True:
        found, slope = _search(goal, coding, position, slope)
        smaller = {index: Tile(None, tile.exact) for index, tile in enumerate(found.tiles) if tile.exact}
        if not smaller:
            return found, slope
        coding.tiles, position = {**dict(enumerate(found.tiles)), **smaller}, found.position


def _search(goal: Goal, coding: Coding, position: float, slope: float) -> tuple[Pass, float]:
    """The secant method until the target is bracketed, then false position. `slope` is in dB a code."""
    kept: tuple[float, float] | None = None  # the bracket's ends, each (position, distance from the aim)
    broken: tuple[float, float] | None = None
    best, last, reach = None, None, float(OCTAVE)
    for _ in range(MOST_TRIES):
        trial = coding.at(position)
        excess = goal.excess(trial)
        best = _better(goal, best, trial)
        is_settled = all(tile.code is None for tile in trial.tiles)
        if is_settled or (excess <= 0 and (excess >= -goal.window or (goal.direction < 0 and not trial.squares.any()))):
            return trial, slope
        point = position, excess + goal.window / 2
        kept, broken = (point, broken) if excess <= 0 else (kept, point)
        if last and position != last[0]:
            slope = max(slope / 4, goal.direction * (point[1] - last[1]) / (position - last[0]))
        if kept and broken:
            if abs(kept[0] - broken[0]) * len(coding.regions) <= 1:
                break
            position = kept[0] + (broken[0] - kept[0]) * float(np.clip(kept[1] / (kept[1] - broken[1]), 0.15, 0.85))
        else:
            move = -goal.direction * math.copysign(
                min(max(abs(point[1]) / max(slope, 1e-9), 1 / len(coding.regions)), reach), point[1]
            )
            position, reach = min(max(position + move, 0), LARGEST_CODE), 2 * reach
            if position == point[0]:
                break
        last = point
    assert best
    for offset in range(LUCKY_TRIES if coding.values <= LUCKY_VALUES and kept and broken else 0):
        best = _better(goal, best, coding.at(position + (offset // 2 + 1) * 3 * (-1) ** offset))
        if -goal.window <= goal.excess(best) <= 0:
            break
    return best, slope


def _better(goal: Goal, best: Pass | None, trial: Pass) -> Pass:
    def rank(each: Pass) -> tuple[bool, float, float]:
        return goal.excess(each) > 0, abs(goal.excess(each)), -goal.direction * each.position

    return min(best or trial, trial, key=rank)


def _at_step(encoder: TileEncoder, code: int) -> Tile:
    attempt = encoder.at_step(code)
    return Tile(code, attempt, encoder.exact_if_smaller(attempt, code))


def _finished(tile: Tile) -> Tile:
    """With its bytes made, in the worker, and nothing else held."""

    def finish(attempt: Attempt) -> Attempt:
        return replace(attempt, content=functools.partial(bytes, attempt.content()))

    return Tile(tile.code, finish(tile.attempt), tile.exact and finish(tile.exact))
