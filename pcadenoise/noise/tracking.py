"""Follow the noise of a recording through time, from its pauses and from the frequencies that the signal leaves free.

The quietest windows give a first spectrum. Whatever is not far above it then counts as noise too, much as in Cohen's
minima-controlled averaging (2003), but looking both ways in time. Every recording has quietest windows, so each stretch
is also judged on whether they are really pauses.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft
from scipy.ndimage import maximum_filter1d, median_filter, percentile_filter, uniform_filter

from pcadenoise.core.arrays import Array

WINDOW, HOP = 1024, 256  # samples: under the length of a short pause at 8 kHz, and resolving a voice at 48 kHz
CELL = 16  # windows that share a spectrum
STRETCH = 512  # windows in which speech is sure to pause
BANDS = np.unique(np.r_[0, np.geomspace(6, WINDOW // 2 + 1, 20).astype(int)])  # edges, about a third of an octave apart
QUIETEST, LASTING = 3, 9  # the first pauses: this percentage of a stretch's runs of so many windows
REACH = 3  # cells, over which a measurement's weight falls to a quarter
ROUNDS = 3
FREE, FREE_WEIGHT = 5.0, 0.3  # a frequency under this many times the noise is measured, with this of a pause's weight
OUTLIER = 8.0  # times the noise: a click or a breath in a pause counts as no more
STEADY, ACTIVE = 0.12, 0.5  # a window's activity is the mean over the bands of log(power / twice the noise), if above 0

# Evidence of pauses. Rhythms and vibration lack the first two, and music the last two.
LEAST_ACTIVE = 0.15  # of the windows
LEAST_CONTRAST = 6.0  # dB from the noise up to the signal, at the frequencies where the signal is
MOST_TONAL = 0.8  # of the pauses' power may lie in tones,
TONE_WINDOW, TONE_PEAK = 8 * WINDOW, 10.0  # which in windows of this length stand this far above their surroundings.
RUMBLE = 1 / 96  # The lowest share of the band does not count: rooms and vehicles resonate there

# A good recording has some rumble, which masks nothing. Its cleanness is its signal-to-noise ratio, plus half of that
# by which its contrast is higher, up to a limit. As it rises through this range, the power that may be removed falls
# through that one, relative to the signal's. All are in dB.
MOST_UNMASKED, CLEAN, REMOVABLE = 9.0, (22.0, 27.0), (-12.0, -33.0)


@dataclass(frozen=True, eq=False)
class Tracked:
    """The noise's `power` (channels, cells, frequencies from 0 to Nyquist), scaled so that its mean is the variance.

    `in_pauses` is the same from the nearest pauses alone, without what a faint, steady signal adds to it. `pauses`
    (cells,) is each cell's share of them, and `is_trusted` whether its stretch gives evidence that they are pauses.
    """

    power: Array
    in_pauses: Array
    pauses: Array
    is_trusted: Array


def track_noise(signal: Array, least_contrast: float = LEAST_CONTRAST) -> Tracked:
    """For finite (channels, samples) of at least `WINDOW` samples."""
    signal = (signal - signal.mean(axis=1, keepdims=True)).astype(np.float32)
    windows = sliding_window_view(signal, WINDOW, axis=1)[:, ::HOP]
    power = _power(windows)
    noise, is_pause, activity = _follow(signal, power)
    in_pauses = _local_mean(np.minimum(power, OUTLIER * _by_window(noise, power)), is_pause[None, :, None], REACH)
    firsts = np.arange(0, len(is_pause), CELL)
    is_trusted = np.zeros(len(firsts), bool)
    for cells in np.array_split(np.arange(len(firsts)), max(1, round(len(is_pause) / STRETCH))):
        span = slice(cells[0] * CELL, (cells[-1] + 1) * CELL)
        levels = _Levels(power[:, span].mean(axis=1, dtype=float), noise[:, cells].mean(axis=1, dtype=float))
        is_trusted[cells] = (
            np.mean(activity[span] > ACTIVE) >= LEAST_ACTIVE
            and levels.in_bands().contrast >= least_contrast
            and any(_is_noise(signal[:, span.start * HOP :], run) for run in _runs(is_pause[span])[:1])
        )
        for each in (noise, in_pauses):
            each[:, cells] = np.minimum(each[:, cells], levels.ceiling)
    shares = np.add.reduceat(is_pause, firsts) / np.diff(firsts, append=len(is_pause))
    return Tracked(noise, in_pauses, shares, is_trusted)


def _follow(signal: Array, power: Array) -> tuple[Array, Array, Array]:
    """From (channels, windows, frequencies): the noise by cell, which windows are pauses, and each one's activity."""
    smooth = np.maximum(uniform_filter(power, (1, 3, 3)), power.mean() * 1e-14 + np.finfo(np.float32).tiny)
    is_live = _is_live(signal)
    is_pause = is_live & _is_quietest(smooth, is_live)
    if len(tonal := [run for run in _runs(is_pause) if not _is_noise(signal, run)]) < len(_runs(is_pause)):
        for run in tonal:  # a passage of music takes its noise from the pauses around it
            is_pause[run] = False
    noise = np.exp(_local_mean(np.log(smooth), is_pause[None, :, None], 4 * REACH))
    for _ in range(ROUNDS):
        expected = _by_window(noise, power)
        ratios = smooth / expected
        activity = np.log(np.maximum(_in_bands(ratios) / 2, 1)).mean(axis=(0, 2))
        is_pause |= is_live & (maximum_filter1d(activity, 3) < STEADY)
        is_free = (maximum_filter1d(ratios, 3, axis=1) < FREE) & is_live[:, None]
        weights = np.maximum(np.float32(FREE_WEIGHT) * is_free, is_pause[:, None])
        noise = np.maximum(_local_mean(np.minimum(power, OUTLIER * expected), weights, REACH), smooth.min())
    return noise, is_pause, activity


