"""The scores of a plane's patches, and the rotations that fit the row and column bases to them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pcadenoise.codec.transform.bases import LARGEST_TURNED, TURN_UNIT, Rotation, analysis_basis
from pcadenoise.codec.transform.geometry import LEAF, Geometry, unpack
from pcadenoise.codec.transform.partition import estimated_bits
from pcadenoise.codec.transform.weighting import Curve
from pcadenoise.core.arrays import Array

ROTATION_BITS = 60  # what a rotation must save: its own 32 bits, and a margin for the doubt in the estimate
MOST_ROTATIONS = 24  # for one basis
PATIENCE = 2  # rotations that may fail to pay before a basis is left as it is
MOST_LINES = 4096  # that a basis is learned from


class Patches(NamedTuple):
    """All the leaves of one shape in some planes."""

    orders: tuple[int, int]
    scores: Array  # (count, height, width)


def project(
    margined: Array, geometry: Geometry, trees: Sequence[Array], curve: Curve
) -> tuple[list[Patches], Array, list[Array]]:
    """The leaves' scores on the lapped cosines: by shape, as one flat array, and where each tree's nodes start."""
    nodes, lengths = np.concatenate(trees), [len(tree) for tree in trees]
    planes, (tops, lefts, row_orders, column_orders) = np.arange(len(trees)).repeat(lengths), unpack(nodes)
    shapes, laps = (
        np.where(nodes & 3 == LEAF, 16 * row_orders + column_orders, 256),
        [each.lap for each in geometry.axes],
    )
    flat = np.empty(np.count_nonzero(lengths) * np.prod(geometry.padded), np.float32)
    starts, groups, start = np.zeros(len(nodes), np.int64), [], 0
    for shape in np.flatnonzero(np.bincount(shapes)[:256]).tolist():
        orders, chosen = divmod(shape, 16), np.flatnonzero(shapes == shape)
        rows, columns = (analysis_basis(order, lap, curve) for order, lap in zip(orders, laps, strict=True))
        windows = _windows(margined, rows.shape[1], columns.shape[1])[planes[chosen], tops[chosen], lefts[chosen]]
        half_done = (windows.reshape(-1, windows.shape[2]) @ columns.T).reshape(*windows.shape[:2], -1)
        scores = flat[start : start + (len(chosen) << sum(orders))].reshape(-1, len(rows), len(columns))
        (np.matmul if orders[0] else np.multiply)(rows, half_done, out=scores)
        starts[chosen], start = np.arange(start, start + scores.size, scores[0].size), start + scores.size
        groups.append(Patches(orders, scores))
    return groups, flat, np.split(starts, np.cumsum(lengths)[:-1])


def turn(groups: Sequence[Patches], rotations: Sequence[Rotation]) -> None:
    """Change the scores to those on the turned bases."""
    for orders, scores in groups:
        for rotation in rotations:
            if rotation.order == orders[rotation.axis]:
                rotation.apply(scores.swapaxes(0, 1 + rotation.axis))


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
        before = estimated_bits(pair).sum()
        rotation._replace(first=0, second=1).apply(pair)
        if before - estimated_bits(pair).sum() < least_saving:
            failures += 1
            continue
        lines[[first, second]] = pair
        rotation.apply(covariance)
        rotation.apply(covariance.T)
        yield rotation


def _windows(planes: Array, height: int, width: int) -> Array:
    """A view (plane, top, left, row, column) of every window of one shape in contiguous planes."""
    count, rows, columns = planes.shape
    shape = count, rows - height + 1, columns - width + 1, height, width
    return np.ndarray(shape, planes.dtype, planes, 0, planes.strides + planes.strides[1:])
