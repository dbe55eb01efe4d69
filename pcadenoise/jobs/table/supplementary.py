"""Columns that are placed on the components without shaping them, as in FactoMineR."""

from functools import cached_property

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.io.tabular.table import Table


class Supplementary:
    """The part of a table's results that is about those columns."""

    table: Table
    scores: Array

    @property
    def supplementary_columns(self) -> list[str]:
        """The names of those that hold numbers."""
        return [label.name for label in self.table.supplementary if label.values is not None]

    @cached_property
    def supplementary_loadings(self) -> Array:
        """(supplementary columns, components): their correlations with the components."""
        numeric = (label.values for label in self.table.supplementary if label.values is not None)
        return np.reshape([_correlations(self.scores, values) for values in numeric], (-1, self.scores.shape[1]))

    @property
    def categories(self) -> list[tuple[str, str]]:
        """The column and the name of each category in those that hold text."""
        return self._categories[0]

    @property
    def category_counts(self) -> Array:
        """How many rows each category has."""
        return self._categories[1]

    @property
    def category_centres(self) -> Array:
        """(categories, components): the mean scores of each category's rows."""
        return self._categories[2] / self.category_counts[:, None]

    @property
    def category_v_tests(self) -> Array:
        """(categories, components): each centre in standard errors of the mean of as many rows drawn at random."""
        counts, rows = self.category_counts, len(self.scores)
        variances = np.outer((rows - counts) / (rows * counts), self.scores.var(axis=0, ddof=1))
        return np.divide(self.category_centres, np.sqrt(variances), out=np.zeros_like(variances), where=variances > 0)

    @cached_property
    def _categories(self) -> tuple[list[tuple[str, str]], Array, Array]:
        """Their names, their counts of rows, and the sums of those rows' scores. An empty cell is in none."""
        names: list[tuple[str, str]] = []
        counts, sums = [np.zeros(0, int)], [self.scores[:0]]
        for label in self.table.supplementary:
            if label.values is None:
                numbers = {cell: number for number, cell in enumerate(dict.fromkeys(["", *label.cells]))}
                members = np.array([numbers[cell] for cell in label.cells])
                names += [(label.name, cell) for cell in numbers if cell]
                counts.append(np.bincount(members)[1:])
                sums.append(np.stack([np.bincount(members, column)[1:] for column in self.scores.T], axis=1))
        return names, np.concatenate(counts), np.concatenate(sums)


def _correlations(scores: Array, values: Array) -> Array:
    """A column's correlation with each component, over the rows in which it has a value; NaN if it does not vary."""
    known = ~np.isnan(values)
    if not known.any() or not np.ptp(values[known]):
        return np.full(scores.shape[1], np.nan)
    column, scores = values[known] - values[known].mean(), scores[known] - scores[known].mean(axis=0)
    column /= np.abs(column).max()
    lengths = np.linalg.norm(column) * np.linalg.norm(scores, axis=0)
    return np.divide(column @ scores, lengths, out=np.zeros_like(lengths), where=lengths > 0)
