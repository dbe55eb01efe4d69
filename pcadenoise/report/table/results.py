"""The numbers behind a table's page, as one record and as CSV sheets."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.jobs.table import TableAnalysis
from pcadenoise.report.sheets import write_csv

MOST_RECORDED = 1000  # columns; the matrices of more would run to gigabytes of JSON
ROWS_AT_ONCE = 10_000


def table_record(analysis: TableAnalysis, k: int | None = None) -> dict[str, Any]:
    """The analysis as named arrays. Cos² and contributions cover `k` components, or two."""
    is_narrow = len(analysis.columns) <= MOST_RECORDED
    first = slice(k or 2)
    return {
        "columns": analysis.columns,
        "standardised": analysis.standardised,
        "notes": analysis.notes,
        "eigenvalues": analysis.eigenvalues,
        "explained": analysis.explained,
        "suggested_k": analysis.suggested_k,
        "loadings": analysis.loadings,
        "column_cos2": analysis.column_cos2[:, first],
        "column_contributions": analysis.column_contributions[:, first],
        "correlations": analysis.correlations if is_narrow else None,
        "p_values": analysis.p_values if is_narrow else None,
        "rows": [analysis.row_name(row) for row in range(len(analysis.scores))],
        "scores": analysis.scores,
        "row_cos2": analysis.row_cos2[:, first],
        "row_contributions": analysis.row_contributions[:, first],
    }


def write_scores(path: Path, analysis: TableAnalysis, k: int) -> None:
    """Write each row's labels, and its scores on the top `k` components."""
    analysis.check_k(k)
    labels = [(label.name, label.cells) for label in analysis.table.labels]
    scores = [(f"PC{index + 1}", analysis.scores[:, index]) for index in range(k)]
    _write_columns(path, [*labels, *scores])


def write_reconstruction(path: Path, analysis: TableAnalysis, k: int) -> None:
    """Write the table as its top `k` components give it, with its labels and constants in place."""
    table = analysis.table
    values = np.tile(np.fmax.reduce(table.values), (len(table.values), 1))
    values[:, analysis.varying] = analysis.reconstruct(k)
    placed: dict[int, tuple[str, Any]] = {label.place: (label.name, label.cells) for label in table.labels}
    placed.update(zip(table.places, zip(table.columns, values.T, strict=True), strict=True))
    _write_columns(path, [placed[place] for place in sorted(placed)])


def _write_columns(path: Path, columns: list[tuple[str, Any]]) -> None:
    def rows() -> Iterator[tuple[object, ...]]:
        for start in range(0, len(columns[0][1]), ROWS_AT_ONCE):
            runs = (cells[start : start + ROWS_AT_ONCE] for _, cells in columns)
            yield from zip(*(run if isinstance(run, list) else _cells(run) for run in runs), strict=True)

    write_csv(path, [name for name, _ in columns], rows())


def _cells(values: Array) -> list[Any]:
    cells = values.astype(object)
    cells[np.isnan(values)] = None
    return list(cells.tolist())
