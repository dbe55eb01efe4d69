"""Estimators made of other estimators."""

from dataclasses import dataclass, replace

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.denoising.estimators import Estimator
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.planes import Planes

LEAST_TO_HALVE = 32  # a shorter axis would be left with too few patches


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
        coarse = _to_waves(self.coarse(noisy.coarser(_from_waves(_to_waves(noisy.samples)[low]), _low_pass)))
        waves = _to_waves(self.fine(noisy))
        frequencies = (np.arange(kept) * (kept < full) / kept for kept, full in zip(half, noisy.space, strict=True))
        share = 1 - sum(np.square(along / self.reach) for along in np.ix_(*frequencies))
        waves[low] += np.maximum(share, 0) * (coarse - waves[low])
        return _from_waves(waves)


@dataclass(frozen=True)
class Coarse:
    """The pilot, corrected by an estimate of the planes at half size, where a patch sees twice as far."""

    estimator: Estimator

    def __call__(self, noisy: Planes) -> Floats:
        if min(noisy.space) < LEAST_TO_HALVE:
            return noisy.guide
        half = replace(noisy.coarser(_halved(noisy.samples), _pair_sums), pilot=_halved(noisy.guide))
        return noisy.guide + _doubled(self.estimator(half) - half.guide)[:, *map(slice, noisy.space)]


def _halved(planes: Floats) -> Floats:
    """The sums of pairs along each axis, scaled so that white noise keeps its variance."""
    for axis in range(1, planes.ndim):
        along = planes.swapaxes(0, axis)
        sums = along[::2].copy("K")
        sums[: len(along) // 2] += along[1::2]
        sums[len(along) // 2 :] *= 2  # the last of an odd number
        planes = sums.swapaxes(0, axis)
    return np.ascontiguousarray(planes * np.float32(0.5 ** ((planes.ndim - 1) / 2)))


def _doubled(planes: Floats) -> Floats:
    """The way back, by linear interpolation."""
    planes = planes * np.float32(0.5 ** ((planes.ndim - 1) / 2))
    for axis in range(planes.ndim - 1, 0, -1):
        steps = np.diff(planes.swapaxes(0, axis), axis=0) / 4
        planes = planes.repeat(2, axis)
        planes.swapaxes(0, axis)[1:-1:2] += steps
        planes.swapaxes(0, axis)[2::2] -= steps
    return planes


def _pair_sums(lags: Array, _: float) -> Array:
    return np.maximum(0, 1 - np.abs(2 * lags[:, None] - lags) / 2)


def _low_pass(lags: Array, scale: float) -> Array:
    return np.sinc(lags[:, None] - lags * scale)


def _to_waves(planes: Floats) -> Floats:
    from scipy.fft import dctn

    return dctn(planes, axes=range(1, planes.ndim), norm="ortho")


def _from_waves(waves: Floats) -> Floats:
    from scipy.fft import idctn

    return idctn(waves, axes=range(1, waves.ndim), norm="ortho")
