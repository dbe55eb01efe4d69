"""Where a table's data start, and which of the rows above them names the columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from pcadenoise.io.table_numbers import is_gap, is_number, spread

Row = list[str]

OPENING_ROWS = 400  # the data must start among these
OPENING_CELLS = 60_000  # of a wide table fewer rows are looked at, but more than FEWEST_ROWS
FEWEST_ROWS = 8
_UNSIGNED = re.compile(r"\s*\d+([.,]\d+)?\s*")
_SPOILT_DATA = re.compile(r"\d[.,]?\d|^#[A-Z]")  # a date, "about 12" or #DIV/0!, but not m/s2


def opening_rows(rows: Iterator[Row]) -> list[Row]:
    """Take enough rows to judge a table's layout by."""
    opening: list[Row] = []
    cells = 0
    for row in islice(rows, OPENING_ROWS):
        opening.append(row)
        cells += len(row)
        if cells > max(OPENING_CELLS, FEWEST_ROWS * len(row)):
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


def find_header(opening: list[Row], typical: list[Row]) -> tuple[int | None, int]:
    """The index of the header row, if there is one, and of the first row of data."""
    width = len(typical[0])
    numeric = [place for place in spread(list(range(width))) if _holds_numbers(row[place] for row in typical)]
    filled = [[row[place] for place in numeric if place < len(row) and not is_gap(row[place])] for row in opening]
    numbers = [sum(map(is_number, cells)) for cells in filled]
    words = [len(cells) - count for cells, count in zip(filled, numbers, strict=True)]
    enough = min(len(numeric) // 2 + 1, max(numbers))
    first = next(index for index, count in enumerate(numbers) if count >= enough)

    worded = [
        index for index in range(first) if words[index] >= max(1, numbers[index]) and len(opening[index]) >= width - 1
    ]
    header = max(_last_run(worded), key=lambda index: _name_count(opening[index]), default=None)
    if header is not None and 2 * _name_count(opening[header]) >= len(numeric):
        start = header + 1
        while start < first and not numbers[start] and _is_units(opening[start], words[start]):
            start += 1
        return header, start
    if _is_numeric_header(opening[first], typical[-1]):
        return first, first + 1
    while first > 0 and numbers[first - 1] and len(opening[first - 1]) == width:
        first -= 1
    return None, first


def _holds_numbers(cells: Iterable[str]) -> bool:
    filled = [cell for cell in cells if not is_gap(cell)]
    return 2 * sum(map(is_number, filled)) >= len(filled) > 0


def _last_run(indices: list[int]) -> list[int]:
    """The consecutive numbers at the end of a sorted list."""
    return [index for rank, index in enumerate(indices) if indices[-1] - index < len(indices) - rank]


def _name_count(row: Row) -> int:
    """Titles, group names and units repeat or leave gaps, so the header has most of these."""
    return len({cell.strip() for cell in row} - {""})


def _is_units(row: Row, words: int) -> bool:
    """Whether a row without numbers below the header describes the columns."""
    if words:
        return not any(map(_SPOILT_DATA.search, row))
    return {cell.strip() for cell in row} - {""} == {"-"}


def _is_numeric_header(row: Row, data_row: Row) -> bool:
    """Whether the row names its columns by years, wavelengths or counts, as data rows do not."""
    return _is_scale(row) and not _is_scale(data_row)


def _is_scale(row: Row) -> bool:
    values = [float(cell.replace(",", ".")) for cell in row if _UNSIGNED.fullmatch(cell)]
    steps = np.diff(values)
    if len(values) < max(2, len(row) // 2) or not (all(steps > 0) or all(steps < 0)):
        return False
    if len(steps) == 1:  # two years, or the names that pandas gives to two columns
        return bool(steps[0] == 1 and (values[0] > 1800 or row[-2:] == ["0", "1"]))
    is_by_chance_unlikely = len(steps) >= 7
    return is_by_chance_unlikely or bool(np.allclose(steps, steps[0], rtol=0.01, atol=0))
