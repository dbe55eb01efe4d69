"""The small convolutional network that chooses a blend's weights."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcadenoise.denoising.convolution import Convolution, bordered
from pcadenoise.denoising.matrices import Floats

WEIGHTS = Path(__file__).with_name("weights")


class Network(NamedTuple):
    """U-shaped: the `middle` layers work at half the size, and their result is added to what they were given."""

    first: list[Convolution]
    middle: list[Convolution]
    last: list[Convolution]

    @property
    def inputs(self) -> int:
        return self.first[0].kernels.shape[1]

    def __call__(self, picture: Floats) -> Floats:
        for layer in self.first:
            picture = layer(picture)
        rows, columns, channels = picture[1:-1, 1:-1].shape
        squares = picture[1:-1, 1:-1].reshape(rows // 2, 2, columns // 2, 2, channels)
        half, pairs = bordered(rows // 2, columns // 2, channels), squares[:, 0] + squares[:, 1]
        np.add(pairs[:, :, 0], pairs[:, :, 1], out=half[1:-1, 1:-1])
        for layer in self.middle:
            half = layer(half)
        squares += half[1:-1, 1:-1].repeat(2, axis=1).reshape(rows // 2, 1, columns // 2, 2, channels)
        for layer in self.last:
            picture = layer(picture)
        return picture


@cache
def load_network(name: str) -> Network:
    """A network that `fitting/blends.py` wrote. Each layer's kernels are whole numbers of its step."""
    with np.load(WEIGHTS / f"{name}.npz") as file:
        layers = [
            Convolution.of(file[f"kernels{index}"] * step, file[f"bias{index}"], slope)
            for index, (step, slope) in enumerate(zip(file["steps"], file["slopes"], strict=True))
        ]
        down, up = file["turns"]
    return Network(layers[:down], layers[down:up], layers[up:])
