"""Drift: a baseline that wanders much more slowly than the signal on it.

The spectrum's valley below the signal sets how slowly. The baseline is then Whittaker's smoother (Eilers 2003),
reweighted so that it runs under peaks and does not dip beside them.
"""

import itertools
import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.regions import TILE_VALUES, Region
from pcadenoise.core.tasks import Task
from pcadenoise.core.tiles import Tiled, Window
from pcadenoise.repairs.blocks import TINY, deviation, filled, stretches

SHORTEST = 64  # samples
LONGEST_STRETCH = 2**16
SLOWER = (4, 40)  # drift is between so many times slower than the signal's sharpest features
FASTEST = 0.67  # Hz: the slowest pulse, of 40 a minute
AUDIO_RATE, FASTEST_IN_AUDIO = 8000, 20.0  # Hz
BROADEST = 4  # cycles in a stretch
POINTS_PER_CYCLE = 32  # of the fastest drift; the signal is averaged down to these
ORDER = 3  # of the differences that the smoother penalises
ROUNDS, ONE_SIDED_ROUNDS = 8, 24  # of reweighting
PEAK = 4.0  # deviations from the baseline, beyond which a point has no say in it
CLEAR = 4.0  # times the variance that the valley's level alone would give a baseline


@dataclass(frozen=True)
class Valley:
    """The frequency that parts drift from signal, in cycles a sample.

    `drift` is the power below it over that above; `depth` is the lesser of the two over the power in its own octave.
    """

    frequency: float
    drift: float
    depth: float


