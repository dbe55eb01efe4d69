"""Whether the quietest windows of a stretch of signal are really pauses, which hold nothing but noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.fft import rfft
from scipy.ndimage import median_filter

from pcadenoise.core.arrays import Array

WINDOW, HOP = 1024, 256  # samples: under the length of a short pause at 8 kHz, and resolving a voice at 48 kHz
BANDS = np.unique(np.r_[0, np.geomspace(6, WINDOW // 2 + 1, 20).astype(int)])  # edges, about a third of an octave apart

MOST_TONAL = 0.8  # of a pause's power may lie in tones,
TONE_WINDOW, TONE_PEAK = 8 * WINDOW, 10.0  # which in windows of this length stand this far above their surroundings.
RUMBLE = 1 / 96  # The lowest share of the band does not count: rooms and vehicles resonate there
# Speech grows quieter about as often and as fast as it grows louder. Struck and plucked notes jump up, and then decay.
MOST_FALLING, MOST_SKEW, LOUD_BANDS = 0.62, 2.2, 16
SELDOM, SHORT_HOP, FAR_QUIETER = 0.005, 64, 10.0  # so few runs of this length have so much less power than a floor

# A good recording has some rumble, which masks nothing. Its cleanness is its signal-to-noise ratio, plus half of that
# by which its contrast is higher, up to a limit. As it rises through this range, the power that may be removed falls
# through that one, relative to the signal's. All are in dB.
MOST_UNMASKED, CLEAN, REMOVABLE = 9.0, (22.0, 27.0), (-12.0, -33.0)


@dataclass(frozen=True, eq=False)
class Levels:
    """The mean spectra (channels, frequencies) of a stretch and of its noise."""

    total: Array
    noise: Array

    @cached_property
    def signal(self) -> Array:
        return np.maximum(self.total - self.noise, 1e-9 * self.noise)

    @cached_property
    def contrast(self) -> float:
        return 10 * float(np.average(np.log10(self.signal / self.noise), weights=self.signal))

    def by_band(self) -> "Levels":
        """Without the gaps between harmonics, which would make any steady rhythm seem to stand clear of its noise."""
        return Levels(*(in_bands(each) * np.diff(BANDS) for each in (self.total, self.noise)))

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


def holds_noise(signal: Array, run: slice) -> bool:
    """Whether a pause holds more than tones, which a chord that rings on does not."""
    pause = signal[:, run.start * HOP : (run.stop - 1) * HOP + WINDOW][:, :TONE_WINDOW]
    power = window_power(pause - pause.mean(axis=1, keepdims=True)).astype(float)
    is_tone = power > TONE_PEAK * np.array([median_filter(each, 31, mode="nearest") for each in power])
    power[:, : int(RUMBLE * power.shape[1])] = 0
    return bool(power[is_tone].sum() < MOST_TONAL * power.sum())


def decays(power: Array) -> bool:
    """Whether (channels, windows, frequencies) are notes that die away, whose quietest part is their tail."""
    loudness = np.log(in_bands(power)[..., :LOUD_BANDS].sum(axis=0) + np.finfo(np.float32).tiny).mean(axis=1)
    steps = np.diff(loudness[:: WINDOW // HOP])
    return not len(steps) or bool(np.mean(steps < 0) > MOST_FALLING or np.mean(steps**3) > MOST_SKEW * steps.std() ** 3)


def has_floor(signal: Array, run: slice) -> bool:
    """Whether the signal never fades far below this pause, as gated speech does. Sheer silence may be an edit."""
    changes = np.square(np.diff(signal)).sum(axis=0)
    hops = changes[: len(changes) // SHORT_HOP * SHORT_HOP].reshape(-1, SHORT_HOP).sum(axis=1)
    floor = np.median(hops[run.start * HOP // SHORT_HOP : run.stop * HOP // SHORT_HOP])
    return bool(np.mean(hops[hops > 0] < floor / FAR_QUIETER) < SELDOM)


def runs_of(is_pause: Array) -> list[slice]:
    """The pauses as spans of windows, the longest first."""
    edges = np.flatnonzero(np.diff(is_pause, prepend=False, append=False)).reshape(-1, 2).tolist()
    return sorted((slice(*run) for run in edges), key=lambda run: run.start - run.stop)


def window_power(windows: Array) -> Array:
    taper = np.hanning(windows.shape[-1]).astype(np.float32)
    return np.square(np.abs(rfft(windows * (taper / np.linalg.norm(taper)))))


def in_bands(values: Array) -> Array:
    return np.add.reduceat(values, BANDS[:-1], axis=-1) / np.diff(BANDS)
