"""Rate control: the search for the step at which the decoded tiles keep a promise, and waste nothing beyond it.

Small inputs keep their tiles' analyses, so another step costs little. Large ones are streamed: the step is found on a
pilot sample of tiles, every tile is coded with it, and a miss is then made up by coding some of them again.
"""

import math
from dataclasses import dataclass

import numpy as np

from pcadenoise.codec.rate.goals import Goal
from pcadenoise.codec.rate.passes import Coding, Pass, Tile
from pcadenoise.codec.tiles.scale import LARGEST_CODE, OCTAVE
from pcadenoise.codec.tiles.sketch import CODES
from pcadenoise.core.spread import GOLDEN_RATIO

MOST_TRIES = 30
MOST_RESTARTS, RESTARTED_VALUES = 40, 2**22  # after a jump over the target: how often, and on how many values in all
TILE_OVERHEAD = 2**16  # values that take as long as starting on a tile does, beside the covariance of its channels
FLATTEST = 1e-9  # dB a code


@dataclass
class Search:
    """Where a search stands: a position among the step codes, and the dB by which a code changes the excess there."""

    goal: Goal
    position: float
    slope: float

    @classmethod
    def sketched(cls, goal: Goal, coding: Coding) -> "Search":
        scale = coding.header.shared.scale
        assert scale
        misses = goal.sketched(coding.sketch(), float(scale.unit[0]), coding.values, coding.share) + goal.window / 2
        rising = np.maximum.accumulate(goal.direction * misses)
        after = min(max(int(np.searchsorted(rising, 0)), 1), len(CODES) - 1)
        slope = max(float(rising[after] - rising[after - 1]) / int(CODES[1]), FLATTEST)
        position = np.interp(0, rising[after - 1 : after + 1], CODES[after - 1 : after + 1])
        if not rising[0] <= 0 <= rising[-1]:  # no step is expected to meet the goal: start where one first matters
            position = CODES[np.abs(misses).argmin()]
        return cls(goal, max(float(position), goal.finest), slope)

    def settle(self, coding: Coding) -> Pass:
        """The pass that keeps the promise most narrowly or, if none keeps it, comes nearest.

        Tiles that turn out smaller when exact are made so, and the search goes on to spend what that frees.
        """
        while True:
            found = self._land(coding)
            self.position = found.position
            smaller = {index: Tile(None, tile.exact) for index, tile in enumerate(found.tiles) if tile.exact}
            if not smaller:
                return found
            coding.tiles = {**dict(enumerate(found.tiles)), **smaller}

    def _land(self, coding: Coding) -> Pass:
        """A file of few scores moves in jumps, which can straddle the target. Another cost of a bit jumps elsewhere."""
        best, is_bracketed = self._converge(coding)
        overhead = (TILE_OVERHEAD + coding.header.shared.channels**2) * len(coding.regions)
        restarts = min(MOST_RESTARTS, RESTARTED_VALUES // (coding.values + overhead))
        for restart in range(1, 1 + restarts * is_bracketed):
            if self._has_landed(best):
                break
            coding.set_bit_cost(2 ** ((restart * GOLDEN_RATIO % 1 - 0.35) * min(restart, 8)))
            self.position = best.position
            best = min(best, self._converge(coding)[0], key=self._rank)
        return best

    def _converge(self, coding: Coding) -> tuple[Pass, bool]:
        """The secant method, then false position. Returns the best pass, and whether the aim was bracketed."""
        ends: dict[bool, tuple[float, float]] = {}  # by whether the promise holds: (position, dB from the aim)
        best = trial = coding.at(self.position)
        least_move, reach = 1 / len(coding.regions), float(OCTAVE)
        for _ in range(MOST_TRIES):
            if self._has_landed(trial):
                return trial, False
            miss = self._miss(trial)
            ends[self.goal.excess(trial) <= 0] = trial.position, miss
            if len(ends) == 2:
                (kept, kept_miss), (broken, broken_miss) = ends[True], ends[False]
                if abs(kept - broken) <= least_move:
                    break
                position = kept + (broken - kept) * min(max(kept_miss / (kept_miss - broken_miss), 0.15), 0.85)
            else:
                move = math.copysign(min(max(abs(miss) / self.slope, least_move), reach), miss) * self.goal.direction
                position, reach = min(max(trial.position - move, self.goal.finest), LARGEST_CODE), 2 * reach
                if position == trial.position:
                    break
            last, trial = trial, coding.at(position)
            measured = self.goal.direction * (self._miss(trial) - miss) / (position - last.position)
            best, self.slope = min(best, trial, key=self._rank), max(self.slope / 4, measured, FLATTEST)
        return best, len(ends) == 2

    def _miss(self, trial: Pass) -> float:
        return self.goal.excess(trial) + self.goal.window / 2

    def _has_landed(self, trial: Pass) -> bool:
        excess, is_perfect = self.goal.excess(trial), self.goal.direction < 0 and not trial.squares.any()
        is_final = all(tile.code is None for tile in trial.tiles)
        return is_final or (excess <= 0 and (excess >= -self.goal.window or is_perfect))

    def _rank(self, trial: Pass) -> tuple[bool, float, float]:
        excess = self.goal.excess(trial)
        return excess > 0, abs(excess), -self.goal.direction * trial.position
