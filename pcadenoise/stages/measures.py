"""Stages that add figures to `run.measures`."""

import operator
from dataclasses import dataclass

import numpy as np

from pcadenoise.core import metrics
from pcadenoise.core.alpha import hiding_transparent
from pcadenoise.core.arrays import Array
from pcadenoise.pipeline import Run, Stage
from pcadenoise.stages.patches import fitted_rows


@dataclass(frozen=True)
class VarianceLost(Stage):
    """Measure `variance_lost`, the sum of the discarded eigenvalues, and `variance_total`.

    Examples
    --------
    >>> from pcadenoise.stages import Fit, Patches, Truncate, VarianceLost
    >>> run = pca.Pipeline([Patches(4), Fit(), Truncate(2), VarianceLost()]).run(np.tri(32))
    >>> run.measures["variance_lost"] == run.basis.variance_lost(2)
    True
    """

    def __call__(self, run: Run) -> Run:
        lost = run.basis.variance_lost(run.scores.channels)
        return run.measured(variance_lost=lost, variance_total=run.basis.variance_total)


@dataclass(frozen=True)
class ReconstructionError(Stage):
    """Measure `projection_error` between the patches and what their scores stand for and, given a result, its PSNR.

    Examples
    --------
    >>> from pcadenoise.stages import Fit, Patches, ReconstructionError, Truncate
    >>> run = pca.Pipeline([Patches(4), Fit(), Truncate(1), ReconstructionError()]).run(np.tri(32))
    >>> round(run.measures["projection_error"], 6) == round(run.basis.variance_lost(1), 6)
    True
    """

    def __call__(self, run: Run) -> Run:
        if run.has("basis") or not run.has("result"):
            basis = run.basis
            misses = run.patches.map(lambda patches, scores: patches - basis.expand(scores), run.scores)
            squares, count = fitted_rows(run, misses).reduce(_squares_and_count, operator.add)
            run = run.measured(projection_error=float(squares / count))
        return Psnr()(run) if run.has("result") else run


@dataclass(frozen=True)
class Psnr(Stage):
    """Measure the result's `mse`, `psnr` (None when exact) and `max_error`.

    Examples
    --------
    >>> run = pca.Run.of(np.eye(8)).replace(result=np.eye(8) + 0.1)
    >>> round(pca.stages.Psnr()(run).measures["psnr"])
    20
    """

    def __call__(self, run: Run) -> Run:
        result = run.result.persist()
        errors = metrics.Errors.between(hiding_transparent(run.reference, run.alpha), result)
        return run.replace(result=result).measured(**errors.measures(run.reference.summary.peak))


@dataclass(frozen=True)
class Ssim(Stage):
    """Measure the result's structural similarity, `ssim`.

    Examples
    --------
    >>> run = pca.Run.of(np.eye(8)).replace(result=np.eye(8))
    >>> round(pca.stages.Ssim()(run).measures["ssim"], 6)
    1.0
    """

    def __call__(self, run: Run) -> Run:
        result = run.result.persist()
        return run.replace(result=result).measured(ssim=metrics.ssim(run.reference, result))


def _squares_and_count(vectors: Array) -> Array:
    return np.array([np.vdot(vectors, vectors), vectors.size // vectors.shape[-1]])
