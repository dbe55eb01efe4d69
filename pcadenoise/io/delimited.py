"""CSV and TSV signals: a row for each sample and a column for each channel, or a spectrum in each row.

All that is not a channel is kept in `metadata["csv"]`, and written back where it stood.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array, whole
from pcadenoise.core.columns import is_label, measured_columns, spectrum_columns
from pcadenoise.core.data import ChannelAxis, Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.layout import MAX_CHANNELS
from pcadenoise.io.tabular.columns import Columns
from pcadenoise.io.tabular.dialect import BYTE_ORDER_MARK, Dialect, read_delimited
from pcadenoise.io.tabular.numbers import END, Style
from pcadenoise.io.tabular.options import TextOptions
from pcadenoise.io.tabular.packing import pack, unpack
from pcadenoise.io.tabular.sheet import is_blank

CELLS_AT_ONCE = 200_000  # turned into text


def read(
    path: Path,
    *,
    exclude: Sequence[str] = (),
    columns: Sequence[str] = (),
    encoding: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    channel_axis: ChannelAxis = "auto",
) -> Data:
    """The file's measurements, laid out as in the file: int64 if all are written as whole numbers, else float64."""
    sheet, dialect = read_delimited(path, TextOptions(encoding, header, decimal, separator))
    table = Columns.of_sheet(sheet)
    channels = table.data(table.places(columns), table.places(exclude), partial(_measurements, channel_axis))
    values = {place: numbers.values for place, numbers in channels.items()}
    samples = np.stack(list(values.values()), axis=1)
    # With too many spectra to be channels, the wavelengths are the channels; PCA finds the same components.
    in_rows = channel_axis == "auto" and len(samples) <= MAX_CHANNELS and bool(spectrum_columns(sheet.names, values))
    others = [place for place in range(len(sheet.columns)) if place not in channels]
    is_tsv = path.suffix.lower() == ".tsv"
    metadata = {
        "channel_names": (
            [f"row {sheet.row_number(index)}" for index in range(len(samples))]
            if in_rows or channel_axis in (0, -2)
            else [table.name(place) for place in channels]
        ),
        "passed_through": [
            table.name(place) for place in others if sheet.names[place] or sheet.columns[place].strip(END)
        ],
        "notes": sheet.notes() + ["Each row is a spectrum (if not: --channel-axis 1)."] * in_rows,
        "csv": {
            "dialect": {**asdict(dialect), "quoted_columns": list(dialect.quoted_columns)},
            "is_tsv": is_tsv,
            "head": sheet.head,
            **({} if sheet.header_index == _last_index(sheet.head) else {"header_index": sheet.header_index}),
            "asides": [[before, row] for before, row in sheet.asides],
            "columns": [
                {"style": vars(channels[place].style)} if place in channels else pack(column)
                for place, column in enumerate(sheet.columns)
            ],
        },
    }
    return Data(samples, "CT" if in_rows else "TC", metadata)


def strip(metadata: dict[str, Any]) -> dict[str, Any]:
    """The metadata less the file's titles and footer. The header stays, and so do rows of units below it."""
    source = metadata["csv"]
    rows, dialect = source["head"], Dialect(**source["dialect"])
    header_index = source.get("header_index", _last_index(rows))
    head = [] if header_index is None else [rows[header_index]]
    if header_index is not None:
        head += [row for row in rows[header_index + 1 :] if len(row) == len(head[0]) and not is_blank(row[1:])]
    text = BYTE_ORDER_MARK * dialect.head.startswith(BYTE_ORDER_MARK) + _lines(head, dialect)
    stripped = {
        "dialect": source["dialect"] | {"head": dialect.head if head == rows else text},
        "head": head,
        "header_index": 0 if head else None,
        "asides": [[before, row] for before, row in source["asides"] if is_blank(row)],
    }
    return metadata | {"csv": source | stripped}


def objection(data: Data) -> str | None:
    """What keeps the data out of a CSV file, if anything."""
    along = [letter for letter in data.axes if letter not in "CS"]
    return None if len(along) == 1 or ("csv" in data.metadata and len(data.axes) == 2) else "anything but a signal"


def write(path: Path, data: Data) -> None:
    """Write the signal as its file was written, or as a plain table if it came from no CSV."""
    samples = whole(data.samples)
    width = sum("style" in column for column in data.metadata.get("csv", {}).get("columns", []))
    if data.axes[0] in "CS" and samples.shape[-1] != width:  # a file's rows stay rows, even as channels
        samples = samples.T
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


def _measurements(channel_axis: ChannelAxis, headings: Sequence[str], numeric: Mapping[int, Array]) -> list[int]:
    """The columns to work on. Where the columns are no channels, their values say nothing of flags or codes."""
    if spectrum := spectrum_columns(headings, numeric):
        return spectrum
    if channel_axis in (0, -2, None):
        return [place for place, values in numeric.items() if not is_label(headings, place, values)] or list(numeric)
    return measured_columns(headings, numeric)


def _last_index(head: list[list[str]]) -> int | None:
    """Where the header is, unless the metadata say otherwise."""
    return len(head) - 1 if head else None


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
    return replace(dialect, head=_lines(source["head"], dialect))


def _lines(rows: list[list[str]], dialect: Dialect) -> str:
    return "".join(dialect.line(row) + dialect.line_end for row in rows)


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
