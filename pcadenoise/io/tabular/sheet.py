"""Rows of cells sorted into a table's columns and the rest: titles, blank rows and totals."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io.tabular.header import Row, find_header, opening_rows, typical_rows
from pcadenoise.io.tabular.numbers import END, Numbers, is_number, proven_decimal, read_numbers, some_of
from pcadenoise.io.tabular.options import TextOptions

FOOTER_ROWS = 200
CHUNK_ROWS = 256  # turned into columns at a time; more keep the garbage collector busy
_TOTAL = re.compile(
    r"((grand|sub) ?)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt|mean|average|итого|合计|合計):?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Sheet:
    """A table's cells as text, a string for each column, and the rows that are not data.

    `head` holds the rows above the data, the header among them. `asides` holds the blank and
    footer rows, each under the count of data rows that come before it.
    """

    names: list[str]
    columns: list[str]
    head: list[Row]
    header_index: int | None
    asides: list[tuple[int, Row]]
    separator: str | None
    decimal: str | None
    is_decimal_given: bool

    def numbers(self, place: int) -> Numbers | None:
        """A column's numbers, or None if it is text."""
        return read_numbers(self.columns[place], self.separator, self.decimal, is_given=self.is_decimal_given)

    def row_number(self, index: int) -> int:
        """Where a spreadsheet shows the data row `index`."""
        return 1 + len(self.head) + index + sum(before <= index for before, _ in self.asides)

    def notes(self) -> list[str]:
        """Sentences that say which rows were not taken as data."""
        above = [(index, row) for index, row in enumerate(self.head) if index != self.header_index]
        below = [(len(self.head) + before + count, row) for count, (before, row) in enumerate(self.asides)]
        skipped = [str(index + 1) for index, row in above + below if not is_blank(row)]
        notes = ["The file has no header row."] if self.header_index is None else []
        if 2 * sum(map(is_number, some_of(self.names))) > len(some_of(self.names)):
            notes.append(
                f"The numbers in row {(self.header_index or 0) + 1} were taken as column names (if not: --no-header)."
            )
        if skipped:
            notes.append(f"Rows taken as titles, units or totals: {listed(skipped)}.")
        return notes


def listed(names: list[str], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def is_blank(row: Row) -> bool:
    """Whether the row holds nothing but spaces."""
    return not "".join(row).strip()


def read_sheet(rows: Iterator[Row], separator: str | None, options: TextOptions) -> Sheet:
    """Tell a table's data from the rest. `separator` is None for a workbook's rows."""
    opening = opening_rows(rows)
    typical = typical_rows(opening)
    if not typical:
        raise PcaDenoiseError("found no rows of numbers. Check the file's contents, its --separator and its --encoding")
    header_index, start = find_header(opening, typical, options.header)
    if (
        separator == ","
        and options.decimal != "."
        and start
        and _has_split_decimals(opening[start - 1 if header_index is None else header_index], typical)
    ):
        raise PcaDenoiseError(
            f"row {start + 1} has more cells than the header. If its numbers have decimal commas, "
            "save the file with semicolons between the cells; if not, give --decimal ."
        )
    names = _names([] if header_index is None else opening[header_index], typical)
    columns, asides = _read_body(chain(opening[start:], rows), start, names)
    decimal = options.decimal or proven_decimal(some_of(list(chain.from_iterable(opening[start:])), 5000))
    return Sheet(names, columns, opening[:start], header_index, asides, separator, decimal, bool(options.decimal))


def _has_split_decimals(heading: Row, typical: list[Row]) -> bool:
    """Whether rows of bare digits run beyond their header, as 1,5,2,5 does under a,b."""
    return 1 < len(heading) < len(typical[0]) and all(
        row[-1].isdigit() and row[-2].lstrip("-").isdigit() for row in typical
    )


def _names(header: Row, typical: list[Row]) -> list[str]:
    """A name for each column, empty where the header gives none."""
    width = len(typical[0])
    names = [cell.strip() for cell in header]
    if names and names[0] != "#":
        names[0] = names[0].removeprefix("#").strip()  # as NumPy's savetxt writes a header
    if len(names) == width - 1 > 0 and any(row[-1].strip() for row in typical):
        names.insert(0, "")  # R gives its column of row names no heading
    if any(names[width:]):
        raise PcaDenoiseError(
            f"the header names {len(names)} columns, but the rows below it have {width} cells. "
            "Give every row a cell for each column"
        )
    return (names + [""] * width)[:width]


def _read_body(rows: Iterator[Row], start: int, names: list[str]) -> tuple[list[str], list[tuple[int, Row]]]:
    width = len(names)
    asides: list[tuple[int, Row]] = []
    pieces: list[list[str]] = []
    count = 0
    for chunk, footer in _chunks(rows, width):
        data = []
        for row in chunk:
            if is_blank(row):
                asides.append((count, row))
                continue
            count += 1
            data.append(row if len(row) == width else _fitted(row, names, start + count + len(asides)))
        asides += [(count, row) for row in footer]
        if data:
            pieces.append([END.join(cells) for cells in zip(*data, strict=True)])
    if count == 0:
        raise PcaDenoiseError("found a header but no rows of numbers below it")
    columns = [END.join(parts) for parts in zip(*pieces, strict=True)]
    if any(column.count(END) != count - 1 for column in columns):
        raise PcaDenoiseError("a cell holds the control character U+001F. Remove it")
    return columns, asides


def _chunks(rows: Iterator[Row], width: int) -> Iterator[tuple[list[Row], list[Row]]]:
    """Runs of rows, each with the footer rows that follow it: none, but for the last run."""
    held: list[Row] = []
    while chunk := list(islice(rows, CHUNK_ROWS)):
        held += chunk
        yield held[:-FOOTER_ROWS], []
        held = held[-FOOTER_ROWS:]
    end = len(held)
    labels = Counter(map(_first_filled, held))
    while end > 0 and _is_footer(held[end - 1], width, labels):
        end -= 1
    yield held[:end], held[end:]


def _is_footer(row: Row, width: int, labels: Counter[str]) -> bool:
    """Whether the row is blank, a remark or a total. A label that other rows share is a category."""
    label = _first_filled(row)
    if not label or (label.startswith("#") and len(row) < width):
        return True
    is_remark = width > 1 and is_blank(row[1:]) and not is_number(label)
    return is_remark or (labels[label] == 1 and bool(_TOTAL.fullmatch(label)))


def _first_filled(row: Row) -> str:
    return next(filter(None, map(str.strip, row)), "")


def _fitted(row: Row, names: list[str], number: int) -> Row:
    """The row at the table's width, if it differs only in cells that are empty and unnamed."""
    width = len(names)
    if is_blank(row[width:]) and (len(row) > width or (names[len(row) - 1] and not any(names[len(row) :]))):
        return (row + [""] * width)[:width]
    advice = "Put quotes around cells that hold the separator" if len(row) > width else "Complete or delete it"
    raise PcaDenoiseError(f"row {number} has {len(row)} cells, where the others have {width}. {advice}")
