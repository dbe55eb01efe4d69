"""A tile of any dimension as a stack of planes. A signal's planes have one row; a volume's slices join its channels."""

import math
from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array, Shape

MOST_PLANES = 1024
SMALL_FRAME = 1024  # positions


@dataclass(frozen=True)
class Stacking:
    """For a block of `shape` (*space, channels)."""

    shape: Shape

    @property
    def across(self) -> Shape:
        """The axes that run across the planes: channels, then slices."""
        return (1,) if self._is_folded else (self.shape[-1], *self._space[:-2])

    @property
    def planes(self) -> Shape:
        """(count, rows, columns). Too many planes become the rows of a single one."""
        if self._is_folded:
            return 1, self.shape[-1], math.prod(self._space)
        return math.prod(self.across), *(1, 1, *self._space)[-2:]

    @property
    def _space(self) -> Shape:
        return tuple(extent for extent in self.shape[:-1] if extent > 1)

    @property
    def _is_folded(self) -> bool:
        return self.shape[-1] * math.prod(self._space[:-2]) > MOST_PLANES


def is_turned(space: Shape) -> bool:
    """Whether a tile is many small frames. Its first axis is then coded as its last, so that its planes are large."""
    return len(space) > 2 and space[0] > max(space[1:]) and math.prod(space[1:]) <= SMALL_FRAME


def channels_first(block: Array) -> Array:
    return np.moveaxis(block, -1, 0)


def channels_last(block: Array) -> Array:
    return np.moveaxis(block, 0, -1)
