"""The methods that an experiment compares, each as a pipeline from noisy data to a result."""

import inspect
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from pcadenoise.core.errors import OptionError
from pcadenoise.core.excerpt import central_region
from pcadenoise.core.tiles import Tiled
from pcadenoise.jobs.experiment.functions import Function, find_function, name_of
from pcadenoise.pipeline import MissingPartError, Pipeline, Run, Stage
from pcadenoise.stages.analysis import Then
from pcadenoise.stages.baselines import Baseline
from pcadenoise.stages.denoising import PRESETS
from pcadenoise.stages.discovery import load_stage, stage_targets
from pcadenoise.stages.measures import VarianceLost
from pcadenoise.stages.noise import EstimateNoise
from pcadenoise.stages.patches import Patches, PatchSize
from pcadenoise.stages.projection import Fit, Reconstruct, Truncate

StageChoice: TypeAlias = Stage | str | Mapping[str, Any]
MethodChoice: TypeAlias = StageChoice | Callable[..., Any]
Rank: TypeAlias = int | Literal["auto"]

SAMPLE_SIDES = {1: 4096, 2: 96, 3: 24}  # by axes of space: quick to denoise
TOP_K = "top-k"
BUILT_IN = {
    TOP_K: "Projects every overlapping patch on the same k components, as `denoise -k` does.",
    "fast": "Shrinks groups of similar patches along their own components: the quickest preset of `denoise`.",
    "default": "Shrinks groups of similar patches along their own components, as `denoise` does with no options.",
    "best": "Shrinks groups of similar patches along their own components: the most thorough preset of `denoise`.",
    "non-local-means": "scikit-image's. Averages the samples whose surroundings look alike.",
    "wavelet": "scikit-image's. Shrinks small wavelet coefficients towards zero (BayesShrink).",
    "total-variation": "scikit-image's. Finds data near the input with little variation, which flattens small detail.",
}


@dataclass(frozen=True)
class Variant:
    """A method at one point of the grid. `misfit` says why it cannot run on the data, if it cannot."""

    method: str
    label: str
    pipeline: Pipeline
    misfit: str | None = None


@dataclass(frozen=True)
class Method:
    """A stage to try, or with none, top-k projection."""

    name: str
    stage: Stage | None
    explanation: str

    @property
    def stages(self) -> list[Stage]:
        return [self.stage] if self.stage else []

    @classmethod
    def of(cls, choice: MethodChoice) -> "Method":
        if isinstance(choice, Stage):
            return cls(repr(choice), choice, _explain(choice))
        if inspect.isclass(choice):
            raise OptionError(f"a method is a function or a stage, not a class; give {choice.__name__}()")
        if callable(choice):
            return cls(name_of(choice), Function(choice), _explain(choice))
        name, options = _name_and_options(choice)
        if callable(given := options.pop("function", None)):
            return cls(name, Function(given, options), _explain(given))
        settings = ", ".join(f"{option}={value}" for option, value in options.items())
        label = f"{name}({settings})" if settings else name
        if name == TOP_K:
            if options:
                raise OptionError(f"{TOP_K} takes no options of its own; set k and patch for the whole experiment")
            return cls(name, None, BUILT_IN[name])
        if function := find_function(name):
            return cls(label, Function(function, options), _explain(function))
        if name not in PRESETS and ":" not in name and name not in stage_targets():
            raise OptionError(f"there is no method '{name}'; choose from {', '.join(BUILT_IN)}, or name a stage")
        stage = load_stage("denoise", **options | {"preset": name}) if name in PRESETS else load_stage(name, **options)
        return cls(label, stage, BUILT_IN.get(name) or _explain(stage))

    def builds_on_projection(self, run: Run) -> bool:
        """Whether it needs scores or a result, found by trying it on the middle of a run whose noise is known.

        That also loads whatever it needs before any clock starts.
        """
        if self.stage is None or isinstance(self.stage, Function):
            return self.stage is None
        space = run.data.space
        middle = central_region(run.data, tuple(min(extent, SAMPLE_SIDES[len(space)]) for extent in space))
        sample = run.replace(data=Tiled.of(run.data.read(middle)), reference=Tiled.of(run.reference.read(middle)))
        try:
            done: object = self.stage(sample)
        except MissingPartError:
            return True
        if isinstance(done, np.ndarray | Tiled):
            return False
        if not isinstance(done, Run) or not done.has("result"):
            raise OptionError(f"method '{self.name}' must return run.replace(result=...); a measure goes in --stage")
        done.result.persist()
        return False

    def alone(self, true_sigma: float | None) -> Variant:
        """The baselines cannot find the noise level, so they are told it. Everything else runs blind."""
        noise = EstimateNoise(true_sigma if isinstance(self.stage, Baseline) else None)
        return Variant(self.name, self.name, Pipeline([noise, *self.stages]))

    def projection(self, run: Run, k: Rank, patch: PatchSize) -> Variant:
        """Top-k, followed by the stage."""
        noise = [EstimateNoise()] if k == "auto" else []
        stages = [*noise, Patches(patch, overlap=True), Fit(), Truncate(k), Reconstruct(), VarianceLost()]
        asked = (patch,) * len(run.data.space) if isinstance(patch, int) else patch
        label = f"{self.name}, k={k}" + (
            f", patch {asked if asked == 'whole' else '×'.join(map(str, asked))}" if asked else ""
        )
        *grid, length = Patches(patch, overlap=True)(run).patches.shape
        most, what = min((length, "the patches have only {} values"), (math.prod(grid), "there are only {} patches"))
        misfit = what.format(most) if isinstance(k, int) and k > most else None
        return Variant(self.name, label, Pipeline([*stages, Then(self.stages)]), misfit)


def chosen_methods(choices: Sequence[MethodChoice]) -> list[Method]:
    """The methods, with a number after each name that is taken already, as those of two lambdas would be."""
    methods, seen = [], Counter[str]()
    for method in map(Method.of, choices):
        seen[method.name] += 1
        methods.append(replace(method, name=numbered(method.name, seen[method.name])))
    return methods


def numbered(name: str, occurrence: int) -> str:
    return name if occurrence == 1 else f"{name} ({occurrence})"


def chosen_stage(choice: StageChoice) -> Stage:
    if isinstance(choice, Stage):
        return choice
    name, options = _name_and_options(choice)
    return load_stage(name, **options)


def _explain(code: Any) -> str:
    """The first line of its docstring. A dataclass that has none is given its signature instead."""
    code = getattr(code, "func", code)
    line = inspect.cleandoc(code.__doc__ or "").partition("\n")[0]
    return line if line and not line.startswith(f"{type(code).__name__}(") else "Your own."


def _name_and_options(choice: str | Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    options = dict(choice) if isinstance(choice, Mapping) else {"name": choice}
    if not isinstance(name := options.pop("name", None), str):
        raise OptionError(f"a method or stage is a name, or a table with a name and options; not {choice!r}")
    return name, options
