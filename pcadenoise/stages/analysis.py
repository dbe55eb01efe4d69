"""Stages that follow the projection over a range of k."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import OptionError
from pcadenoise.core.excerpt import Excerpt
from pcadenoise.core.metrics import Errors, distance
from pcadenoise.pipeline import Pipeline, Run, Stage
from pcadenoise.stages.measures import ReconstructionError, Ssim, VarianceLost
from pcadenoise.stages.projection import Patches, Reconstruct, Truncate, fitted_rows

EXCERPT_SIDE = 320  # shown about pixel for pixel, three abreast
MOST_STEPS = 14
FEWEST_STEPS = 6
SWEPT_VALUES = 10**8  # steps × values, so that large data take fewer steps


@dataclass(frozen=True, eq=False)
class Step:
    """The reconstruction at one k: its measures over all the data, and its look in the excerpt."""

    k: int
    measures: Mapping[str, Any]
    shown: Array
    error: Array  # root mean square over all channels


@dataclass(frozen=True, eq=False)
class CleanError:
    """The two parts of the projection's mean squared error against clean data, for k = 1, 2, ..."""

    signal_lost: Array
    noise_kept: Array

    @property
    def total(self) -> Array:
        return self.signal_lost + self.noise_kept

    @property
    def best_k(self) -> int:
        return int(self.total.argmin()) + 1


@dataclass(frozen=True)
class Then(Stage):
    """Run a user's stages on a finished result, and reconstruct again after any that changes the scores or basis."""

    stages: Sequence[Stage] = ()

    def __call__(self, run: Run) -> Run:
        for stage in self.stages:
            before, run = run, Pipeline([stage])(run)
            changed = {name for name, part in before.parts.items() if run.parts.get(name) is not part}
            if run.data is not before.data or "patches" in changed:
                raise OptionError(
                    f"stage '{stage.stage_name()}' changes the input, but here stages follow the reconstruction; "
                    "apply it first, with a pipeline of its own"
                )
            if changed & {"scores", "basis"} and "result" not in changed:
                run = Pipeline([Reconstruct()])(run)
        return run


@dataclass(frozen=True)
class SplitError(Stage):
    """Set `run.clean_error` from `run.clean`, the data without their noise."""

    def __call__(self, run: Run) -> Run:
        basis = run.basis
        clean = Patches(run.grid.size)(run.replace(data=run.clean))

        def squares(rows: Array) -> Array:
            signal, noisy = (basis.project(half.reshape(-1, half.shape[-1])) for half in np.split(rows, 2, axis=-1))
            sums = [np.einsum("ij,ij->j", scores, scores) for scores in (signal, noisy - signal)]
            return np.stack([*sums, np.full(len(basis.mean), signal.size)])

        pairs = clean.patches.map(lambda *both: np.concatenate(both, axis=-1), run.patches)
        signal, noise, count = fitted_rows(run, pairs).reduce(squares, operator.add)
        beyond_k = np.append(np.cumsum(signal[:0:-1])[::-1], 0)
        return run.replace(clean_error=CleanError(beyond_k / count, np.cumsum(noise) / count))


@dataclass(frozen=True)
class Sweep(Stage):
    """Truncate, reconstruct, run `stages` and measure, at `k` and at other ranks from 1 to full. Sets `run.steps`."""

    k: int | Literal["auto"] = "auto"
    stages: Sequence[Stage] = ()

    def __call__(self, run: Run) -> Run:
        run = run.replace(excerpt=Excerpt.of(run.data, EXCERPT_SIDE))
        chosen = self._step(run, self.k)
        ranks = {*_ladder(run), suggested_k(run)}
        if run.has("clean_error"):
            ranks.add(run.clean_error.best_k)
        steps = [chosen if k == chosen.k else self._step(run, k) for k in sorted({*ranks, chosen.k})]
        return run.replace(steps=steps).measured(**chosen.measures)

    def _step(self, run: Run, k: int | Literal["auto"]) -> Step:
        measures = [VarianceLost(), ReconstructionError(), Ssim()]
        run = Pipeline([Truncate(k), Reconstruct(), Then(self.stages), *measures])(run.replace(measures={}))
        if run.has("clean"):
            errors = Errors.between(run.clean, run.result).measures(run.clean.summary.peak)
            run = run.measured(reference_mse=errors["mse"], reference_psnr=errors["psnr"])
        misses = distance(run.excerpt.read(run.data), run.excerpt.read(run.result))
        error = np.sqrt(np.mean(np.square(np.where(np.isfinite(misses), misses, 0)), axis=-1))
        return Step(run.measures["k"], run.measures, run.excerpt.shown(run.result), error)


def suggested_k(run: Run) -> int:
    """How many components stand clear of the noise."""
    return Truncate("auto")(run).measures["k"]


def _ladder(run: Run) -> set[int]:
    """Ranks from 1 to full, evenly spread on a logarithmic axis."""
    full = len(run.basis.eigenvalues)
    count = min(max(SWEPT_VALUES // math.prod(run.data.shape), FEWEST_STEPS), MOST_STEPS)
    if full <= count:
        return set(range(1, full + 1))
    return {round(k) for k in np.geomspace(1, full, count).tolist()}
