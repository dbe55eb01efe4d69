"""Putting axes in the order that a format demands, without reading the samples."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array, Key, Samples, Shape
from pcadenoise.core.data import Data
from pcadenoise.io.slabs import persisted


@dataclass(frozen=True)
class Transposed:
    source: Samples
    order: Shape  # for each axis, that of the source

    @property
    def shape(self) -> Shape:
        return tuple(self.source.shape[axis] for axis in self.order)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.source.dtype

    def __getitem__(self, key: Key) -> Array:
        block = np.asarray(self.source[tuple(key[axis] for axis in np.argsort(self.order))])
        remaining = [axis for axis, index in zip(self.order, key, strict=True) if isinstance(index, slice)]
        return block.transpose(np.argsort(np.argsort(remaining)))


def sorted_by(data: Data, ranks: list[int]) -> Data:
    """The data with their axes in rising order of `ranks`. Axes of one rank keep their order."""
    order = tuple(sorted(range(len(ranks)), key=ranks.__getitem__))
    if order == tuple(range(len(ranks))):
        return data
    axes = "".join(data.axes[axis] for axis in order)
    return data.replace(samples=Transposed(persisted(data.samples), order), axes=axes)


def as_stack_letters(axes: str, allowed: str) -> str | None:
    """The axes in a format's letters, out of TCZYX; None if they do not fit, or lack rows or columns.

    Colours are channels, a sequence is depth or else time, and a position takes the channels' place.
    """
    letters = axes.replace("S", "C")
    for loose in (letter for letter in axes if letter not in "TCZYXS"):
        free = [letter for letter in ("ZT" if loose in "IQ" else "C") if letter not in letters]
        letters = letters.replace(loose, free[0], 1) if free else letters
    fits = {"Y", "X"} <= set(letters) <= set(allowed) and len(set(letters)) == len(letters)
    return letters if fits else None
