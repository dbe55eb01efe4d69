"""What PCA finds in a table. Variances divide by n − 1, as in R."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.basis import Basis
from pcadenoise.core.errors import OptionError, PcaDenoiseError, check_count
from pcadenoise.core.notebook import ShownInNotebooks
from pcadenoise.core.rank import NEGLIGIBLE
from pcadenoise.io.tabular.columns import find_columns
from pcadenoise.io.tabular.options import TextOptions
from pcadenoise.io.tabular.sources import opened
from pcadenoise.io.tabular.table import Table, rows_like
from pcadenoise.jobs.table.frames import labelled
from pcadenoise.jobs.table.gaps import GapModel
from pcadenoise.jobs.table.notes import check_size, fitting_notes
from pcadenoise.jobs.table.statistics import correlate, shares, standardised, two_sided_p
from pcadenoise.jobs.table.supplementary import Supplementary

MOST_CORRELATED = 5_000  # columns; their correlation matrix takes 200 MB


@dataclass(frozen=True, eq=False, repr=False)
class TableAnalysis(Supplementary, ShownInNotebooks):
    """A table's PCA. Arrays have a row for each of `columns`, or for each row of the table.

    `varying` indexes the analysed columns in `table`; the others are constant. A value is analysed as
    (value − mean) / scale, and a missing one as `gap_model` fills it.

    Examples
    --------
    >>> result = pca.analyse_table(np.random.default_rng(0).normal(size=(20, 3)))
    >>> result.to_frame("loadings").columns.tolist()
    ['PC1', 'PC2', 'PC3']
    """

    main_chart = "pcadenoise.report.table.page:main_chart"

    table: Table
    standardised: bool
    varying: Array
    mean: Array
    scale: Array
    basis: Basis
    scores: Array  # (rows, components)
    gap_model: GapModel | None = None
    new_rows: Table | None = None
    text_options: TextOptions = field(default_factory=TextOptions)

    @classmethod
    def of(cls, table: Table, *, standardise: bool) -> "TableAnalysis":
        """Fit the table's columns that vary."""
        values = table.values
        varying = np.flatnonzero(np.fmax.reduce(values, initial=-np.inf) > np.fmin.reduce(values, initial=np.inf))
        check_size(len(values), len(varying), table.notes)
        values = values[:, varying]
        gap_model = GapModel.of(values) if np.isnan(values).any() else None
        mean, deviation, unit = standardised(gap_model.filled(values) if gap_model else values)
        scale = deviation if standardise else np.ones_like(deviation)
        rows = unit if standardise else unit * deviation
        basis = Basis.of_rows(rows, ddof=1)
        count = min(len(rows) - 1, len(varying))  # n centred rows span n − 1 dimensions
        basis = Basis(basis.mean, basis.components[:count], basis.eigenvalues[:count], len(rows))
        if basis.variance_total == 0:
            raise PcaDenoiseError("the values are too small to square; standardise them")
        return cls(table, standardise, varying, mean, scale, basis, basis.project(rows), gap_model)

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
        return np.sign(covariances) * np.sqrt(shares(covariances, axis=1))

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
        return shares(self.scores, axis=1)

    @cached_property
    def row_contributions(self) -> Array:
        """(rows, components): each row's share of each component's variance."""
        is_real = self.eigenvalues > NEGLIGIBLE * self.eigenvalues[0]
        return np.where(is_real, shares(self.scores, axis=0), 0)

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
        correlations, counts = correlate(self.table.values[:, self.varying[list(columns)]])
        np.fill_diagonal(correlations, 1)
        return correlations, two_sided_p(correlations, counts)

    def transform(self, rows: Any) -> Array:
        """The scores of new rows, whose gaps are filled as the table's were.

        Parameters
        ----------
        rows : DataFrame, Series, path or array
            Columns are found by name. An array has those in `columns`, or all of the table's.

        Returns
        -------
        array of (rows, components)

        Examples
        --------
        >>> pca.analyse_table([[0, 0], [1, 2], [2, 1]]).transform([3, 3]).round(2)[:, 0]
        array([2.83])
        """
        return self._scores_of(self.read_rows(rows))

    def read_rows(self, rows: Any) -> Table:
        """New rows in the analysed columns."""
        if hasattr(rows, "to_frame") and not hasattr(rows, "columns"):  # one row, as a pandas Series
            rows = rows.to_frame().T
        with opened([rows] if np.ndim(rows) == 1 else rows, self.text_options) as source:
            return rows_like(source, self.table, self.varying.tolist())

    @cached_property
    def new_scores(self) -> Array:
        """(new rows, components): the scores of `new_rows`."""
        return self._scores_of(self.new_rows) if self.new_rows else self.scores[:0]

    def _scores_of(self, rows: Table) -> Array:
        values = rows.values
        if np.isnan(values).any():
            values = (self.gap_model or GapModel.of(self.table.values[:, self.varying])).filled(values)
        return self.basis.project((values - self.mean) / self.scale)

    def to_frame(self, name: str = "scores") -> Any:
        """An array such as "scores", "loadings" or "p_values" as a pandas DataFrame, with its labels."""
        return labelled(self, name)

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
        values = self.scores @ self.components[:, chosen] * self.scale[chosen] + self.mean[chosen]  # gaps filled
        return TableAnalysis.of(Table(values, names, [0, 1], 2, self.table.labels), standardise=self.standardised)

    def leading_columns(self, count: int, plane: Sequence[int] = (0, 1)) -> list[int]:
        """The columns that weigh most on the components indexed by `plane`, in table order."""
        weights = self.column_contributions[:, plane] * self.eigenvalues[list(plane)]
        return sorted(_leading(weights, count))

    def leading_rows(self, count: int, plane: Sequence[int] = (0, 1)) -> list[int]:
        """The rows farthest out on the components indexed by `plane`, the farthest first."""
        return _leading(self.row_contributions[:, plane], count)

    def row_name(self, row: int) -> str:
        """What the row is called in figures and listings."""
        return self.table.row_name(row)

    @property
    def groups(self) -> list[str] | None:
        """The cells of the label column that colours the rows, if one sorts them into a few groups."""
        return self.table.groups

    @property
    def excluded(self) -> list[str]:
        """The names of the columns that the user left out."""
        return self.table.excluded

    @cached_property
    def notes(self) -> list[str]:
        """Sentences on what was left out or filled in."""
        return self.table.notes + fitting_notes(self.table, self.varying, self.gap_model)

    def __repr__(self) -> str:
        first = ", ".join(f"{share:.1%}" for share in self.explained[:3])
        return f"<PCA of {len(self.scores):,} rows × {len(self.columns):,} columns: {first}>"


def _leading(weights: Array, count: int) -> list[int]:
    """The rows of `weights` with the largest sums, largest first."""
    return [int(row) for row in np.argsort(-weights.sum(axis=1), kind="stable")[:count]]
