"""What an experiment runs, and the TOML file that says so."""

import dataclasses
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pcadenoise.core.data import ChannelAxis
from pcadenoise.core.errors import OptionError, check_count
from pcadenoise.jobs.experiment.methods import TOP_K, Method, StageChoice, chosen_stage
from pcadenoise.noise.simulate import parse_noise
from pcadenoise.stages.discovery import read_toml
from pcadenoise.stages.projection import Patches, Truncate

PATH_LISTS = ("inputs", "references")
LISTS = (*PATH_LISTS, "noise", "methods", "k", "patch", "stages", "exclude", "columns")
READING = ("channel_axis", "exclude", "columns", "encoding")
RECORDS = ("versions", "checksums")  # tables that a finished experiment adds to its settings file


@dataclass(frozen=True)
class Settings:
    """Every input meets every `noise` and every method; top-k is run at every `k` and `patch`.

    With `references`, one clean file for each input, the inputs are noisy already and no noise is added.
    A method is "top-k", a preset or a stage. `stages` run after each method, and their measures join the results.
    A stage is given as itself, as its name, or as a mapping of its `name` and options.
    """

    inputs: Sequence[str | Path] = ()
    references: Sequence[str | Path] = ()
    noise: Sequence[str] = ()
    seed: int = 0
    methods: Sequence[StageChoice] = (TOP_K, "default", "non-local-means")
    k: Sequence[int | Literal["auto"]] = (2, 5, 10, 20, 40)
    patch: Sequence[int | Sequence[int]] = ()
    stages: Sequence[StageChoice] = ()
    channel_axis: ChannelAxis = "auto"
    exclude: Sequence[str] = ()
    columns: Sequence[str] = ()
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name in LISTS:
            given = getattr(self, name)
            values = given if isinstance(given, list | tuple | range) else [given]
            distinct = [value for index, value in enumerate(values) if value not in values[:index]]
            object.__setattr__(self, name, tuple(values if name in PATH_LISTS else distinct))
        self._check()

    @property
    def reading(self) -> dict[str, Any]:
        """The options with which the files are read."""
        return {name: getattr(self, name) for name in READING}

    def to_toml(self, folder: Path | None, **records: Mapping[str, str]) -> str:
        """The text of a settings file in `folder`, to which its paths are relative. With None they stay as they are."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        for name in PATH_LISTS:
            values[name] = [_seen_from(folder, Path(path)) for path in values[name]]
        values["channel_axis"] = {None: "none", "auto": None}.get(values["channel_axis"], values["channel_axis"])
        lines = [f"{name} = {_toml(value)}" for name, value in values.items() if value not in (None, (), [])]
        for title, record in records.items():
            lines += ["", f"[{title}]", *(f"{_toml(key)} = {_toml(value)}" for key, value in record.items())]
        return "\n".join([*lines, ""])

    def _check(self) -> None:
        if not self.inputs or not self.methods or not self.k:
            raise OptionError("an experiment needs at least one input, one method and one k")
        if self.references and self.noise:
            raise OptionError("give either noise to add, or references for inputs that are noisy already; not both")
        if self.references and len(self.references) != len(self.inputs):
            raise OptionError(f"{len(self.inputs)} input(s) need as many references, not {len(self.references)}")
        check_count("seed", self.seed, least=0)
        for recipe in self.noise:
            parse_noise(recipe)
        for k in self.k:
            Truncate(k)
        for size in self.patch:
            Patches(size)
        for method in self.methods:
            Method.of(method)
        for stage in self.stages:
            chosen_stage(stage)


def read_settings(path: str | Path) -> dict[str, Any]:
    """The arguments of `Settings` that a TOML file gives. Its paths are relative to the file."""
    known = [field.name for field in dataclasses.fields(Settings)]
    given = {name.replace("-", "_"): value for name, value in read_toml(path).items() if name not in RECORDS}
    for name in given.keys() - known:
        raise OptionError(f"{path} has the unknown setting '{name}'; the settings are {', '.join(known)}")
    for name in given.keys() & PATH_LISTS:
        listed = given[name] if isinstance(given[name], list) else [given[name]]
        given[name] = [Path(path).parent / str(entry) for entry in listed]
    if given.get("channel_axis") == "none":
        given["channel_axis"] = None
    return given


def _seen_from(folder: Path | None, path: Path) -> Path:
    return Path(os.path.relpath(path.parent.resolve(), folder.resolve()), path.name) if folder else path


def _toml(value: Any) -> str:
    if dataclasses.is_dataclass(value):  # a stage
        options = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        value = {"name": f"{type(value).__module__}:{type(value).__qualname__}", **options}
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items() if item is not None) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    # TOML's strings, numbers and booleans are written as JSON's are.
    return json.dumps(value.as_posix() if isinstance(value, Path) else value, ensure_ascii=False, default=str)
