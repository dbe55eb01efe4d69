"""The numbers behind a table's page, as one record and as CSV sheets."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.columns import is_flag
from pcadenoise.io.tabular.table import Table
from pcadenoise.jobs.table import TableAnalysis
from pcadenoise.jobs.table.statistics import correlate, two_sided_p
from pcadenoise.report.sheets import write_csv

MOST_RECORDED = 1000  # columns; the matrices of more would run to gigabytes of JSON
ROWS_AT_ONCE = 10_000
PAIRS_AT_ONCE = 2**21


def table_record(analysis: TableAnalysis, k: int | None = None) -> dict[str, Any]:
    """The analysis as named arrays. Cos² and contributions cover `k` components, or two."""
    is_narrow = len(analysis.columns) <= MOST_RECORDED
    first = slice(k or 2)
    return {
        "columns": analysis.columns,
        "excluded": analysis.excluded,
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
        "rows": row_names(analysis.table),
        "scores": analysis.scores,
        "row_cos2": analysis.row_cos2[:, first],
        "row_contributions": analysis.row_contributions[:, first],
        "supplementary_columns": analysis.supplementary_columns,
        "supplementary_loadings": analysis.supplementary_loadings,
        "categories": analysis.categories,
        "category_centres": analysis.category_centres,
        "category_v_tests": analysis.category_v_tests,
        "new_rows": row_names(analysis.new_rows),
        "new_scores": analysis.new_scores,
    }


def row_names(table: Table | None) -> list[str]:
    return [table.row_name(row) for row in range(len(table.values))] if table else []


def write_scores(path: Path, analysis: TableAnalysis, k: int) -> None:
    """Write each row's labels, and its scores on the top `k` components."""
    analysis.check_k(k)
    _write_scores(path, analysis.table, analysis.scores[:, :k])


def write_new_scores(path: Path, analysis: TableAnalysis, k: int) -> None:
    """The same for the new rows."""
    if analysis.new_rows:
        _write_scores(path, analysis.new_rows, analysis.new_scores[:, :k])


def _write_scores(path: Path, table: Table, scores: Array) -> None:
    labels = [(label.name, label.cells) for label in table.labels]
    _write_columns(path, [*labels, *((f"PC{index + 1}", column) for index, column in enumerate(scores.T))])


def write_correlations(path: Path, analysis: TableAnalysis) -> None:
    """Write a row for each pair of columns, however many there are."""
    names, values = analysis.columns, analysis.table.values[:, analysis.varying]
    step = max(1, PAIRS_AT_ONCE // len(names))

    def rows() -> Iterator[tuple[object, ...]]:
        for start in range(0, len(names) - 1, step):
            correlations, counts = correlate(values[:, start:], slice(step))
            for row in range(len(correlations)):
                r, count = correlations[row, row + 1 :], counts[row, row + 1 :]
                figures = _cells(r), _cells(two_sided_p(r, count)), count.tolist()
                yield from zip(itertools.repeat(names[start + row]), names[start + row + 1 :], *figures)

    write_csv(path, ["first", "second", "r", "p", "rows"], rows())


def write_reconstruction(path: Path, analysis: TableAnalysis, k: int) -> None:
    """Write the table as its top `k` components give it, with its labels, flags and constants as they were."""
    table = analysis.table
    values = np.tile(np.fmax.reduce(table.values), (len(table.values), 1))
    values[:, analysis.varying] = analysis.reconstruct(k)
    flags = [is_flag(column) for column in table.values.T]
    values[:, flags] = table.values[:, flags]
    placed: dict[int, tuple[str, Any]] = {
        label.place: (label.name, label.cells if label.values is None else label.values)
        for label in table.labels + table.supplementary
    }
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


SHEETS_AT_K = {"scores": write_scores, "reconstructed": write_reconstruction, "new-scores": write_new_scores}
