"""The encoder's side of a stack of planes: how each is transformed, and its levels at a given step."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from pcadenoise.codec.tiles.planes import EMPTY, MOST_ROTATIONS, TRANSFORMED, UNTRANSFORMED, Plane, Quantised, Transform
from pcadenoise.codec.transform.bases import with_margins
from pcadenoise.codec.transform.geometry import FINEST, Geometry, Leaves, unpack
from pcadenoise.codec.transform.learning import Patches, learn_rotations, project, turn
from pcadenoise.codec.transform.partition import STRIP, Trial, choose_trees, estimated_bits
from pcadenoise.codec.transform.quantiser import (
    LEAST_WORTH,
    PATCH_PRICE,
    STEADY_PRICE,
    Source,
    quantise_untransformed,
)
from pcadenoise.codec.transform.rebuilding import FULL_GAIN
from pcadenoise.codec.transform.smoothing import WEIGHTS, fit_weights, smooth
from pcadenoise.codec.transform.weighting import Weighting
from pcadenoise.core.arrays import Array
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.core.threads import thread_map

LEAST_CORRELATION = 0.08  # between neighbours; a plane with less is noise, which no transform helps
SOFT = 0.15  # a picture with less of its detail at the finest scale does better with larger patches and laps
SMOOTH = 0.005  # a plane with a smaller share of fine details that outlast quantising is tried at half the frequencies
DENSE = 0.5  # where a larger share of the levels is not zero, the error is white, and no filter pays
SIGNAL_FINEST = (2, 4, 6, 8)  # the smallest patches that a signal tries; larger ones lap further, which suits tones
SIGNAL_TRIAL = 2**16  # samples that it tries them on


@dataclass(eq=False)
class Plan:
    """What is chosen for a plane before the step is known exactly."""

    kind: int
    tree: Array | None = None
    scores: Array | None = None
    starts: Array | None = None  # of each node's scores
    weights: Array | None = None  # of the filter, once they have been fitted


class Analysis:
    """Planes (count, rows, columns), in steps, with their patches and bases chosen. Nearby steps can reuse it."""

    def __init__(self, planes: Array, weighting: Weighting | None = None) -> None:
        self._sources, self._transform = planes, Transform(_choose_geometry(planes), [], weighting)
        self._plans = [Plan(_kind_at_a_glance(plane)) for plane in planes]
        wanted = [index for index, plan in enumerate(self._plans) if plan.kind == TRANSFORMED]
        trials = {index: Trial(self._transform.curve(index), _is_smooth(planes[index])) for index in wanted}
        # Small planes are analysed together, since each call has its cost.
        size, batches = max(1, STRIP // planes[0].size), []
        for trial, alike in itertools.groupby(sorted(wanted, key=trials.__getitem__), trials.__getitem__):
            indices = list(alike)
            batches += [(trial, indices[start : start + size]) for start in range(0, len(indices), size)]
        groups = [group for each in thread_map(lambda batch: self._plan(*batch), batches) for group in each]
        if not weighting:
            self._transform.rotations += learn_rotations(groups)[:MOST_ROTATIONS]
            turn(groups, self._transform.rotations)

    def quantise(self, scale: float, bit_cost: float = 1) -> Quantised:
        """The planes times `scale`, quantised with a step of 1. `bit_cost` multiplies what a bit is worth."""
        transform = self._transform.copy()  # its bases are not kept: a signal's take megabytes
        values = np.empty(self._sources.shape, np.float32)
        work = functools.partial(self._quantise, transform, values, scale, bit_cost)
        planes = list(thread_map(work, range(len(values))))
        used = [index for index, plane in enumerate(planes) if plane.kind != EMPTY]
        return Quantised(self._transform, planes, values if len(used) == len(values) else values[used])

    def _plan(self, trial: Trial, indices: list[int]) -> list[Patches]:
        geometry, weighting = self._transform.geometry, self._transform.weighting
        planes = self._sources[indices] if len(indices) > 1 else self._sources[indices[0], None]
        margined = with_margins(planes, geometry)
        trees, bits = choose_trees(margined, geometry, trial, weighting)
        if not weighting and not trial.is_smooth:
            plain = estimated_bits(planes.reshape(len(planes), -1))
            trees = [tree[: len(tree) * pays] for tree, pays in zip(trees, bits <= plain, strict=True)]
        groups, scores, starts = project(margined, geometry, trees, trial.curve)
        for index, tree, own in zip(indices, trees, starts, strict=True):
            kind = TRANSFORMED + _mean_gain(tree, scores, own) if len(tree) else UNTRANSFORMED
            self._plans[index] = Plan(kind, tree, scores, own)
        return groups

    def _quantise(self, transform: Transform, values: Array, scale: float, bit_cost: float, index: int) -> Plane:
        plan, source, geometry = self._plans[index], self._sources[index], transform.geometry
        if plan.kind == EMPTY:
            return Plane(EMPTY)
        if plan.kind == UNTRANSFORMED:
            values[index] = levels = quantise_untransformed(source * np.float32(scale), bit_cost * STEADY_PRICE)
            return Plane(UNTRANSFORMED, Leaves.untransformed(levels)) if levels.any() else Plane(EMPTY)
        assert plan.tree is not None and plan.scores is not None and plan.starts is not None
        leaves = Leaves(np.zeros(np.prod(geometry.padded), np.int32), plan.tree, np.zeros(len(plan.tree), np.int32))
        price = bit_cost * (PATCH_PRICE if len(source) > 1 else STEADY_PRICE)
        rebuilt = transform.rebuild(index, plan.kind, leaves, Source.of(plan.scores, plan.starts, scale, price))
        if not leaves.counts.any():
            return Plane(EMPTY)
        if plan.weights is None:
            is_dense = np.count_nonzero(leaves.levels) > DENSE * source.size
            plan.weights = np.zeros(WEIGHTS, np.int32) if is_dense else fit_weights(rebuilt, source, scale)
        smooth(rebuilt, plan.weights, values[index])
        return Plane(plan.kind, leaves, plan.weights)


def _kind_at_a_glance(plane: Array) -> int:
    energy = float(np.vdot(plane, plane))
    if energy < LEAST_WORTH:
        return EMPTY
    pairs = np.vdot(plane[1:], plane[:-1]), np.vdot(plane.ravel()[1:], plane.ravel()[:-1])
    return UNTRANSFORMED if len(plane) > 1 and max(map(abs, pairs)) < LEAST_CORRELATION * energy else TRANSFORMED


def _is_smooth(plane: Array) -> bool:
    if min(plane.shape) < 16:
        return False
    rows = plane[1:-1:7]
    bends = 2 * rows - plane[:-2:7] - plane[2::7], 2 * rows[:, 1:-1] - rows[:, :-2] - rows[:, 2:]
    return bool(sum(np.count_nonzero(np.abs(bend) > 2.5) for bend in bends) < SMOOTH * 2 * rows.size)


def _choose_geometry(planes: Array) -> Geometry:
    count, height, width = planes.shape
    if height > 1:
        return Geometry.of(height, width, FINEST + (count <= MAX_PICTURE_CHANNELS and _is_soft(planes[0])))
    middle = planes[:1, :, max(0, width - SIGNAL_TRIAL) // 2 :][..., :SIGNAL_TRIAL]

    def bits(finest: int) -> float:
        geometry = Geometry.of(1, middle.size, finest)
        return float(choose_trees(with_margins(middle, geometry), geometry, Trial())[1][0])

    return Geometry.of(height, width, min(SIGNAL_FINEST, key=bits))


def _is_soft(plane: Array) -> bool:
    """Counts the differences that would outlast quantising, at four scales."""
    counts = []
    for _ in range(4):
        plane = plane[: len(plane) // 2 * 2, : plane.shape[1] // 2 * 2]
        sums, gaps = plane[::2] + plane[1::2], plane[::2] - plane[1::2]
        details = sums[:, ::2] - sums[:, 1::2], gaps[:, ::2] + gaps[:, 1::2]
        counts.append(sum(np.count_nonzero(np.abs(detail) > 3) for detail in details))
        plane = (sums[:, ::2] + sums[:, 1::2]) / 2
    return bool(counts[0] < SOFT * sum(counts))


def _mean_gain(tree: Array, scores: Array, starts: Array) -> int:
    """How far a patch's mean follows that of the one before it."""
    is_leaf = tree & 3 == 0
    _, _, row_order, column_order = unpack(tree[is_leaf])
    means = scores[starts[is_leaf]] / np.sqrt(1 << row_order + column_order)
    correlation = float(means[1:] @ means[:-1] / (means @ means + 1e-9))
    return min(max(round(2 * FULL_GAIN * correlation), 0), FULL_GAIN)
