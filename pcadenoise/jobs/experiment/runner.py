"""Running the trials of an experiment."""

import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pcadenoise import io
from pcadenoise.core.arrays import Array
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.tasks import progress, setting
from pcadenoise.jobs.experiment.cases import Case, noisy_runs
from pcadenoise.jobs.experiment.journal import Journal, checksum, trial_key, versions
from pcadenoise.jobs.experiment.methods import Method, PatchSize, Variant, chosen_stage
from pcadenoise.jobs.experiment.settings import Settings
from pcadenoise.pipeline import Pipeline, Run
from pcadenoise.stages.analysis import Then
from pcadenoise.stages.measures import Psnr, Ssim
from pcadenoise.stages.noise import EstimateNoise

COLUMNS = ("k", "patch", "psnr", "ssim", "seconds", "variance_lost")
UNLISTED = ("sigma", "noise", "variance_total")  # measures that the case's own figures stand for


@dataclass(frozen=True, eq=False)
class Trial:
    """One variant of a method, tried on one case."""

    case: Case
    method: str
    variant: str
    measures: dict[str, Any]
    crop: Array

    @property
    def record(self) -> dict[str, Any]:
        """Its row of the results."""
        names = {"input": self.case.input, "noise": self.case.noise, "method": self.method}
        fixed = {**names, **{name: self.measures.get(name) for name in COLUMNS}, **self.case.figures}
        others = {name: value for name, value in self.measures.items() if name not in fixed}
        return {**fixed, "variant": self.variant, **others}


@dataclass(eq=False)
class Experiment:
    """The trials, what was `skipped` as unfit for the data, and what `failed`. `resumed` trials were not rerun."""

    settings: Settings
    versions: dict[str, str]
    checksums: dict[str, str] = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failed: list[tuple[str, Exception]] = field(default_factory=list)
    resumed: int = 0

    @property
    def records(self) -> list[dict[str, Any]]:
        return [trial.record for trial in self.trials]


def run_experiment(
    settings: Settings, *, journal: str | Path | None = None, read: Callable[[Path], Data] | None = None
) -> Experiment:
    """Run every trial. An input or a method that fails does not stop the rest.

    `journal` is a folder in which finished trials are kept, and from which unchanged ones are taken.
    `read` opens a file, if `pcadenoise.read` should not.
    """
    experiment = Experiment(settings, versions())
    read = read or partial(io.read, lazy=True, **settings.reading)
    runner = Runner(experiment, Journal(Path(journal)) if journal else None)
    report, cases = progress.get(), len(settings.inputs) * max(1, len(settings.noise))
    with setting(progress, None):
        for done, (case, run) in enumerate(_cases(experiment, read)):
            for share in runner.try_methods(case, run):
                if report:
                    report(round(100 * (done + share)), 100 * cases)
    return experiment


def _cases(experiment: Experiment, read: Callable[[Path], Data]) -> Iterator[tuple[Case, Run]]:
    settings, seen = experiment.settings, Counter[str]()
    for index, path in enumerate(map(Path, settings.inputs)):
        seen[path.name] += 1
        name = path.name if seen[path.name] == 1 else f"{path.name} ({seen[path.name]})"
        try:
            reference = read(Path(settings.references[index])) if settings.references else None
            for noise, noisy in noisy_runs(read(path), reference, settings.noise, settings.seed):
                run = Pipeline([EstimateNoise()])(noisy)
                experiment.checksums[name] = checksum(run.data if reference else run.reference)
                yield Case.of(name, noise, run), run
        except PcaDenoiseError as error:
            experiment.failed.append((name, error.with_traceback(None)))


class Runner:
    """Adds trials to an experiment."""

    def __init__(self, experiment: Experiment, journal: Journal | None) -> None:
        self.experiment, self.journal = experiment, journal
        self.methods = [Method.of(choice) for choice in experiment.settings.methods]
        self.own_stages = [chosen_stage(choice) for choice in experiment.settings.stages]
        self.is_projection: dict[Hashable, bool] = {}

    def try_methods(self, case: Case, run: Run) -> Iterator[float]:
        """Try every variant of every method on one case, yielding the share of them that is done."""
        facts = case.input, case.noise, checksum(run.data), checksum(run.reference), self.experiment.versions
        for index, method in enumerate(self.methods):
            try:
                variants = self._variants(method, case, run)
                for done, variant in enumerate(variants, 1):
                    key = trial_key(facts, variant.pipeline, stages=[*method.stages, *self.own_stages])
                    self._add(case, run, variant, key)
                    yield (index + done / len(variants)) / len(self.methods)
            except PcaDenoiseError as error:
                self.experiment.failed.append((f"{case.input}, {method.name}", error.with_traceback(None)))

    def _variants(self, method: Method, case: Case, run: Run) -> list[Variant]:
        # Each sort of data may load other code, so each gets its own rehearsal.
        sort = method.name, run.layout.kind, run.data.channels, run.noise.is_white, run.noise.is_silent
        if sort not in self.is_projection:
            self.is_projection[sort] = method.builds_on_projection(run)
        if not self.is_projection[sort]:
            return [method.alone(case.figures["true_sigma"])]
        settings = self.experiment.settings
        patches: list[PatchSize] = [*settings.patch] or [None]
        return [method.projection(run, k, patch) for patch in patches for k in settings.k]

    def _add(self, case: Case, run: Run, variant: Variant, key: str) -> None:
        if variant.misfit:
            self.experiment.skipped.append(f"{case.input}, {variant.label}: {variant.misfit}")
            return
        if self.journal and (outcome := self.journal.find(key)):
            self.experiment.resumed += 1
        else:
            outcome = self._measure(case, run, variant.pipeline)
            if self.journal:
                self.journal.keep(key, *outcome)
        self.experiment.trials.append(Trial(case, variant.method, variant.label, *outcome))

    def _measure(self, case: Case, run: Run, pipeline: Pipeline) -> tuple[dict[str, Any], Array]:
        started = time.perf_counter()
        run = pipeline(run)
        run = run.replace(result=run.result.persist()).measured(seconds=time.perf_counter() - started)
        run = Pipeline([Then(self.own_stages), Psnr(), Ssim()])(run)
        measures = {name: _plain(value) for name, value in run.measures.items() if name not in UNLISTED}
        if run.has("grid"):
            measures["patch"] = "x".join(map(str, run.grid.size))
        return measures, case.excerpt.shown(run.result)


def _plain(value: Any) -> Any:
    """A measure as one cell of a table."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float | str | None) else str(value)
