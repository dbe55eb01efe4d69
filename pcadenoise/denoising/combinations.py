"""Estimators made of other estimators."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import OptionError
from pcadenoise.denoising.estimators import Estimator
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.planes import Planes

LEAST_TO_HALVE = 32  # a shorter axis would be left with too few patches
# Quarter turns, and whether mirrored. The picture as it is comes last, since a pilot has seen it so.
ORIENTATIONS = ((1, True), (2, False), (3, True), (1, False), (2, True), (3, False), (0, True), (0, False))


def unchanged(noisy: Planes) -> Floats:
    """The pilot as it is, for planes that do not repay a pass."""
    return noisy.guide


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
    """Apply an estimator to a few planes at a time.

    Parameters
    ----------
    estimator : callable
        A pass, or `Passes`.
    count : int
        The planes that it is given together.

    Examples
    --------
    >>> from pcadenoise.denoising import Each, Threshold
    >>> noise = np.random.default_rng(0).normal(size=(64, 64))
    >>> recipe = Each(Threshold((8, 8)))
    >>> bool(pca.denoise(noise, sigma=1, preset=recipe).std() < 0.4)
    True
    """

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
    """The pilot, corrected by an estimate of the planes at half size, where a patch sees twice as far.

    Parameters
    ----------
    estimator : callable
        A pass, or `Passes`. Its pilot is halved too.

    Examples
    --------
    >>> from pcadenoise.denoising import Coarse, Passes, Threshold
    >>> noise = np.random.default_rng(0).normal(size=(64, 64))
    >>> recipe = Passes(Threshold((8, 8)), Coarse(Threshold((8, 8))))
    >>> bool(pca.denoise(noise, sigma=1, preset=recipe).std() < 0.4)
    True
    """

    estimator: Estimator

    def __call__(self, noisy: Planes) -> Floats:
        if min(noisy.space) < LEAST_TO_HALVE:
            return noisy.guide
        half = replace(noisy.coarser(_halved(noisy.samples), _pair_sums), pilot=_halved(noisy.guide))
        return noisy.guide + _doubled(self.estimator(half) - half.guide)[:, *map(slice, noisy.space)]


@dataclass(frozen=True)
class Again:
    """Start afresh from the pilot, with a share of what it removed put back, and that share of the noise.

    Like patches are easier to find in those samples, and detail that the pilot lost gets a second chance.

    Parameters
    ----------
    estimator : callable
        A pass, or `Passes`.
    share : float
        Above 0, and up to 1.

    Examples
    --------
    >>> from pcadenoise.denoising import Again, Passes, Threshold
    >>> noise = np.random.default_rng(0).normal(size=(64, 64))
    >>> recipe = Passes(Threshold((8, 8)), Again(Threshold((8, 8)), 0.5))
    >>> bool(pca.denoise(noise, sigma=1, preset=recipe).std() < 0.4)
    True
    """

    estimator: Estimator
    share: float

    def __post_init__(self) -> None:
        if not 0 < self.share <= 1:
            raise OptionError(f"the share to put back must be above 0 and at most 1, not {self.share}")

    def __call__(self, noisy: Planes) -> Floats:
        share = np.float32(self.share)
        return share * self.estimator(replace(noisy, samples=noisy.samples + noisy.guide * (1 / share - 1), pilot=None))


@dataclass(frozen=True)
class Stronger:
    """Take the noise to be stronger: by the factor `first` in the first plane, and by `rest` in the others."""

    estimator: Estimator
    first: float
    rest: float

    def __call__(self, noisy: Planes) -> Floats:
        scales = np.full((len(noisy), *(1 for _ in noisy.space)), self.rest, np.float32)
        scales[0] = self.first
        return scales * self.estimator(replace(noisy, samples=noisy.samples / scales, pilot=noisy.guide / scales))


@dataclass(frozen=True)
class Turned:
    """The mean of a picture's estimates in `count` of its eight orientations, each of which errs in its own way."""

    estimator: Estimator
    count: int

    def __call__(self, noisy: Planes) -> Floats:
        total = np.zeros_like(noisy.samples)
        for orientation in ORIENTATIONS[: self.count]:
            turn = partial(_oriented, *orientation)
            local = None if noisy.local is None else turn(turn(noisy.local), 1)
            correlation, pilot = (each if each is None else turn(each) for each in (noisy.correlation, noisy.pilot))
            samples = np.ascontiguousarray(turn(noisy.samples))
            turn(total)[...] += self.estimator(Planes(samples, correlation, local=local, pilot=pilot))
        return total / np.float32(self.count)


def _oriented(turns: int, is_mirrored: bool, array: Array, axis: int = -2) -> Array:
    """A view in which `axis` and the next are turned."""
    return np.rot90(np.flip(array, axis) if is_mirrored else array, turns, (axis, axis + 1))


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
    halved = lags[np.abs(lags) <= (lags[-1] + 1) // 2]
    return np.maximum(0, 1 - np.abs(2 * halved[:, None] - lags) / 2)


def _low_pass(lags: Array, scale: float) -> Array:
    return np.sinc(lags[:, None] - lags * scale)


def _to_waves(planes: Floats) -> Floats:
    from scipy.fft import dctn

    return dctn(planes, axes=range(1, planes.ndim), norm="ortho")


def _from_waves(waves: Floats) -> Floats:
    from scipy.fft import idctn

    return idctn(waves, axes=range(1, waves.ndim), norm="ortho")
