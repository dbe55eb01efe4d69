"""Filling a table's gaps by regularised iterative PCA (Josse and Husson 2012), as R's missMDA does.

Each gap takes the value that the first few components give it, each shrunk by its share of noise. Then the components
are fitted again, until they settle. Cross-validation says how many to use.
"""

from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.basis import eigen
from pcadenoise.core.spread import spread
from pcadenoise.jobs.table.statistics import standardised

RANKS = (1, 2, 3, 4, 6, 8, 12, 16)
SPARE_COMPONENTS = 4  # followed beside those in use, so that the subspace settles quickly
MOST_ROUNDS = 200
SETTLED, ROUGHLY_SETTLED = 1e-5, 5e-3  # change of the filled values in a round, in standard deviations
FITTED_ROWS = 20_000
VALIDATED = (1000, 300)  # rows and columns
FOLDS = 10
HELD_OUT_CELLS = 1000  # no more folds are run once so many have been predicted
WORTHWHILE = 0.99  # of the error so far, which more components must get below
VALUES_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class GapModel:
    """(rank, columns) `components` of the values less `mean` over `scale`, and each one's share that is signal."""

    mean: Array
    scale: Array
    components: Array
    shares: Array

    @classmethod
    def of(cls, values: Array) -> "GapModel":
        """The model of (rows, columns) values with NaN for gaps, every column of which varies."""
        mean, scale, unit = standardised(values)
        rows = spread(len(values), FITTED_ROWS)
        unit = np.where(np.isnan(values[rows]), np.nan, unit[rows])
        inner = _fitted(unit, _best_rank(unit), SETTLED)
        return cls(mean + scale * inner.mean, scale * inner.scale, inner.components, inner.shares)

    def filled(self, values: Array) -> Array:
        """The rows, each gap at the value that the model's own reconstruction of its row would leave unchanged."""
        filled, rank = values.copy(), len(self.shares)
        products = (self.components[:, None] * self.components).reshape(rank**2, values.shape[1]).T
        rows = np.flatnonzero(np.isnan(values).any(axis=1))
        for some in np.array_split(rows, 1 + len(rows) * (rank**2 + values.shape[1]) // VALUES_AT_ONCE):
            gaps = np.isnan(values[some])
            known = np.where(gaps, 0, (values[some] - self.mean) / self.scale) @ self.components.T
            systems = np.diag(1 / self.shares) - (gaps @ products).reshape(len(some), rank, rank)
            scores = np.linalg.solve(systems, known[..., None])[..., 0]
            filled[some] = np.where(gaps, scores @ self.components * self.scale + self.mean, values[some])
        return filled


def _fitted(values: Array, rank: int, settled: float) -> GapModel:
    """The model of that rank, for values that are about standardised."""
    (rows, columns), gaps = values.shape, np.isnan(values)
    filled = np.where(gaps, 0, values)
    directions = np.random.default_rng(0).normal(size=(columns, min(rank + SPARE_COMPONENTS, columns)))
    for _ in range(MOST_ROUNDS):
        mean, scale = filled.mean(axis=0), np.maximum(filled.std(axis=0), 1e-9)
        unit = (filled - mean) / scale
        for _ in range(2):  # steps of subspace iteration, which carries on from round to round
            directions = np.linalg.qr(unit.T @ (unit @ directions))[0]
        scores = unit @ directions
        turns, variances = eigen(scores.T @ scores / rows)
        rest = max(np.vdot(unit, unit) / rows - variances[:rank].sum(), 0)
        noise = rest * rows * columns / (min(columns, rows - 1) * (rows - 1 - rank) * (columns - rank))
        shares = 1 - min(noise, variances[rank]) / np.maximum(variances[:rank], 1e-12)
        model = GapModel(mean, scale, turns[:rank] @ directions.T, shares.clip(1e-9, 1 - 1e-9))
        before, filled = filled[gaps], model.filled(values)
        if not gaps.any() or np.sqrt(np.mean((filled[gaps] - before) ** 2)) < settled:
            break
    return model


def _best_rank(unit: Array) -> int:
    """How many components best predict cells that are held out. With none, a gap takes its column's mean."""
    some = unit[np.ix_(*map(spread, unit.shape, VALIDATED))]
    folds = np.where(np.isnan(some), -1, np.random.default_rng(0).permutation(some.size).reshape(some.shape) % FOLDS)
    count = min(FOLDS, 1 + FOLDS * HELD_OUT_CELLS // some.size)

    def error(rank: int) -> float:
        total = 0.0
        for fold in range(count):
            rest = np.where(folds == fold, np.nan, some)
            total += float(np.sum((_fitted(rest, rank, ROUGHLY_SETTLED).filled(rest) - some)[folds == fold] ** 2))
        return total

    best, least, failures = 0, error(0), 0
    for rank in RANKS:
        if rank > min(len(some) - 2, some.shape[1] - 1) or failures == 2:
            break
        if (trial := error(rank)) < WORTHWHILE * least:
            best, least, failures = rank, trial, 0
        else:
            failures += 1
    return best
