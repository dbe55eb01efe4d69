"""Tables of observations by variables: which of a source's columns are analysed, and what the others are for."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.columns import is_clock, names_rows
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io.tabular.columns import Columns
from pcadenoise.io.tabular.numbers import CellError, is_gap
from pcadenoise.io.tabular.sheet import listed
from pcadenoise.io.tabular.sources import Source

FEWEST_SUMMED = 6  # rows; the last of fewer can equal the others' sum by chance
MOST_GROUPS = 8
_DATE_OR_ID = re.compile(r"date|datetime|timestamp|(.+[_ .])?id", re.IGNORECASE)
_COUNTS_ROWS = re.compile(
    r"$|#|(t|n|no|nr|num|number|index|row|obs|observation|case|sample|subject)\.?$|time|year", re.IGNORECASE
)


@dataclass(frozen=True)
class Label:
    """A column that is not analysed, and its place among the source's. A supplementary one may have `values`."""

    name: str
    place: int
    cells: list[str]
    values: Array | None = None


@dataclass(frozen=True)
class Table:
    """`values` is (rows, columns) with NaN for gaps; `places` are its columns' among the source's `width`.

    `labels` start with those that the user named, then words, numbers and supplementary
    categories. `index` is a DataFrame's.
    """

    values: Array
    columns: list[str]
    places: list[int]
    width: int
    labels: list[Label]
    notes: list[str] = field(default_factory=list)
    supplementary: list[Label] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    index: Any = None

    def row_name(self, row: int) -> str:
        """The row's cell in the first label column that tells most rows apart, or else its number from 1."""
        return (self._row_names[row] if self._row_names else "") or str(row + 1)

    @cached_property
    def _row_names(self) -> list[str]:
        candidates = [label.cells for label in self.labels if label.cells is not self.groups]
        return max(candidates, key=lambda cells: min(len(set(cells)), len(cells) // 2), default=[])

    @cached_property
    def groups(self) -> list[str] | None:
        """The cells of the first label column that sorts the rows into a few groups, by preference a supplementary."""
        most = min(MOST_GROUPS, len(self.values) // 3)
        labels = [label for label in self.supplementary if label.values is None] + self.labels
        return next((label.cells for label in labels if 1 < len(set(label.cells)) <= most), None)


@dataclass(frozen=True)
class Choice:
    """The columns that a user wants analysed, left out, used to name the rows, or only placed on the components."""

    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    labels: Sequence[str] = ()
    supplementary: Sequence[str] = ()


def table_of(source: Source, choice: Choice) -> Table:
    """The source's table, with notes on every column that is not analysed."""
    columns = source.columns
    chosen, excluded, named, added = map(columns.places, vars(choice).values())
    rule = (lambda _, numeric: list(numeric)) if source.is_bare else _variables
    data = columns.data(chosen, excluded | named | added, rule)
    others = sorted(set(range(len(columns.headings))) - set(data) - excluded - named - added)
    worded = [place for place in others if _is_text(columns, place)]
    numbered = sorted(set(others) - set(worded))
    if chosen:
        excluded, numbered = excluded | set(numbered), []

    supplementary = [_supplementary(source, place, is_category=place in named) for place in sorted(added)]
    found = [_label(source, place) for place in sorted(named - added) + worded + numbered]
    labels = [label for label in found if not all(map(is_gap, label.cells))]
    kept = {label.place for label in labels}
    left_out = [columns.name(place) for place in sorted(excluded - named - added)]
    notes = source.notes + _notes({
        "Labels, not analysed": [label.name for label in labels],
        "Empty, and left out": [each.name for each in found if each.place not in kept and columns.headings[each.place]],
        "Supplementary": [label.name for label in supplementary],
        "Excluded": left_out,
    })  # fmt: skip
    labels = _with_index(labels + [label for label in supplementary if label.values is None], source.index)

    values = _finite(np.stack([numbers.values for numbers in data.values()], axis=1, dtype=np.float64))
    if _ends_in_sums(values):
        raise PcaDenoiseError(f"row {columns.row_name(len(values) - 1)} is the sum of the rows above it. Delete it")
    names = [columns.name(place) for place in data]
    return Table(values, names, list(data), len(columns.headings), labels, notes, supplementary, left_out, source.index)


def rows_like(source: Source, table: Table, wanted: Sequence[int]) -> Table:
    """The source's rows in the `wanted` columns of `table`, matched by name or, if they have none, by place."""
    columns, names = source.columns, [table.columns[column] for column in wanted]
    width = len(columns.headings)
    if any(columns.headings):
        by_name = defaultdict(list)
        for place in reversed(range(width)):
            by_name[columns.name(place)].append(place)
        if missing := [name for name in names if name not in by_name]:
            raise PcaDenoiseError(f"the new rows lack these columns: {listed(missing)}")
        places = [by_name[name].pop() if len(by_name[name]) > 1 else by_name[name][0] for name in names]
    else:
        layouts = {table.width: [table.places[column] for column in wanted], len(table.columns): list(wanted)}
        layouts[len(wanted)] = list(range(width))
        if width not in layouts:
            raise PcaDenoiseError(f"the new rows have {width} columns, but {len(wanted)} were analysed")
        places = layouts[width]
    values = _finite(np.stack([_values(source, place) for place in places], axis=1, dtype=np.float64))
    label_names = {label.name for label in table.labels}
    labels = [
        _label(source, place) for place in range(width) if place not in places and columns.name(place) in label_names
    ]
    return Table(values, names, places, width, _with_index(labels, source.index), index=source.index)


def _values(source: Source, place: int) -> Array:
    if numbers := source.columns.checked_numbers(place):
        return numbers.values
    if not all(map(is_gap, cells := source.cells(place))):
        raise PcaDenoiseError(f"column {source.columns.name(place)!r} of the new rows holds no numbers")
    return np.full(len(cells), np.nan)


def _finite(values: Array) -> Array:
    values[np.isinf(values)] = np.nan
    return values


def _label(source: Source, place: int, values: Array | None = None) -> Label:
    return Label(source.columns.name(place), place, [cell.strip() for cell in source.cells(place)], values)


def _supplementary(source: Source, place: int, is_category: bool) -> Label:
    numbers = None if is_category else source.columns.checked_numbers(place)
    return _label(source, place, _finite(numbers.values.astype(np.float64)) if numbers else None)


def _with_index(labels: list[Label], index: Any) -> list[Label]:
    """A DataFrame's index names the rows if it does more than count them, and before its columns if it is words."""
    if index is None or np.array_equal(index, np.arange(len(index))):
        return labels
    label = Label(str(index.name or "index"), -1, list(map(str, index)))
    return [*labels, label] if index.dtype.kind in "iu" else [label, *labels]


def _notes(kinds: Mapping[str, list[str]]) -> list[str]:
    return [f"{kind}: {listed(names)}." for kind, names in kinds.items() if names]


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
