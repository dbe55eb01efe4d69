"""Result sheets: CSV files in which a user's text stays text."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pcadenoise import io

FORMULA_SIGNS = ("=", "+", "-", "@")


def as_text(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_SIGNS):
        return f"'{cell}"
    return cell


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a sheet whole or not at all. None is an empty cell; floats keep every digit."""
    with (
        io.whole_or_nothing(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(as_text, header))
        writer.writerows(map(as_text, row) for row in rows)


def write_records(path: Path, records: Sequence[Mapping[str, object]]) -> None:
    """Write a row for each record, and a column for every key that any of them has."""
    header = list(dict.fromkeys(key for record in records for key in record))
    write_csv(path, header, ([record.get(key) for key in header] for record in records))
