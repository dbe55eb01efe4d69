"""Stages that follow the projection over a range of k."""

import itertools
import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.basis import Basis
from pcadenoise.core.errors import OptionError
from pcadenoise.core.excerpt import Excerpt
from pcadenoise.core.metrics import Errors, distance
from pcadenoise.core.rank import rank_for_variance
from pcadenoise.pipeline import Pipeline, Run, Stage
from pcadenoise.stages.measures import ReconstructionError, Ssim, VarianceLost
from pcadenoise.stages.patches import Patches, PatchSize, fitted_rows
from pcadenoise.stages.projection import Reconstruct, Truncate

EXCERPT_SIDE = 256  # shown a little enlarged, three abreast
SHARES = (0.9, 0.95, 0.99)  # of the variance, whose k are named
VISIBLE_LOSS = "95%"  # with more of the variance than this, a reconstruction looks like its original
MOST_STEPS = 14
SWEPT_VALUES = 2 * 10**7  # steps × values, so that large data take only the named steps
SSIM_VALUES = 2**21  # SSIM is half of a step's time, so larger data have it only at the chosen and the opening k


@dataclass(frozen=True, eq=False)
class Step:
    """The reconstruction at one k: its measures over all the data, and its look in the excerpt."""

    k: int
    measures: Mapping[str, Any]
    shown: Array
    error: Array  # root mean square over all channels
    is_altered: bool  # by a user's stage, so that it is not the plain projection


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
            if run.data is not before.data or run.parts.get("patches") is not before.parts.get("patches"):
                raise OptionError(
                    f"stage '{stage.stage_name()}' changes the input, but here stages follow the reconstruction; "
                    "apply it first, with a pipeline of its own"
                )
            if not run.has("result"):
                truncation = [] if run.has("scores") else [Truncate(before.scores.channels)]
                run = Pipeline([*truncation, Reconstruct()])(run)
        return run


@dataclass(frozen=True)
class MeasureErrors(Stage):
    """Set `run.errors`: the mean squared distance between a patch and its projection, for k = 1, 2, ..."""

    def __call__(self, run: Run) -> Run:
        basis = run.basis
        squares = fitted_rows(run, run.patches).reduce(lambda rows: _squares(basis, rows - basis.mean), operator.add)
        return run.replace(errors=_beyond_each_k(squares))


@dataclass(frozen=True)
class SplitError(Stage):
    """Set `run.clean_error` from `run.clean`, the data without their noise."""

    def __call__(self, run: Run) -> Run:
        basis, length = run.basis, run.patches.channels
        clean = Patches(size_of(run))(run.replace(data=run.clean))

        def squares(rows: Array) -> Array:
            signal, noisy = np.split(rows, 2, axis=-1)
            return np.stack([_squares(basis, signal - basis.mean), _squares(basis, noisy - signal)])

        pairs = clean.patches.map(lambda *both: np.concatenate(both, axis=-1), run.patches)
        signal, noise = fitted_rows(run, pairs).reduce(squares, operator.add)
        noise_kept = np.cumsum(noise[:-2]) / noise[-1]
        return run.replace(clean_error=CleanError(_beyond_each_k(signal) / length, noise_kept / length))


@dataclass(frozen=True)
class Sweep(Stage):
    """Truncate, reconstruct, run `stages` and measure, at `k` and at other ranks from 1 to full.

    Sets `run.steps`, `run.named_ranks`, and `run.opening_k`: `k`, or for "auto" one at which there is an error to see.
    """

    k: int | Literal["auto"] = "auto"
    stages: Sequence[Stage] = ()

    def __call__(self, run: Run) -> Run:
        run = run.replace(excerpt=Excerpt.of(run.data, EXCERPT_SIDE))
        named = {f"{share:.0%}": rank_for_variance(run.basis, share) for share in SHARES}
        named["suggested"] = Truncate("auto")(run).measures["k"]
        if run.has("clean_error"):
            named["best"] = run.clean_error.best_k
        k = named["suggested"] if self.k == "auto" else self.k
        opening_k = min(k, named[VISIBLE_LOSS]) if self.k == "auto" else k
        chosen, ranks = step_at(run, k, self.stages), _spread_ranks(run, {k, *named.values()})
        is_small = math.prod(run.data.shape) <= SSIM_VALUES
        steps = [
            chosen if each == k else step_at(run, each, self.stages, is_small or each == opening_k) for each in ranks
        ]
        return run.replace(steps=steps, named_ranks=named, opening_k=opening_k).measured(**chosen.measures)


def step_at(run: Run, k: int, stages: Sequence[Stage], with_ssim: bool = True) -> Step:
    """Reconstruct from `k` components, run `stages`, and measure."""
    plain = Pipeline([Truncate(k), Reconstruct()])(run.replace(measures={}))
    run = Pipeline([Then(stages), VarianceLost(), ReconstructionError()])(plain)
    run = Pipeline([Ssim()])(run) if with_ssim else run.measured(ssim=None)
    if run.has("clean"):
        errors = Errors.between(run.clean, run.result).measures(run.clean.summary.peak)
        run = run.measured(reference_mse=errors["mse"], reference_psnr=errors["psnr"])
    result = run.excerpt.read(run.result)
    misses = distance(run.excerpt.read(run.data), result)
    error = np.sqrt(np.mean(np.square(np.where(np.isfinite(misses), misses, 0)), axis=-1))
    is_altered = bool(stages) and Errors.between(plain.result, run.result).largest > 0
    return Step(k, run.measures, result[..., list(run.excerpt.channels)], error, is_altered)


def size_of(run: Run) -> PatchSize:
    """The size that would give the run's patches again."""
    return "whole" if run.grid.is_whole else run.grid.size


def _squares(basis: Basis, vectors: Array) -> Array:
    """The sums of the squared scores on each component, then that of what no component holds, then the count."""
    rows = vectors.reshape(-1, vectors.shape[-1])
    scores = rows @ basis.components.T
    along = np.einsum("ij,ij->j", scores, scores)
    outside = 0 if scores.shape == rows.shape else max(0, np.vdot(rows, rows) - along.sum())
    return np.append(along, [outside, len(rows)])


def _beyond_each_k(squares: Array) -> Array:
    """From `_squares`, the mean of what lies beyond the first k components, for k = 1, 2, ..."""
    return np.cumsum(squares[-2:0:-1])[::-1] / squares[-1]


def _spread_ranks(run: Run, named: set[int]) -> list[int]:
    """1, full rank, the named ranks, and as many more as are quick, in the widest gaps on a logarithmic axis."""
    full = len(run.basis.eigenvalues)
    ranks = sorted({1, full, *named})
    while len(ranks) < min(full, MOST_STEPS, SWEPT_VALUES // math.prod(run.data.shape)):
        gaps = [(low, high) for low, high in itertools.pairwise(ranks) if high - low > 1]
        low, high = max(gaps, key=lambda gap: gap[1] / gap[0])
        ranks = sorted([*ranks, round(math.sqrt(low * high))])
    return ranks
