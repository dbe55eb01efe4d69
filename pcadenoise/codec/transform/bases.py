"""The bases along the rows and columns of a patch, and the lapping that hides the borders between patches.

A basis starts as the cosines, which are near the eigenvectors of most data. It is then turned towards the data's own
eigenvectors by Jacobi rotations, as many as save more bytes than they cost.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcadenoise.codec.transform.geometry import Geometry
from pcadenoise.codec.transform.vectors import LANES
from pcadenoise.codec.transform.weighting import FLAT, Curve, along_curve
from pcadenoise.core.arrays import Array

TURN_UNIT = 64  # a rotation is given by the tangent of half its angle, in 64ths
LARGEST_TURNED = 5  # the order beyond which a basis stays the cosines
SHORT_LAPPING = np.array([[-5, -11], [8, -8]], np.float32) / 64  # tuned on photos; the formula for longer laps is near


class Rotation(NamedTuple):
    """Turns two vectors of the basis of one order, along the rows' axis (0) or the columns' (1)."""

    axis: int
    order: int
    first: int
    second: int
    turn: int

    def apply(self, vectors: Array) -> None:
        sides = TURN_UNIT**2 - self.turn**2, 2 * TURN_UNIT * self.turn
        cosine, sine = (np.float32(side / (TURN_UNIT**2 + self.turn**2)) for side in sides)
        first, second = vectors[self.first], vectors[self.second]
        vectors[self.first], vectors[self.second] = cosine * first + sine * second, cosine * second - sine * first


class Synthesis(NamedTuple):
    """All that turns levels into a plane. Vector v of the basis of side n is row n − 1 + v of `rows` or `columns`."""

    rows: Array
    columns: Array
    row_lapping: Array
    column_lapping: Array

    @classmethod
    def of(cls, geometry: Geometry, rotations: Sequence[Rotation], curve: Curve) -> "Synthesis":
        axes = geometry.axes
        bases = [_all_cosines(axis.root, curve) for axis in axes]
        bases = [each.copy() for each in bases] if rotations else bases
        for rotation in rotations:
            rotation.apply(bases[rotation.axis][(1 << rotation.order) - 1 :])
        return cls(bases[0], bases[1], _lapping(axes[0].lap), _lapping(axes[1].lap))


def _on_grid(values: Array) -> Array:
    """Rounded so coarsely that the last bits of `cos` and of BLAS, which vary between processors, do not show."""
    return (np.rint(values * 2**24) / 2**24 + 0.0).astype(np.float32)


def _exact_cosines(side: int, shift: float) -> Array:
    frequencies, places = np.ogrid[:side, :side]
    return np.cos(np.pi / side * (frequencies + shift) * (places + 0.5)) * np.sqrt(
        (2 - (frequencies + shift == 0)) / side
    )


@functools.lru_cache(maxsize=32)
def cosines(side: int) -> Array:
    """The orthonormal DCT-II, a vector a row."""
    return _on_grid(_exact_cosines(side, 0))


@functools.lru_cache(maxsize=16)
def _all_cosines(root: int, curve: Curve) -> Array:
    bases = np.zeros(((2 << root) - 1, max(1 << root, LANES)), np.float32)
    for side in (1 << order for order in range(root + 1)):
        bases[side - 1 : 2 * side - 1, :side] = cosines(side) * along_curve(curve, side)
    return bases


@functools.cache
def _lapping(lap: int) -> Array:
    """The post-filter of Tran, Liang and Tu's time-domain lapped transform, as a change to differences."""
    if not lap:
        return np.zeros((0, 0), np.float32)
    if lap == 2:
        return SHORT_LAPPING
    damping = np.r_[0.7, np.ones(lap - 1)][:, None]
    change = (_exact_cosines(lap, 0.5) @ (damping * _exact_cosines(lap, 0)))[::-1, ::-1] - np.eye(lap)
    return np.ascontiguousarray(_on_grid(change / 2))


@functools.cache
def analysis_basis(order: int, lap: int, curve: Curve = FLAT) -> Array:
    """(side, side + 2 lap): the cosines with the inverses of the lapping and of the curve folded in."""
    side = 1 << order
    sharpen = (np.linalg.inv(np.eye(lap) + 2 * _lapping(lap)) - np.eye(lap)) / 2
    window = np.eye(side, side + 2 * lap, lap)
    window[:lap, : 2 * lap] += np.c_[-sharpen[:, ::-1], sharpen]
    window[side - lap :, side:] += np.c_[sharpen[::-1, ::-1], -sharpen[::-1]]
    return (cosines(side) @ window / along_curve(curve, side)).astype(np.float32)


def with_margins(planes: Array, geometry: Geometry) -> Array:
    """The planes, padded to whole patches and a lap beyond. Mirrored borders make the lapping do nothing there."""
    rows, columns = geometry.axes
    margined = np.empty((len(planes), *(axis.padded + 2 * axis.lap for axis in geometry.axes)), np.float32)
    margined[:, rows.lap :, columns.lap :][:, : rows.length, : columns.length] = planes
    for (length, padded, *_), lap, lines in ((rows, rows.lap, margined), (columns, columns.lap, margined.mT)):
        lines[:, lap + length : lap + padded] = lines[:, lap + length - 1, None]
        lines[:, :lap], lines[:, lap + padded :] = (
            lines[:, lap : 2 * lap][:, ::-1],
            lines[:, padded : lap + padded][:, ::-1],
        )
    return margined
