"""The small convolutional network that chooses a blend's weights."""

import itertools
import math
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.compiled import uncounted_kernel
from pcadenoise.denoising.convolution import LEAD, Convolution, with_border
from pcadenoise.denoising.lanes import LANES, add_into, load, splat, store
from pcadenoise.denoising.matrices import Floats, aligned, padded

WEIGHTS = Path(__file__).with_name("weights")
ROLES = ("first", "rest")  # of the planes. The rest hold little detail, and a much smaller network serves them as well


class Network(NamedTuple):
    """U-shaped: the `middle` layers work at half the size, and their result is added to what they were given."""

    first: list[Convolution]
    middle: list[Convolution]
    last: list[Convolution]

    def workspace(self, rows: int, columns: int) -> tuple[Floats, Floats, Floats]:
        """Space for the input, and for the layers at each size.

        Each layer overwrites the one before, a little higher up. That, and taking the memory in one piece, spares
        a third of the time, which would go in cache misses and page faults.
        """
        outer = [*self.first, *self.last]
        shapes = [
            (rows + 2, columns + 2, padded(self.first[0].kernels.shape[1])),
            (rows + 2 + LEAD * (len(outer) - 1), columns + 2, max(layer.outputs for layer in outer)),
            (rows // 2 + 2 + LEAD * len(self.middle), columns // 2 + 2, max(layer.outputs for layer in self.middle)),
        ]
        ends = list(itertools.accumulate(map(math.prod, shapes)))
        inputs, full, half = map(np.reshape, np.split(aligned(ends[-1]), ends[:-1]), shapes)
        return inputs, full, half

    def __call__(self, picture: Floats, full: Floats, half: Floats) -> Floats:
        """The last layer's outputs, given a `workspace` whose input has been filled."""
        rows, channels = len(picture) - 2, self.first[-1].outputs
        places, small_places = _places(full, rows), _places(half, rows // 2)
        for layer in self.first:
            picture = layer(picture, next(places))
        small = with_border(next(small_places))
        _pool(picture, small, channels)
        for layer in self.middle:
            small = layer(small, next(small_places))
        _add_enlarged(small, picture, channels)
        for layer in self.last:
            picture = layer(picture, next(places))
        return picture


def _places(space: Floats, rows: int) -> Iterator[Floats]:
    return (space[end - rows - 2 : end] for end in range(len(space), 0, -LEAD))


@uncounted_kernel
def _pool(picture: Floats, small: Floats, channels: int) -> None:
    for row in range(1, len(small) - 1):
        for column in range(1, small.shape[1] - 1):
            for channel in range(0, channels, LANES):
                total = splat(0)
                for corner in range(4):
                    total += load(picture, (2 * row - corner // 2, 2 * column - corner % 2, channel))
                store(small, (row, column, channel), total)


@uncounted_kernel
def _add_enlarged(small: Floats, picture: Floats, channels: int) -> None:
    for row in range(1, len(picture) - 1):
        for column in range(1, picture.shape[1] - 1):
            for channel in range(0, channels, LANES):
                extra = load(small, ((row + 1) // 2, (column + 1) // 2, channel))
                add_into(picture, (row, column, channel), extra, LANES)


@cache
def load_networks(name: str) -> list[Network]:
    """A blend's network for each of `ROLES`, as `fitting/fit_blend.py` wrote them."""
    with np.load(WEIGHTS / f"{name}.npz") as file:
        return [_read_network(file, role) for role in ROLES]


def _read_network(file: Mapping[str, Array], role: str) -> Network:
    """Each layer's kernels are whole numbers of its step."""
    layers = [
        Convolution.of(file[f"{role}_kernels{index}"] * step, file[f"{role}_bias{index}"], slope)
        for index, (step, slope) in enumerate(zip(file[f"{role}_steps"], file[f"{role}_slopes"], strict=True))
    ]
    down, up = file[f"{role}_turns"]
    return Network(layers[:down], layers[down:up], layers[up:])
