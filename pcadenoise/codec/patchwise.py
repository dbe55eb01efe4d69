"""Tiles on one basis of whole patches, stored once: the textbook method. Each component's scores are a plane."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pcadenoise.codec.components import Components, as_integers, change_basis, reflect
from pcadenoise.codec.planes import Analysis, read_fields, read_planes
from pcadenoise.codec.scale import LARGEST_CODE, code_of, step_of
from pcadenoise.codec.separable import expand
from pcadenoise.codec.stacking import channels_first
from pcadenoise.codec.stream import Stream
from pcadenoise.codec.wire import Reader, numbers, require, string
from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.layout import MAX_CHANNELS
from pcadenoise.core.patches import assemble

MOST_WORK = 2**31  # k² × a patch's length: what it takes to rebuild the basis
BASIS_STEP = 2.0  # the step of a vector's entries, times its weight, in steps of the scores


@dataclass(frozen=True, eq=False)
class PatchBasis:
    """The top components of patches of `components.shape`, (*size, channels), and their mean."""

    components: Components
    mean: Array  # integer coordinates, in steps of `mean_code`
    mean_code: int

    @classmethod
    def quantised(
        cls, shape: Shape, vectors: Array, mean: Array, weights: Array, count: int, step: float
    ) -> "PatchBasis":
        """`weights` is each vector's root mean square score over `count` patches. A heavier one is stored more finely."""
        resolution = math.sqrt(max(count, 4 * len(mean))) / (BASIS_STEP * step)
        directions, rows, pivots = change_basis(vectors.T, shape).astype(float), [], []
        for index, weight in enumerate(weights):
            rows.append(as_integers(directions[:, index], weight * resolution, pivots))
            pivots.append(int(np.abs(rows[-1]).argmax()))
            reflect(directions[:, index + 1 :], rows[-1])
        components = Components(shape, np.array(rows))
        coordinates = components.coordinates(mean)
        code = code_of(max(1 / resolution, np.abs(coordinates).max() / 2**22))
        return cls(components, np.rint(coordinates / step_of(code)), code)

    @property
    def k(self) -> int:
        return len(self.components.integers)

    @property
    def size(self) -> Shape:
        return self.components.shape[:-1]

    @functools.cached_property
    def vectors_and_centre(self) -> tuple[Array, Array]:
        return self.components.vectors(self.k, self.mean * step_of(self.mean_code))

    def to_bytes(self) -> bytes:
        stream = Stream()
        stream.write_table(self.components.integers)
        stream.write_table(self.mean[None])
        return numbers(*self.size, self.k, self.mean_code) + string(stream.finish())

    @classmethod
    def read(cls, reader: Reader, tile: Shape, channels: int) -> "PatchBasis":
        shape = (*(reader.number(side, 1) for side in tile), channels)
        length = math.prod(shape)
        k, code = reader.number(length, 1), reader.number(LARGEST_CODE)
        require(length <= MAX_CHANNELS and k * k * length <= MOST_WORK, "the basis is over the size limit")
        stream = Stream(reader.string())
        return cls(Components.checked(shape, stream.read_table(k, length)), stream.read_table(1, length)[0], code)


class PatchwiseEncoder:
    """Patches (*grid, length) of values that cover `space`, analysed for steps near `step`."""

    def __init__(self, patches: Array, basis: PatchBasis, space: Shape, step: float) -> None:
        self._basis, self._space, self.step = basis, space, step
        vectors, centre = basis.vectors_and_centre
        planes = (vectors / np.float32(step)) @ (patches.reshape(-1, len(centre)) - centre).astype(np.float32).T
        self._analysis = Analysis(planes.reshape(len(planes), -1, patches.shape[-2]))

    def encode(self, code: int) -> tuple[Array, Callable[[], bytes]]:
        """The values (channels, *space) that the tile decodes to at this step, and what makes its bytes."""
        quantised = self._analysis.quantise(self.step / step_of(code))

        def to_bytes() -> bytes:
            stream = Stream()
            quantised.write(stream)
            return numbers(code) + quantised.fields() + stream.finish()

        return _assembled(expand(quantised, code, *self._basis.vectors_and_centre), self._basis, self._space), to_bytes


def decode_patchwise(reader: Reader, basis: PatchBasis, space: Shape) -> Array:
    grid, code = _grid(basis, space), reader.number(LARGEST_CODE)
    fields = read_fields(reader, math.prod(grid[:-1]), grid[-1])
    quantised = read_planes(Stream(reader.rest()), *fields, basis.k)
    return _assembled(expand(quantised, code, *basis.vectors_and_centre), basis, space)


def _grid(basis: PatchBasis, space: Shape) -> Shape:
    return tuple(-(-extent // side) for extent, side in zip(space, basis.size, strict=True))


def _assembled(values: Array, basis: PatchBasis, space: Shape) -> Array:
    block = assemble(values.T.reshape(*_grid(basis, space), -1), basis.size, basis.size)
    return np.ascontiguousarray(channels_first(block[tuple(map(slice, space))]))
