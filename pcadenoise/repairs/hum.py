"""Taking hum out: each harmonic's amplitude and phase are followed through time, and it is subtracted.

Unlike a notch filter, this leaves the signal's own share of those frequencies, and does not ring.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pcadenoise.core.arrays import Array
from pcadenoise.core.samples import find_gaps
from pcadenoise.core.tiles import Tiled, Window
from pcadenoise.repairs.blocks import TINY, filled
from pcadenoise.repairs.mains import Mains, folded

PERIODS = 8  # of the fundamental in a frame, which keeps its harmonics apart
SHORTEST_FRAME = 32  # samples
ALWAYS_TRIED = (1, 3, 2)  # harmonics; wander can smear them out of the spectrum
CLOSEST = 0.004  # cycles a sample; folded lines nearer than this are followed as one
SPANS = (3, 6, 12, 24, 48, 96)  # frames: the deviations of the smoothing windows among which cross-validation picks
HALO_FRAMES = 2 * SPANS[-1]
LEAST_EXPLAINED = 0.05  # of a channel's power at a harmonic; with less, that channel is left alone there
CHANNELS_AT_ONCE = 16


def without_hum(signal: Tiled, mains: Mains) -> Tiled:
    """The signal less the harmonics of `mains`."""
    numbers = list(dict.fromkeys([*mains.harmonics, *ALWAYS_TRIED]))
    places = folded(mains.frequency * np.array(numbers))
    # Folded lines may come close to each other, or to their own mirror images.
    distances = np.diff(np.sort([*places, *-places, *1 - places]))
    nearest = distances[distances > CLOSEST].min(initial=1)
    wanted = max(SHORTEST_FRAME / 2, PERIODS / 2 / max(float(folded(np.array(mains.frequency))), 1e-5), 1.5 / nearest)
    hop = min(math.ceil(wanted), signal.space[0] // 8)
    halo = min(HALO_FRAMES * hop, signal.tile[0] // 2 + 8 * hop)
    repair = partial(_repaired_tile, mains.frequency, _distinct(numbers, places, hop), hop, signal.no_data)
    return signal.map_tiles(repair, halo=halo, dtype=float)


def _distinct(numbers: list[int], places: Array, hop: int) -> Array:
    """The harmonics that a frame can tell from a constant and from each other, once they have folded."""
    kept: dict[int, float] = {0: 0.0}
    for number, place in zip(numbers, places, strict=True):
        if all(abs(place - other) > 0.9 / hop for other in kept.values()):
            kept[number] = place
    return np.array(list(kept)[1:], int)


def _repaired_tile(
    frequency: float, numbers: Array, hop: int, no_data: float | None, window: Window, block: Array
) -> Array:
    traces, gaps = filled(block, no_data).T, find_gaps(block, no_data).T
    for start in range(0, len(traces) if len(numbers) else 0, CHANNELS_AT_ONCE):
        some = slice(start, start + CHANNELS_AT_ONCE)
        traces[some] -= _hum(traces[some], gaps[some], frequency, numbers, hop)
    return traces.T[window.core]


def _hum(traces: Array, gaps: Array, frequency: float, numbers: Array, hop: int) -> Array:
    """The hum in (channels, samples) traces, from frames that overlap by half."""
    length, count = traces.shape[1], math.ceil(traces.shape[1] / hop) + 1
    margins = ((0, 0), (hop, count * hop - length))
    centred = traces - traces.mean(axis=1, keepdims=True)
    unit = np.abs(centred).max(axis=1)[:, None] + TINY
    frames = sliding_window_view(np.pad(centred / unit, margins), 2 * hop, axis=1)[:, ::hop]
    is_broken: Any = np.pad(gaps, margins, constant_values=True).reshape(len(traces), -1, hop).any(axis=2)
    is_whole = ~(is_broken[:, :-1] | is_broken[:, 1:])

    taper = np.sin(np.pi * np.arange(2 * hop) / (2 * hop)) ** 2
    angles = 2 * np.pi * frequency * np.outer(np.arange(2 * hop), numbers)
    waves = np.hstack([np.cos(angles), -np.sin(angles)]) * taper[:, None]
    real, imaginary = np.split(frames @ (waves - np.outer(taper, waves.sum(axis=0)) / hop) / hop, 2, axis=2)
    # (harmonics, channels, frames). At half the sampling rate a line and its mirror image are one.
    mirrored = np.where(folded(frequency * numbers) > 0.5 - 0.25 / hop, 1, 2)
    amplitudes = ((real + 1j * imaginary) * mirrored).transpose(2, 0, 1)

    phase = 2 * np.pi * frequency * hop * np.arange(count)
    phase = phase + _wander(amplitudes[0] * np.exp(-1j * numbers[0] * phase), is_whole) / numbers[0]
    turns = np.exp(1j * np.outer(numbers, phase))[:, None]
    smooth = (_followed(amplitudes / turns, is_whole) * turns).transpose(1, 2, 0)
    pieces = np.concatenate([smooth.real, smooth.imag], axis=2) @ waves.T
    return (pieces[:, :-1, hop:] + pieces[:, 1:, :hop]).reshape(len(traces), -1)[:, :length] * unit


def _wander(amplitudes: Array, is_whole: Array) -> Array:
    """The phase of one harmonic through time, in the channel that shows it best. The others move in step with it."""
    smooth = _followed(amplitudes, is_whole)
    clarity = _power(smooth).sum(axis=1) / (_power((amplitudes - smooth) * is_whole).sum(axis=1) + TINY)
    return np.unwrap(np.angle(smooth[clarity.argmax()]))


def _followed(amplitudes: Array, is_whole: Array) -> Array:
    """(..., frames) complex amplitudes, smoothed as far as best predicts each from the others; zero if none does."""
    from scipy.ndimage import uniform_filter1d

    # Frames in which the signal is loud at this frequency count for little, so that pauses and baselines decide.
    misfit = uniform_filter1d(_power(amplitudes - _local_lines(amplitudes, is_whole * 1.0, SPANS[1])), 3)
    weights = is_whole / (np.maximum(misfit, 0) / (np.median(misfit, axis=-1, keepdims=True) + TINY) + 0.5)
    least = (1 - LEAST_EXPLAINED) * np.vecdot(weights, _power(amplitudes))
    best = np.zeros_like(amplitudes)
    for span in SPANS:
        smooth = _local_lines(amplitudes, weights, span)
        error = np.vecdot(weights, _power(amplitudes - smooth))
        best[error < least], least = smooth[error < least], np.minimum(error, least)
    return best


def _local_lines(values: Array, weights: Array, span: int) -> Array:
    """At each frame, the value of a line fitted to those around it, but for itself and the two that overlap it."""
    from scipy.fft import fft, ifft, next_fast_len

    count = values.shape[-1]
    size = next_fast_len(count + 4 * span)
    offsets = np.fft.fftfreq(size, 1 / size) / span
    bell = np.exp(-(offsets**2) / 2) * (np.abs(offsets) * span > 1.5)
    kernels = fft([bell, bell * offsets, bell * offsets**2])
    of_weights, of_values = fft(weights, size), fft(weights * values, size)
    total, first, second = (ifft(of_weights * kernel)[..., :count].real for kernel in kernels)
    mean, slope = (ifft(of_values * kernel)[..., :count] for kernel in kernels[:2])
    second = second + 0.01 * total  # the slope gives way where the frames lie to one side
    return (second * mean - first * slope) / (np.maximum(total * second - first**2, 0) + 1e-6)


def _power(values: Array) -> Array:
    return values.real**2 + values.imag**2
