"""Estimators made of other estimators."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.fft import dctn, idctn

from pcadenoise.denoising.estimators import Estimator
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.planes import Planes

LEAST_TO_HALVE = 32  # a shorter axis would be left with too few patches
NUDGE = 0.3  # in noise levels: small enough to stand for a derivative, large enough to smooth over thresholds
DOUBT = 20.0  # holds the weights near equal where the data are too few to tell the estimators apart


@dataclass(frozen=True)
class Split:
    """One estimator for the first `count` planes, which hold most of the detail, and another for the rest."""

    first: Estimator
    rest: Estimator
    count: int = 1

    def __call__(self, noisy: Planes) -> Floats:
        if len(noisy) <= self.count:
            return self.first(noisy)
        return np.concatenate([self.first(noisy[: self.count]), self.rest(noisy[self.count :])])


@dataclass(frozen=True)
class Each:
    """Apply an estimator to `count` planes at a time."""

    estimator: Estimator
    count: int = 1

    def __call__(self, noisy: Planes) -> Floats:
        firsts = range(0, len(noisy), self.count)
        return np.concatenate([self.estimator(noisy[first : first + self.count]) for first in firsts])


@dataclass(frozen=True)
class Blend:
    """`first`, with a `share` of `second`. Estimators of different kinds err differently, so the blend beats both."""

    first: Estimator
    second: Estimator
    share: float = 0.5

    def __call__(self, noisy: Planes) -> Floats:
        first = self.first(noisy)
        return first + np.float32(self.share) * (self.second(noisy) - first)


@dataclass(frozen=True)
class Weigh:
    """The blend of several estimators, plane by plane, whose error is least by Stein's unbiased estimate.

    That estimate needs to know how much of the noise each one follows, which a second run on nudged samples shows.
    """

    estimators: tuple[Estimator, ...]

    def __call__(self, noisy: Planes) -> Floats:
        nudge = np.random.default_rng(0).standard_normal(noisy.samples.shape, np.float32)
        estimates = self._estimates(noisy)
        growth = math.hypot(1, NUDGE)  # of the noise, which would otherwise leak over every threshold
        nudged = Planes(np.asarray((noisy.samples + NUDGE * nudge) / growth, np.float32), noisy.correlation)
        response = (self._estimates(nudged) * growth - estimates) / NUDGE
        followed = response @ noisy.correlate(nudge).reshape(len(noisy), -1, 1)
        mean = estimates.mean(axis=1, keepdims=True)
        offers, residual = (estimates - mean).astype(float), noisy.samples.reshape(mean.shape) - mean
        merits = offers @ residual.mT - (followed - followed.mean(axis=1, keepdims=True))
        overlaps = offers @ offers.mT
        ridge = DOUBT + 1e-9 * np.trace(overlaps, axis1=1, axis2=2)[:, None, None]
        weights = np.linalg.solve(overlaps + ridge * np.eye(len(self.estimators)), merits)
        return (mean + weights.mT @ offers).astype(np.float32).reshape(noisy.samples.shape)

    def _estimates(self, noisy: Planes) -> Floats:
        """(channels, estimators, positions)"""
        return np.stack([estimator(noisy).reshape(len(noisy), -1) for estimator in self.estimators], axis=1)


@dataclass(frozen=True)
class Pyramid:
    """`fine`, with its lowest frequencies from `coarse` on the planes at half size, where a patch sees twice as far.

    The coarse estimate's share falls from all at frequency 0 to none at `reach` times its own highest frequency.
    """

    fine: Estimator
    coarse: Estimator
    reach: float = 1.0

    def __call__(self, noisy: Planes) -> Floats:
        half = [length // 2 if length >= LEAST_TO_HALVE else length for length in noisy.space]
        if tuple(half) == noisy.space:
            return self.fine(noisy)
        low = (slice(None), *map(slice, half))
        coarse = _to_waves(self.coarse(noisy.coarser(_from_waves(_to_waves(noisy.samples)[low]))))
        waves = _to_waves(self.fine(noisy))
        frequencies = (np.arange(kept) * (kept < full) / kept for kept, full in zip(half, noisy.space, strict=True))
        share = 1 - sum(np.square(along / self.reach) for along in np.ix_(*frequencies))
        waves[low] += np.maximum(share, 0) * (coarse - waves[low])
        return _from_waves(waves)


def _to_waves(planes: Floats) -> Floats:
    return dctn(planes, axes=range(1, planes.ndim), norm="ortho")


def _from_waves(waves: Floats) -> Floats:
    return idctn(waves, axes=range(1, waves.ndim), norm="ortho")
