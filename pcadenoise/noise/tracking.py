"""Follow the noise of a recording through time, from its pauses and from the frequencies that the signal leaves free.

The quietest windows give a first spectrum. Whatever is not far above it then counts as noise too, much as in Cohen's
minima-controlled averaging (2003), but looking both ways in time. Every recording has quietest windows, so each stretch
is also judged on whether they are really pauses.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter1d, percentile_filter, uniform_filter

from pcadenoise.core.arrays import Array
from pcadenoise.noise.pause_evidence import (
    HOP,
    WINDOW,
    Levels,
    decays,
    has_floor,
    holds_noise,
    in_bands,
    runs_of,
    window_power,
)

CELL = 16  # windows that share a spectrum
STRETCH = 512  # windows in which speech is sure to pause
QUIETEST, LASTING = 3, 9  # the first pauses: this percentage of a stretch's runs of so many windows
REACH = 3  # cells, over which a measurement's weight falls to a quarter
ROUNDS = 3
FREE, FREE_WEIGHT = 5.0, 0.3  # a frequency under this many times the noise is measured, with this of a pause's weight
OUTLIER = 8.0  # times the noise: a click or a breath in a pause counts as no more
STEADY, ACTIVE = 0.12, 0.5  # a window's activity is the mean over the bands of log(power / twice the noise), if above 0

# Evidence of pauses, which rhythms and vibration lack.
LEAST_ACTIVE = 0.15  # of the windows
LEAST_CONTRAST = 6.0  # dB from the noise up to the signal, at the frequencies where the signal is


@dataclass(frozen=True, eq=False)
class Tracked:
    """The noise's `power` (channels, cells, frequencies from 0 to Nyquist), scaled so that its mean is the variance.

    `in_pauses` is the same from the nearest pauses alone, without what a faint, steady signal adds to it. `pauses`
    (cells,) is each cell's share of them, and `has_evidence` whether its stretch gives evidence that they are pauses.
    """

    power: Array
    in_pauses: Array
    pauses: Array
    has_evidence: Array


def track_noise(signal: Array, least_contrast: float = LEAST_CONTRAST) -> Tracked:
    """For finite (channels, samples) of at least `WINDOW` samples."""
    signal = (signal - signal.mean(axis=1, keepdims=True)).astype(np.float32)
    windows = sliding_window_view(signal, WINDOW, axis=1)[:, ::HOP]
    power = window_power(windows)
    is_live = _is_live(signal)
    noise, is_pause, activity = _follow(signal, power, is_live)
    in_pauses = _local_mean(np.minimum(power, OUTLIER * _by_window(noise, power)), is_pause[None, :, None], REACH)
    firsts = np.arange(0, len(is_pause), CELL)
    has_evidence = np.zeros(len(firsts), bool)
    for cells in np.array_split(np.arange(len(firsts)), max(1, round(len(is_pause) / STRETCH))):
        span = slice(cells[0] * CELL, (cells[-1] + 1) * CELL)
        part = signal[:, span.start * HOP : (span.stop - 1) * HOP + WINDOW]
        levels = Levels(power[:, span].mean(axis=1, dtype=float), noise[:, cells].mean(axis=1, dtype=float))
        has_evidence[cells] = (
            np.mean(activity[span] > ACTIVE) >= LEAST_ACTIVE
            and levels.by_band().contrast >= least_contrast
            and any(holds_noise(part, run) and has_floor(part, run) for run in runs_of(is_pause[span])[:1])
            and not decays(power[:, span][:, is_live[span]])
        )
        for each in (noise, in_pauses):
            each[:, cells] = np.minimum(each[:, cells], levels.ceiling)
    shares = np.add.reduceat(is_pause, firsts) / np.diff(firsts, append=len(is_pause))
    return Tracked(noise, in_pauses, shares, has_evidence)


def _follow(signal: Array, power: Array, is_live: Array) -> tuple[Array, Array, Array]:
    """From (channels, windows, frequencies): the noise by cell, which windows are pauses, and each one's activity."""
    smooth = np.maximum(uniform_filter(power, (1, 3, 3)), power.mean() * 1e-14 + np.finfo(np.float32).tiny)
    is_pause = is_live & _is_quietest(smooth, is_live)
    if len(tonal := [run for run in runs_of(is_pause) if not holds_noise(signal, run)]) < len(runs_of(is_pause)):
        for run in tonal:  # a passage of music takes its noise from the pauses around it
            is_pause[run] = False
    noise = np.exp(_local_mean(np.log(smooth), is_pause[None, :, None], 4 * REACH))
    for _ in range(ROUNDS):
        expected = _by_window(noise, power)
        ratios = smooth / expected
        activity = np.log(np.maximum(in_bands(ratios) / 2, 1)).mean(axis=(0, 2))
        is_pause |= is_live & (maximum_filter1d(activity, 3) < STEADY)
        is_low = np.pad(ratios < FREE, ((0, 0), (1, 1), (0, 0)), "edge")
        is_free = is_low[:, :-2] & is_low[:, 1:-1] & is_low[:, 2:] & is_live[:, None]
        weights = np.maximum(np.float32(FREE_WEIGHT) * is_free, is_pause[:, None])
        noise = np.maximum(_local_mean(np.minimum(power, OUTLIER * expected), weights, REACH), smooth.min())
    return noise, is_pause, activity


def _is_quietest(power: Array, is_live: Array) -> Array:
    """A dip between two syllables is too short to count, and a hummed sound is quiet in most bands but not in all."""
    loudness = (np.log(in_bands(power)).mean(axis=2) + np.log(power.sum(axis=2))).mean(axis=0)
    runs = maximum_filter1d(np.where(is_live, loudness, np.inf), LASTING)
    return maximum_filter1d(runs <= percentile_filter(runs, QUIETEST, min(STRETCH, len(runs)), mode="wrap"), LASTING)


def _is_live(signal: Array) -> Array:
    """Which windows hold no digital silence, as editing and gaps leave: that says nothing of the noise."""
    hops = signal[:, : signal.shape[1] // HOP * HOP].reshape(len(signal), -1, HOP)
    return np.min(sliding_window_view(np.ptp(hops, axis=2).max(axis=0), WINDOW // HOP), axis=1) > 0


def _by_window(cells: Array, windows: Array) -> Array:
    return np.repeat(cells, CELL, axis=1)[:, : windows.shape[1]]


def _local_mean(values: Array, weights: Array, reach: float) -> Array:
    """The weighted mean around each cell. The weights fall slowly, so that far pauses serve where none is near."""
    cells = np.arange(-(-values.shape[1] // CELL))
    nearness = ((1 + ((cells[:, None] - cells) / reach) ** 2) ** -2).astype(np.float32)
    sums, counts = (nearness @ _sums_by_cell(each) for each in (values * weights, weights))
    return sums / np.maximum(counts, np.finfo(np.float32).tiny)


def _sums_by_cell(values: Array) -> Array:
    """Several times quicker than `np.add.reduceat`, which is slow along a middle axis."""
    sums = values[:, ::CELL].astype(np.float32)
    for later in (values[:, start::CELL] for start in range(1, CELL)):
        sums[:, : later.shape[1]] += later
    return sums