def find_valley(signal: Tiled, sample_rate: float | None) -> Valley | None:
    """Where the spectrum is weakest below the signal's own frequencies. None for a signal too short to tell."""
    from scipy.fft import dct

    length = min(signal.space[0], LONGEST_STRETCH, max(SHORTEST, 4 * TILE_VALUES // signal.channels))
    if length < SHORTEST:
        return None
    samples = stretches(signal, length, 1)
    samples -= samples.mean(axis=-1, keepdims=True)
    samples /= np.abs(samples).max(axis=(0, 2), keepdims=True) + TINY
    power = np.square(dct(samples.astype(np.float32), norm="ortho")).sum(axis=0, dtype=float)
    total = np.append(0, (power / (power.sum(axis=1, keepdims=True) + TINY)).sum(axis=0).cumsum())
    # Octaves, a quarter of one apart.
    low = np.unique(np.geomspace(2, length // 2, 4 * int(math.log2(length))).astype(int))
    centres, octaves = low / (math.sqrt(2) * length), total[2 * low] - total[low]
    density = octaves / low
    above_noise = np.maximum(density - 3 * density[-1], 0)
    sharpest = centres[(above_noise * centres**2).argmax()]
    fastest = (FASTEST_IN_AUDIO if sample_rate >= AUDIO_RATE else FASTEST) / sample_rate if sample_rate else 0.5
    top = min(sharpest / SLOWER[0], fastest)
    allowed = np.flatnonzero((centres <= top) & (centres >= min(sharpest / SLOWER[1], top / 2)))
    if len(allowed):
        place = allowed[np.argmax(octaves[allowed] <= 1.5 * octaves[allowed].min())]
    else:  # nothing sharp stands above the noise, so only the broadest sweeps can be told from signal
        place = np.searchsorted(centres, BROADEST / length)
    below, above = total[low[place]], total[-1] - total[2 * low[place]]
    return Valley(
        min(float(centres[place]), fastest), below / (above + TINY), min(below, above) / (octaves[place] + TINY)
    )


def without_drift(signal: Tiled, frequency: float, are_spectra: bool) -> Tiled | None:
    """The signal less its baseline's departures from their mean, or None if no channel's baseline wanders."""
    length = signal.space[0]
    step = max(1, int(1 / (POINTS_PER_CYCLE * frequency)), length * signal.channels // (4 * TILE_VALUES))
    step = min(step, length // (SHORTEST // 2))
    averaged = signal.retiled((math.ceil(signal.tile[0] / step) * step,))
    tiles = zip(averaged.regions(), averaged.each(partial(_means, step, signal.no_data)), strict=True)
    baselines: dict[Shape, Array] = {}
    for item, of_item in itertools.groupby(tiles, lambda tile: tile[0].item):
        points = np.concatenate([means for _, means in of_item])
        cutoff = float(np.clip(frequency * step, 0.005, 0.2))  # below, the equations are ill-conditioned
        side = _side_of_peaks(points) if are_spectra else 0
        baselines[item] = np.stack([_baseline(channel, cutoff, side) for channel in points.T], axis=1)
    if not any(baseline.any() for baseline in baselines.values()):
        return None

    def task_for(region: Region) -> Task:
        first = max(0, region.start[0] // step - 2)
        points = baselines[region.item][first : region.stop[0] // step + 2]
        return Task(_less, points, region.start[0] - first * step, step, signal.no_data, signal.task_for(region))

    return Tiled(signal.shape, np.dtype(float), signal.tile, task_for)


def _means(step: int, no_data: float | None, _: Window, block: Array) -> Array:
    whole = len(block) // step
    return filled(block, no_data)[: whole * step].reshape(whole, step, block.shape[1]).mean(axis=1)


def _less(points: Array, start: int, step: int, no_data: float | None, block: Array) -> Array:
    """The block less the line through `points`, each the middle of `step` samples. It begins at sample `start`."""
    places = (start + np.arange(len(block)) + 0.5) / step - 0.5
    before = np.clip(places.astype(int), 0, len(points) - 2)
    return filled(block, no_data) - points[before] - (places - before)[:, None] * np.diff(points, axis=0)[before]


def _side_of_peaks(spectra: Array) -> int:
    """1 if the peaks of (points, spectra) point up, as in emission, and −1 if down, as in transmittance."""
    # A peak is bent most at its tip.
    bends = np.diff(spectra[:: max(1, len(spectra) // 128)], 2, axis=0)
    return -1 if np.sum((bends / (np.abs(bends).max() + TINY)) ** 3) > 0 else 1


def _baseline(points: Array, frequency: float, side: int) -> Array:
    """The part of `points` below `frequency`, about its mean; zero if that is no more than chance would give.

    With a `side` on which all peaks lie, it bridges even broad ones (after Baek and others 2015).
    """
    from scipy.linalg import solveh_banded
    from scipy.special import expit

    unit = np.ptp(points) + TINY
    values = (points - np.median(points)) / unit
    penalty = _penalty(len(values)) / (2 * math.sin(math.pi * frequency)) ** (2 * ORDER)
    weights = np.ones(len(values))
    for _ in range(ONE_SIDED_ROUNDS if side else ROUNDS):
        baseline = solveh_banded(np.vstack([penalty[:-1], penalty[-1] + weights]), weights * values, check_finite=False)
        rest = values - baseline
        if side:
            spread = float(np.sqrt(np.sum(np.minimum(side * rest, 0) ** 2) / max(1, np.sum(side * rest < 0)))) + 1e-9
            weights = expit(PEAK * (2 - side * rest / spread)) + 1e-6
        else:
            spread = float(deviation(rest)[0]) + 1e-9
            weights = np.maximum(1 - (rest / (PEAK * spread)) ** 2, 0.01) ** 2  # Tukey's biweight
    is_clear = baseline.var() > CLEAR * spread**2 * max(2 * frequency, 4 / len(values))
    return (baseline - baseline.mean()) * unit * is_clear


def _penalty(count: int) -> Array:
    """DᵀD for the matrix D of differences, as its upper diagonals."""
    taps = np.diff(np.eye(ORDER + 1), ORDER)[:, 0]
    bands = np.zeros((ORDER + 1, count))
    for row, column in itertools.combinations_with_replacement(range(ORDER + 1), 2):
        bands[ORDER - (column - row), column : count - ORDER + column] += taps[row] * taps[column]
    return bands
