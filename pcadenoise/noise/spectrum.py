"""The noise's spectrum, in even steps from frequency 0 to Nyquist as a cosine transform measures it.

That transform cannot tell one diagonal from the other. So a picture's spectrum may come with a balance: the power is
(1 + balance) times the spectrum for streaks that fall to the right, and (1 − balance) times for those that rise.
"""

from functools import cache

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.noise.cells import AXIS_BANDS, RINGS, SIDE
from pcadenoise.noise.sampling import along, radial_frequencies


def autocovariance(spectrum: Array, balance: Array | None, axes: range) -> Array:
    """`spectrum`, with its `axes` of frequency turned into lags. Lag 0 is in the centre."""
    even, odd = spectrum, None if balance is None else spectrum * balance
    for axis in axes:
        cosines, sines = (waves.astype(spectrum.dtype) for waves in _waves(spectrum.shape[axis]))
        even = along(axis, cosines, even)
        if odd is not None:
            odd = along(axis, sines if axis in axes[-2:] else cosines, odd)
    return even if odd is None else even + odd


def from_bands(power: Array, balance: Array) -> tuple[Array, Array]:
    """The network's (..., planes, bands) and (..., planes, rings) → a spectrum and a balance (..., 16, 16, planes)."""
    spread = np.exp(np.log(power) @ _band_interpolation()), balance[..., RINGS]
    spectrum, balance = (np.moveaxis(each.reshape(*each.shape[:-1], SIDE, SIDE), -3, -1) for each in spread)
    return spectrum, balance


def smoothed(power: Array) -> Array:
    """(planes, *frequencies), lightly smoothed and positive, with the mean's power taken from its neighbours'."""
    power = power.astype(float)
    flat = power.reshape(len(power), -1)
    flat[:, 0] = flat[:, np.argsort(radial_frequencies(power.shape[1:]).ravel())[1 : power.ndim]].mean(axis=1)
    logs = np.log(np.maximum(power, 1e-12 * power.max() + np.finfo(float).tiny))
    for axis, count in enumerate(power.shape[1:], 1):
        lower, higher = (logs.take(np.clip(np.arange(count) + by, 0, count - 1), axis) for by in (-1, 1))
        logs = logs / 2 + (lower + higher) / 4
    return np.exp(logs)


def _waves(count: int) -> tuple[Array, Array]:
    """The trapezoid rule from 0 to Nyquist. A cosine transform stops one step short, so its last power stands in."""
    phases = np.outer(np.arange(1 - count, count), np.arange(count + 1)) * np.pi / count
    cosines = np.cos(phases)
    cosines[:, 0] /= 2
    cosines[:, -2] += cosines[:, -1] / 2
    return cosines[:, :-1] / count, np.sin(phases[:, :-1]) / count


@cache
def _band_interpolation() -> Array:
    """(bands, frequencies): linear between the bands' centres. The mean takes its two neighbours' power."""
    centres = np.bincount(AXIS_BANDS, np.arange(SIDE)) / np.bincount(AXIS_BANDS)
    lines = np.array([np.interp(np.arange(SIDE), centres, row) for row in np.eye(len(centres))])
    weights = np.kron(lines, lines)
    weights[[1, len(centres)]] += weights[0] / 2
    return weights[1:].astype(np.float32)
