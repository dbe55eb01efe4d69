"""The promises that the search for a step keeps, each as an excess in dB that must not be above zero."""

import math
from dataclasses import dataclass

import numpy as np

from pcadenoise.codec.rate.passes import Pass
from pcadenoise.codec.tiles.sketch import Sketch
from pcadenoise.core.arrays import Array


def decibels(ratio: float) -> float:
    return 10 * math.log10(min(max(ratio, 1e-30), 1e30))


@dataclass(frozen=True, eq=False)
class ErrorGoal:
    """A mean squared error of at most `allowed` and, if they are given, of at most `in_channels` in each."""

    allowed: float
    window: float  # how many dB better is still on target
    unavoidable: float = 0  # the share of `allowed` that even the finest step leaves
    in_channels: Array | None = None
    finest: int = 0  # the code of the finest step that may be used
    direction = 1  # a larger step raises the excess

    def excess(self, outcome: Pass) -> float:
        ratio = outcome.squares.sum() / max(1, outcome.counts.sum()) / self.allowed
        if self.in_channels is not None:
            ratio = max(ratio, (outcome.squares / np.maximum(1, outcome.counts) / self.in_channels).max())
        return decibels(ratio)

    def sketched(self, sketch: Sketch, unit: float, values: int, share: float) -> Array:
        """The excess that a sketch of `values` samples, `share` of the whole, predicts at each of its steps."""
        allowed = self.allowed if self.in_channels is None else min(self.allowed, self.in_channels.min())
        ratios = sketch.squares() / values * unit**2 / allowed + self.unavoidable
        return 10 * np.log10(ratios + 1e-30)


@dataclass(frozen=True)
class SizeGoal:
    """A file of at most `budget` bytes."""

    budget: int
    window = 0.13  # 97% of the budget
    finest = 0
    direction = -1

    def excess(self, outcome: Pass) -> float:
        return decibels(outcome.size / self.budget)

    def sketched(self, sketch: Sketch, unit: float, values: int, share: float) -> Array:
        return 10 * np.log10((sketch.size() / share + 1) / self.budget)


Goal = ErrorGoal | SizeGoal
