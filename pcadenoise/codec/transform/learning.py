"""The scores of a plane's patches, and the rotations that fit the row and column bases to them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from pcadenoise.codec.transform.bases import LARGEST_TURNED, TURN_UNIT, Rotation, analysis_basis
from pcadenoise.codec.transform.geometry import LEAF, Geometry
from pcadenoise.codec.transform.partition import estimated_bits
from pcadenoise.core.arrays import Array

ROTATION_BITS = 60  # what a rotation must save: its own 32 bits, and a margin for the doubt in the estimate
MOST_ROTATIONS = 24  # for one basis
PATIENCE = 2  # rotations that may fail to pay before a basis is left as it is
MOST_LINES = 4096  # that a basis is learned from


class Patches(NamedTuple):
    """All the leaves of one shape in a plane."""

    orders: tuple[int, int]
    places: tuple[Array, Array]  # their rows and columns in the grid of such patches
    scores: Array  # (count, height, width)


def project(margined: Array, geometry: Geometry, tree: Array) -> list[Patches]:
    """The scores of the leaves on the lapped cosines."""
    leaves, laps = tree[tree[:, 4] == LEAF], (geometry.rows.lap, geometry.columns.lap)
    shapes, groups = 16 * leaves[:, 2] + leaves[:, 3], []
    for shape in np.flatnonzero(np.bincount(shapes)).tolist():
        orders, chosen = divmod(shape, 16), leaves[shapes == shape]
        places = chosen[:, 0] >> orders[0], chosen[:, 1] >> orders[1]
        windows = _grid(margined, orders, laps)[places]
        rows, columns = map(analysis_basis, orders, laps)
        half_done = (windows.reshape(-1, windows.shape[2]) @ columns.T).reshape(*windows.shape[:2], -1)
        groups.append(Patches(orders, places, rows @ half_done if orders[0] else half_done))
    return groups


def lay_out(groups: Sequence[Patches], geometry: Geometry, rotations: Sequence[Rotation]) -> Array:
    """A plane that holds each leaf's scores, on the turned bases, in the leaf's place."""
    plane = np.empty(geometry.padded, np.float32)
    for orders, places, scores in groups:
        for rotation in rotations:
            if rotation.order == orders[rotation.axis]:
                rotation.apply(scores.swapaxes(0, 1 + rotation.axis))
        _grid(plane, orders, (0, 0))[places] = scores
    return plane


def learn_rotations(groups: Sequence[Patches]) -> list[Rotation]:
    """The rotations that pay for themselves on these patches."""
    rotations: list[Rotation] = []
    for axis, order in sorted({(axis, group.orders[axis]) for group in groups for axis in (0, 1)}):
        if 2 <= order <= LARGEST_TURNED:
            chosen = [group.scores.swapaxes(1 + axis, 2) for group in groups if group.orders[axis] == order]
            # Lines of high frequency across the axis hold little but zeros.
            lines = np.concatenate(
                [scores[:, : max(4, scores.shape[1] // 4)].reshape(-1, 1 << order) for scores in chosen]
            )
            stride = -(-len(lines) // MOST_LINES)
            rotations += _jacobi(lines[::stride].T.copy(), ROTATION_BITS / stride, axis, order)
    return rotations


def _jacobi(lines: Array, least_saving: float, axis: int, order: int) -> Iterator[Rotation]:
    """Jacobi's method on the covariance of `lines` (side, count), for as long as it saves bits."""
    # Each line counts alike, or a few strong edges would decide. The first vector stays flat: it is predicted.
    weighted = lines / np.sqrt(np.einsum("ij,ij->j", lines[1:], lines[1:]) + len(lines))
    covariance, untried, failures = weighted @ weighted.T, np.triu(np.ones((len(lines),) * 2), 1), 0
    untried[0] = 0
    for _ in range(MOST_ROTATIONS):
        variances = covariance.diagonal() + 1e-6
        first, second = divmod(int((untried * covariance**2 / np.outer(variances, variances)).argmax()), len(lines))
        if failures == PATIENCE or not first:
            return
        untried[first, second] = 0
        angle = np.arctan(2 * covariance[first, second] / (variances[first] - variances[second] or 1e-9)) / 2
        rotation = Rotation(axis, order, first, second, round(TURN_UNIT * float(np.tan(angle / 2))))
        pair = lines[[first, second]]
        before = estimated_bits(pair)
        rotation._replace(first=0, second=1).apply(pair)
        if before - estimated_bits(pair) < least_saving:
            failures += 1
            continue
        lines[[first, second]] = pair
        rotation.apply(covariance)
        rotation.apply(covariance.T)
        yield rotation


def _grid(plane: Array, orders: tuple[int, int], laps: tuple[int, int]) -> Array:
    """A view (patch row, patch column, row, column) of the patches of one shape, each with its laps."""
    counts = [(extent - 2 * lap) >> order for extent, order, lap in zip(plane.shape, orders, laps, strict=True)]
    sides = [(1 << order) + 2 * lap for order, lap in zip(orders, laps, strict=True)]
    down, along = plane.strides
    return as_strided(plane, (*counts, *sides), (down << orders[0], along << orders[1], down, along))
