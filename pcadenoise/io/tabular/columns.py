"""Which of a table's columns are data, for signals and tables alike."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io.tabular.numbers import CellError, Numbers
from pcadenoise.io.tabular.sheet import Sheet, listed

# Given the headings, and the numeric columns by place: the places of those that are data.
DataRule = Callable[[Sequence[str], Mapping[int, Array]], list[int]]


@dataclass(frozen=True)
class Columns:
    """A table's columns, whatever they were read from.

    `headings` are empty where the table has none. `numbers(place)` is None for a column of
    text, and raises `CellError` for a numeric one with a bad cell.
    """

    headings: list[str]
    numbers: Callable[[int], Numbers | None]
    row_name: Callable[[int], object]

    @classmethod
    def of_sheet(cls, sheet: Sheet) -> "Columns":
        """The columns of a file."""
        return cls(sheet.names, sheet.numbers, sheet.row_number)

    def name(self, place: int) -> str:
        """What to call a column in results and messages."""
        return self.headings[place] or f"column {place + 1}"

    def places(self, wanted: Sequence[str]) -> set[int]:
        """The columns that a user means."""
        return find_columns([self.name(place) for place in range(len(self.headings))], wanted)

    def data(self, chosen: set[int], left_out: set[int], rule: DataRule) -> dict[int, Numbers]:
        """The data columns by place: those `chosen`, or else those of numbers that the `rule` picks."""
        places = sorted((chosen or set(range(len(self.headings)))) - left_out)
        read = {place: self.checked_numbers(place) for place in places}
        numeric = {place: numbers for place, numbers in read.items() if numbers is not None}
        if chosen and (text := [self.name(place) for place in places if place not in numeric]):
            raise PcaDenoiseError(f"column {text[0]!r} holds no numbers. Take it out of --columns")
        if not numeric:
            raise PcaDenoiseError("no column of numbers is left to work on. Check the file, and --exclude")
        if chosen:
            return numeric
        picked = rule(self.headings, {place: numbers.values for place, numbers in numeric.items()})
        measured = {place: numeric[place] for place in picked}
        return {place: numbers for place, numbers in measured.items() if not numbers.are_codes} or measured

    def checked_numbers(self, place: int) -> Numbers | None:
        """A column's numbers, or an error that says where its bad cell is."""
        try:
            return self.numbers(place)
        except CellError as error:
            raise PcaDenoiseError(
                f"row {self.row_name(error.index)}, column {self.headings[place] or place + 1!r}: "
                f"{error}, or name the column in --exclude"
            ) from None


def find_columns(names: list[str], wanted: Sequence[str]) -> set[int]:
    """The places of columns given by name or by number from 1, singly or with commas between."""
    found: set[int] = set()
    for entry in [wanted] if isinstance(wanted, str) else map(str, wanted):
        for part in [entry] if _matches(names, entry) else entry.split(","):
            if not (matches := _matches(names, part)):
                raise PcaDenoiseError(f"no column is called {part!r}. There are: {listed(names, 20)}")
            found.update(matches)
    return found


def _matches(names: list[str], wanted: str) -> list[int]:
    if wanted in names:
        return [place for place, name in enumerate(names) if name == wanted]
    alike = [place for place, name in enumerate(names) if _folded(name) == _folded(wanted)]
    if not alike and wanted.strip().isdecimal() and 1 <= int(wanted) <= len(names):
        return [int(wanted) - 1]
    return alike


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()
