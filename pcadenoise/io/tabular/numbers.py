"""Numbers as people type them: reading a column of cells, and writing it back in its style.

A column is held as one string, its cells joined by `END`. That takes a byte a character where
a list of strings takes sixty a cell, and lets one search look at every cell.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from typing import TypeVar

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.spread import spread

Item = TypeVar("Item")

END = "\x1f"  # ASCII's unit separator
EXACT_INTEGERS = 2**53  # float64 holds every whole number below this
JUDGED_CELLS = 200  # a column's kind and style are judged on this many, spread along it
GAPS = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "--", "?", "."])


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}' \xa0\u202f\u2019]\d{{3}})+"
    return re.compile(
        r"(?P<sign>[-+\u2212(]?)(?P<prefix>[$€£¥]\s?)?(?P<late_sign>-?)"
        rf"(?=[{decimal}]?\d)(?P<whole>{grouped}|\d*)(?:[{decimal}](?P<fraction>\d*))?"
        r"(?P<exponent>[eE][-+]?\d+)?(?P<suffix>\s?[%$€£¥])?(?P<last_sign>[-)]?)"
    )


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
_NOT_DIGIT = re.compile(r"\D")
_ZERO_PADDED = re.compile(rf"{END}0\d")
# Cells that can be read in one way only, by the decimal mark that they prove.
_PROOF = {
    mark: re.compile(
        rf"{END}[ \-+]*(?:(?:0|\d{{4,}}|)[{mark}]\d+|\d+[{mark}](?:\d\d?|\d{{4,}}|\d+[eE][-+]?\d+)"
        rf"|[\d{other} \xa0\u202f]+[{other} \xa0\u202f]\d{{3}}[{mark}]\d+"
        rf"|\d+(?:[{other}]\d{{3}}){{2,}})\s?[%$€£¥]? *(?={END})"
    )
    for mark, other in (".,", ",.")
}
THREE_PLACES = re.compile(r"\s*[-+]?[1-9]\d{0,2}([.,])\d{3}\s*")  # decimals, or thousands


class CellError(ValueError):
    """The cell at `index` in its column cannot be read; the message says why."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(problem)
        self.index = index


@dataclass(frozen=True)
class Style:
    """How a column writes its numbers. `places` is None where the count of decimals varies."""

    decimal: str = "."
    places: int | None = None
    bare_wholes: bool = False
    prefix: str = ""
    suffix: str = ""
    gap: str = "NaN"

    def write(self, values: Array) -> list[str]:
        """Cells that read back as exactly `values`, with more decimals where those need them."""
        text = self._digits(values).replace(".", self.decimal)
        cells = text.split(END)
        if self.prefix or self.suffix:
            cells = [f"{self.prefix}{cell}{self.suffix}" for cell in cells]
        for index in np.flatnonzero(~np.isfinite(values)).tolist():
            cells[index] = self.gap if np.isnan(values[index]) else str(values[index])
        return cells

    def _digits(self, values: Array) -> str:
        if values.dtype.kind != "f":
            return END.join(map("{:d}".format, values.tolist()))
        values = values.astype(np.float64)
        if self.places is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                rounded = values.round(self.places)
            if np.array_equal(rounded, values, equal_nan=True):
                return END.join([f"%.{self.places}f"] * len(values)) % tuple(values.tolist())
        text = END.join(map(repr, values.tolist()))
        return f"{text}{END}".replace(f".0{END}", END)[:-1] if self.bare_wholes else text


@dataclass(frozen=True)
class Numbers:
    """A numeric column: int64 if every cell is written whole, else float64 with NaN for gaps.

    `are_codes` marks whole numbers that look like names: 007, or too long for a float.
    """

    values: Array
    style: Style = Style()
    are_codes: bool = False


def is_gap(cell: str) -> bool:
    """Whether the cell is empty, or says that its value is missing."""
    return cell.strip().lower() in GAPS


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    cell = cell.strip()
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell) or _INFINITY.fullmatch(cell))


def rough_value(cell: str) -> float:
    """A cell's finite number under whichever decimal mark suits it, or else NaN."""
    for decimal in ".,":
        with suppress(CellError):
            value = _read_cell(0, cell, decimal)
            return value if abs(value) < 1e150 else np.nan
    return np.nan


def some_of(cells: list[Item], count: int = JUDGED_CELLS) -> list[Item]:
    """Up to `count` of the cells, from the first to the last."""
    return cells if len(cells) <= count else [cells[index] for index in spread(len(cells), count).tolist()]


def proven_decimal(cells: list[str]) -> str | None:
    """The decimal mark that most of the unambiguous cells use, if there are any."""
    text = f"{END}{END.join(cells)}{END}"
    points, commas = (len(_PROOF[mark].findall(text)) for mark in ".,")
    if points == commas == 0:
        return None
    return "," if commas > points else "."


