"""PCA of long windows of a steady signal in white noise."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter

from pcadenoise.core.arrays import Array
from pcadenoise.core.basis import eigen
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.planes import Planes
from pcadenoise.denoising.windows import from_scores, power_of, window_scores

FIT_PER_CHANNEL = 8  # scores in a band; components that are fitted to fewer follow the noise
MOST_JOINT = 64  # channels; between more, fitting the components of every band costs more than all else
SHORTEST = 16  # samples in a window, however short the signal
OPENING = (1.45, 1.8)  # the mean power of a score's context, over which it comes to be kept; noise has 1 ± 0.15
LONE_PEAK = 4.0  # times the level: a score this strong needs no context


@dataclass(frozen=True)
class Stationary:
    """Shrink each window's scores by 1 − level σ²/λ, with λ their mean power over `pool` (windows, frequencies).

    Noise passes that level now and then, which would leave brief tones that are heard as warbling. So a score is
    dropped unless its wider `context` holds signal too.
    """

    length: int
    pool: tuple[int, int]
    level: float
    context: tuple[int, int] | None = (7, 17)

    def __call__(self, noisy: Planes) -> Floats:
        (samples,) = noisy.space
        length = min(self.length, max(SHORTEST, 2 ** samples.bit_length()))
        scores = window_scores(noisy.samples, length)
        if not 1 < len(noisy) <= MOST_JOINT:
            return from_scores(self._shrink(scores), samples)
        for band in _bands(scores, samples / length):
            band[...] = self._shrink_components(band)
        return from_scores(scores, samples)

    def gains(self, power: Floats) -> Floats:
        """For scores (channels, windows, frequencies) of this power, in units of the noise's."""
        pooled = np.maximum(uniform_filter(power, (1, *self.pool)), 0)
        gains = 1 - self.level / np.maximum(pooled, self.level)
        if self.context:
            around = (uniform_filter(pooled, (1, *self.context)) - OPENING[0]) / (OPENING[1] - OPENING[0])
            gains *= np.clip(np.maximum(around, pooled / self.level - LONE_PEAK), 0, 1)
        return gains

    def _shrink(self, scores: Array) -> Array:
        return scores * self.gains(power_of(scores))

    def _shrink_components(self, band: Array) -> Array:
        """Shrink along the principal components of the channels, which differ from band to band as sources do."""
        rows = np.ascontiguousarray(band).reshape(len(band), -1).view(np.float32)
        components = eigen((rows @ rows.T).astype(float))[0].astype(np.float32)
        shrunk = self._shrink((components @ rows).view(np.complex64).reshape(band.shape))
        return (components.T @ shrunk.reshape(len(band), -1).view(np.float32)).view(np.complex64).reshape(band.shape)


def _bands(scores: Array, independent_windows: float) -> list[Array]:
    """Views of (channels, windows, frequencies) scores in half octaves, or wider where a fit would lack data."""
    channels, _, frequencies = scores.shape
    least = math.ceil(FIT_PER_CHANNEL * channels / independent_windows)
    edges = [0]
    while (edge := max(edges[-1] + least, round(edges[-1] * math.sqrt(2)))) <= frequencies - least:
        edges.append(edge)
    return np.split(scores, edges[1:], axis=2)
