"""Overlapping windows of a signal, projected on sinusoids.

While a signal's statistics stay the same, its windows have sinusoids for eigenvectors and its power spectrum for
eigenvalues. So a Fourier transform projects them, at lengths where fitting a basis would take more data than there is.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, rfft

from pcadenoise.core.arrays import Array
from pcadenoise.denoising.matrices import Floats

OVERLAPS = 4  # windows over each sample


def window_scores(signal: Floats, length: int) -> Array:
    """(channels, samples) → (channels, windows, frequencies), in which white noise keeps its variance.

    Window `i` starts at `i * length / OVERLAPS - length`.
    """
    hop = length // OVERLAPS
    padded = np.pad(signal, ((0, 0), (length, length + hop)), "symmetric")
    return rfft(sliding_window_view(padded, length, axis=1)[:, ::hop] * _taper(length))


def from_scores(scores: Array, samples: int) -> Floats:
    """The inverse of `window_scores`."""
    windows = irfft(scores)
    channels, count, length = windows.shape
    hops = (windows * (_taper(length) * (length // OVERLAPS))).reshape(channels, count, OVERLAPS, -1)
    signal = np.zeros((channels, count + OVERLAPS - 1, hops.shape[-1]), np.float32)
    for part in range(OVERLAPS):
        signal[:, part : part + count] += hops[:, :, part]
    return signal.reshape(channels, -1)[:, length : length + samples]


def power_of(scores: Array) -> Floats:
    return np.square(scores.real) + np.square(scores.imag)


def _taper(length: int) -> Floats:
    return np.sin(np.pi * (np.arange(length, dtype=np.float32) + 0.5) / length) * (2 / length) ** 0.5
