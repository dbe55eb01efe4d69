"""A signal in coloured noise: of a given spectrum, or measured in the pauses as it drifts."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct, idct, next_fast_len
from scipy.ndimage import gaussian_filter1d, uniform_filter

from pcadenoise.core.arrays import Array
from pcadenoise.denoising.estimators import Estimator
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.planes import Planes
from pcadenoise.denoising.stationary import Stationary
from pcadenoise.denoising.windows import OVERLAPS, from_scores, power_of, window_scores
from pcadenoise.noise.pause_evidence import HOP, WINDOW
from pcadenoise.noise.tracking import CELL, track_noise

PILOT = Stationary(WINDOW, pool=(3, 3), level=2.0)  # its gains serve every length
FINAL_POOL = (1, 3, 1)  # channels, windows and frequencies
LEAST_POWER = 1e-8  # of the noise's mean, so that no frequency is raised to where round-off shows
LEAST_CONTRAST = 3.0  # dB; less evidence will do for a stretch, once the recording is known to have pauses
WITHOUT_EVIDENCE = 4.0  # times the model's noise: the most that is removed from a stretch with no evidence of pauses


@dataclass(frozen=True)
class Whitened:
    """Filter the signal so that its noise becomes white, estimate, and undo the filter."""

    estimator: Estimator

    def __call__(self, noisy: Planes) -> Floats:
        (samples,) = noisy.space
        length = next_fast_len(samples, real=True)
        spectra = np.maximum(_model_spectra(noisy)[:, 0], LEAST_POWER)
        knots = np.linspace(0, length, spectra.shape[1])
        levels = np.array([np.interp(np.arange(length), knots, each) for each in np.sqrt(spectra)], np.float32)
        padded = np.pad(noisy.samples, ((0, 0), (0, length - samples)), "symmetric")
        return idct(dct(self.estimator(Planes(idct(dct(padded) / levels)))) * levels)[:, :samples]


@dataclass(frozen=True)
class Tracking:
    """Shrink windows of several `lengths`, twice, against the noise that the pauses around them hold.

    The first result is the pilot. Wiener's gain from it, against `level` times the noise, never falls below
    `least_gain`: a little of the noise stays as it was, and masks what would warble.
    """

    lengths: tuple[int, ...]
    level: float = 1.2
    least_gain: float = 0.08

    def __call__(self, noisy: Planes) -> Floats:
        spectra = _model_spectra(noisy)
        if noisy.space[0] >= CELL * WINDOW:
            spectra = _tracked_spectra(noisy.samples * noisy.strength, spectra)
        scores = [window_scores(noisy.samples, length) for length in self.lengths]
        noises = [_noise_in(spectra, each.shape) for each in scores]
        pilot = _mean_signal(list(map(_pilot_scores, scores, noises)), noisy)
        pilots = (window_scores(pilot, length) for length in self.lengths)
        return _mean_signal(list(map(self._final_scores, scores, noises, pilots)), noisy)

    def _final_scores(self, scores: Array, noise: Floats, pilot: Array) -> Array:
        ratios = np.maximum(uniform_filter(power_of(pilot) / noise, FINAL_POOL), 0)
        return scores * np.maximum(ratios / (ratios + self.level), self.least_gain)


def _pilot_scores(scores: Array, noise: Floats) -> Array:
    return scores * PILOT.gains(power_of(scores) / noise)


def _mean_signal(scores: list[Array], noisy: Planes) -> Floats:
    return np.mean([from_scores(each, noisy.space[0]) for each in scores], axis=0)


def _model_spectra(noisy: Planes) -> Array:
    """(channels, 1, frequencies from 0 to Nyquist), from the model's autocovariance."""
    assert noisy.correlation is not None
    later = noisy.correlation[:, None, noisy.correlation.shape[1] // 2 :]
    # The lag after the last is not given. It is what makes the power at Nyquist equal that next to it.
    power = dct(np.pad(later, ((0, 0), (0, 0), (0, 1))), 1)
    signs = (-1.0) ** np.arange(power.shape[2])[::-1]
    return power + signs * (power[..., -2:-1] - power[..., -1:]) / 2


def _tracked_spectra(signal: Floats, typical: Array) -> Array:
    """(channels, cells, frequencies)."""
    tracked = track_noise(signal, LEAST_CONTRAST)
    most = WITHOUT_EVIDENCE * _resampled(typical, tracked.power.shape[2])
    return np.where(tracked.has_evidence[:, None], tracked.power, np.minimum(tracked.power, most))


def _noise_in(spectra: Array, shape: tuple[int, ...]) -> Floats:
    """The noise's power in scores of this shape."""
    _, windows, frequencies = shape
    spectra = np.maximum(_resampled(spectra, frequencies), LEAST_POWER).astype(np.float32)
    if spectra.shape[1] == 1:
        return spectra
    middles = (np.arange(windows) / OVERLAPS - 0.5) * 2 * (frequencies - 1)
    return spectra[:, np.clip((middles - WINDOW / 2) // (CELL * HOP), 0, spectra.shape[1] - 1).astype(int)]


def _resampled(spectra: Array, count: int) -> Array:
    """The spectra at `count` frequencies. A shorter window hears the neighbouring ones too."""
    step = (spectra.shape[2] - 1) / (count - 1)
    if step > 1:
        spectra = gaussian_filter1d(spectra, step / 2, mode="mirror")
    return spectra[..., np.rint(np.arange(count) * step).astype(int)]
