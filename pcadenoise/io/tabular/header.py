"""Where a table's data start, and which of the rows above them names the columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.io.tabular.numbers import is_gap, is_number, spread

Row = list[str]

OPENING_ROWS = 400  # the data must start among these
OPENING_CELLS = 60_000  # of a wide table fewer rows are looked at, but more than FEWEST_ROWS
FEWEST_ROWS = 8
LONG_SCALE = 7  # more numbers than this are not in order by chance
_FRACTION = re.compile(r"\d[.,]\d")
_SETTING = re.compile(r":( |$)|^sep=")  # as in "Exported: today"
_UNSIGNED = re.compile(r"\s*\d+([.,]\d+)?\s*")
_SPOILT_DATA = re.compile(r"\d\W?\d|^#[A-Z]+[/!?]")  # a date, "about 12" or #DIV/0!, but not m/s2


def opening_rows(rows: Iterator[Row]) -> list[Row]:
    """Take enough rows to judge a table's layout by."""
    opening: list[Row] = []
    cells = widest = 0
    for row in islice(rows, OPENING_ROWS):
        opening.append(row)
        cells, widest = cells + len(row), max(widest, len(row))
        if cells > max(OPENING_CELLS, FEWEST_ROWS * widest):
            break
    return opening


def typical_rows(opening: list[Row]) -> list[Row]:
    """The rows of the commonest length among those that hold a number, less the earliest."""
    numeric = [row for row in opening if any(map(is_number, row))]
    if not numeric:
        return []
    lengths = Counter(len(row) for row in reversed(numeric[len(numeric) // 3 :]))
    width = max(lengths, key=lambda length: (lengths[length], length))
    return [row for row in numeric[len(numeric) // 3 :] if len(row) == width]


@dataclass(frozen=True)
class _Tally:
    """A row, with the count of numbers and the words that it has in the table's numeric columns."""

    row: Row
    numbers: int
    words: list[str]

    @classmethod
    def of(cls, row: Row, numeric: list[int]) -> "_Tally":
        filled = [row[place] for place in numeric if place < len(row) and not is_gap(row[place])]
        words = [cell for cell in filled if not is_number(cell)]
        return cls(row, len(filled) - len(words), words)

    def is_worded(self, width: int) -> bool:
        """Whether it spans the table, perhaps but for R's unnamed first column, and is mostly words."""
        spans = len(self.row) >= (width if width <= 2 else width - 1)
        return spans and len(self.words) >= max(1, self.numbers) and not (self.numbers and _is_spoilt(self.words))

    def is_units(self) -> bool:
        """Whether, standing below the header, it describes the columns."""
        if self.words:
            return not self.numbers and not _is_spoilt(self.row)
        return {cell.strip() for cell in self.row} - {""} == {"-"}


def find_header(opening: list[Row], typical: list[Row]) -> tuple[int | None, int]:
    """The index of the header row, if there is one, and of the first row of data."""
    width = len(typical[0])
    numeric = [place for place in spread(list(range(width))) if _holds_numbers(row[place] for row in typical)]
    tallies = [_Tally.of(row, numeric) for row in opening]
    enough = min(len(numeric) // 2 + 1, max(tally.numbers for tally in tallies))
    first_full = next(index for index, tally in enumerate(tallies) if tally.numbers >= enough)

    worded = [index for index in range(first_full) if tallies[index].is_worded(width)]
    header = max(_last_run(worded), key=lambda index: _name_count(opening[index]), default=None)
    if header is not None and 2 * _name_count(opening[header]) >= len(numeric):
        return header, next(index for index in range(header + 1, first_full + 1) if not tallies[index].is_units())
    if _is_numeric_header(opening[first_full], typical[-1]):
        return first_full, first_full + 1
    start = first_full
    while start > 0 and tallies[start - 1].numbers and len(opening[start - 1]) == width:
        start -= 1  # over rows of data that are mostly gaps
    return None, start


def _holds_numbers(cells: Iterable[str]) -> bool:
    filled = [cell for cell in cells if not is_gap(cell)]
    return 2 * sum(map(is_number, filled)) >= len(filled) > 0


def _last_run(indices: list[int]) -> list[int]:
    """The consecutive numbers at the end of a sorted list."""
    return [index for rank, index in enumerate(indices) if indices[-1] - index < len(indices) - rank]


def _name_count(row: Row) -> int:
    """Titles, group names and units repeat or leave gaps, so the header has most of these."""
    return len({cell.strip() for cell in row} - {""}) - bool(_SETTING.search(row[0]))


def _is_spoilt(cells: list[str]) -> bool:
    """Whether the words among the cells look like data gone wrong, rather than like names."""
    return any(_SPOILT_DATA.search(cell) for cell in cells if not is_number(cell))


def _is_numeric_header(row: Row, data_row: Row) -> bool:
    """Whether a row of numbers names its columns by years, wavelengths or doses."""
    corner, first_cell = row[0].strip(), data_row[0].strip()
    if is_number(first_cell) and not is_number(corner) and not is_gap(corner):
        return not _is_spoilt([corner])
    scale, data_scale = _scale(row), _scale(data_row)
    return len(scale) > 0 and (
        (not corner and not is_gap(first_cell) and not is_number(first_cell))
        or len(scale) > LONG_SCALE >= len(data_scale)
        or (_is_regular(scale) and not _is_regular(data_scale))
        or (all(cell.strip().isdigit() for cell in row[-2:]) and all(map(_FRACTION.search, data_row[-2:])))
    )


def _is_regular(scale: Array) -> bool:
    """Whether the numbers go in equal steps, or are two years running."""
    steps = np.diff(scale)
    if len(steps) == 1:
        return bool(steps[0] == 1 and 1800 < scale[0] < 2200)
    return len(steps) > 1 and bool(np.allclose(steps, steps[0], rtol=0.01, atol=0))


def _scale(row: Row) -> Array:
    """The row's numbers if they only rise or only fall, and fill half of it; else none."""
    values = np.array([float(cell.replace(",", ".")) for cell in row if _UNSIGNED.fullmatch(cell)])
    steps = np.diff(values)
    is_scale = len(values) >= max(2, len(row) // 2) and (all(steps > 0) or all(steps < 0))
    return values if is_scale else values[:0]
