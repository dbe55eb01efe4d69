"""PCA of a table: rows are observations and columns are variables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pcadenoise.io.tabular.options import TextOptions
from pcadenoise.io.tabular.sources import opened
from pcadenoise.io.tabular.table import Choice, table_of
from pcadenoise.jobs.table.analysis import TableAnalysis

__all__ = ["TableAnalysis", "analyse_table"]


def analyse_table(
    table: Any,
    *,
    standardise: bool = True,
    columns: Sequence[str] = (),
    exclude: Sequence[str] = (),
    labels: Sequence[str] = (),
    supplementary: Sequence[str] = (),
    new_rows: Any = None,
    encoding: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
) -> TableAnalysis:
    """Find the principal components of a table of observations (rows) by variables (columns).

    Parameters
    ----------
    table : DataFrame, 2-D array, or the path of a CSV, TSV or xlsx file
        Its numeric columns are analysed. Text columns and a DataFrame's index name the rows.
    standardise : bool
        Whether each column is scaled to unit variance.
    columns, exclude : sequence of str
        The only columns to analyse, or those to leave out: by name, or by number from 1.
    labels : sequence of str
        Columns that name the rows, even if they hold numbers.
    supplementary : sequence of str
        Columns that are placed on the components without shaping them: numbers by their loadings, and text (or
        `labels`) by the centre of each category.
    new_rows : DataFrame, array or path, optional
        Rows that are placed in the same way, and shown in the figures.
    encoding, header, decimal, separator : optional
        Settle what a CSV file leaves ambiguous, as in `read`.
    sheet : str, optional
        A workbook's sheet; by default the first with a table of numbers.

    Returns
    -------
    TableAnalysis

    Examples
    --------
    >>> rows = [[1, 2.1, 9], [2, 3.9, 7], [4, 8.2, 8], [5, 9.8, 2]]
    >>> result = pca.analyse_table(rows)
    >>> result
    <PCA of 4 rows × 3 columns: 89.0%, 11.0%, 0.0%>
    >>> np.allclose(result.transform(rows), result.scores)
    True
    """
    options = TextOptions(encoding, header, decimal, separator)
    with opened(table, options, sheet) as source:
        chosen = table_of(source, Choice(columns, exclude, labels, supplementary))
    analysis = replace(TableAnalysis.of(chosen, standardise=standardise), text_options=options)
    return analysis if new_rows is None else replace(analysis, new_rows=analysis.read_rows(new_rows))
