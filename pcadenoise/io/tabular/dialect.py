"""Delimited text as rows of cells and back: separator, quotes, line ends and encoding."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pcadenoise.core.errors import OptionError, PcaDenoiseError
from pcadenoise.io.tabular.header import OPENING_ROWS, Row, opening_rows, typical_rows
from pcadenoise.io.tabular.numbers import is_number, some_of
from pcadenoise.io.tabular.options import TextOptions
from pcadenoise.io.tabular.sheet import Sheet, is_blank, read_sheet

SEPARATORS = "\t;|, "  # commas and spaces come last, since they also occur inside numbers
BYTE_ORDER_MARK = "\ufeff"
STYLED_LINES = 10  # of data, that show how the rest is quoted
_QUOTED = '"(?:[^"]|"")*"'
_DECIMAL_COMMA = re.compile(r"\s*[-+]?\d+(,\d+)?([eE][-+]?\d+)?\s*")


@dataclass(frozen=True)
class Dialect:
    """How a file is written. `head` is its text above the data, byte-order mark included."""

    separator: str = ","
    padding: str = ""
    line_end: str = "\n"
    encoding: str = "utf-8"
    head: str = ""
    quoted_columns: tuple[int, ...] = ()

    def quoted(self, cells: list[str], *, always: bool = False) -> list[str]:
        """The cells, with quotes around those that need them."""
        needs_quotes = re.compile(f'[{re.escape(self.separator)}"\r\n]').search
        if self.separator == " " and "" in cells:  # between spaces, an empty cell would vanish
            return [self.quoted([cell], always=always)[0] if cell else '""' for cell in cells]
        if not (always or needs_quotes("".join(cells))):
            return cells
        return [
            '"{}"'.format(cell.replace('"', '""')) if (always and cell) or needs_quotes(cell) else cell
            for cell in cells
        ]

    def line(self, cells: list[str]) -> str:
        """One row of the file, less its line end."""
        return (self.separator + self.padding).join(self.quoted(cells))


def read_delimited(path: Path, options: TextOptions) -> tuple[Sheet, Dialect]:
    """A CSV or TSV file's table, and the way that it is written."""
    encoding = options.encoding or "utf-8"
    try:
        file = path.open(encoding=encoding, newline="")
    except LookupError:
        raise OptionError(f"--encoding {encoding!r} is unknown. Try cp1252 or utf-16") from None
    try:
        with file:
            return _read_lines(file, encoding, options)
    except UnicodeError:
        raise PcaDenoiseError(
            f"the text is not {encoding}. Name its encoding with --encoding (often cp1252 "
            "or utf-16), or save it as UTF-8"
        ) from None


def _read_lines(lines: Iterator[str], encoding: str, options: TextOptions) -> tuple[Sheet, Dialect]:
    opening = list(islice(lines, 2 * OPENING_ROWS))
    if not opening:
        raise PcaDenoiseError("the file is empty")
    mark = BYTE_ORDER_MARK if opening[0].startswith(BYTE_ORDER_MARK) else ""
    opening[0] = opening[0].removeprefix(mark)
    separator = options.separator or _find_separator(opening, options.decimal)
    padding = " " if _is_padded(opening, separator) else ""
    sheet = read_sheet(_rows(chain(opening, lines), separator, padding), separator, options)

    reader = _reader(opening, separator, padding)
    head_lines = max((reader.line_num for _ in islice(reader, len(sheet.head))), default=0)
    head = mark + "".join(opening[:head_lines])
    body = "".join(line for line in opening[head_lines : head_lines + STYLED_LINES] if line.strip())
    line_end = re.findall(r"\r\n?|\n", re.sub(_QUOTED, "", body) + head + "\n")[0]
    return sheet, Dialect(separator, padding, line_end, encoding, head, _quoted_columns(body, separator))


def _is_padded(lines: list[str], separator: str) -> bool:
    """Whether a space follows most separators, and so is no part of the cells."""
    text = re.sub(_QUOTED, "x", "".join(some_of(lines, STYLED_LINES)))
    return separator != " " and text.count(f"{separator} ") > 0.6 * text.count(separator)


def _quoted_columns(body: str, separator: str) -> tuple[int, ...]:
    """The columns whose filled cells all stand in quotes."""
    rows = list(_raw_rows(body, separator))
    columns = zip(*(row for row in rows if len(row) == len(rows[0])), strict=True)
    starts = [{cell.strip()[:1] for cell in cells} - {""} for cells in columns]
    return tuple(place for place, letters in enumerate(starts) if letters == {'"'})


def _reader(lines: Iterable[str], separator: str, padding: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=" " in (separator, padding), strict=True)


def _rows(lines: Iterator[str], separator: str, padding: str) -> Iterator[Row]:
    reader = _reader(lines, separator, padding)
    finished = 0
    try:
        for row in reader:
            finished = reader.line_num
            yield row
    except csv.Error:
        raise PcaDenoiseError(
            f"line {finished + 1} opens a quote that does not close at the end of its cell. "
            "Close it there, and double any quotes inside the cell"
        ) from None


def _find_separator(lines: list[str], decimal: str | None) -> str:
    """The first separator that splits most rows into cells, some of them numbers."""
    if decimal != "." and _is_one_column_of_decimal_commas(lines, is_given=decimal == ","):
        return ";"
    for separator in SEPARATORS:
        with suppress(csv.Error):
            rows = opening_rows(csv.reader(lines, delimiter=separator, skipinitialspace=True))
            typical = typical_rows(rows)
            later = [row for row in rows if not is_blank(row)][-len(typical) - 3 :]
            if typical and len(typical[0]) > 1 and 2 * sum(len(row) > 1 for row in later) > len(later):
                return separator
    return ","


def _is_one_column_of_decimal_commas(lines: list[str], *, is_given: bool) -> bool:
    """Whether rows such as 12,5 stand under a lone heading, or among rows such as 12,05."""
    filled = [line for line in lines if line.strip()]
    headings = [line for line in filled if not _DECIMAL_COMMA.fullmatch(line)]
    if any("," in line or is_number(line) for line in headings) or len(headings) >= sum("," in line for line in filled):
        return False
    return bool(is_given or headings or re.search(r"-0,|,0\d", "".join(filled)))


def _raw_rows(text: str, separator: str) -> Iterator[Row]:
    """Rows whose cells keep the quotes and spaces that the csv module takes off."""
    mark = re.escape(separator)
    row = []
    for cell, end in re.findall(rf"( *{_QUOTED}|[^{mark}\r\n]*)({mark}|\r\n?|\n|$)", text):
        row.append(cell)
        if end != separator:
            yield row
            row = []
