"""What PCA finds in a table. Variances divide by n − 1, as in R."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.basis import Basis
from pcadenoise.core.errors import OptionError, PcaDenoiseError, check_count
from pcadenoise.core.rank import NEGLIGIBLE
from pcadenoise.io.tabular.columns import find_columns
from pcadenoise.io.tabular.sheet import listed
from pcadenoise.io.tabular.table import Table
from pcadenoise.jobs.table.statistics import correlate, standardised

FEWEST_ROWS = 3  # for two components, and for a p-value
MOST_COMPONENTS = 10_000  # the eigen-solver's time grows as the cube of this
MOST_CORRELATED = 5_000  # columns; their correlation matrix takes 200 MB
MOST_GROUPS = 8


@dataclass(frozen=True, eq=False, repr=False)
class TableAnalysis:
    """A table's PCA. Arrays have a row for each of `columns`, or for each row of the table.

    `varying` indexes the analysed columns in `table`; the others are constant. A value is
    analysed as (value − mean) / scale, and a missing one as its column's mean.
    """

    table: Table
    standardised: bool
    varying: Array
    mean: Array
    scale: Array
    basis: Basis
    scores: Array  # (rows, components)

    @classmethod
    def of(cls, table: Table, *, standardise: bool) -> "TableAnalysis":
        """Fit the table's columns that vary."""
        values = table.values
        varying = np.flatnonzero(np.fmax.reduce(values, initial=-np.inf) > np.fmin.reduce(values, initial=np.inf))
        _check_size(len(values), len(varying), table.notes)
        mean, deviation, unit = standardised(values[:, varying])
        scale = deviation if standardise else np.ones_like(deviation)
        rows = unit if standardise else unit * deviation
        basis = Basis.of_rows(rows, ddof=1)
        count = min(len(rows) - 1, len(varying))  # n centred rows span n − 1 dimensions
        basis = Basis(basis.mean, basis.components[:count], basis.eigenvalues[:count], len(rows))
        if basis.variance_total == 0:
            raise PcaDenoiseError("the values are too small to square; standardise them")
        return cls(table, standardise, varying, mean, scale, basis, basis.project(rows))

    @cached_property
    def columns(self) -> list[str]:
        """The names of the analysed columns."""
        return [self.table.columns[column] for column in self.varying]

    @property
    def eigenvalues(self) -> Array:
        """The variance along each component, in descending order."""
        return self.basis.eigenvalues

    @property
    def components(self) -> Array:
        """(components, columns): the eigenvectors, each with its largest entry positive."""
        return self.basis.components

    @property
    def explained(self) -> Array:
        """Each component's share of the variance."""
        return self.eigenvalues / self.basis.variance_total

    @property
    def suggested_k(self) -> int:
        """Kaiser's rule: how many eigenvalues exceed their average."""
        return max(1, int(np.count_nonzero(self.eigenvalues > self.eigenvalues.mean())))

    @cached_property
    def loadings(self) -> Array:
        """(columns, components): the correlations between columns and components."""
        covariances = self.components.T * np.sqrt(self.eigenvalues)
        return np.sign(covariances) * np.sqrt(_shares(covariances, axis=1))

    @property
    def column_cos2(self) -> Array:
        """(columns, components): the share of each column's variance on each component."""
        return self.loadings**2

    @property
    def column_contributions(self) -> Array:
        """(columns, components): each column's share of each component's variance."""
        return self.components.T**2

    @cached_property
    def row_cos2(self) -> Array:
        """(rows, components): the share of each row's squared distance from the centre."""
        return _shares(self.scores, axis=1)

    @cached_property
    def row_contributions(self) -> Array:
        """(rows, components): each row's share of each component's variance."""
        is_real = self.eigenvalues > NEGLIGIBLE * self.eigenvalues[0]
        return np.where(is_real, _shares(self.scores, axis=0), 0)

    @property
    def correlations(self) -> Array:
        """(columns, columns): Pearson's r, over the rows in which both have a value."""
        return self._all_correlations[0]

    @property
    def p_values(self) -> Array:
        """(columns, columns): the two-sided p-value of each correlation, from Student's t."""
        return self._all_correlations[1]

    @cached_property
    def _all_correlations(self) -> tuple[Array, Array]:
        return self.correlate(range(len(self.columns)))

    def correlate(self, columns: Sequence[int]) -> tuple[Array, Array]:
        """The correlations and p-values among some of `columns`, given by index."""
        if len(columns) > MOST_CORRELATED:
            raise PcaDenoiseError(
                f"{len(columns):,} columns are too many for one correlation matrix. "
                f"Pass up to {MOST_CORRELATED:,} indices to correlate()"
            )
        return correlate(self.table.values[:, self.varying[list(columns)]])

    def check_k(self, k: int) -> None:
        """Refuse a `k` that is no count of this table's components."""
        check_count("k", k)
        if k > len(self.eigenvalues):
            raise OptionError(f"k must be at most {len(self.eigenvalues)} for this table, not {k}")

    def reconstruct(self, k: int) -> Array:
        """(rows, columns): the table from its top `k` components, in its original units."""
        self.check_k(k)
        return self.basis.expand(self.scores[:, :k]) * self.scale + self.mean

    def pair(self, first: str | int, second: str | int) -> "TableAnalysis":
        """The PCA of two of `columns` alone, each given by name or index."""
        chosen = [
            min(find_columns(self.columns, [column])) if isinstance(column, str) else column
            for column in (first, second)
        ]
        if chosen[0] == chosen[1]:
            raise OptionError("a pair needs two different columns")
        names = [self.columns[column] for column in chosen]
        table = Table(self.table.values[:, self.varying[chosen]], names, [0, 1], self.table.labels, [])
        return TableAnalysis.of(table, standardise=self.standardised)

    def leading_columns(self, count: int, plane: Sequence[int] = (0, 1)) -> list[int]:
        """The columns that weigh most on the components indexed by `plane`, in table order."""
        weights = self.column_contributions[:, plane] * self.eigenvalues[list(plane)]
        return sorted(_leading(weights, count))

    def leading_rows(self, count: int, plane: Sequence[int] = (0, 1)) -> list[int]:
        """The rows farthest out on the components indexed by `plane`, the farthest first."""
        return _leading(self.row_contributions[:, plane], count)

    def row_name(self, row: int) -> str:
        """The row's cell in the first label column that tells most rows apart, or else its number from 1."""
        return (self._row_names[row] if self._row_names else "") or str(row + 1)

    @cached_property
    def _row_names(self) -> list[str]:
        candidates = [label.cells for label in self.table.labels if label.cells is not self.groups]
        return max(candidates, key=lambda cells: min(len(set(cells)), len(cells) // 2), default=[])

    @cached_property
    def groups(self) -> list[str] | None:
        """The cells of the first label column that sorts the rows into a few groups."""
        most = min(MOST_GROUPS, len(self.scores) // 3)
        few = (label.cells for label in self.table.labels if 1 < len(set(label.cells)) <= most)
        return next(few, None)

    @cached_property
    def notes(self) -> list[str]:
        """Sentences on what was left out or filled in."""
        notes = list(self.table.notes)
        names = np.array(self.table.columns, dtype=object)
        if constant := np.delete(names, self.varying).tolist():
            notes.append(f"Constant or empty, and left out: {listed(constant)}.")
        gaps = np.isnan(self.table.values).sum(axis=0)[self.varying]
        if total := int(gaps.sum()):
            cells = "cell takes its" if total == 1 else "cells take their"
            where = listed(names[self.varying][gaps > 0].tolist())
            notes.append(f"{total:,} missing or infinite {cells} column's mean, in: {where}.")
            notes.append("Each correlation uses the rows that have both values.")
        return notes

    def __repr__(self) -> str:
        shares = ", ".join(f"{share:.1%}" for share in self.explained[:3])
        return f"<PCA of {len(self.scores):,} rows × {len(self.columns):,} columns: {shares}>"


def _check_size(rows: int, columns: int, notes: list[str]) -> None:
    if rows < FEWEST_ROWS or columns < 2:
        raise PcaDenoiseError(
            f"PCA needs at least {FEWEST_ROWS} rows and 2 numeric columns that vary; "
            f"this table has {rows} and {columns}. {' '.join(notes)}".strip()
        )
    if min(rows, columns) > MOST_COMPONENTS:
        raise PcaDenoiseError(f"the table has over {MOST_COMPONENTS:,} of both rows and columns. Analyse a part of it")


def _shares(values: Array, axis: int) -> Array:
    """Each square's share of their sum along `axis`; zero where all are zero."""
    squares = values**2
    totals = squares.sum(axis=axis, keepdims=True)
    return np.divide(squares, totals, out=squares, where=totals > 0)


def _leading(weights: Array, count: int) -> list[int]:
    """The rows of `weights` with the largest sums, largest first."""
    return [int(row) for row in np.argsort(-weights.sum(axis=1), kind="stable")[:count]]
