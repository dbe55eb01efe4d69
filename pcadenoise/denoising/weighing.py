"""Blend estimators of a signal by weights that are found from the noisy data alone.

Stein's unbiased estimate of an error is the distance to the noisy data, corrected for how much of the noise the
estimator follows. A second run on nudged samples shows that (Ramani, Blu and Unser 2008).
"""

import math
from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.denoising.estimators import Estimator
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.planes import Planes

NUDGE = 0.3  # in noise levels: small enough to stand for a derivative, large enough to smooth over thresholds
DOUBT = 20.0  # holds the weights near equal where the data are too few to tell the estimators apart
EXCERPT = 2**15  # samples on which a dear estimator is tried, if the signal is four times as long
WORTHWHILE = 0.004  # of the noise's variance: about a tenth of a decibel of what is usually left


@dataclass(frozen=True)
class Weigh:
    """The blend of `estimators` with the least error in each plane. A `dear` one joins them if it proves useful."""

    estimators: tuple[Estimator, ...]
    dear: Estimator | None = None

    def __call__(self, noisy: Planes) -> Floats:
        chosen = self.estimators
        if self.dear and _is_worthwhile(self.dear, chosen, noisy):
            chosen += (self.dear,)
        return _best_blend(noisy, *_trials(chosen, noisy))[0]


def _is_worthwhile(dear: Estimator, others: tuple[Estimator, ...], noisy: Planes) -> bool:
    middle = noisy.space[0] // 2
    if middle < 2 * EXCERPT:
        return True
    excerpt = Planes(noisy.samples[:, middle : middle + EXCERPT].copy(), noisy.correlation)
    estimates, followed = _trials((*others, dear), excerpt)
    without = _best_blend(excerpt, estimates[:, :-1], followed[:, :-1])[1]
    return bool(np.max(without - _best_blend(excerpt, estimates, followed)[1]) > WORTHWHILE)


def _trials(estimators: tuple[Estimator, ...], noisy: Planes) -> tuple[Array, Array]:
    """The estimates (channels, estimators, positions), and how much noise each follows (channels, estimators, 1)."""

    def estimates_of(samples: Array) -> Array:
        return np.stack([estimator(Planes(samples, noisy.correlation)) for estimator in estimators], axis=1)

    nudge = np.random.default_rng(0).standard_normal(noisy.samples.shape, np.float32)
    growth = math.hypot(1, NUDGE)  # of the noise, which would otherwise leak over every threshold
    estimates = estimates_of(noisy.samples)
    response = (estimates_of((noisy.samples + NUDGE * nudge) / growth) * growth - estimates) / NUDGE
    return estimates, response @ noisy.correlate(nudge)[..., None]


def _best_blend(noisy: Planes, estimates: Array, followed: Array) -> tuple[Floats, Array]:
    """The blend, and each channel's mean squared error plus the noise's variance."""
    count = estimates.shape[1]
    mean = estimates.mean(axis=1, keepdims=True)
    offers, residual = (estimates - mean).astype(float), noisy.samples[:, None] - mean
    extra = followed - followed.mean(axis=1, keepdims=True)
    overlaps = offers @ offers.mT
    ridge = DOUBT + 1e-9 * np.trace(overlaps, axis1=1, axis2=2)[:, None, None]
    weights = np.linalg.solve(overlaps + ridge * np.eye(count), offers @ residual.mT - extra).mT
    blend = (mean + weights @ offers)[:, 0].astype(np.float32)
    correction = 2 * (followed.mean(axis=(1, 2)) + (weights @ extra).ravel())
    return blend, (np.square(noisy.samples - blend).sum(axis=1, dtype=float) + correction) / blend.shape[1]
