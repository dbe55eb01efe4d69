"""Where a table's data start, and which of the rows above them names the columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from pcadenoise.io.tabular.numbered_header import names_columns
from pcadenoise.io.tabular.numbers import is_gap, is_number, some_of

Row = list[str]

OPENING_ROWS = 400  # the data must start among these
OPENING_CELLS = 60_000  # of a wide table fewer rows are looked at, but more than FEWEST_ROWS
FEWEST_ROWS = 8
_SETTING = re.compile(r":( |$)|^sep=")  # as in "Exported: today"
_UNIT = re.compile(r"[(\[].*[)\]]|[kMcmµun]?(s|V|A|g|m|Hz|Pa|N|W|K)(/.+)?|°.?|%|sec(onds)?|min|h|volts?")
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


def find_header(opening: list[Row], typical: list[Row], has_header: bool | None) -> tuple[int | None, int]:
    """The index of the header row, if there is one, and of the first row of data. `has_header` is the user's word."""
    width = len(typical[0])
    numeric = [place for place in some_of(list(range(width))) if _holds_numbers(row[place] for row in typical)]
    tallies = [_Tally.of(row, numeric) for row in opening]
    enough = min(len(numeric) // 2 + 1, max(tally.numbers for tally in tallies))
    first_full = next(index for index, tally in enumerate(tallies) if tally.numbers >= enough)

    if has_header is not False:
        worded = _last_run([index for index in range(first_full) if tallies[index].is_worded(width)])
        if width == 2:  # settings such as "Patient,Ann" are as wide as this table, and stand above its header
            worded = [index for index in worded if not _holds_units(opening[index])][-1:] or worded
        header = max(worded, key=lambda index: _name_count(opening[index]), default=None)
        if header is not None and 2 * _name_count(opening[header]) >= len(numeric):
            return header, next(index for index in range(header + 1, first_full + 1) if not tallies[index].is_units())
        first, below = opening[first_full], [row for row in opening[first_full + 1 :] if len(row) == width]
        if has_header or (not _is_spoilt(tallies[first_full].words) and names_columns(first, below, first_full + 1)):
            return first_full, first_full + 1
    start = first_full
    while start > 0 and _is_sparse_data(tallies[start - 1], numeric, width):
        start -= 1
    return None, start


def _is_sparse_data(tally: _Tally, numeric: list[int], width: int) -> bool:
    """Whether a row with few numbers or none is one of the table's, whose values are missing."""
    if len(tally.row) != width:
        return False
    is_marked = any(tally.row[place].strip() for place in numeric) or tally.row[0][:1].isdigit()
    return bool(tally.numbers) or (is_marked and not tally.words)


def _holds_units(row: Row) -> bool:
    return all(_UNIT.fullmatch(cell.strip()) or is_gap(cell) for cell in row)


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
