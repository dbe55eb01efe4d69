"""A stack of planes through the quantiser and the entropy coder: the part that every lossy mode shares."""

from dataclasses import dataclass, field

import numpy as np

from pcadenoise.codec import learning, smoothing
from pcadenoise.codec.contexts import DIRECT, MEAN
from pcadenoise.codec.geometry import FINEST, LARGEST_IN_SIGNAL, LEAF, Geometry
from pcadenoise.codec.partition import choose_tree, estimated_bits
from pcadenoise.codec.quantiser import FULL_GAIN, LEAST_WORTH, Bench, quantise_untransformed, rebuild
from pcadenoise.codec.stream import NO_COUNTS, NO_TREE, Stream
from pcadenoise.codec.transform import LARGEST_TURNED, TURN_UNIT, Rotation, Synthesis, with_margins
from pcadenoise.codec.wire import Reader, numbers, require, signed
from pcadenoise.core.arrays import Array
from pcadenoise.core.threads import thread_map

# A plane's kind. From TRANSFORMED on, the excess is the gain with which patch means are predicted.
EMPTY, UNTRANSFORMED, TRANSFORMED = range(3)
MOST_ROTATIONS = 255
NOTHING = np.zeros((0, 0), np.float32)

# The encoder's tuning.
LEAST_CORRELATION = 0.08  # between neighbours; a plane with less is noise, which no transform helps
TRANSFORM_HANDICAP = 1.0  # the best of many trees looks a little better than it is
SIGNAL_FINEST = (2, 4, 6, 8)  # the smallest patches that a signal tries; larger ones lap further, which suits tones
SIGNAL_TRIAL = 2**16  # samples that it tries them on


@dataclass(eq=False)
class Plane:
    kind: int
    levels: Array = field(default_factory=lambda: NOTHING)
    tree: Array = field(default_factory=lambda: NO_TREE)
    counts: Array = field(default_factory=lambda: NO_COUNTS)
    weights: Array = field(default_factory=lambda: np.zeros(smoothing.WEIGHTS, np.int32))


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
        turns = (numbers(2 * r.order + r.axis, r.first, r.second) + signed(r.turn) for r in self.rotations)
        return numbers(
            max(FINEST, self.geometry.rows.finest, self.geometry.columns.finest), len(self.rotations)
        ) + b"".join(turns)

    def write(self, stream: Stream) -> None:
        stream.write_table(np.diff([[plane.kind for plane in self.planes]], prepend=TRANSFORMED + FULL_GAIN))
        stream.write_table(np.array([plane.weights for plane in self.planes if plane.kind >= TRANSFORMED]))
        for plane in self.planes:
            if plane.kind != EMPTY:
                stream.plane(self.geometry, _group(plane.kind), plane.levels, plane.tree, plane.counts)


def read_fields(reader: Reader, height: int, width: int) -> tuple[Geometry, list[Rotation]]:
    geometry, rotations = Geometry.of(height, width, reader.number(LARGEST_IN_SIGNAL, FINEST)), []
    for _ in range(reader.number(MOST_ROTATIONS)):
        order, axis = divmod(reader.number(2 * LARGEST_TURNED + 1), 2)
        rotation = Rotation(axis, order, reader.number(), reader.number(), reader.signed())
        is_inside = order <= geometry[axis].root and 0 < rotation.first < rotation.second < 1 << order  # type: ignore[attr-defined]
        require(is_inside and abs(rotation.turn) <= TURN_UNIT, "a rotation is out of range")
        rotations.append(rotation)
    return geometry, rotations


def read_planes(stream: Stream, geometry: Geometry, rotations: list[Rotation], count: int) -> Quantised:
    kinds = TRANSFORMED + FULL_GAIN + np.cumsum(stream.read_table(1, count))
    require(((kinds >= EMPTY) & (kinds <= TRANSFORMED + FULL_GAIN)).all(), "a plane is of no known kind")
    weights = iter(stream.read_table(int(np.sum(kinds >= TRANSFORMED)), smoothing.WEIGHTS))
    planes, synthesis = [Plane(kind) for kind in kinds.tolist()], Synthesis.of(geometry, rotations)
    values, no_source = (
        np.empty((np.count_nonzero(kinds), *geometry.shape), np.float32),
        (NOTHING, np.float32(0), Bench.of((0, 0))),
    )
    for plane, target in zip((plane for plane in planes if plane.kind != EMPTY), values, strict=True):
        if plane.kind == UNTRANSFORMED:
            levels = np.zeros(geometry.shape, np.int32)
            stream.plane(geometry, DIRECT, levels)
            target[:] = levels
        else:
            tree, levels = geometry.room_for_tree(), np.zeros(geometry.padded, np.int32)
            counts = np.zeros(len(tree), np.int32)
            tree = tree[: stream.plane(geometry, MEAN, levels, tree, counts)]
            rebuilt = _rebuilt(Plane(plane.kind, levels, tree, counts), geometry, synthesis, no_source)
            target[:] = smoothing.smooth(rebuilt, next(weights))
    return Quantised(geometry, rotations, planes, values)


