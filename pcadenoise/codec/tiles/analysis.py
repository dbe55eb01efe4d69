"""The encoder's side of a stack of planes: how each is transformed, and its levels at a given step."""

import numpy as np

from pcadenoise.codec.tiles.planes import EMPTY, MOST_ROTATIONS, TRANSFORMED, UNTRANSFORMED, Plane, Quantised
from pcadenoise.codec.transform.bases import Synthesis, with_margins
from pcadenoise.codec.transform.geometry import FINEST, LEAF, Geometry
from pcadenoise.codec.transform.learning import Patches, lay_out, learn_rotations, project
from pcadenoise.codec.transform.partition import choose_tree, estimated_bits
from pcadenoise.codec.transform.quantiser import FULL_GAIN, LEAST_WORTH, Source, quantise_untransformed
from pcadenoise.codec.transform.smoothing import fit_weights, smooth
from pcadenoise.codec.transform.trellis import PATCH_PRICES, STEADY_PRICES
from pcadenoise.core.arrays import Array
from pcadenoise.core.threads import thread_map

LEAST_CORRELATION = 0.08  # between neighbours; a plane with less is noise, which no transform helps
SOFT = 0.15  # a picture with less of its detail at the finest scale does better with larger patches and laps
SIGNAL_FINEST = (2, 4, 6, 8)  # the smallest patches that a signal tries; larger ones lap further, which suits tones
SIGNAL_TRIAL = 2**16  # samples that it tries them on


class Analysis:
    """Planes (count, rows, columns), in steps, with their patches and bases chosen. Nearby steps can reuse it."""

    def __init__(self, planes: Array) -> None:
        self._sources, self._geometry = planes, _choose_geometry(planes)
        self._plans, groups = zip(*thread_map(self._plan, planes), strict=True)
        self._rotations = learn_rotations([group for each in groups for group in each])[:MOST_ROTATIONS]
        self._scores = [
            lay_out(each, self._geometry, self._rotations) if each else plane
            for each, plane in zip(groups, planes, strict=True)
        ]

    def quantise(self, scale: float, bit_cost: float = 1) -> Quantised:
        """The planes times `scale`, quantised with a step of 1. `bit_cost` multiplies what a bit is worth."""
        synthesis = Synthesis.of(self._geometry, self._rotations)  # not kept: a signal's takes megabytes
        done = list(
            thread_map(lambda index: self._quantise(index, synthesis, scale, bit_cost), range(len(self._plans)))
        )
        values = np.array([values for _, values in done if values is not None], np.float32)
        planes = [plane for plane, _ in done]
        return Quantised(self._geometry, self._rotations, planes, values.reshape(-1, *self._geometry.shape))

    def _plan(self, plane: Array) -> tuple[Plane, list[Patches]]:
        energy = float(np.vdot(plane, plane))
        if energy < LEAST_WORTH:
            return Plane(EMPTY), []
        pairs = np.vdot(plane[1:], plane[:-1]), np.vdot(plane.ravel()[1:], plane.ravel()[:-1])
        if len(plane) > 1 and max(map(abs, pairs)) < LEAST_CORRELATION * energy:
            return Plane(UNTRANSFORMED), []
        margined = with_margins(plane, self._geometry)
        tree, bits = choose_tree(margined, self._geometry)
        if bits > estimated_bits(plane):
            return Plane(UNTRANSFORMED), []
        groups = project(margined, self._geometry, tree)
        return Plane(TRANSFORMED + _mean_gain(groups, tree), tree=tree), groups

    def _quantise(self, index: int, synthesis: Synthesis, scale: float, bit_cost: float) -> tuple[Plane, Array | None]:
        plan, scores = self._plans[index], self._scores[index]
        if plan.kind == EMPTY or max(scores.max(), -scores.min()) * scale < LEAST_WORTH:
            return Plane(EMPTY), None
        plane = Plane(plan.kind, np.zeros(scores.shape, np.int32), plan.tree, np.zeros(len(plan.tree), np.int32))
        is_picture = plan.kind != UNTRANSFORMED and len(scores) > 1
        source = Source.of(scores, scale, bit_cost * (PATCH_PRICES if is_picture else STEADY_PRICES))
        if plan.kind == UNTRANSFORMED:
            quantise_untransformed(source, plane.levels)
            return (plane, plane.levels) if plane.levels.any() else (Plane(EMPTY), None)
        values = plane.rebuilt(self._geometry, synthesis, source)
        plane.weights = fit_weights(values, self._sources[index], scale)
        return (plane, smooth(values, plane.weights)) if plane.counts.any() else (Plane(EMPTY), None)


def _choose_geometry(planes: Array) -> Geometry:
    _, height, width = planes.shape
    if height > 1:
        return Geometry.of(height, width, FINEST + (len(planes) <= 4 and _is_soft(planes[0])))
    middle = planes[0, :, max(0, width - SIGNAL_TRIAL) // 2 :][:, :SIGNAL_TRIAL]

    def bits(finest: int) -> float:
        geometry = Geometry.of(1, middle.size, finest)
        return choose_tree(with_margins(middle, geometry), geometry)[1]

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


def _mean_gain(groups: list[Patches], tree: Array) -> int:
    """How far a patch's mean follows that of the one before it."""
    leaves = tree[tree[:, 4] == LEAF]
    shapes, means = 16 * leaves[:, 2] + leaves[:, 3], np.empty(len(leaves))
    for orders, _, scores in groups:
        means[shapes == 16 * orders[0] + orders[1]] = scores[:, 0, 0] / 2 ** (sum(orders) / 2)
    correlation = float(means[1:] @ means[:-1] / (means @ means + 1e-9))
    return int(np.clip(round(2 * FULL_GAIN * correlation), 0, FULL_GAIN))
