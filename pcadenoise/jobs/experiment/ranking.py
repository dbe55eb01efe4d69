"""An experiment's trials, averaged over the inputs and put in order."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from pcadenoise.jobs.experiment.runner import Experiment, Trial


@dataclass(frozen=True)
class Standing:
    """One variant under one noise, with its trial on each input."""

    trials: list[Trial]

    @property
    def method(self) -> str:
        return self.trials[0].method

    @property
    def variant(self) -> str:
        return self.trials[0].variant

    @property
    def psnr(self) -> float:
        """Infinite if a result is exact."""
        return statistics.fmean(_decibels(trial.measures["psnr"]) for trial in self.trials)

    @property
    def noisy_psnr(self) -> float:
        return statistics.fmean(_decibels(trial.case.figures["noisy_psnr"]) for trial in self.trials)

    @property
    def gain(self) -> float:
        """In dB over the noisy input."""
        return self.psnr - self.noisy_psnr

    @property
    def gains(self) -> list[float]:
        """The same on each input."""
        return [
            _decibels(trial.measures["psnr"]) - _decibels(trial.case.figures["noisy_psnr"]) for trial in self.trials
        ]

    @property
    def gain_spread(self) -> float | None:
        """The gains' standard deviation; None for one input, or if a result is exact."""
        return statistics.stdev(self.gains) if len(self.trials) > 1 and math.isfinite(self.gain) else None

    @property
    def gain_text(self) -> str:
        return f"{self.gain:+.2f}" + ("" if self.gain_spread is None else f" ± {self.gain_spread:.2f}")

    def mean(self, column: str) -> float | None:
        """Of a column of the results, over the inputs for which it is a number."""
        numbers = [value for trial in self.trials if isinstance(value := trial.record.get(column), int | float)]
        return statistics.fmean(numbers) if numbers else None


def rankings(experiment: Experiment) -> dict[str, list[Standing]]:
    """For each noise, the variants by falling mean PSNR. Any that did not run on every input come last."""
    grouped: dict[str, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for trial in experiment.trials:
        grouped[trial.case.noise][trial.variant].append(trial)
    return {
        noise: sorted(map(Standing, variants.values()), key=lambda each: (-len(each.trials), -each.psnr))
        for noise, variants in grouped.items()
    }


def best_of_each_method(ranking: Iterable[Standing]) -> list[Standing]:
    """The ranking with only the first variant of each method."""
    best: dict[str, Standing] = {}
    for standing in ranking:
        best.setdefault(standing.method, standing)
    return list(best.values())


def _decibels(psnr: float | None) -> float:
    return math.inf if psnr is None else psnr
