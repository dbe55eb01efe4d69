"""Running the trials of an experiment."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pcadenoise import io
from pcadenoise.core.arrays import Array
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.excerpt import central_region
from pcadenoise.core.tasks import progress, setting
from pcadenoise.core.tiles import Tiled
from pcadenoise.jobs.experiment.cases import Case, noisy_runs
from pcadenoise.jobs.experiment.journal import Journal, checksum, trial_key, versions
from pcadenoise.jobs.experiment.methods import Method, Variant, chosen_stage
from pcadenoise.jobs.experiment.settings import Settings
from pcadenoise.pipeline import Pipeline, Run
from pcadenoise.stages.analysis import Then
from pcadenoise.stages.measures import Psnr, Ssim
from pcadenoise.stages.noise import EstimateNoise

WARM_UP_SIDES = {1: 4096, 2: 96, 3: 24}  # by axes of space: quick to denoise, and larger than any patch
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
            for noise, run in noisy_runs(read(path), reference, settings.noise, settings.seed):
                experiment.checksums[name] = checksum(run.data if reference else run.reference)
                yield Case.of(name, noise, run), run
        except PcaDenoiseError as error:
            experiment.failed.append((name, error.with_traceback(None)))


@dataclass(frozen=True)
class Runner:
    """Adds trials to an experiment."""

    experiment: Experiment
    journal: Journal | None

    def try_methods(self, case: Case, run: Run) -> Iterator[float]:
        """Try every variant of every method on one case, yielding the share of them that is done."""
        settings = self.experiment.settings
        sample = EstimateNoise()(_sample(run))
        checksums = checksum(run.data), checksum(run.reference)
        for index, method in enumerate(map(Method.of, settings.methods)):
            try:
                variants = list(method.variants(sample, case.figures["true_sigma"] or 0, settings.k, settings.patch))
                for done, variant in enumerate(variants, 1):
                    self._add(case, run, method, variant, checksums)
                    yield (index + done / len(variants)) / len(settings.methods)
            except PcaDenoiseError as error:
                self.experiment.failed.append((f"{case.input}, {method.name}", error.with_traceback(None)))

    def _add(self, case: Case, run: Run, method: Method, variant: Variant, checksums: tuple[str, str]) -> None:
        if variant.misfit:
            self.experiment.skipped.append(f"{case.input}, {variant.label}: {variant.misfit}")
            return
        stages = [chosen_stage(choice) for choice in self.experiment.settings.stages]
        key = trial_key(checksums, variant.pipeline, stages=[*filter(None, [method.stage]), *stages])
        found = self.journal.find(key) if self.journal else None
        self.experiment.resumed += found is not None
        measures, crop = found or _measure(case, run, variant.pipeline, Pipeline([Then(stages), Psnr(), Ssim()]))
        if self.journal and not found:
            self.journal.keep(key, measures, crop)
        self.experiment.trials.append(Trial(case, variant.method, variant.label, measures, crop))


def _measure(case: Case, run: Run, method: Pipeline, judges: Pipeline) -> tuple[dict[str, Any], Array]:
    started = time.perf_counter()
    run = method(run)
    run = run.replace(result=run.result.persist()).measured(seconds=time.perf_counter() - started)
    run = judges(run)
    measures = {name: _plain(value) for name, value in run.measures.items() if name not in UNLISTED}
    if run.has("grid"):
        measures["patch"] = "x".join(map(str, run.grid.size))
    return measures, case.excerpt.shown(run.result)


def _sample(run: Run) -> Run:
    """The run on the middle of its data."""
    space = run.data.space
    region = central_region(run.data, tuple(min(extent, WARM_UP_SIDES[len(space)]) for extent in space))
    return run.replace(data=Tiled.of(run.data.read(region)), reference=Tiled.of(run.reference.read(region)))


def _plain(value: Any) -> Any:
    """A measure as one cell of a table."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float | str | None) else str(value)
