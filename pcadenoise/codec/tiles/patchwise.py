"""Tiles on one basis of whole patches, stored once: the textbook method. Each component's scores are a plane."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pcadenoise.codec.entropy.stream import Stream, open_stream
from pcadenoise.codec.tiles.analysis import Analysis
from pcadenoise.codec.tiles.components import Components, as_integers, change_basis, reflect
from pcadenoise.codec.tiles.planes import Quantised, Transform, read_planes, write_planes
from pcadenoise.codec.tiles.scale import code_field, code_of, read_code, step_of
from pcadenoise.codec.tiles.separable import expand
from pcadenoise.codec.tiles.stacking import channels_first
from pcadenoise.codec.transform.smoothing import WEIGHTS, fit_weights, smooth
from pcadenoise.codec.wire import Reader, numbers, require, string
from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.layout import MAX_CHANNELS
from pcadenoise.core.patches import assemble

MOST_WORK = 2**31  # k² × a patch's length: what it takes to rebuild the basis
BASIS_STEP = 3.0  # the step of a vector's entries, times its weight, in steps of the scores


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
        """`weights` are the root mean square scores over `count` patches; a heavier vector is stored more finely."""
        resolution = math.sqrt(max(count, 4 * len(mean))) / (BASIS_STEP * step)
        directions = change_basis(vectors.T, shape).astype(float)
        rows: list[Array] = []
        pivots: list[int] = []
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
        return numbers(*self.size, self.k) + code_field(self.mean_code) + string(stream.finish())

    @classmethod
    def read(cls, reader: Reader, tile: Shape, channels: int) -> "PatchBasis":
        shape = (*(reader.number(side, 1) for side in tile), channels)
        length = math.prod(shape)
        k, code = reader.number(length, 1), read_code(reader)
        require(length <= MAX_CHANNELS and k * k * length <= MOST_WORK, "the basis is over the size limit")
        stream = open_stream(reader.inner())
        return cls(Components.checked(shape, stream.read_table(k, length)), stream.read_table(1, length)[0], code)


class PatchwiseEncoder:
    """Projected patches (*grid, length) of values that cover `space`, analysed for steps near `step`."""

    def __init__(self, patches: Array, basis: PatchBasis, space: Shape, step: float) -> None:
        self._basis, self._space, self.step = basis, space, step
        vectors, centre = basis.vectors_and_centre
        rows = patches.reshape(-1, len(centre))
        self._projection = _assembled(rows, basis, space)
        planes = (vectors / np.float32(step)) @ (rows - centre).T
        self._analysis = Analysis(planes.reshape(len(planes), -1, patches.shape[-2]))

    def encode(self, code: int, bit_cost: float) -> tuple[Array, Callable[[], bytes]]:
        """The values (channels, rows, columns) that the tile decodes to at this step, and what makes its bytes."""
        quantised, scale = self._analysis.quantise(self.step / step_of(code), bit_cost), 1 / step_of(code)
        transform, planes = quantised.transform, quantised.planes
        channels = _in_steps(quantised, code, self._basis, self._space)
        weights = np.zeros((len(channels), WEIGHTS), np.int32)
        # The filter softens the borders that quantising leaves. It aims at the projection, and never sees the source.
        for index in range(len(channels) if math.prod(self._basis.size) > 1 else 0):
            weights[index] = fit_weights(channels[index], self._projection[index], scale)

        def to_bytes() -> bytes:
            stream = Stream()
            write_planes(stream, transform.geometry, planes)
            stream.write_table(weights)
            return code_field(code) + transform.fields() + stream.finish()

        return _smoothed(channels, weights, code), to_bytes


def decode_patchwise(reader: Reader, basis: PatchBasis, space: Shape) -> Array:
    grid, code = _grid(basis, space), read_code(reader)
    transform = Transform.read(reader, math.prod(grid[:-1]), grid[-1])
    stream = open_stream(reader)
    channels = _in_steps(read_planes(stream, transform, basis.k), code, basis, space)
    return _smoothed(channels, stream.read_table(len(channels), WEIGHTS), code)


def _grid(basis: PatchBasis, space: Shape) -> Shape:
    return tuple(-(-extent // side) for extent, side in zip(space, basis.size, strict=True))


def _assembled(patches: Array, basis: PatchBasis, space: Shape) -> Array:
    """(count, length) → (channels, rows, columns)."""
    block = assemble(patches.reshape(*_grid(basis, space), -1), basis.size, basis.size)[tuple(map(slice, space))]
    return np.ascontiguousarray(channels_first(block)).reshape(block.shape[-1], -1, space[-1])


def _in_steps(quantised: Quantised, code: int, basis: PatchBasis, space: Shape) -> Array:
    return _assembled(expand(quantised, code, *basis.vectors_and_centre).T, basis, space) / np.float32(step_of(code))


def _smoothed(channels: Array, weights: Array, code: int) -> Array:
    values = np.empty_like(channels)
    for channel, own, target in zip(channels, weights, values, strict=True):
        smooth(channel, own, target)
    values *= np.float32(step_of(code))
    return values
