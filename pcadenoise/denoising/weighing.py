"""Blend estimators by weights that are found from the noisy data alone.

Stein's unbiased estimate of an error is the distance to the noisy data, corrected for how much of the noise the
estimator follows. A second run on nudged samples shows that (Ramani, Blu and Unser 2008). The noise must be white.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.denoising.estimators import Estimator
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.planes import Planes

NUDGE = 0.3  # in noise levels: small enough to stand for a derivative, large enough to smooth over thresholds
RIDGE = 20.0  # holds the weights near equal where the data are too few to tell the estimators apart
EXCERPT = 2**15  # samples on which a slow estimator is tried, if the signal is four times as long
WORTHWHILE = 0.004  # of the noise's variance: about a tenth of a decibel of what is usually left


@dataclass(frozen=True, eq=False)
class Trial:
    """Several estimates of the same samples, and the noise that each follows."""

    samples: Floats  # (channels, 1, positions)
    estimates: Floats  # (channels, estimators, positions)
    followed: Array  # (channels, estimators, 1): the divergence

    @classmethod
    def of(cls, estimates_of: Callable[[Planes], Sequence[Floats]], samples: Floats) -> "Trial":
        def run(given: Array) -> Floats:
            return np.stack([each.reshape(len(given), -1) for each in estimates_of(Planes(given))], axis=1)

        nudge = np.random.default_rng(0).standard_normal(samples.shape, np.float32)
        growth = math.hypot(1, NUDGE)  # of the noise, which would otherwise leak over every threshold
        estimates = run(samples)
        response = (run((samples + NUDGE * nudge) / growth) * growth - estimates) / NUDGE
        return cls(samples.reshape(len(samples), 1, -1), estimates, response @ nudge.reshape(len(samples), -1, 1))

    @cached_property
    def weights(self) -> Array:
        """(channels, 1, estimators), which add up to 1 and give the least error."""
        count, mean = self.estimates.shape[1], self.estimates.mean(axis=1, keepdims=True)
        offers, extra = (self.estimates - mean).astype(float), self.followed - self.followed.mean(axis=1, keepdims=True)
        overlaps = offers @ offers.mT
        ridge = RIDGE + 1e-9 * np.trace(overlaps, axis1=1, axis2=2)[:, None, None]
        shifts = np.linalg.solve(overlaps + ridge * np.eye(count), offers @ (self.samples - mean).mT - extra).mT
        # A negative weight would go beyond the estimates, which does much harm if the noise's level is a little off.
        weights = np.maximum(shifts + (1 - shifts.sum(axis=2, keepdims=True)) / count, 0)
        return weights / weights.sum(axis=2, keepdims=True)

    def blend(self) -> Floats:
        """(channels, 1, positions)."""
        return (self.weights @ self.estimates).astype(np.float32)

    def risks(self) -> Array:
        """Each channel's mean squared error in the blend, plus the noise's variance."""
        distance = np.square(self.samples - self.blend()).sum(axis=(1, 2), dtype=float)
        return (distance + 2 * (self.weights @ self.followed).ravel()) / self.samples.shape[2]

    def without_last(self) -> "Trial":
        return Trial(self.samples, self.estimates[:, :-1], self.followed[:, :-1])


@dataclass(frozen=True)
class Weigh:
    """The blend of `estimators` with the least error in each plane. A `slow` one joins them if it proves useful."""

    estimators: tuple[Estimator, ...]
    slow: Estimator | None = None

    def __call__(self, noisy: Planes) -> Floats:
        chosen = self.estimators
        if self.slow and _is_worthwhile((*chosen, self.slow), noisy.samples):
            chosen += (self.slow,)
        return Trial.of(partial(_estimates, chosen), noisy.samples).blend().reshape(noisy.samples.shape)


def _is_worthwhile(estimators: tuple[Estimator, ...], signal: Floats) -> bool:
    """Whether the last estimator adds to the others."""
    middle = signal.shape[1] // 2
    if middle < 2 * EXCERPT:
        return True
    trial = Trial.of(partial(_estimates, estimators), signal[:, middle : middle + EXCERPT].copy())
    return bool(np.max(trial.without_last().risks() - trial.risks()) > WORTHWHILE)


def _estimates(estimators: tuple[Estimator, ...], noisy: Planes) -> list[Floats]:
    return [estimator(noisy) for estimator in estimators]