class Analysis:
    """Planes (count, rows, columns), in steps, with their patches and bases chosen. Nearby steps can reuse it."""

    def __init__(self, planes: Array) -> None:
        self._sources, self._geometry = planes, _choose_geometry(planes)
        self._plans, groups = zip(*thread_map(self._plan, planes), strict=True)
        self._rotations = learning.learn_rotations([group for each in groups for group in each])[:MOST_ROTATIONS]
        self._synthesis = Synthesis.of(self._geometry, self._rotations)
        self._scores = [
            learning.lay_out(each, self._geometry, self._rotations) if each else plane
            for each, plane in zip(groups, planes, strict=True)
        ]

    def quantise(self, scale: float, smooth: bool = True) -> Quantised:
        """The planes times `scale`, quantised with a step of 1."""
        done = list(thread_map(lambda index: self._quantise(index, np.float32(scale), smooth), range(len(self._plans))))
        values = np.array([values for plane, values in done if plane.kind != EMPTY], np.float32)
        planes = [plane for plane, _ in done]
        return Quantised(self._geometry, self._rotations, planes, values.reshape(-1, *self._geometry.shape))

    def _plan(self, plane: Array) -> tuple[Plane, list[learning.Patches]]:
        energy = float(np.vdot(plane, plane))
        if energy < LEAST_WORTH:
            return Plane(EMPTY), []
        pairs = np.vdot(plane[1:], plane[:-1]), np.vdot(plane.ravel()[1:], plane.ravel()[:-1])
        if len(plane) > 1 and max(map(abs, pairs)) < LEAST_CORRELATION * energy:
            return Plane(UNTRANSFORMED), []
        margined = with_margins(plane, self._geometry)
        tree, bits = choose_tree(margined, self._geometry)
        if TRANSFORM_HANDICAP * bits > estimated_bits(plane):
            return Plane(UNTRANSFORMED), []
        groups = learning.project(margined, self._geometry, tree)
        return Plane(TRANSFORMED + _mean_gain(groups, tree), tree=tree), groups

    def _quantise(self, index: int, scale: np.float32, smooth: bool) -> tuple[Plane, Array]:
        plan, scores = self._plans[index], self._scores[index]
        if plan.kind == EMPTY or max(scores.max(), -scores.min()) * scale < LEAST_WORTH:
            return Plane(EMPTY), NOTHING
        plane = Plane(plan.kind, np.zeros(scores.shape, np.int32), plan.tree, np.zeros(len(plan.tree), np.int32))
        if plan.kind == UNTRANSFORMED:
            quantise_untransformed(scores, scale, Bench.of(scores.shape), plane.levels)
            return plane if plane.levels.any() else Plane(EMPTY), plane.levels
        values = _rebuilt(plane, self._geometry, self._synthesis, (scores, scale, Bench.of(scores.shape)))
        if smooth:
            plane.weights = smoothing.fit_weights(values, self._sources[index], float(scale))
        return plane if plane.counts.any() else Plane(EMPTY), smoothing.smooth(values, plane.weights)


def _group(kind: int) -> int:
    return DIRECT if kind == UNTRANSFORMED else MEAN


def _rebuilt(plane: Plane, geometry: Geometry, synthesis: Synthesis, source: tuple[Array, np.float32, Bench]) -> Array:
    values = np.empty(geometry.padded, np.float32)
    rebuild(geometry, synthesis, plane.tree, plane.kind - TRANSFORMED, plane.counts, plane.levels, values, source)
    return values[: geometry.rows.length, : geometry.columns.length]


def _choose_geometry(planes: Array) -> Geometry:
    _, height, width = planes.shape
    if height > 1:
        return Geometry.of(height, width)
    middle = planes[0, :, max(0, width - SIGNAL_TRIAL) // 2 :][:, :SIGNAL_TRIAL]

    def bits(finest: int) -> float:
        geometry = Geometry.of(*middle.shape, finest)
        return choose_tree(with_margins(middle, geometry), geometry)[1]

    return Geometry.of(height, width, min(SIGNAL_FINEST, key=bits))


def _mean_gain(groups: list[learning.Patches], tree: Array) -> int:
    """How far a patch's mean follows that of the one before it."""
    leaves = tree[tree[:, 4] == LEAF]
    shapes, means = 16 * leaves[:, 2] + leaves[:, 3], np.empty(len(leaves))
    for orders, _, scores in groups:
        means[shapes == 16 * orders[0] + orders[1]] = scores[:, 0, 0] / 2 ** (sum(orders) / 2)
    correlation = means[1:] @ means[:-1] / max(means @ means, 1e-9)
    return int(np.clip(round(1.5 * FULL_GAIN * correlation), 0, FULL_GAIN))
