"""Excel workbooks, through the optional openpyxl."""

import warnings
from datetime import datetime
from pathlib import Path

from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io.tabular.header import Row, opening_rows, typical_rows
from pcadenoise.io.tabular.numbers import THREE_PLACES
from pcadenoise.io.tabular.options import TextOptions
from pcadenoise.io.tabular.sheet import Sheet, read_sheet


def read_workbook(path: Path, name: str | None, options: TextOptions) -> tuple[Sheet, list[str]]:
    """The sheet called `name`, or else the first with a table of numbers; and notes on which."""
    try:
        import openpyxl
    except ImportError:
        raise PcaDenoiseError("reading .xlsx needs an extra: pip install 'pcadenoise[xlsx]'") from None

    with warnings.catch_warnings(), path.open("rb") as file:
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it drops
        worksheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        titles = [worksheet.title for worksheet in worksheets]
        if name is not None and name not in titles:
            raise PcaDenoiseError(f"no sheet is called {name!r}. There are: {', '.join(titles)}")
        for worksheet in worksheets:
            if name not in (None, worksheet.title):
                continue
            worksheet.reset_dimensions()  # some programs record a wrong size
            rows = _rectangle([[_text(value, options.decimal or ".") for value in row] for row in worksheet.values])
            if name or _holds_table(rows):
                note = f"Read the sheet {worksheet.title!r}; --sheet picks another."
                return read_sheet(iter(rows), None, options), [note] if len(titles) > 1 else []
    raise PcaDenoiseError(
        "no sheet holds rows of numbers. If they are formulas, open and save the workbook "
        "so that it holds their results"
    )


def _holds_table(rows: list[Row]) -> bool:
    typical = typical_rows(opening_rows(iter(rows)))
    return len(typical) > 1 and len(typical[0]) > 1


def _text(value: object, decimal: str) -> str:
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, float):
        # A true number must not look like typed thousands.
        return (f"{value:.4f}" if THREE_PLACES.fullmatch(str(value)) else str(value)).replace(".", decimal)
    return "" if value is None else str(value)


def _rectangle(rows: list[Row]) -> list[Row]:
    """The rows at one width, less the empty columns at the left and right."""
    used = {place for row in rows for place, cell in enumerate(row) if cell}
    left, right = min(used, default=0), max(used, default=0) + 1
    return [(row + [""] * (right - len(row)))[left:right] for row in rows]
