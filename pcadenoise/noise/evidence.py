"""Decide how much of what a picture's flattest blocks hold is noise.

With correlated noise no frequency is free of detail, and a picture may have no flat area at all. So a spectrum counts
as noise only as far as the evidence goes: noise is Gaussian, and a camera's shows in colour as well as in luma.
"""

import math
from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.noise.spectrum import FREQUENCIES, Measure, measure_flattest, without_texture

LUMA_RING, CHROMA_RING = 3, 2  # the rings of frequency in which noise stands out best from the picture

# Each pair is the value at which a sign starts to count, and that at which it is certain.
LUMA_KURTOSIS = (3.75, 3.2)
EXACT_KURTOSIS, EXACT_MEDIAN = (3.18, 3.08), (3.1, 3.03)  # Gaussian noise has 3, and a median of 2.95
PURE_MEDIAN = (3.0, 2.96)  # no texture has so little; if the mean is higher, a few blocks are clipped
LUMA_CLIFF = (11, 15)  # the fall of a camera's luma noise from its ring to the last
LIKELY_FALL, LIKELY_MEDIAN = (4, 6), (3.6, 3.25)  # together enough for a level that is harmless
CHROMA_KURTOSIS = (3.9, 3.3)
CHROMA_CLIFF = (6, 10)  # a camera's colour noise falls this many times from ring 1 to ring 4; a scene's colours less
PLAIN_FALL = (4.5, 6)  # and colour noise that is merely blurred, less still
CHROMA_SHARE = (0.25, 0.4)  # of the luma's level; texture has less colour in it than noise has
SENSOR_SHARE = (0.2, 0.3)  # with less colour, the luma's cliff is that of a soft lens,
MONOCHROME = 0.02  # unless there is none at all
UNEVEN_KURTOSIS, UNEVEN_MEDIAN = (3.06, 3.2), (3.0, 3.08)  # a camera has reworked the noise,
SMEARED = (2.5, 4)  # and demosaicing has made its luma fall this many times from its ring to the last
# Uneven noise is underrated in truly flat blocks, and overrated in those with texture, whose spectrum is steeper.
STEEPNESS, CORRECTION = (2, 3, 4.5), (1.25, 0.8, 0.5)  # ring 1 over the luma's ring, and the factor on the level

HARMLESS = 0.018  # of the range; a level beyond this needs stronger evidence, since a mistake would cost more
ENOUGH = (50, 200)  # blocks to tell such a level from texture; a picture of 128 pixels a side has 225
LEAST_TRUST = 0.05  # keeps the spectrum positive
LUMA_PER_CHROMA = (1, 2)  # the luma noise that colour noise vouches for, without and with the cliff
CHROMA_PER_LUMA = 0.8  # cameras erase colour noise in flat areas, but leave this much of it near detail
BLOTCHES = np.exp(-((FREQUENCIES / 0.2) ** 2))  # the spectrum of that hidden colour noise

# Levels in steps of JPEG's quantiser. It erases noise from flat blocks, where we measure, and keeps it elsewhere.
JPEG_ERROR = 0.4  # its own rounding error, which is certain
JPEG_LUMA, JPEG_CHROMA = 0.95, 1.45  # the noise that it may hide
JPEG_HARMLESS = 0.01  # of the range; less than HARMLESS, since what may be hidden comes on top
JPEG_CHANGE = (0.014, 0.009)  # of the range: the root mean square that may be removed on that suspicion alone,
JPEG_KURTOSIS = (3.6, 4.0)  # as the flattest blocks go from noise to texture,
JPEG_UNERASED = (1, 2)  # or hold so much that nothing can have been erased
JPEG_KEPT = np.exp(-((FREQUENCIES / 0.7) ** 2))  # the share of each frequency's noise that gets through


@dataclass(frozen=True, eq=False)
class Verdict:
    spectra: Array  # (planes, rows, columns): the noise's power
    unevenness: float