def _is_quietest(power: Array, is_live: Array) -> Array:
    """A dip between two syllables is too short to count, and a hummed sound is quiet in most bands but not in all."""
    loudness = (np.log(_in_bands(power)).mean(axis=2) + np.log(power.sum(axis=2))).mean(axis=0)
    runs = maximum_filter1d(np.where(is_live, loudness, np.inf), LASTING)
    return maximum_filter1d(runs <= percentile_filter(runs, QUIETEST, min(STRETCH, len(runs)), mode="wrap"), LASTING)


@dataclass(frozen=True, eq=False)
class _Levels:
    """The mean spectra (channels, frequencies) of a stretch and of its noise."""

    total: Array
    noise: Array

    @cached_property
    def signal(self) -> Array:
        return np.maximum(self.total - self.noise, 1e-9 * self.noise)

    @cached_property
    def contrast(self) -> float:
        return 10 * float(np.average(np.log10(self.signal / self.noise), weights=self.signal))

    def in_bands(self) -> "_Levels":
        """Without the gaps between harmonics, which would make any steady rhythm seem to stand clear of its noise."""
        return _Levels(*(_in_bands(each) * np.diff(BANDS) for each in (self.total, self.noise)))

    @cached_property
    def ceiling(self) -> float:
        """The most noise power to remove at a frequency. It cuts off a clean recording's rumble, and never its hiss."""
        ratio = 10 * np.log10(self.signal.sum() / self.noise.sum())
        cleanness = ratio + min((self.contrast - ratio) / 2, MOST_UNMASKED)
        if cleanness <= CLEAN[0]:
            return np.inf
        ascending = np.sort(self.noise, axis=None)
        removed = np.cumsum(ascending) + ascending * np.arange(ascending.size)[::-1]
        allowed = self.signal.sum() * 10 ** (np.interp(cleanness, CLEAN, REMOVABLE) / 10)
        return max(float(np.interp(allowed, removed, ascending, right=np.inf)), 2 * ascending[ascending.size // 2])


def _runs(is_pause: Array) -> list[slice]:
    """The pauses as spans of windows, the longest first."""
    edges = np.flatnonzero(np.diff(is_pause, prepend=False, append=False)).reshape(-1, 2).tolist()
    return sorted((slice(*run) for run in edges), key=lambda run: run.start - run.stop)


def _is_noise(signal: Array, run: slice) -> bool:
    """Whether a pause holds more than tones, which a chord that rings on does not."""
    pause = signal[:, run.start * HOP : (run.stop - 1) * HOP + WINDOW][:, :TONE_WINDOW]
    power = _power(pause - pause.mean(axis=1, keepdims=True)).astype(float)
    is_tone = power > TONE_PEAK * median_filter(power, (1, 31), mode="nearest")
    power[:, : int(RUMBLE * power.shape[1])] = 0
    return bool(power[is_tone].sum() < MOST_TONAL * power.sum())


def _power(windows: Array) -> Array:
    taper = np.hanning(windows.shape[-1]).astype(np.float32)
    return np.square(np.abs(rfft(windows * (taper / np.linalg.norm(taper)))))


def _is_live(signal: Array) -> Array:
    """Which windows hold no digital silence, as editing and gaps leave: that says nothing of the noise."""
    hops = signal[:, : signal.shape[1] // HOP * HOP].reshape(len(signal), -1, HOP)
    return np.min(sliding_window_view(np.ptp(hops, axis=2).max(axis=0), WINDOW // HOP), axis=1) > 0


def _by_window(cells: Array, windows: Array) -> Array:
    return np.repeat(cells, CELL, axis=1)[:, : windows.shape[1]]


def _in_bands(values: Array) -> Array:
    return np.add.reduceat(values, BANDS[:-1], axis=-1) / np.diff(BANDS)


def _local_mean(values: Array, weights: Array, reach: float) -> Array:
    """The weighted mean around each cell. The weights fall slowly, so that far pauses serve where none is near."""
    firsts = np.arange(0, values.shape[1], CELL)
    nearness = ((1 + ((firsts[:, None] - firsts) / (reach * CELL)) ** 2) ** -2).astype(np.float32)
    sums, counts = (np.add.reduceat(each, firsts, axis=1, dtype=np.float32) for each in (values * weights, weights))
    return nearness @ sums / np.maximum(nearness @ counts, np.finfo(np.float32).tiny)
