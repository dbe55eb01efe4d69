"""What people and programs see: summaries, JSON, errors and progress. Users' text stays text."""

import json
import logging
import math
import signal
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import TextIOWrapper
from pathlib import Path
from typing import Any, cast

import click

from pcadenoise import PcaDenoiseError


@dataclass(frozen=True)
class Outcome:
    """What became of one input: `figures` for `--json`; a `headline` and labelled `lines` for people."""

    figures: Mapping[str, Any]
    headline: str
    lines: Mapping[str, Any] = field(default_factory=dict)


def show(outcome: Outcome) -> None:
    width = max(map(len, outcome.lines), default=0)
    rows = [f"  {label:<{width}}  {number(value)}" for label, value in outcome.lines.items()]
    click.echo("\n".join(map(printable, [outcome.headline, *rows])), file=sys.stdout)


def show_json(figures: Mapping[str, Any]) -> None:
    click.echo(json.dumps(_plain(figures)), file=sys.stdout)


def show_failure(source: Path | str, error: Exception, as_json: bool) -> None:
    """One line on why an input failed, which names it unless the reason already does."""
    why, name = reason(error), source.name if isinstance(source, Path) else source
    complain(why if name in why else f"{source}: {why}")
    if as_json:
        show_json({"input": source, "error": why})


def complain(message: str) -> None:
    remark(f"Error: {message}")


def remark(message: str) -> None:
    click.echo(printable(message), file=sys.stderr)


def reason(error: BaseException) -> str:
    """Why something failed, in one line."""
    if isinstance(error, MemoryError):
        return "out of memory; TIFF, .npy, WAV and Zarr files are worked through in tiles and need little"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    if isinstance(error, PcaDenoiseError | OSError):
        return str(error)
    place = "".join(f" (in {at.filename}, line {at.lineno})" for at in traceback.extract_tb(error.__traceback__)[-1:])
    return f"unexpected {type(error).__name__}: {error}{place}"


def printable(text: str) -> str:
    """`text` with escape sequences, line breaks and the like spelled out, so that they cannot steer a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def number(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.6g}"
    return f"{value:,}" if type(value) is int else str(value)


def set_up() -> None:
    """Send the package's notices to standard error, and other libraries' chatter nowhere. Heed a closed terminal."""
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, _hang_up)
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="replace")  # not every encoding has × and →
    logging.getLogger().addHandler(logging.NullHandler())
    logging.getLogger("pcadenoise").addHandler(logging.lastResort or logging.StreamHandler())


def _hang_up(number: int, frame: object) -> None:
    """Stop as Ctrl-C does, which removes unfinished outputs."""
    signal.signal(number, signal.SIG_IGN)  # the shell sends a second one, which must not cut the removal short
    raise KeyboardInterrupt


@contextmanager
def progress_bar(label: str) -> Iterator[None]:
    """On a terminal, show how far each pass over the tiles or files has come."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

    from pcadenoise.core.tasks import progress, setting

    name = TextColumn("{task.description}", markup=False)
    columns = SpinnerColumn(), name, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    console = Console(stderr=True, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(printable(label), total=None)
        # Between passes the bar pulses; were it ever full, its clock would stop.
        with setting(progress, lambda done, total: bar.update(task, completed=done % total, total=total)):
            yield


def _plain(value: Any) -> Any:
    """`value` in JSON's own types, in which NaN and infinity are null."""
    if hasattr(value, "tolist"):
        if value.dtype.kind == "f" and (abs(value) < math.inf).all():  # spares a million rows the walk below
            return value.tolist()
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | str | None) else str(value)
