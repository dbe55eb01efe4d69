"""Decide how much of what a picture's flattest blocks hold is noise.

With correlated noise no frequency is free of detail, and a picture may have no flat area at all. So a spectrum counts
as noise only as far as the evidence goes: noise is Gaussian, and a camera's shows in colour as well as in luma.
"""

from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.noise.spectrum import FREQUENCIES, Measure, measure_flattest, without_texture

LUMA_RING, CHROMA_RING = 3, 2  # the rings of frequency in which noise stands out best from the picture

# Each pair is the value at which a sign starts to count, and that at which it is certain.
LUMA_KURTOSIS = (3.75, 3.2)
EXACT_KURTOSIS = (3.18, 3.08)  # Gaussian noise has 3
LUMA_CLIFF = (11, 15)  # the fall of a camera's luma noise from its ring to the last
CHROMA_KURTOSIS = (3.9, 3.3)
CHROMA_CLIFF = (6, 10)  # a camera's colour noise falls this many times from ring 1 to ring 4; a scene's colours less
CHROMA_SHARE = (0.25, 0.4)  # of the luma's level; texture has less colour in it than noise has

HARMLESS = 0.018  # of the range; a level beyond this needs stronger evidence, since a mistake would cost more
LEAST_TRUST = 0.05  # keeps the spectrum positive
GAUSSIAN = 3.05  # the kurtosis below which noise is as the sensor left it
SMEARED = 3.5  # demosaicing makes the luma's level fall more than this many times from its ring to the last
LUMA_PER_CHROMA = (1, 2)  # the luma noise that colour noise vouches for, without and with the cliff
CHROMA_PER_LUMA = 0.8  # cameras erase colour noise in flat areas, but leave this much of it near detail
BLOTCHES = np.exp(-((FREQUENCIES / 0.2) ** 2))  # the spectrum of that hidden colour noise

# Levels in steps of JPEG's quantiser. It erases noise from flat blocks, where we measure, and keeps it elsewhere.
JPEG_ERROR = 0.4  # its own rounding error, which is certain
JPEG_LUMA, JPEG_CHROMA = 0.95, 1.45  # the noise that it may hide
JPEG_CHANGE = 0.014  # of the range: the root mean square that may be removed on that suspicion alone
JPEG_KEPT = np.exp(-((FREQUENCIES / 0.7) ** 2))  # the share of each frequency's noise that gets through


@dataclass(frozen=True, eq=False)
class Verdict:
    spectra: Array  # (planes, rows, columns): the noise's power
    is_processed: bool


def weigh_evidence(coefficients: Array, jpeg_step: float, span: float) -> Verdict:
    """The noise in `coefficients` (planes, blocks, rows, columns), of one plane or of luma and two chromas."""
    luma = measure_flattest(coefficients[:1], LUMA_RING)
    trust = _gaussian_share(luma, span)
    spectra, is_gaussian = without_texture(luma, LUMA_RING), luma.kurtosis < GAUSSIAN
    if len(coefficients) == 3:
        chroma = measure_flattest(coefficients[1:], CHROMA_RING)
        trust += (1 - trust) * _vouched_share(luma, chroma)
        is_gaussian = chroma.kurtosis < GAUSSIAN
        hidden = 0 if is_gaussian else CHROMA_PER_LUMA**2 * spectra[0, 0, 1] * BLOTCHES
        spectra = np.concatenate([spectra, np.maximum(without_texture(chroma, CHROMA_RING), hidden)])
    spectra[: 1 if is_gaussian else None] *= max(trust, LEAST_TRUST) ** 2
    if jpeg_step:
        return Verdict(_with_jpeg_noise(spectra, coefficients, jpeg_step, span), is_processed=True)
    return Verdict(spectra, not is_gaussian and luma.rings[LUMA_RING] > SMEARED * luma.rings[-1])


def _gaussian_share(luma: Measure, span: float) -> float:
    """The share of the luma's level that its own statistics vouch for.

    A lawn is nearly Gaussian too. So a high level must be exactly so, or be smeared as a sensor's pixels are.
    """
    level = luma.rings[LUMA_RING]
    certainty = max(_ramp(luma.kurtosis, EXACT_KURTOSIS), _ramp(level / luma.rings[-1], LUMA_CLIFF))
    return _ramp(luma.kurtosis, LUMA_KURTOSIS) * min(1, max(certainty, HARMLESS * span / level))


def _vouched_share(luma: Measure, chroma: Measure) -> float:
    """The share of the luma's level that must be noise, if the chroma's flattest blocks hold noise."""
    cliff = _ramp(chroma.rings[1] / chroma.rings[4], CHROMA_CLIFF)
    ratio = chroma.rings[CHROMA_RING] / luma.rings[LUMA_RING]
    trust = max(cliff, _ramp(chroma.kurtosis, CHROMA_KURTOSIS)) * _ramp(ratio, CHROMA_SHARE)
    return min(1, trust * ratio * np.interp(cliff, (0, 1), LUMA_PER_CHROMA))


def _with_jpeg_noise(spectra: Array, coefficients: Array, step: float, span: float) -> Array:
    """Add the quantiser's error, and as much of the noise that it may hide as can be removed with little change."""
    certain = np.maximum(spectra, (JPEG_ERROR * step) ** 2 * JPEG_KEPT)
    # Our luma has the power of all the channels, where JPEG's is their mean.
    hidden = (
        len(spectra) * step**2 * np.array([JPEG_LUMA**2 * JPEG_KEPT] + [JPEG_CHROMA**2 * BLOTCHES] * (len(spectra) - 1))
    )
    power = coefficients[:, :: coefficients.shape[1] // 256 + 1] ** 2
    for share in 0.8 ** np.arange(12):
        spectra = certain + share * hidden
        noise = 2 * (spectra + spectra[:, :1, :1])[:, None]  # about what the denoiser makes of these spectra
        if np.mean(power * (noise / (power + noise)) ** 2) <= (JPEG_CHANGE * span) ** 2:
            break
    return spectra


def _ramp(value: float, ends: tuple[float, float]) -> float:
    return float(np.clip((value - ends[0]) / (ends[1] - ends[0]), 0, 1))
