"""CSV and TSV signals: a row for each sample and a column for each channel.

All that is not a channel is kept in `metadata["csv"]`, and written back where it stood.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array, whole
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io.tabular.columns import Columns
from pcadenoise.io.tabular.dialect import Dialect, read_delimited
from pcadenoise.io.tabular.numbers import END, Numbers, Style
from pcadenoise.io.tabular.packing import pack, unpack

CELLS_AT_ONCE = 200_000  # turned into text
_TIME = re.compile(r"(time|timestamp|datetime|date)\s*($|[(\[/]|_[mnu]?s$)", re.IGNORECASE)
_TIME_IF_RISING = re.compile(
    r"time|date|zeit|temps\b|epoch|elapsed|\b(t|m?s|secs?|seconds|millis|index|sample|frame)(\b|_)",
    re.IGNORECASE,
)
_LABEL = re.compile(r"(id|label|class|event|marker|trigger)s?$", re.IGNORECASE)


def read(
    path: Path,
    *,
    exclude: Sequence[str] = (),
    columns: Sequence[str] = (),
    encoding: str | None = None,
) -> Data:
    """The file's channels: int64 if all are written as whole numbers, else float64."""
    sheet, dialect = read_delimited(path, encoding)
    table = Columns.of_sheet(sheet)
    channels = table.data(table.places(columns), table.places(exclude), _is_time_or_label)
    others = [place for place in range(len(sheet.columns)) if place not in channels]
    is_tsv = path.suffix.lower() == ".tsv"
    metadata = {
        "channel_names": [table.name(place) for place in channels],
        "passed_through": [
            table.name(place) for place in others if sheet.names[place] or sheet.columns[place].strip(END)
        ],
        "notes": sheet.notes(),
        "csv": {
            "dialect": {**asdict(dialect), "quoted_columns": list(dialect.quoted_columns)},
            "is_tsv": is_tsv,
            "head": sheet.head,
            "asides": [[before, row] for before, row in sheet.asides],
            "columns": [
                {"style": vars(channels[place].style)} if place in channels else pack(column)
                for place, column in enumerate(sheet.columns)
            ],
        },
    }
    return Data(np.stack([numbers.values for numbers in channels.values()], axis=1), "TC", metadata)


def objection(data: Data) -> str | None:
    """What keeps the data out of a CSV file, if anything."""
    along = [letter for letter in data.axes if letter not in "CS"]
    return None if len(along) == 1 else "anything but a signal"


def write(path: Path, data: Data) -> None:
    """Write the signal as its file was written, or as a plain table if it came from no CSV."""
    samples = whole(data.samples)
    samples = samples.T if data.axes[0] in "CS" else samples
    samples = samples.reshape(len(samples), -1)
    is_tsv = path.suffix.lower() == ".tsv"
    source = data.metadata.get("csv") or _plain_source(samples.shape[1], is_tsv)
    dialect = Dialect(**source["dialect"])
    if source["is_tsv"] != is_tsv or not dialect.head:
        dialect = _converted(dialect, source, is_tsv)
    with path.open("w", encoding=dialect.encoding, newline="") as file:
        file.write(dialect.head)
        for lines in _body(samples, source, dialect):
            file.write(dialect.line_end.join([*lines, ""]))


def _is_time_or_label(place: int, heading: str, numbers: Numbers) -> bool:
    if _TIME.match(heading) or (numbers.values.dtype.kind == "i" and _LABEL.match(heading)):
        return True
    return numbers.is_clock() or (numbers.is_rising() and (place == 0 or bool(_TIME_IF_RISING.search(heading))))


def _plain_source(channels: int, is_tsv: bool) -> dict[str, Any]:
    return {
        "dialect": {"separator": "\t" if is_tsv else ","},
        "is_tsv": is_tsv,
        "head": [[f"channel {number + 1}" for number in range(channels)]],
        "asides": [],
        "columns": [{"style": {}}] * channels,
    }


def _converted(dialect: Dialect, source: dict[str, Any], is_tsv: bool) -> Dialect:
    """The dialect with the separator that a change of extension asks for, and a head to match."""
    if source["is_tsv"] != is_tsv:
        dialect = replace(dialect, separator="\t" if is_tsv else ",")
    return replace(dialect, head="".join(dialect.line(row) + dialect.line_end for row in source["head"]))


def _body(samples: Array, source: dict[str, Any], dialect: Dialect) -> Iterator[list[str]]:
    """The lines below the head, a run at a time."""
    columns = _sources_of_cells(samples, source["columns"])
    quoted = set(dialect.quoted_columns)
    separator = dialect.separator + dialect.padding
    asides = list(reversed(source["asides"]))
    step = max(64, CELLS_AT_ONCE // len(columns))
    for start in range(0, len(samples), step):
        rows = slice(start, start + step)
        cells = [
            dialect.quoted(style.write(column[rows]) if style else column[rows], always=place in quoted)
            for place, (column, style) in enumerate(columns)
        ]
        lines = list(map(separator.join, zip(*cells, strict=True)))
        inserted = 0
        while asides and asides[-1][0] < start + len(cells[0]):
            before, row = asides.pop()
            lines.insert(before - start + inserted, dialect.line(row))
            inserted += 1
        yield lines
    yield [dialect.line(row) for _, row in reversed(asides)]


def _sources_of_cells(samples: Array, columns: list[Any]) -> list[tuple[Any, Style | None]]:
    """For each column of the file, a channel with its style or the cells that pass through."""
    channels = iter(samples.T)
    sources: list[tuple[Any, Style | None]] = [
        (next(channels, ()), Style(**column["style"])) if "style" in column else (unpack(column), None)
        for column in columns
    ]
    if next(channels, None) is not None or any(len(cells) != len(samples) for cells, _ in sources):
        raise PcaDenoiseError(
            "the samples no longer have the shape of the table that they came from. "
            "Write the samples alone, without their metadata"
        )
    return sources
