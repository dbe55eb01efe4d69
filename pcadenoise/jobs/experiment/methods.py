"""The methods that an experiment compares, each as a pipeline from noisy data to a result."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from pcadenoise.core.errors import OptionError
from pcadenoise.pipeline import MissingPartError, Pipeline, Run, Stage
from pcadenoise.stages.analysis import Then
from pcadenoise.stages.baselines import Baseline
from pcadenoise.stages.discovery import load_stage, stage_targets
from pcadenoise.stages.measures import VarianceLost
from pcadenoise.stages.noise import EstimateNoise
from pcadenoise.stages.projection import Fit, Patches, Reconstruct, Truncate

StageChoice: TypeAlias = Stage | str | Mapping[str, Any]
Rank: TypeAlias = int | Literal["auto"]
PatchSize: TypeAlias = int | Sequence[int] | None

TOP_K = "top-k"
PRESETS = ("fast", "default", "best")
BUILT_IN = (TOP_K, *PRESETS, "non-local-means", "wavelet", "total-variation")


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

    @classmethod
    def of(cls, choice: StageChoice) -> "Method":
        if isinstance(choice, Stage):
            return cls(repr(choice), choice)
        name, options = _name_and_options(choice)
        if name == TOP_K:
            if options:
                raise OptionError(f"{TOP_K} takes no options of its own; set k and patch for the whole experiment")
            return cls(name, None)
        if name not in PRESETS and ":" not in name and name not in stage_targets():
            raise OptionError(f"there is no method '{name}'; choose from {', '.join(BUILT_IN)}, or name a stage")
        stage = load_stage("denoise", **options | {"preset": name}) if name in PRESETS else load_stage(name, **options)
        settings = ", ".join(f"{option}={value}" for option, value in options.items())
        return cls(f"{name}({settings})" if settings else name, stage)

    def variants(
        self, run: Run, true_sigma: float, ranks: Sequence[Rank], patches: Sequence[PatchSize]
    ) -> Iterator[Variant]:
        """The pipelines to run. `run` is a small sample of the data, with its noise estimated."""
        if self.stage is None or self._builds_on_projection(self.stage, run):
            yield from (self._projection(run, k, patch) for patch in patches or [None] for k in ranks)
        else:
            # The baselines cannot find the noise level, so they are told it. Everything else runs blind.
            noise = EstimateNoise(true_sigma if isinstance(self.stage, Baseline) else None)
            yield Variant(self.name, self.name, Pipeline([noise, self.stage]))

    def _builds_on_projection(self, stage: Stage, run: Run) -> bool:
        """Whether the stage needs scores or a result. Trying it also loads what it needs before any clock starts."""
        try:
            done = stage(run)
        except MissingPartError:
            return True
        if not isinstance(done, Run) or not done.has("result"):
            raise OptionError(f"method '{self.name}' must return run.replace(result=...); a measure goes in --stage")
        done.result.persist()
        return False

    def _projection(self, run: Run, k: Rank, patch: PatchSize) -> Variant:
        stages = [Patches(patch, overlap=True), Fit(), Truncate(k), Reconstruct(), VarianceLost()]
        if self.stage:
            stages += [EstimateNoise(), Then([self.stage])]
        size = Patches(patch)(run).grid.size
        label = f"{self.name}, k={k}" + (f", patch {'×'.join(map(str, size))}" if patch else "")
        length = math.prod(size) * run.data.channels
        misfit = f"the patches have only {length} values" if isinstance(k, int) and k > length else None
        return Variant(self.name, label, Pipeline(stages), misfit)


def chosen_stage(choice: StageChoice) -> Stage:
    if isinstance(choice, Stage):
        return choice
    name, options = _name_and_options(choice)
    return load_stage(name, **options)


def _name_and_options(choice: str | Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    options = dict(choice) if isinstance(choice, Mapping) else {"name": choice}
    if not isinstance(name := options.pop("name", None), str):
        raise OptionError(f"a method or stage is a name, or a table with a name and options; not {choice!r}")
    return name, options
