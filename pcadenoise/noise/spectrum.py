"""The spectrum of spatially correlated noise, measured in a picture's flattest blocks."""

from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.noise.sampling import cosines, radial_frequencies

SIDE = 16
FREQUENCIES = radial_frequencies((SIDE, SIDE))
RING_EDGES = np.array([0.5, 1.5, 2.5, 4.3, 6.5, 9, 12, 16]) / SIDE
RINGS = np.digitize(FREQUENCIES, RING_EDGES) - 1  # the ring of each frequency; −1 for the mean
FLATTEST = 1 / 8  # the share of the blocks that is measured
LEAST_BLOCKS = 16
HEADROOM = 1.5  # noise may have this much more power at low frequencies than its middle ones foretell
FAINT = 0.1  # of that ring's power; frequencies with less say little about what the blocks are made of
WEAVE = 4  # a frequency with more than this many times the median power of its ring holds a pattern


@dataclass(frozen=True, eq=False)
class Measure:
    """What the flattest blocks of some planes hold."""

    power: Array  # (planes, SIDE, SIDE)
    rings: Array  # the root of the mean power in each ring
    kurtosis: float  # 3 for Gaussian noise; edges and texture, which come in bursts, have more
    median_kurtosis: float  # deaf to the odd block with an edge in it


def measure_flattest(coefficients: Array, ring: int) -> Measure:
    """Measure `coefficients` (planes, blocks, SIDE, SIDE), of noise that is strongest up to `ring`.

    Blocks chosen by half of the frequencies, like the black squares of a chessboard, are measured at the other half.
    """
    power = coefficients**2
    typical = np.maximum(power.mean(axis=1), np.finfo(power.dtype).tiny)
    count = max(LEAST_BLOCKS, int(FLATTEST * power.shape[1]))
    black, telling = np.indices((SIDE, SIDE)).sum(axis=0) % 2 == 0, (RINGS >= 0) & (ring + 1 >= RINGS)
    activity = [np.einsum("pbij,pij->b", power, (half & telling) / typical) for half in (black, ~black)]
    by_black, by_white = (power[:, np.argsort(each)[:count]].mean(axis=1) for each in activity)
    flat_power = smoothed(np.where(black, by_white, by_black))
    rings = ring_levels(flat_power)
    flattest = coefficients[:, np.argsort(sum(activity))[:count]]
    flattest *= ((RINGS >= 0) & (ring + 2 >= RINGS)) / np.sqrt(flat_power + FAINT * rings[ring] ** 2)[:, None]
    kurtoses = _kurtoses(flattest)
    return Measure(flat_power, rings, float(kurtoses.mean()), float(np.median(kurtoses)))


def without_texture(measure: Measure, ring: int) -> Array:
    """The measured power, cut down to what noise could have.

    Below `ring` a picture's power keeps rising, while that of blurred white noise levels off like a bell curve.
    """
    inner, outer = (np.mean(FREQUENCIES[each == RINGS] ** 2) for each in (ring, ring + 1))
    fall = 2 * np.log(max(measure.rings[ring] / measure.rings[ring + 1], 1)) / (outer - inner)
    bell = HEADROOM * np.exp(fall * np.maximum(inner - FREQUENCIES**2, 0))
    power = measure.power.copy()
    for each in range(ring, len(RING_EDGES)):
        within = power[:, each == RINGS]
        power[:, each == RINGS] = np.minimum(within, WEAVE * np.median(within, axis=1, keepdims=True))
    ceiling = power[:, ring == RINGS].mean(axis=1)[:, None, None] * bell
    return np.where(ring > RINGS, np.minimum(power, ceiling), power)


def ring_levels(power: Array) -> Array:
    return np.sqrt([power[:, ring == RINGS].mean() for ring in range(len(RING_EDGES))])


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


def _kurtoses(coefficients: Array) -> Array:
    """The kurtosis of each block's samples; one infinite value if all are constant."""
    squares = (cosines(SIDE).T @ coefficients @ cosines(SIDE)) ** 2
    variances = squares.mean(axis=(-2, -1))
    live = variances > 1e-6
    return np.mean(squares[live] ** 2, axis=(-2, -1)) / variances[live] ** 2 if live.any() else np.array([np.inf])