def read_numbers(column: str, separator: str | None, decimal: str | None, *, is_given: bool = False) -> Numbers | None:
    """The column's numbers, or None if it is mostly text or holds nothing.

    `separator` is its file's, and `decimal` the mark that the file's other cells prove, or that the user gave.
    """
    cells = column.split(END)
    judged = some_of(cells)
    if any(map(is_gap, judged)):
        judged = some_of([cell for cell in cells if not is_gap(cell)])
    if not judged or not _mostly_numbers(judged):
        return None
    if not is_given and ("," in column or ("." in column and decimal != ".")):
        decimal = proven_decimal(judged) or decimal or _unproven_decimal(cells, separator)
    decimal = decimal or "."
    values = _read_floats(column, cells, decimal)
    gaps = np.isnan(values)
    style = _style(judged, decimal, cells[gaps.argmax()] if gaps.any() else Style.gap)
    if any(letter in column for letter in (decimal, "e", "E")) or np.isinf(values).any():
        return Numbers(values, style)
    too_long = np.nanmax(np.abs(values)) >= EXACT_INTEGERS
    are_codes = bool(too_long or _ZERO_PADDED.search(END + END.join(judged)))
    if too_long:
        return Numbers(_long_integers(cells, values), style, are_codes)
    return Numbers(values if gaps.any() else values.astype(np.int64), style, are_codes)


def _mostly_numbers(cells: list[str]) -> bool:
    found = (is_number(cell) for cell in cells)
    return any(2 * count >= len(cells) for count in accumulate(found))


def _unproven_decimal(cells: list[str], separator: str | None) -> str:
    """Settle what 1,234 and 1.234 mean in a file where no other cell shows it."""
    if decimal := proven_decimal(cells):
        return decimal
    doubtful = [(index, found) for index, cell in enumerate(cells) if (found := THREE_PLACES.fullmatch(cell))]
    if not doubtful:
        return "."
    index, found = doubtful[0]
    mark = found[1]
    among_wholes = any(cell.strip().lstrip("-").isdigit() for cell in cells)
    if mark == "." and (separator in (",", "\t", "|", " ") or not among_wholes):
        return "."
    if mark == "," and separator == "," and among_wholes:
        return "."
    if mark == "," and separator == ";" and not among_wholes:
        return ","
    raise CellError(index, f"{cells[index]!r} could hold decimals or thousands. Name the decimal mark with --decimal")


def _read_floats(column: str, cells: list[str], decimal: str) -> Array:
    # Python's float would take 1_000, and a point in a column of decimal commas.
    if "_" not in column and (decimal == "." or "." not in column):
        plain = cells if decimal == "." else column.replace(",", ".").split(END)
        with suppress(ValueError):
            return np.array(plain, dtype=np.float64)
        with suppress(ValueError):
            return np.array(["nan" if is_gap(cell) else cell for cell in plain], dtype=np.float64)
    return np.array([_read_cell(index, cell, decimal) for index, cell in enumerate(cells)])


def _read_cell(index: int, cell: str, decimal: str) -> float:
    cell = cell.strip()
    if is_gap(cell):
        return np.nan
    if _INFINITY.fullmatch(cell):
        return float(cell)
    found = _NUMBER[decimal].fullmatch(cell)
    signs = found["sign"] + found["late_sign"] + found["last_sign"] if found else ""
    if not found or signs not in ("", "+", "-", "\N{MINUS SIGN}", "()"):
        problem = "has another decimal mark than the rest" if not found and is_number(cell) else "is not a number"
        raise CellError(index, f"{cell[:40]!r} {problem}. Correct or empty the cell")
    whole = _NOT_DIGIT.sub("", found["whole"])
    size = float(f"0{whole}.{found['fraction'] or ''}{found['exponent'] or ''}")
    return size if signs in ("", "+") else -size


def _long_integers(cells: list[str], rounded: Array) -> Array:
    try:
        return np.array(cells, dtype=np.int64)
    except (ValueError, OverflowError):
        return rounded


def _style(cells: list[str], decimal: str, gap: str) -> Style:
    found = [match for cell in some_of(cells, 16) if (match := _NUMBER[decimal].fullmatch(cell.strip()))]
    if not found:
        return Style(decimal, gap=gap)
    counts = {len(match["fraction"] or "") for match in found}
    is_fixed = len(counts) == 1 and not any(match["exponent"] for match in found)
    return Style(
        decimal,
        places=max(counts) if is_fixed else None,
        bare_wholes=not any(match["fraction"] == "0" for match in found),
        prefix=found[0]["prefix"] or "",
        suffix=found[0]["suffix"] or "",
        gap=gap,
    )