def weigh_evidence(coefficients: Array, jpeg_step: float, span: float) -> Verdict:
    """The noise in `coefficients` (planes, blocks, rows, columns), of one plane or of luma and two chromas."""
    luma = measure_flattest(coefficients[:1], LUMA_RING)
    chroma = measure_flattest(coefficients[1:], CHROMA_RING) if len(coefficients) == 3 else None
    level = luma.rings[LUMA_RING] / math.sqrt(len(coefficients))  # in one channel: our luma has the power of all
    harmless = min(1, (JPEG_HARMLESS if jpeg_step else HARMLESS) * span / level) ** 2
    most = max(harmless, _ramp(coefficients.shape[1], ENOUGH))
    trust = min(_trust(luma, chroma, harmless, jpeg_step), most)
    unevenness = min(_ramp(luma.kurtosis, UNEVEN_KURTOSIS), _ramp(luma.median_kurtosis, UNEVEN_MEDIAN))
    spectra, certain = without_texture(luma, LUMA_RING), np.zeros(())
    if chroma:
        colours, plain = without_texture(chroma, CHROMA_RING), _plainness(chroma)
        unevenness *= 1 - plain
        erased = unevenness * CHROMA_PER_LUMA**2 * spectra[0, 0, 1] * BLOTCHES
        spectra = np.concatenate([spectra, np.maximum(colours, erased)])
        certain = plain * most**2 * np.minimum(spectra, colours.mean(axis=0))
    spectra = np.maximum(spectra * max(trust, LEAST_TRUST) ** 2, certain)
    if not jpeg_step:
        unevenness *= _ramp(luma.rings[LUMA_RING] / luma.rings[-1], SMEARED)
        correction = np.interp(luma.rings[1] / luma.rings[LUMA_RING], STEEPNESS, CORRECTION)
        return Verdict(spectra * correction ** (2 * unevenness), unevenness)
    spectra = np.maximum(spectra, (JPEG_ERROR * jpeg_step) ** 2 * JPEG_KEPT)
    unevenness = max(unevenness, 1 - trust)
    doubt = max(_ramp(luma.kurtosis, JPEG_KURTOSIS), _ramp(level / jpeg_step, JPEG_UNERASED))
    change = span * float(np.interp(doubt, (0, 1), JPEG_CHANGE))
    return Verdict(spectra + unevenness * _hidden_by_jpeg(spectra, coefficients, jpeg_step, change), unevenness)


def _trust(luma: Measure, chroma: Measure | None, harmless: float, jpeg_step: float) -> float:
    """The share of the luma's level that is noise.

    A lawn is nearly Gaussian too. So more than the `harmless` share must be exactly so, or be smeared as a sensor's
    pixels are, or show in colour.
    """
    fall = luma.rings[LUMA_RING] / luma.rings[-1]
    smeared = _ramp(fall, LUMA_CLIFF)
    if chroma and (colour := chroma.rings[CHROMA_RING] / luma.rings[LUMA_RING]) > MONOCHROME:
        smeared *= _ramp(colour, SENSOR_SHARE)
    certainty = max(harmless, smeared, _ramp(luma.kurtosis, EXACT_KURTOSIS))
    # Quantising puts outliers in some blocks, and a grey picture has no colour to ask.
    by_median = _ramp(luma.median_kurtosis, EXACT_MEDIAN if jpeg_step and not chroma else PURE_MEDIAN)
    share = max(_ramp(luma.kurtosis, LUMA_KURTOSIS) * certainty, by_median)
    share = max(share, harmless**2 * _ramp(fall, LIKELY_FALL) * _ramp(luma.median_kurtosis, LIKELY_MEDIAN))
    return share + (1 - share) * _vouched_share(luma, chroma) if chroma else share


def _plainness(chroma: Measure) -> float:
    """How sure it is that the colour holds noise which no camera has reworked. The luma then has as much."""
    return 1 - max(_ramp(chroma.kurtosis, UNEVEN_KURTOSIS), _ramp(chroma.rings[1] / chroma.rings[4], PLAIN_FALL))


def _vouched_share(luma: Measure, chroma: Measure) -> float:
    """The share of the luma's level that must be noise, if the chroma's flattest blocks hold noise."""
    cliff = _ramp(chroma.rings[1] / chroma.rings[4], CHROMA_CLIFF)
    ratio = chroma.rings[CHROMA_RING] / luma.rings[LUMA_RING]
    level = max(cliff, _ramp(chroma.kurtosis, CHROMA_KURTOSIS)) * ratio * np.interp(cliff, (0, 1), LUMA_PER_CHROMA)
    level *= 1 - _plainness(chroma)
    return _ramp(ratio, CHROMA_SHARE) * min(1, max(level, _ramp(luma.median_kurtosis, EXACT_MEDIAN)))


def _hidden_by_jpeg(evident: Array, coefficients: Array, step: float, change: float) -> Array:
    """As much of the noise that the quantiser may hide as can be removed with a root mean square `change`."""
    # Our luma has the power of all the channels, where JPEG's is their mean.
    shapes = np.array([JPEG_LUMA**2 * JPEG_KEPT, JPEG_CHROMA**2 * BLOTCHES, JPEG_CHROMA**2 * BLOTCHES])
    hidden = len(evident) * step**2 * shapes[: len(evident)]
    power = coefficients[:, :: coefficients.shape[1] // 256 + 1] ** 2
    for share in 0.8 ** np.arange(12):
        spectra = evident + share * hidden
        noise = 2 * (spectra + spectra[:, :1, :1])[:, None]  # about what the denoiser makes of these spectra
        if np.mean(power * (noise / (power + noise)) ** 2) <= change**2:
            break
    return share * hidden


def _ramp(value: float, ends: tuple[float, float]) -> float:
    return float(np.clip((value - ends[0]) / (ends[1] - ends[0]), 0, 1))
