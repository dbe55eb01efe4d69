"""A first guess at the step, from a histogram of scores on a fixed basis. It saves the search most of its passes."""

from dataclasses import dataclass

import numpy as np

from pcadenoise.codec.tiles.scale import LARGEST_CODE, OCTAVE, step_of
from pcadenoise.codec.transform.bases import cosines
from pcadenoise.core.arrays import Array
from pcadenoise.core.basis import eigen
from pcadenoise.core.spread import spread

SKETCHED_VALUES = 2**16
_SIZES = (np.arange(1020, dtype=np.uint32) << 21 | 1 << 20).view(np.float32).astype(float)  # four bins an octave
CODES = np.arange(0, LARGEST_CODE + 1, OCTAVE // 4)
_STEPS = np.array([*map(step_of, CODES.tolist())])

# Fitted to what the encoder does with photos.
DEAD_ZONE = 1.0  # in steps: a smaller score is lost whole
REMAINING = 0.82  # the share of that error that adaptive patches, lapping and the filter leave
SPARSE_ERROR, DENSE_ERROR = 0.06, 0.24  # in squared steps, of a larger score: if few are larger, and if all are


@dataclass(frozen=True, eq=False)
class Sketch:
    counts: Array  # of scores in each bin of size

    @classmethod
    def of_scores(cls, scores: Array, total: int) -> "Sketch":
        """From a sample of `total` scores."""
        bins = np.abs(scores).astype(np.float32).ravel().view(np.uint32) >> 21
        return cls(np.bincount(bins, minlength=len(_SIZES))[: len(_SIZES)] * (total / scores.size))

    @classmethod
    def of_planes(cls, planes: Array) -> "Sketch":
        """From the cosines of some patches of (count, rows, columns), after PCA across the planes."""
        count, height, width = planes.shape
        rows, columns = min(height, 8), min(width, 8 if height > 1 else 64)
        grid = planes[:, : height - height % rows, : width - width % columns]
        grid = grid.reshape(count, height // rows, rows, width // columns, columns)
        wanted = max(SKETCHED_VALUES // count, 8 * count) // (rows * columns) + 1
        chosen = spread(grid.shape[1] * grid.shape[3], wanted)
        patches = grid[:, chosen // grid.shape[3], :, chosen % grid.shape[3]].swapaxes(0, 1)
        patches = patches - patches.mean(axis=(1, 2, 3), keepdims=True)
        scores = (cosines(rows) @ patches @ cosines(columns).T).reshape(count, -1).astype(float)
        if scores.shape[1] > 2 * count:
            scores = eigen(scores @ scores.T)[0] @ scores
        return cls.of_scores(scores, planes.size)

    def merge(self, other: "Sketch") -> "Sketch":
        return Sketch(self.counts + other.counts)

    def squares(self) -> Array:
        """The summed squared error at each of `CODES`."""
        edges = np.log(DEAD_ZONE * _STEPS), np.log(_SIZES * 2 ** (1 / 8))
        lost = np.interp(*edges, np.cumsum(self.counts * _SIZES**2))
        kept = np.interp(*edges, np.cumsum(self.counts[::-1])[::-1] - self.counts)
        return (
            REMAINING * lost
            + kept * np.interp(kept / self.counts.sum(), (0, 1), (SPARSE_ERROR, DENSE_ERROR)) * _STEPS**2
        )

    def size(self) -> Array:
        """The bytes at each of `CODES`."""
        used = self.counts > 0
        ratios = _SIZES[used, None] / _STEPS
        return self.counts[used] @ np.where(ratios > DEAD_ZONE, np.log2(ratios + 1) + 2, 0) / 8
