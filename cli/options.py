"""Options that several commands share, and the types of their values."""

import dataclasses
import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import click

from .batch import Batch
from .reader import Reader

Command: TypeAlias = Callable[..., Any]
Decorator: TypeAlias = Callable[[Command], Command]

PATH = click.Path(path_type=Path, readable=False)


class Parsed(click.ParamType[Any]):
    """A value that `parse` makes from text; `expected` says what to type instead of text that it rejects."""

    def __init__(self, name: str, expected: str, parse: Callable[[str], Any]) -> None:
        self.name, self.expected, self.parse = name, expected, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self.parse(value.strip().lower()) if isinstance(value, str) else value
        except (ValueError, OverflowError):
            self.fail(f"give {self.expected}, not {value!r}.", param, ctx)


def _one_or_many(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else tuple(values)


RANK = Parsed(
    "n|auto",
    "a whole number of components, or auto (for a share of the variance, compress has --variance)",
    lambda text: text if text == "auto" else int(text),
)
PATCH = Parsed(
    "size",
    "a size such as 8 or 4x8x8, or whole",
    lambda text: text if text == "whole" else _one_or_many([*map(int, re.split("[x×,]", text))]),
)
LEVELS = Parsed(
    "s[,s...]", "a number, or one for each channel", lambda text: _one_or_many([*map(float, text.split(","))])
)
AXIS = Parsed(
    "n|none", "an axis number such as -1, or none", lambda t: None if t == "none" else t if t == "auto" else int(t)
)


def bundle(name: str, record: type, *decorators: Decorator) -> Decorator:
    """Add options to a command, which receives them as one dataclass `record` in its argument `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def bundled(**given: Any) -> Any:
            fields = {field.name: given.pop(field.name) for field in dataclasses.fields(record) if field.name in given}
            return command(**given, **{name: record(**fields)})

        decorated: Command = bundled
        for decorator in reversed(decorators):
            decorated = decorator(decorated)
        return decorated

    return decorate


inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=PATH)
output = click.option(
    "-o", "--output", type=click.Path(readable=False), help="The output file or, for several inputs, folder."
)
force = click.option("--force", is_flag=True, help="Replace existing outputs. An input is never replaced.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object per input, and nothing else.")
threads = click.option(
    "--threads", type=click.IntRange(1, 1024), metavar="N", help="Threads to use; by default, one per core."
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster; 'local' starts one.")
exclude = click.option("--exclude", multiple=True, metavar="COLUMN", help="CSV: leave this column alone; repeatable.")
columns = click.option("--columns", multiple=True, metavar="COLUMN", help="CSV: use only this column; repeatable.")
encoding = click.option("--encoding", metavar="NAME", help="CSV: the text encoding, if it is not UTF-8.")
header = click.option("--header/--no-header", default=None, help="CSV: whether the first row names the columns.")
decimal = click.option("--decimal", metavar="MARK", help="CSV: the decimal mark, '.' or ','.")
separator = click.option("--separator", metavar="MARK", help="CSV: what parts the cells, such as ';' or tab.")
channel_axis = click.option("--channel-axis", type=AXIS, default="auto", help="The axis of channels or bands, or none.")
patch = click.option("--patch", type=PATCH, help="The patch size for -k, such as 8 or 4x8x8, or whole.")
basis = click.option(
    "--basis", type=PATH, metavar="FILE", help="For -k: a basis from `fit`, in place of the input's own."
)
jpeg_quality = click.option(
    "--jpeg-quality", type=click.IntRange(1, 100), metavar="Q", help="For JPEG output; by default, the source's."
)
stage = click.option("--stage", "stage_names", multiple=True, metavar="NAME", help="Add a measuring stage; repeatable.")
figures = click.option("--figures", type=PATH, metavar="DIR", help="Also save each figure as a PNG.")
strip = click.option("--strip", is_flag=True, help="Leave out personal metadata, such as EXIF and comments.")

batch = bundle("batch", Batch, inputs, output, force, as_json, threads)
cluster_batch = bundle("batch", Batch, inputs, output, force, as_json, threads, scheduler)
reader = bundle("reader", Reader, channel_axis, exclude, columns, encoding, header, decimal, separator)
