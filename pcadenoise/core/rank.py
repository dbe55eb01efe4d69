"""Rules that choose k from the eigenvalues."""

import math
import operator
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.basis import Basis

NEGLIGIBLE = 1e-12  # of the top eigenvalue: round-off, as constant or repeated channels leave


def marchenko_pastur_edge(dimensions: Any, count: Any) -> Any:
    """The largest eigenvalue of the covariance of `count` vectors of white noise with variance 1. Takes arrays."""
    return (1 + (dimensions / count) ** 0.5) ** 2


def rank_for_variance(basis: Basis, share: float) -> int:
    """The least k that keeps `share` of the variance."""
    kept = np.cumsum(basis.eigenvalues)
    return int(np.searchsorted(kept, share * kept[-1])) + 1


def noise_floor(basis: Basis) -> float:
    """The variance of white noise, read off the flat tail of the eigenvalues.

    Noise eigenvalues scatter evenly about their mean, and signal only adds large ones. So the tail is the longest
    one whose mean is no greater than its median (Chen, Zhu and Heng 2015).
    """
    live = basis.eigenvalues[basis.eigenvalues > NEGLIGIBLE * basis.eigenvalues[0]]
    if len(live) < min(basis.count - 1, len(basis.eigenvalues)) / 4:
        return 0.0  # the data lie exactly in a small subspace
    for start in range(len(live)):
        tail = live[start:]
        if tail.mean() <= tail[(len(tail) - 1) // 2] * (1 + _skew(len(tail), basis)):
            # With fewer vectors than dimensions, the noise of all dimensions crowds into the live eigenvalues.
            return float(tail.mean()) * min(1.0, basis.count / len(basis.mean))
    return 0.0


def thresholds(basis: Basis, variance: Array | float | None = None) -> Array:
    """For each component, the eigenvalue above which keeping it lowers the error. The eigenvalues cross these once.

    `variance` is the noise's along each component; by default the noise is white, at the floor of the eigenvalues.
    A component is worth keeping if it holds more signal than noise, so above twice the noise. Few vectors inflate the
    eigenvalues, and raise that to Gavish and Donoho's (2014) hard threshold.
    """
    eigenvalues, aspect = basis.eigenvalues, len(basis.mean) / basis.count
    variances = np.broadcast_to(noise_floor(basis) if variance is None else variance, eigenvalues.shape)
    inflation = 2 * aspect + 8 * aspect / (aspect + 1 + math.sqrt(aspect**2 + 14 * aspect + 1))
    round_off = NEGLIGIBLE * eigenvalues[0]
    levels = np.maximum(2 * variances + inflation * variances.mean(), round_off)
    live = np.count_nonzero(eigenvalues > round_off)
    return np.append(_pooled(levels[:live], eigenvalues[:live]), levels[live:])


def rank_above_noise(basis: Basis, variance: Array | float | None = None) -> int:
    """How many eigenvalues stand above their `thresholds`; at least 1."""
    return max(1, int(np.count_nonzero(basis.eigenvalues > thresholds(basis, variance))))


def _pooled(levels: Array, eigenvalues: Array) -> Array:
    """`levels`, shared out again within runs of components so that their ratio to the eigenvalues never falls.

    A component can be kept only with all before it, so a good one behind poor ones is judged together with them. The
    crossing is then the k of least error. This is isotonic regression, whose module in SciPy is slow to import.
    """
    runs: list[tuple[float, float, int]] = []
    for level, eigenvalue in zip(levels.tolist(), eigenvalues.tolist(), strict=True):
        count = 1
        while runs and runs[-1][0] / runs[-1][1] > level / eigenvalue:
            level, eigenvalue, count = map(operator.add, runs.pop(), (level, eigenvalue, count))
        runs.append((level, eigenvalue, count))
    return eigenvalues * np.repeat([level / total for level, total, _ in runs], [count for _, _, count in runs])


def _skew(dimensions: int, basis: Basis) -> float:
    """How far the mean of pure-noise eigenvalues may lie above their median, as a share of it."""
    aspect = dimensions / max(basis.count, len(basis.mean))
    return 1 / (1 - 0.4 * aspect) - 1
