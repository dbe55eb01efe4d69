"""Stages by name: the built-in ones, other packages' plugins, and `module:Class`. Pipelines from TOML files."""

import dataclasses
import difflib
import inspect
import pkgutil
import tomllib
from collections.abc import Mapping
from importlib.metadata import entry_points
from os import PathLike
from pathlib import Path
from typing import Any

from pcadenoise import stages
from pcadenoise.core.errors import OptionError, PcaDenoiseError
from pcadenoise.pipeline import Pipeline, Stage

PLUGIN_GROUP = "pcadenoise.stages"


def stage_targets() -> dict[str, str]:
    """Each known name with its `module:Class`. No plugin is imported, and none can take a built-in's name."""
    classes = (getattr(stages, name) for name in stages.__all__)
    built_in = {stage.stage_name(): f"{stage.__module__}:{stage.__name__}" for stage in classes}
    plugins = {entry.name: entry.value for entry in entry_points(group=PLUGIN_GROUP) if entry.name not in built_in}
    return built_in | plugins


def find_stage(name: str) -> type[Stage]:
    targets = stage_targets()
    if ":" not in name and name not in targets:
        hints = "".join(f"did you mean '{close}'? " for close in difflib.get_close_matches(name, targets, n=1))
        raise OptionError(f"there is no stage '{name}'; {hints}`pcadenoise stages` lists them")
    try:
        found = pkgutil.resolve_name(targets.get(name, name))
    except Exception as error:  # importing runs other people's code
        raise OptionError(f"stage '{name}' cannot be loaded: {type(error).__name__}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, Stage)) or inspect.isabstract(found):
        raise OptionError(f"'{name}' is not a stage: subclass pcadenoise.Stage and define __call__")
    return found


def stage_options(stage: type[Stage]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(stage).parameters if dataclasses.is_dataclass(stage) else {}


def load_stage(name: str, /, **options: Any) -> Stage:
    """The stage of that name, set up with `options`."""
    stage = find_stage(name)
    known = stage_options(stage)
    for option, value in options.items():
        if option not in known:
            raise OptionError(f"stage '{name}' has no option '{option}'; it takes {', '.join(known) or 'none'}")
        if expected := _mismatch(value, known[option].default):
            raise OptionError(f"stage '{name}': option '{option}' must be {expected}, not {value!r}")
    try:
        return stage(**options)
    except (PcaDenoiseError, TypeError, ValueError) as error:
        raise OptionError(f"stage '{name}': {error}") from error


def read_toml(path: str | PathLike[str]) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise OptionError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise OptionError(f"{path} is not TOML in UTF-8: {error}") from error


def load_pipeline(path: str | PathLike[str]) -> Pipeline:
    """The pipeline of a TOML file: a `[[stage]]` table for each stage, with its `name` and options.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Pipeline

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("steps.toml").write_text('[[stage]]\\nname = "patches"\\nsize = 8')
    >>> pca.load_pipeline("steps.toml")
    Pipeline([Patches(size=8, overlap=False)])
    """
    document = read_toml(path)
    tables = document.pop("stage", None)
    if document or not tables or not isinstance(tables, list):
        stray = "".join(f", and not '{key}'" for key in list(document)[:1])
        raise OptionError(f"{path} must hold a [[stage]] table for each stage{stray}")
    for number, table in enumerate(tables, 1):
        if not isinstance(table, dict) or not isinstance(table.get("name"), str):
            raise OptionError(f'stage {number} of {path} needs a name, such as name = "patches"')
    return Pipeline(load_stage(table.pop("name"), **table) for table in tables)


def _mismatch(value: object, default: object) -> str | None:
    """What an option should be, if `value` is of another sort than its default, as a quoted number is."""
    for sort, words in ((bool, "true or false"), (int | float, "a number"), (str, "text")):
        if isinstance(default, sort):
            return None if isinstance(value, sort) else words
    return None
