"""A file, a DataFrame or an array as columns, before any is chosen."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pcadenoise.core.errors import OptionError, PcaDenoiseError
from pcadenoise.io.failures import reading
from pcadenoise.io.tabular.columns import Columns
from pcadenoise.io.tabular.dialect import read_delimited
from pcadenoise.io.tabular.numbers import END, Numbers, read_numbers
from pcadenoise.io.tabular.options import TextOptions
from pcadenoise.io.tabular.workbook import read_workbook

TEXT_EXTENSIONS = (".csv", ".tsv", ".txt", ".dat", ".data", ".tab", "")


@dataclass(frozen=True)
class Source:
    """`cells(place)` is a column as text. `index` is a DataFrame's. All the columns of a bare array are data."""

    columns: Columns
    cells: Callable[[int], list[str]]
    notes: list[str] = field(default_factory=list)
    index: Any = None
    is_bare: bool = False


@contextmanager
def opened(table: Any, options: TextOptions, sheet: str | None = None) -> Iterator[Source]:
    """The columns of a path, a DataFrame or an array. Errors inside the block name the file."""
    if not isinstance(table, str | os.PathLike):
        yield _of_frame(table) if hasattr(table, "iloc") and hasattr(table, "columns") else _of_array(table)
        return
    path = Path(table)
    is_workbook = path.suffix.lower() == ".xlsx"
    if sheet is not None and not is_workbook:
        raise OptionError("--sheet is for .xlsx workbooks. Leave it out")
    if is_workbook and options.separator:
        raise OptionError("--separator is for text files. Leave it out")
    with reading(path):
        if not is_workbook and path.suffix.lower() not in TEXT_EXTENSIONS:
            raise PcaDenoiseError("tables are read from .csv, .tsv and .xlsx files. Save it as one of them")
        cells, notes = read_workbook(path, sheet, options) if is_workbook else (read_delimited(path, options)[0], [])
        yield Source(Columns.of_sheet(cells), lambda place: cells.columns[place].split(END), notes + cells.notes())


def _of_frame(frame: Any) -> Source:
    series = [column for _, column in frame.items()]

    def cells(place: int) -> list[str]:
        column = series[place]
        return [str(cell) for cell in column.astype(object).where(column.notna(), "").tolist()]

    def numbers(place: int) -> Numbers | None:
        column = series[place]
        if column.dtype.kind in "iuf":
            return Numbers(column.to_numpy(np.float64, na_value=np.nan))
        if column.dtype.kind != "O" or column.dtype.name == "category":
            return None
        return read_numbers(END.join(cell.replace(END, " ") for cell in cells(place)), ",", None)

    headings = [str(name) for name in frame.columns]
    return Source(Columns(headings, numbers, lambda index: frame.index[index]), cells, index=frame.index)


def _of_array(array: Any) -> Source:
    try:
        values = np.ma.filled(np.ma.asarray(array).astype(np.float64, casting="same_kind"), np.nan)
    except (TypeError, ValueError):
        raise PcaDenoiseError("the array must hold real numbers. Pass text in a DataFrame") from None
    if values.ndim != 2:
        raise PcaDenoiseError(f"a table has rows and columns, but the array's shape is {values.shape}")
    columns = Columns([""] * values.shape[1], lambda place: Numbers(values[:, place]), int)
    return Source(columns, lambda place: [f"{value:.15g}" for value in values[:, place]], is_bare=True)
