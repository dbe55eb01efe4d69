"""A stack of quantised planes, to and from the stream: the part that every lossy method shares."""

from dataclasses import dataclass, field

import numpy as np

from pcadenoise.codec.entropy.contexts import DIRECT, MEAN
from pcadenoise.codec.entropy.stream import NO_COUNTS, NO_TREE, Stream
from pcadenoise.codec.transform.bases import LARGEST_TURNED, TURN_UNIT, Rotation, Synthesis
from pcadenoise.codec.transform.geometry import FINEST, LARGEST_IN_SIGNAL, Geometry
from pcadenoise.codec.transform.quantiser import FULL_GAIN, Source, rebuild
from pcadenoise.codec.transform.smoothing import WEIGHTS, smooth
from pcadenoise.codec.wire import Reader, numbers, require, signed
from pcadenoise.core.arrays import Array

# A plane's kind. From TRANSFORMED on, the excess is the gain with which patch means are predicted.
EMPTY, UNTRANSFORMED, TRANSFORMED = range(3)
LAST_KIND = TRANSFORMED + FULL_GAIN
MOST_ROTATIONS = 255


@dataclass(eq=False)
class Plane:
    kind: int
    levels: Array = field(default_factory=lambda: np.zeros((0, 0), np.int32))
    tree: Array = field(default_factory=lambda: NO_TREE)
    counts: Array = field(default_factory=lambda: NO_COUNTS)  # for each leaf, of the levels that are coded
    weights: Array = field(default_factory=lambda: np.zeros(WEIGHTS, np.int32))  # of the smoothing filter

    def rebuilt(self, geometry: Geometry, synthesis: Synthesis, source: Source) -> Array:
        """A transformed plane's values, before smoothing. An encoder's `source` also sets the levels and counts."""
        values = np.empty(geometry.padded, np.float32)
        rebuild(geometry, synthesis, self.tree, self.kind - TRANSFORMED, self.counts, self.levels, values, source)
        return values[: geometry.rows.length, : geometry.columns.length]


@dataclass(frozen=True, eq=False)
class Quantised:
    """Planes as levels, and `values` (planes that are not empty, rows, columns): what they decode to, in steps."""

    geometry: Geometry
    rotations: list[Rotation]
    planes: list[Plane]
    values: Array

    @property
    def used(self) -> list[int]:
        return [index for index, plane in enumerate(self.planes) if plane.kind != EMPTY]

    def fields(self) -> bytes:
        """What goes before the stream."""
        finest = max(FINEST, *(axis.finest for axis in self.geometry.axes))
        turns = (numbers(2 * order + axis, *pair) + signed(turn) for axis, order, *pair, turn in self.rotations)
        return numbers(finest, len(self.rotations)) + b"".join(turns)

    def write(self, stream: Stream) -> None:
        stream.write_table(np.diff([[plane.kind for plane in self.planes]], prepend=LAST_KIND))
        stream.write_table(np.array([plane.weights for plane in self.planes if plane.kind >= TRANSFORMED]))
        for plane in self.planes:
            if plane.kind != EMPTY:
                group = DIRECT if plane.kind == UNTRANSFORMED else MEAN
                stream.plane(self.geometry, group, plane.levels, plane.tree, plane.counts)


def read_fields(reader: Reader, height: int, width: int) -> tuple[Geometry, list[Rotation]]:
    geometry, rotations = Geometry.of(height, width, reader.number(LARGEST_IN_SIGNAL, FINEST)), []
    for _ in range(reader.number(MOST_ROTATIONS)):
        order, axis = divmod(reader.number(2 * LARGEST_TURNED + 1), 2)
        rotation = Rotation(axis, order, reader.number(), reader.number(), reader.signed())
        is_inside = order <= geometry.axes[axis].root and 0 < rotation.first < rotation.second < 1 << order
        require(is_inside and abs(rotation.turn) <= TURN_UNIT, "a rotation is out of range")
        rotations.append(rotation)
    return geometry, rotations


def read_planes(stream: Stream, geometry: Geometry, rotations: list[Rotation], count: int) -> Quantised:
    kinds = LAST_KIND + np.cumsum(stream.read_table(1, count))
    require(kinds.min() >= EMPTY and kinds.max() <= LAST_KIND, "a plane is of no known kind")
    weights = iter(stream.read_table(int(np.sum(kinds >= TRANSFORMED)), WEIGHTS))
    synthesis, no_source = Synthesis.of(geometry, rotations), Source.none()
    values = np.empty((np.count_nonzero(kinds), *geometry.shape), np.float32)
    for kind, target in zip(kinds[kinds != EMPTY].tolist(), values, strict=True):
        if kind == UNTRANSFORMED:
            target[:] = stream.read_plane(*geometry.shape, DIRECT)
        else:
            tree, levels = geometry.room_for_tree(), np.zeros(geometry.padded, np.int32)
            counts = np.zeros(len(tree), np.int32)
            plane = Plane(kind, levels, tree[: stream.plane(geometry, MEAN, levels, tree, counts)], counts)
            target[:] = smooth(plane.rebuilt(geometry, synthesis, no_source), next(weights))
    return Quantised(geometry, rotations, [Plane(kind) for kind in kinds.tolist()], values)
