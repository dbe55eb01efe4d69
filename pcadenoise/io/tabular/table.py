"""Tables of observations by variables, from a file, a DataFrame or an array."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.columns import is_clock, names_rows
from pcadenoise.core.errors import OptionError, PcaDenoiseError
from pcadenoise.io.failures import reading
from pcadenoise.io.tabular.columns import Columns
from pcadenoise.io.tabular.dialect import read_delimited
from pcadenoise.io.tabular.numbers import END, CellError, Numbers, is_gap, read_numbers
from pcadenoise.io.tabular.options import TextOptions
from pcadenoise.io.tabular.sheet import listed
from pcadenoise.io.tabular.workbook import read_workbook

TEXT_EXTENSIONS = (".csv", ".tsv", ".txt", ".dat", ".data", ".tab", "")
FEWEST_SUMMED = 6  # rows; the last of fewer can equal the others' sum by chance
_DATE_OR_ID = re.compile(r"date|datetime|timestamp|(.+[_ .])?id", re.IGNORECASE)
_COUNTS_ROWS = re.compile(
    r"$|#|(t|n|no|nr|num|number|index|row|obs|observation|case|sample|subject)\.?$|time|year", re.IGNORECASE
)


@dataclass(frozen=True)
class Label:
    """A column that names the rows, and its place among the source's columns."""

    name: str
    place: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """`values` is (rows, columns) with NaN for gaps; `places` are its columns' in the source.

    `labels` start with those that the user named, and end with those that are numbers.
    """

    values: Array
    columns: list[str]
    places: list[int]
    labels: list[Label]
    notes: list[str]


@dataclass(frozen=True)
class Choice:
    """The columns that a user wants analysed, left out, or used to name the rows."""

    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    labels: Sequence[str] = ()


def read_table(path: Path, choice: Choice, options: TextOptions, sheet: str | None) -> Table:
    """The table in a CSV, TSV or xlsx file."""
    is_workbook = path.suffix.lower() == ".xlsx"
    if sheet is not None and not is_workbook:
        raise OptionError("--sheet is for .xlsx workbooks. Leave it out")
    if is_workbook and (options.decimal or options.separator):
        raise OptionError("--decimal and --separator are for text files. Leave them out")
    with reading(path):
        if not is_workbook and path.suffix.lower() not in TEXT_EXTENSIONS:
            raise PcaDenoiseError("tables are read from .csv, .tsv and .xlsx files. Save it as one of them")
        cells, notes = read_workbook(path, sheet, options) if is_workbook else (read_delimited(path, options)[0], [])
        return _table(
            Columns.of_sheet(cells), lambda place: cells.columns[place].split(END), choice, notes + cells.notes()
        )


def table_of_frame(frame: Any, choice: Choice) -> Table:
    """A pandas DataFrame's table. An index that does more than count the rows names them."""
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
    table = _table(Columns(headings, numbers, lambda index: frame.index[index]), cells, choice, [])
    if not np.array_equal(frame.index, np.arange(len(frame))):
        table.labels.append(Label(str(frame.index.name or "index"), -1, list(map(str, frame.index))))
    return table


def table_of_array(array: Any, choice: Choice) -> Table:
    """The table of a 2-D array of numbers, all of whose columns are data."""
    try:
        values = np.ma.filled(np.ma.asarray(array).astype(np.float64, casting="same_kind"), np.nan)
    except (TypeError, ValueError):
        raise PcaDenoiseError("the array must hold real numbers. Pass text in a DataFrame") from None
    if values.ndim != 2:
        raise PcaDenoiseError(f"a table has rows and columns, but the array's shape is {values.shape}")
    columns = Columns([""] * values.shape[1], lambda place: Numbers(values[:, place]), int)
    return _table(columns, lambda place: [f"{value:.15g}" for value in values[:, place]], choice, [], guess=False)


def _table(
    columns: Columns,
    cells: Callable[[int], list[str]],
    choice: Choice,
    notes: list[str],
    *,
    guess: bool = True,
) -> Table:
    chosen, excluded, named = map(columns.places, (choice.columns, choice.exclude, choice.labels))
    data = columns.data(chosen, excluded | named, _variables if guess else lambda _, numeric: list(numeric))
    others = sorted(set(range(len(columns.headings))) - set(data) - excluded - named)
    worded = [place for place in others if _is_text(columns, place)]
    numbered = [] if chosen else sorted(set(others) - set(worded))
    labels, empty = [], []
    for place in sorted(named) + worded + numbered:
        text = [cell.strip() for cell in cells(place)]
        if not all(map(is_gap, text)):
            labels.append(Label(columns.name(place), place, text))
        elif columns.headings[place]:
            empty.append(columns.name(place))
    if labels:
        notes = [*notes, f"Labels, not analysed: {listed([label.name for label in labels])}."]
    if empty:
        notes = [*notes, f"Empty, and left out: {listed(empty)}."]
    values = np.stack([numbers.values for numbers in data.values()], axis=1, dtype=np.float64)
    values[np.isinf(values)] = np.nan
    if _ends_in_sums(values):
        raise PcaDenoiseError(f"row {columns.row_name(len(values) - 1)} is the sum of the rows above it. Delete it")
    return Table(values, [columns.name(place) for place in data], list(data), labels, notes)


def _is_text(columns: Columns, place: int) -> bool:
    try:
        return columns.numbers(place) is None
    except CellError:
        return False


def _variables(headings: Sequence[str], numeric: Mapping[int, Array]) -> list[int]:
    """The columns that are no row names, identifiers or dates, nor a first column that counts or times the rows."""
    return [
        place
        for place, values in numeric.items()
        if not (names_rows(headings, place, values) or _DATE_OR_ID.fullmatch(headings[place]))
        and not (place == 0 and _COUNTS_ROWS.match(headings[0]) and is_clock(values))
    ] or list(numeric)


def _ends_in_sums(values: Array) -> bool:
    """Whether the last row adds up the others, which no word in it has given away."""
    if len(values) < FEWEST_SUMMED or not values[-1].all():
        return False
    return bool(np.allclose(np.nansum(values[:-1], axis=0), values[-1], rtol=1e-6, atol=0))
