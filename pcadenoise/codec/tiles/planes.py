"""A stack of quantised planes, to and from the stream: the part that every lossy method shares."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pcadenoise.codec.entropy.features import DIRECT
from pcadenoise.codec.entropy.stream import Stream, StreamReader
from pcadenoise.codec.transform.bases import LARGEST_TURNED, TURN_UNIT, Rotation, Synthesis
from pcadenoise.codec.transform.geometry import FINEST, LARGEST_IN_SIGNAL, Geometry, Leaves
from pcadenoise.codec.transform.quantiser import Source
from pcadenoise.codec.transform.rebuilding import FULL_GAIN, rebuild
from pcadenoise.codec.transform.smoothing import WEIGHTS, smooth
from pcadenoise.codec.transform.weighting import FLAT, Curve, Weighting
from pcadenoise.codec.wire import Reader, numbers, require, signed
from pcadenoise.core.arrays import Array

# A plane's kind. From TRANSFORMED on, the excess is the gain with which patch means are predicted.
EMPTY, UNTRANSFORMED, TRANSFORMED = range(3)
LAST_KIND = TRANSFORMED + FULL_GAIN
MOST_ROTATIONS = 255


class Plane(NamedTuple):
    kind: int
    leaves: Leaves | None = None
    weights: Array | None = None  # of the smoothing filter


@dataclass(eq=False)
class Transform:
    """What the transformed planes of a tile have in common."""

    geometry: Geometry
    rotations: list[Rotation]
    weighting: Weighting | None = None
    _bases: dict[Curve, Synthesis] = field(default_factory=dict, init=False)

    @classmethod
    def read(cls, reader: Reader, height: int, width: int, weighting: Weighting | None = None) -> "Transform":
        geometry, rotations = Geometry.of(height, width, reader.number(LARGEST_IN_SIGNAL, FINEST)), []
        for _ in range(reader.number(MOST_ROTATIONS)):
            order, axis = divmod(reader.number(2 * LARGEST_TURNED + 1), 2)
            rotation = Rotation(axis, order, reader.number(), reader.number(), reader.signed())
            is_inside = order <= geometry.axes[axis].root and 0 < rotation.first < rotation.second < 1 << order
            require(is_inside and abs(rotation.turn) <= TURN_UNIT, "a rotation is out of range")
            rotations.append(rotation)
        return cls(geometry, rotations, weighting)

    def fields(self) -> bytes:
        finest = max(FINEST, *(axis.finest for axis in self.geometry.axes))
        turns = (numbers(2 * order + axis, *pair) + signed(turn) for axis, order, *pair, turn in self.rotations)
        return numbers(finest, len(self.rotations)) + b"".join(turns)

    def copy(self) -> "Transform":
        return replace(self)

    def curve(self, index: int) -> Curve:
        return self.weighting.curves[index > 0] if self.weighting else FLAT

    def rebuild(self, index: int, kind: int, leaves: Leaves, source: Source | None = None) -> Array:
        """The values of plane `index`, before smoothing. An encoder's `source` first sets the levels and counts."""
        if (curve := self.curve(index)) not in self._bases:
            self._bases[curve] = Synthesis.of(self.geometry, self.rotations, curve)
        steps = self.weighting.steps(leaves.tree) if self.weighting else np.ones(len(leaves.tree), np.float32)
        return rebuild(self.geometry, self._bases[curve], leaves, steps, kind - TRANSFORMED, source)


@dataclass(frozen=True, eq=False)
class Quantised:
    """Planes as levels, and `values` (planes that are not empty, rows, columns): what they decode to, in steps."""

    transform: Transform
    planes: list[Plane]
    values: Array

    @property
    def used(self) -> list[int]:
        return [index for index, plane in enumerate(self.planes) if plane.kind != EMPTY]


def write_planes(stream: Stream, geometry: Geometry, planes: list[Plane]) -> None:
    stream.write_table(np.diff([[plane.kind for plane in planes]], prepend=LAST_KIND))
    stream.write_table(np.array([plane.weights for plane in planes if plane.kind >= TRANSFORMED]))
    for kind, leaves, _ in planes:
        if leaves and kind == UNTRANSFORMED:
            stream.write_plane(leaves.levels.reshape(geometry.shape), DIRECT)
        elif leaves:
            stream.write_leaves(geometry, leaves)


def read_planes(stream: StreamReader, transform: Transform, count: int) -> Quantised:
    geometry, kinds = transform.geometry, LAST_KIND + np.cumsum(stream.read_table(1, count))
    require(kinds.min() >= EMPTY and kinds.max() <= LAST_KIND, "a plane is of no known kind")
    weights = iter(stream.read_table(int(np.sum(kinds >= TRANSFORMED)), WEIGHTS))
    values = np.empty((np.count_nonzero(kinds), *geometry.shape), np.float32)
    for index, target in zip(np.flatnonzero(kinds).tolist(), values, strict=True):
        if kinds[index] == UNTRANSFORMED:
            target[:] = stream.read_plane(*geometry.shape, DIRECT)
        else:
            smooth(transform.rebuild(index, kinds[index], stream.read_leaves(geometry)), next(weights), target)
    return Quantised(transform, [Plane(kind) for kind in kinds.tolist()], values)
