"""Learned vectors in few bytes: the principal components of the channels, or of whole patches.

The basis starts as the cosines. Each stored vector is a row of integers, in the coordinates of the basis so far, and
a reflection turns the basis vector at its largest entry, the pivot, onto it. So the basis stays orthonormal and
complete however coarsely, and however few, vectors are stored.
"""

import math
from dataclasses import dataclass

import numpy as np

from pcadenoise.codec.pointers import pointer
from pcadenoise.codec.transform.bases import cosines
from pcadenoise.codec.wire import require
from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.compiled import uncounted_kernel

# The format's constants.
LONGEST_COSINES = 1024  # along a longer axis the basis starts as the samples themselves
FINEST_RESOLUTION = 2**23

ROUNDING = 0.42  # the encoder's; a little under a half, since zeros are cheap


@dataclass(frozen=True, eq=False)
class Components:
    """An orthonormal basis for vectors that are flattened arrays of `shape`."""

    shape: Shape
    integers: Array  # (vectors, length)
    from_cosines: bool = True

    @classmethod
    def checked(cls, shape: Shape, integers: Array) -> "Components":
        components = cls(shape, integers)
        require(integers.any(axis=1).all() and len(set(components.pivots)) == len(integers), "the basis is degenerate")
        return components

    @property
    def pivots(self) -> list[int]:
        return np.abs(self.integers).argmax(axis=1).tolist()

    def vectors(self, count: int, mean: Array) -> tuple[Array, Array]:
        """The first `count` vectors, stored ones first, as rows; and the vector whose coordinates are `mean`."""
        length, pivots = math.prod(self.shape), self.pivots
        order = [*pivots, *sorted(set(range(length)) - set(pivots))][:count]
        columns = np.zeros((length, count + 1))
        columns[order, range(count)], columns[:, count] = 1, mean
        for integers in self.integers[::-1]:
            reflect(columns, integers)
        rows = (change_basis(columns, self.shape, inverse=True) if self.from_cosines else columns.astype(np.float32)).T
        return np.ascontiguousarray(rows[:count]), rows[count]

    def among_samples(self) -> "Components":
        """The same stored vectors, but completed by single samples. That suits noise whose level varies by band."""
        length = math.prod(self.shape)
        directions = self.vectors(len(self.integers), np.zeros(length))[0].T.astype(float)
        rows: list[Array] = []
        for index, direction in enumerate(directions.T):
            rows.append(np.rint(direction * FINEST_RESOLUTION).astype(np.int32))
            rows[-1][[np.abs(row).argmax() for row in rows[:-1]]] = 0
            reflect(directions[:, index + 1 :], rows[-1])
        return Components(self.shape, np.array(rows, np.int32).reshape(-1, length), from_cosines=False)

    def coordinates(self, vector: Array) -> Array:
        column = (change_basis(vector[:, None], self.shape) if self.from_cosines else vector[:, None]).astype(float)
        for integers in self.integers:
            reflect(column, integers)
        return column[:, 0]


def as_integers(direction: Array, resolution: float, pivots: list[int]) -> Array:
    """`direction` without its parts along earlier vectors, as integers whose length is about `resolution`."""
    free = np.ones(len(direction), bool)
    free[pivots] = False
    sizes = np.abs(direction) * free
    sizes *= min(resolution, FINEST_RESOLUTION) / max(float(np.linalg.norm(sizes)), 1e-300)
    integers = (np.sign(direction) * np.floor(sizes + ROUNDING)).astype(np.int32)
    if not integers.any():
        integers[np.argmax(sizes + free)] = 1
    return integers


def reflect(columns: Array, integers: Array) -> None:
    """Apply to each column the reflection that swaps the direction `integers` with its pivot's axis, but for sign."""
    mirror, size = mirror_of(integers)
    used = mirror.nonzero()[0]
    entries = mirror[used, None]
    columns[used] -= entries * ((entries * columns[used]).sum(axis=0) / size)


def mirror_of(integers: Array) -> tuple[Array, float]:
    """The normal of that reflection's mirror, and half its squared length."""
    wrapped, pivot = integers.astype(np.uint64), np.abs(integers).argmax()  # a square is right even so
    mirror = integers / math.sqrt(wrapped @ wrapped)
    mirror[pivot] += math.copysign(1, mirror[pivot])
    return mirror, abs(mirror[pivot])


def change_basis(columns: Array, shape: Shape, inverse: bool = False) -> Array:
    """Columns of samples as coordinates on the cosines along each axis of `shape`, or back."""
    values = columns.astype(np.float32).reshape(*shape, -1)
    for axis, side in enumerate(shape):
        if 1 < side <= LONGEST_COSINES:
            moved = np.moveaxis(values, axis, 0)
            mixed = mix(cosines(side) if inverse else cosines(side).T, moved.reshape(side, -1))
            values = np.moveaxis(mixed.reshape(moved.shape), 0, axis)
    return values.reshape(columns.shape)


def mix(vectors: Array, amounts: Array) -> Array:
    """`vectors.T @ amounts` in float32, summed in a fixed order: BLAS would round differently on each processor."""
    total = np.zeros((vectors.shape[1], amounts.shape[1]), np.float32)
    _add_mixture(np.ascontiguousarray(vectors, np.float32), np.ascontiguousarray(amounts, np.float32), total)
    return total


@uncounted_kernel
def _add_mixture(vectors: Array, amounts: Array, total: Array) -> None:
    (count, length), width = vectors.shape, total.shape[1]
    factors, source, target = pointer(vectors), pointer(amounts), pointer(total)
    for start in range(0, width, 512):  # a piece of every row of `amounts` stays in the cache
        for entry in range(length):
            for vector in range(count):
                factor = factors[vector * length + entry]
                for index in range(start, min(start + 512, width)):
                    target[entry * width + index] += factor * source[vector * width + index]
