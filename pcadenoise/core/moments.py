"""Count, mean and scatter of a set of vectors. They merge, so they can be gathered tile by tile."""

from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Moments:
    count: int
    mean: Array  # (length,)
    scatter: Array  # (length, length): the sum of (x − mean)(x − mean)ᵀ

    @classmethod
    def of(cls, vectors: Array) -> "Moments":
        """The moments of (..., length) vectors."""
        rows = vectors.reshape(-1, vectors.shape[-1])
        if not len(rows):
            return cls(0, np.zeros(rows.shape[1]), np.zeros((rows.shape[1],) * 2))
        with np.errstate(over="ignore", invalid="ignore"):  # the eigen-solver refuses what is too large to square
            mean, centred = centre(rows)
            return cls(len(rows), mean, centred.T @ centred)

    def merge(self, other: "Moments") -> "Moments":
        """The moments of both sets together (Chan, Golub and LeVeque's update)."""
        if not (self.count and other.count):
            return self if self.count else other
        count, shift = self.count + other.count, other.mean - self.mean
        between = np.outer(shift, shift * (self.count * other.count / count))
        return Moments(count, self.mean + shift * (other.count / count), self.scatter + other.scatter + between)

    def covariance(self, ddof: int = 0) -> Array:
        return self.scatter / max(1, self.count - ddof)


def centre(rows: Array) -> tuple[Array, Array]:
    """The mean of (count, length) rows and their deviations from it, in float64."""
    # Starting from the first row keeps a huge offset out of the sums, and a constant column exactly constant.
    origin = rows[0].astype(float)
    centred = rows - origin
    shift = centred.mean(axis=0)
    centred -= shift
    return origin + shift, centred
