"""What an experiment runs."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from pcadenoise.core.data import ChannelAxis
from pcadenoise.core.errors import OptionError, check_count
from pcadenoise.jobs.experiment.methods import TOP_K, MethodChoice, StageChoice, chosen_methods, chosen_stage, numbered
from pcadenoise.jobs.experiment.thinning import THINNING
from pcadenoise.noise.simulate import parse_noise
from pcadenoise.stages.patches import Patches, PatchSize
from pcadenoise.stages.projection import Truncate

SOURCE_LISTS = ("inputs", "references", "modules")
OPTION_LISTS = ("noise", "methods", "k", "patch", "stages", "exclude", "columns")
READING = ("channel_axis", "exclude", "columns", "encoding", "header", "decimal", "separator")


@dataclass(frozen=True)
class Settings:
    """What an experiment runs: every input meets every noise and every method.

    Parameters
    ----------
    inputs : list or dict of arrays or paths
        A dict's keys name them.
    references : list or dict of arrays or paths
        The clean version of each input. The inputs are then noisy already, and no noise is added.
    noise : list of str
        Recipes such as "gaussian:25", or "thinning" for inputs that are photon counts.
    seed : int
        Of the noise.
    methods : list or dict
        "top-k", presets, stages, or functions from a noisy array to a denoised one. A dict names functions.
        A stage or function may also be given as its name, or as a mapping of its `name` and options.
    k, patch : list
        Top-k is run at every one of both.
    stages : list
        They run after each method, and their measures join the results.
    channel_axis, exclude, columns, encoding, header, decimal, separator
        As for `pcadenoise.read`.
    modules : list of paths
        Folders that hold the modules of methods and stages, if they are not installed.
    names : list of str
        Of the inputs; by default their files' names.

    Examples
    --------
    >>> from pcadenoise.jobs.experiment import Settings
    >>> Settings({"ramp": np.arange(100.0)}, noise="gaussian:5", methods=["fast", np.round]).input_names
    ['ramp']
    """

    inputs: Any = ()
    references: Any = ()
    noise: Sequence[str] = ()
    seed: int = 0
    methods: Sequence[MethodChoice] = (TOP_K, "default", "non-local-means")
    k: Sequence[int | Literal["auto"]] = (2, 5, 10, 20, 40)
    patch: Sequence[PatchSize] = ()
    stages: Sequence[StageChoice] = ()
    channel_axis: ChannelAxis = "auto"
    exclude: Sequence[str] = ()
    columns: Sequence[str] = ()
    encoding: str | None = None
    header: bool | None = None
    decimal: str | None = None
    separator: str | None = None
    modules: Sequence[str | Path] = ()
    names: Sequence[str] = ()

    def __post_init__(self) -> None:
        given = vars(self) | self._without_mappings()
        for name in (*SOURCE_LISTS, *OPTION_LISTS, "names"):
            values = given[name] if isinstance(given[name], list | tuple | range) else [given[name]]
            if name in OPTION_LISTS:
                values = [value for index, value in enumerate(values) if value not in values[:index]]
            object.__setattr__(self, name, tuple(values))
        folders = [str(Path(folder).resolve()) for folder in self.modules]
        sys.path += [folder for folder in folders if folder not in sys.path]  # last, so that they shadow nothing
        self._check()

    @property
    def reading(self) -> dict[str, Any]:
        """The options with which the files are read."""
        return {name: getattr(self, name) for name in READING}

    @property
    def input_names(self) -> list[str]:
        """A different name for each input."""
        own = [Path(each).name if is_path(each) else f"array {at}" for at, each in enumerate(self.inputs, 1)]
        names, seen = [], Counter[str]()
        for name in self.names or own:
            seen[name] += 1
            names.append(numbered(name, seen[name]))
        return names

    def _without_mappings(self) -> dict[str, Any]:
        """The lists that stand for the fields which were given as mappings from names."""
        lists: dict[str, Any] = {}
        if isinstance(self.inputs, Mapping):
            lists |= {"inputs": [*self.inputs.values()], "names": [*map(str, self.inputs)]}
        if isinstance(self.references, Mapping):
            if not isinstance(self.inputs, Mapping) or self.inputs.keys() != self.references.keys():
                raise OptionError("references that are named need inputs of the same names")
            lists["references"] = [self.references[name] for name in self.inputs]
        if isinstance(self.methods, Mapping) and all(map(callable, self.methods.values())):
            lists["methods"] = [{"name": str(name), "function": each} for name, each in self.methods.items()]
        return lists

    def _check(self) -> None:
        if not self.inputs or not self.methods or not self.k:
            raise OptionError("an experiment needs at least one input, one method and one k")
        if self.references and self.noise:
            raise OptionError("give either noise to add, or references for inputs that are noisy already; not both")
        for name in ("references", "names"):
            if (count := len(getattr(self, name))) not in (0, len(self.inputs)):
                raise OptionError(f"{len(self.inputs)} input(s) need as many {name}, not {count}")
        check_count("seed", self.seed, least=0)
        for recipe in self.noise:
            if recipe != THINNING:
                parse_noise(recipe)
        for k in self.k:
            Truncate(k)
        for size in self.patch:
            Patches(size)
        chosen_methods(self.methods)
        for stage in self.stages:
            chosen_stage(stage)


def is_path(source: object) -> bool:
    return isinstance(source, str | PathLike)
