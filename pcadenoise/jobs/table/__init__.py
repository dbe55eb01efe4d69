"""PCA of a table: rows are observations and columns are variables."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pcadenoise.io.tabular.options import TextOptions
from pcadenoise.io.tabular.table import Choice, read_table, table_of_array, table_of_frame
from pcadenoise.jobs.table.analysis import TableAnalysis

__all__ = ["TableAnalysis", "analyse_table"]


def analyse_table(
    table: Any,
    *,
    standardise: bool = True,
    columns: Sequence[str] = (),
    exclude: Sequence[str] = (),
    labels: Sequence[str] = (),
    encoding: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
) -> TableAnalysis:
    """Analyse a DataFrame, a 2-D array, or the path of a CSV, TSV or xlsx file.

    Every numeric column is analysed, unless `columns` chooses some or `exclude` leaves some
    out. Text columns name the rows, and so do the `labels`. `standardise` scales each column
    to unit variance. `encoding` is a CSV file's, and `sheet` names one of a workbook's.
    """
    choice = Choice(columns, exclude, labels)
    if isinstance(table, str | os.PathLike):
        source = read_table(Path(table), choice, TextOptions(encoding, header, decimal, separator), sheet)
    elif hasattr(table, "iloc") and hasattr(table, "columns"):
        source = table_of_frame(table, choice)
    else:
        source = table_of_array(table, choice)
    return TableAnalysis.of(source, standardise=standardise)
