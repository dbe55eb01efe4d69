"""An experiment's settings as text that runs it again: a TOML file, or a call in Python."""

import dataclasses
import json
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pcadenoise.core.errors import OptionError
from pcadenoise.jobs.experiment.functions import find_function, name_of
from pcadenoise.jobs.experiment.settings import SOURCE_LISTS, Settings, is_path
from pcadenoise.pipeline import Stage
from pcadenoise.stages.discovery import read_toml, stage_options

RECORDS = ("versions", "checksums")  # tables that a finished experiment adds to its settings file


def read_settings(path: str | Path) -> dict[str, Any]:
    """The arguments of `Settings` that a TOML file gives. Its paths are relative to the file."""
    known = [field.name for field in dataclasses.fields(Settings)]
    given = {name.replace("-", "_"): value for name, value in read_toml(path).items() if name not in RECORDS}
    for name in given.keys() - known:
        raise OptionError(f"{path} has the unknown setting '{name}'; the settings are {', '.join(known)}")
    for name in given.keys() & SOURCE_LISTS:
        listed = given[name] if isinstance(given[name], list) else [given[name]]
        given[name] = [Path(path).parent / str(entry) for entry in listed]
    if given.get("channel_axis") == "none":
        given["channel_axis"] = None
    return given


def settings_text(settings: Settings, folder: Path | None, **records: Mapping[str, str]) -> str:
    """A settings file for `folder`, to which its paths are relative. With None it names no folders."""
    values: dict[str, Any] = vars(settings) | {"modules": sorted(set(_module_folders(settings))) if folder else ()}
    for name in SOURCE_LISTS:
        values[name] = [_seen_from(folder, Path(source)) for source in values[name] if is_path(source)]
    values["channel_axis"] = {None: "none", "auto": None}.get(values["channel_axis"], values["channel_axis"])
    lines = [f"{name} = {_toml(value)}" for name, value in values.items() if value not in (None, (), [])]
    for title, record in records.items():
        lines += ["", f"[{title}]", *(f"{_toml(key)} = {_toml(value)}" for key, value in record.items())]
    return "\n".join([*lines, ""])


def fits_a_file(settings: Settings) -> bool:
    """Whether a settings file can say it all: not if it holds arrays, or code that only the running program has."""
    is_named = all(map(_is_importable, (*settings.methods, *settings.stages)))
    return is_named and all(map(is_path, (*settings.inputs, *settings.references)))


def python_call(settings: Settings) -> tuple[str, list[str]]:
    """The call that runs the experiment, and the variables in it, which stand for what cannot be written out."""
    arguments, variables = [], []
    for field in dataclasses.fields(Settings):
        name, value = field.name, getattr(settings, field.name)
        if name in SOURCE_LISTS:
            is_needed, is_literal = bool(value) and name != "modules", False
        else:
            is_needed, is_literal = value != field.default, _is_literal(value)
        if is_needed:
            arguments.append(
                f"    {name}={(list(value) if isinstance(value, tuple) else value)!r},"
                if is_literal
                else f"    {name}={name},"
            )
            variables += [] if is_literal else [name]
    return "\n".join(["import pcadenoise as pca", "", "experiment = pca.run_experiment(", *arguments, ")"]), variables


def _is_literal(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return all(map(_is_literal, value.values() if isinstance(value, Mapping) else value))
    return type(value) in (str, int, float, bool, type(None))


def _is_importable(choice: Any) -> bool:
    """Whether another program could load a method or a stage from the way that it is written."""
    written = _written(choice)
    name = written["name"] if isinstance(written, Mapping) else written
    is_found = isinstance(choice, Stage) or not callable(choice) or find_function(name) is choice
    return is_found and _is_literal(written) and not name.startswith("__main__:") and "<" not in name


def _written(choice: Any) -> Any:
    """A method or a stage as a name, or as a mapping of its name and options."""
    if isinstance(choice, Stage):
        options = {name: getattr(choice, name) for name in stage_options(type(choice))}
        return {"name": f"{type(choice).__module__}:{type(choice).__qualname__}", **options}
    return f"{getattr(choice, '__module__', '__main__')}:{name_of(choice)}" if callable(choice) else choice


def _module_folders(settings: Settings) -> Iterator[Path]:
    """The folders from which the user's own modules were imported."""
    libraries = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    for written in map(_written, (*settings.methods, *settings.stages)):
        module, colon, _ = (written["name"] if isinstance(written, Mapping) else written).partition(":")
        package = module.partition(".")[0]
        file = getattr(sys.modules.get(package), "__file__", None)
        if colon and file and package not in ("pcadenoise", "__main__"):
            folder = Path(file).parents[Path(file).stem == "__init__"]
            if not any(map(folder.is_relative_to, libraries)):
                yield folder


def _seen_from(folder: Path | None, path: Path) -> Path:
    if folder is None:
        return Path(path.name)
    return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve()))


def _toml(value: Any) -> str:
    value = _written(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items() if item is not None) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    # TOML's strings, numbers and booleans are written as JSON's are.
    return json.dumps(value.as_posix() if isinstance(value, Path) else value, ensure_ascii=False, default=str)
