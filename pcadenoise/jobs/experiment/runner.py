"""Running the trials of an experiment."""

import time
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pcadenoise import io
from pcadenoise.core.arrays import Array
from pcadenoise.core.data import Data, as_data
from pcadenoise.core.errors import OptionError, PcaDenoiseError
from pcadenoise.core.notebook import ShownInNotebooks
from pcadenoise.core.tasks import progress, setting
from pcadenoise.jobs.experiment.cases import Case, noisy_runs, scored
from pcadenoise.jobs.experiment.functions import Function
from pcadenoise.jobs.experiment.journal import Journal, checksum, trial_key, versions
from pcadenoise.jobs.experiment.methods import Method, Variant, chosen_methods, chosen_stage
from pcadenoise.jobs.experiment.settings import Settings, is_path
from pcadenoise.pipeline import Pipeline, Run
from pcadenoise.stages.analysis import Then
from pcadenoise.stages.noise import EstimateNoise
from pcadenoise.stages.patches import PatchSize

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


@dataclass(eq=False, repr=False)
class Experiment(ShownInNotebooks):
    """What `run_experiment` found. In a notebook it shows the ranking.

    Attributes
    ----------
    records : list of dict
        A row for each trial, as in results.csv. `pandas.DataFrame` takes them.
    skipped : list of str
        The trials that did not fit their data.
    failed : list of (str, Exception)
        The inputs and methods that failed, and why.
    resumed : int
        How many trials were taken from the journal.

    Examples
    --------
    >>> pca.run_experiment([np.sin(np.arange(2000) / 20)], methods=["wavelet"])
    <Experiment: 1 trial(s) of 1 method(s) on 1 input(s)>
    """

    settings: Settings
    versions: dict[str, str]
    checksums: dict[str, str] = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failed: list[tuple[str, Exception]] = field(default_factory=list)
    resumed: int = 0

    main_chart = "pcadenoise.report.experiment.page:main_chart"

    @property
    def records(self) -> list[dict[str, Any]]:
        return [trial.record for trial in self.trials]

    def __repr__(self) -> str:
        methods, inputs = {trial.method for trial in self.trials}, {trial.case.input for trial in self.trials}
        failed = "".join(f"; {len(self.failed)} failed, such as {name}: {error}" for name, error in self.failed[:1])
        return (
            f"<Experiment: {len(self.trials)} trial(s) of {len(methods)} method(s) on {len(inputs)} input(s){failed}>"
        )


def run_experiment(
    inputs: Any,
    *,
    journal: str | Path | None = None,
    read: Callable[[Path], Data] | None = None,
    **options: Any,
) -> Experiment:
    """Compare denoising methods on the same noisy data. An input or a method that fails does not stop the rest.

    Parameters
    ----------
    inputs : list or dict of arrays or paths, or Settings
        The data. A dict's keys name them. A `Settings` holds the options too.
    journal : path, optional
        A folder in which finished trials are kept, and from which unchanged ones are taken.
    read : callable, optional
        Opens a file, if `pcadenoise.read` should not.
    **options
        The fields of `Settings`: `methods` (names, stages, or functions from a noisy array to a denoised one),
        `noise` (such as "gaussian:25", or "thinning" for photon counts), `references`, `k`, `patch` and the rest.

    Returns
    -------
    Experiment

    Examples
    --------
    >>> def smooth(noisy):
    ...     return np.convolve(noisy, np.ones(5) / 5, "same")
    >>> done = pca.run_experiment([np.sin(np.arange(2000) / 20)], noise="gaussian:0.3", methods=[smooth])
    >>> [(row["method"], round(row["psnr"] - row["noisy_psnr"])) for row in done.records]
    [('smooth', 7)]
    """
    if isinstance(inputs, Settings) and options:
        raise OptionError(f"give {', '.join(options)} inside the Settings, or give the inputs in their place")
    settings = inputs if isinstance(inputs, Settings) else Settings(inputs, **options)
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
    settings = experiment.settings

    def opened(source: Any) -> Data:
        return read(Path(source)) if is_path(source) else as_data(source, settings.channel_axis)

    for index, name in enumerate(settings.input_names):
        try:
            reference = opened(settings.references[index]) if settings.references else None
            for noise, noisy in noisy_runs(opened(settings.inputs[index]), reference, settings.noise, settings.seed):
                run = Pipeline([EstimateNoise()])(noisy)
                experiment.checksums[name] = checksum(run.data if reference else run.reference)
                yield Case.of(name, noise, run), run
        except PcaDenoiseError as error:
            experiment.failed.append((name, error.with_traceback(None)))


class Runner:
    """Adds trials to an experiment."""

    def __init__(self, experiment: Experiment, journal: Journal | None) -> None:
        self.experiment, self.journal = experiment, journal
        self.methods = chosen_methods(experiment.settings.methods)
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
        # What a function depends on, such as a closure's values, cannot be hashed.
        journal = None if isinstance(variant.pipeline.stages[-1], Function) else self.journal
        if journal and (outcome := journal.find(key)):
            self.experiment.resumed += 1
        else:
            outcome = self._measure(case, run, variant.pipeline)
            if journal:
                journal.keep(key, *outcome)
        self.experiment.trials.append(Trial(case, variant.method, variant.label, *outcome))

    def _measure(self, case: Case, run: Run, pipeline: Pipeline) -> tuple[dict[str, Any], Array]:
        started = time.perf_counter()
        run = pipeline(run)
        run = run.replace(result=run.result.persist()).measured(seconds=time.perf_counter() - started)
        run = scored(Pipeline([Then(self.own_stages)])(run))
        measures = {name: _plain(value) for name, value in run.measures.items() if name not in UNLISTED}
        if run.has("grid"):
            measures["patch"] = "x".join(map(str, run.grid.size))
        return measures, case.excerpt.shown(run.result)


def _plain(value: Any) -> Any:
    """A measure as one cell of a table."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float | str | None) else str(value)
