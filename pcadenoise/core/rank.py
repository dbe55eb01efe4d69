"""Rules that choose k from the eigenvalues."""

import math
from typing import Any

import numpy as np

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


def noise_edge(basis: Basis, variance: float | None = None) -> float:
    """The eigenvalue above which keeping a component lowers the error (Gavish and Donoho's 2014 hard threshold).

    `variance` is the noise's, by default the floor of the eigenvalues.
    """
    aspect = len(basis.mean) / basis.count
    factor = 2 * (aspect + 1) + 8 * aspect / (aspect + 1 + math.sqrt(aspect**2 + 14 * aspect + 1))
    return factor * (noise_floor(basis) if variance is None else variance)


def rank_above_noise(basis: Basis, variance: float | None = None) -> int:
    """How many eigenvalues stand above the noise edge; at least 1."""
    edge = max(noise_edge(basis, variance), NEGLIGIBLE * basis.eigenvalues[0])
    return max(1, int(np.count_nonzero(basis.eigenvalues > edge)))


def _skew(dimensions: int, basis: Basis) -> float:
    """How far the mean of pure-noise eigenvalues may lie above their median, as a share of it."""
    aspect = dimensions / max(basis.count, len(basis.mean))
    return 1 / (1 - 0.4 * aspect) - 1
