"""PCA of long windows of a steady signal, such as sound.

While a signal's statistics stay the same, its windows have sinusoids for eigenvectors and its power spectrum for
eigenvalues. So a Fourier transform projects them, at lengths where fitting a basis would take more data than there is.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import irfft, rfft
from scipy.ndimage import uniform_filter

from pcadenoise.core.arrays import Array
from pcadenoise.core.basis import eigen
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.planes import NOISE_FLOOR, Planes

OVERLAPS = 4  # windows over each sample
FIT_PER_CHANNEL = 8  # scores in a band; components that are fitted to fewer follow the noise


@dataclass(frozen=True)
class Stationary:
    """Shrink each window's scores by 1 − level σ²/λ, with λ their mean power over `pool` (windows, frequencies)."""

    length: int
    pool: tuple[int, int]
    level: float

    def __call__(self, noisy: Planes) -> Floats:
        hop = self.length // OVERLAPS
        taper = np.sin(np.pi * (np.arange(self.length, dtype=np.float32) + 0.5) / self.length)
        padded = np.pad(noisy.samples, ((0, 0), (self.length, self.length + hop)), "symmetric")
        scores = rfft(sliding_window_view(padded, self.length, axis=1)[:, ::hop] * taper)
        noise = (self.level * _noise_power(noisy, taper)).astype(np.float32)
        if len(noisy) > 1 and noisy.correlation is None:
            for band in _bands(scores, noisy.space[0] / self.length):
                band[...] = self._shrink_components(band, noise)
        else:
            scores = self._shrink(scores, noise)
        windows = irfft(scores) * (taper * hop / np.square(taper).sum())
        return _overlap_add(windows)[:, self.length : self.length + noisy.space[0]]

    def _shrink(self, scores: Array, noise: Array) -> Array:
        power = uniform_filter(np.square(scores.real) + np.square(scores.imag), (1, *self.pool))
        return scores * (1 - noise / np.maximum(power, noise))

    def _shrink_components(self, band: Array, noise: Array) -> Array:
        """Shrink along the principal components of the channels, which differ from band to band as sources do."""
        rows = np.ascontiguousarray(band).reshape(len(band), -1).view(np.float32)
        components = eigen((rows @ rows.T).astype(float))[0].astype(np.float32)
        shrunk = self._shrink((components @ rows).view(np.complex64).reshape(band.shape), noise)
        return (components.T @ shrunk.reshape(len(band), -1).view(np.float32)).view(np.complex64).reshape(band.shape)


def _bands(scores: Array, independent_windows: float) -> list[Array]:
    """Views of (channels, windows, frequencies) scores in half octaves, or wider where a fit would lack data."""
    channels, _, frequencies = scores.shape
    least = math.ceil(FIT_PER_CHANNEL * channels / independent_windows)
    edges = [0]
    while (edge := max(edges[-1] + least, round(edges[-1] * math.sqrt(2)))) <= frequencies - least:
        edges.append(edge)
    return np.split(scores, edges[1:], axis=2)


def _noise_power(noisy: Planes, taper: Floats) -> Array:
    """(channels, 1, frequencies), or one number for white noise: the variance of the noise's scores."""
    energy = np.square(taper).sum()
    if noisy.correlation is None:
        return energy
    lags = np.arange(noisy.correlation.shape[1]) - noisy.correlation.shape[1] // 2
    shared = np.pad(np.correlate(taper, taper, "full")[len(taper) - 1 :], (0, len(lags)))[np.abs(lags)]
    waves = np.cos(2 * np.pi * np.outer(lags, np.fft.rfftfreq(len(taper))))
    return np.maximum(noisy.correlation * shared @ waves, NOISE_FLOOR * energy)[:, None]


def _overlap_add(windows: Floats) -> Floats:
    channels, count, length = windows.shape
    hops = windows.reshape(channels, count, OVERLAPS, length // OVERLAPS)
    signal = np.zeros((channels, count + OVERLAPS - 1, hops.shape[-1]), np.float32)
    for part in range(OVERLAPS):
        signal[:, part : part + count] += hops[:, :, part]
    return signal.reshape(channels, -1)
