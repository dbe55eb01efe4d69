"""Estimate spatially correlated noise, as cameras and wide-field microscopes leave it.

No frequency is free of detail here, so what the flattest blocks hold counts as noise only as far as the evidence goes:
noise is Gaussian, and a camera's shows in colour too. Where the evidence fails, the level is held so low that
denoising changes the picture very little.
"""

import math

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.sampling import Blocks, finite_range
from pcadenoise.noise.spectrum import FREQUENCIES, SIDE, Measure, measure_flattest, without_texture
from pcadenoise.noise.tone import level_curves

OPPONENT = np.array([[1, 1, 1], [1, 0, -2], [1, -1, 1]]) / np.sqrt([3, 2, 6])  # RGB → luma and two chromas
LUMA_RING, CHROMA_RING = 3, 2  # the rings of frequency in which noise stands out best from the picture

# Evidence. Each pair is the value at which it starts to count, and that at which it is certain.
LUMA_KURTOSIS = (3.75, 3.2)
CHROMA_KURTOSIS = (3.9, 3.3)
CHROMA_CLIFF = (6, 10)  # a camera's colour noise falls this many times from ring 1 to ring 4; a picture's colours less
CHROMA_SHARE = (0.25, 0.4)  # of the luma's level; texture has less colour in it than noise has
LUMA_PER_CHROMA = (1, 2)  # the luma noise that colour noise vouches for, without and with the cliff
LEAST_TRUST = 0.05
CHROMA_PER_LUMA = 0.8  # cameras hide colour noise in flat areas, but leave this much of it near detail
BLOTCHES = np.exp(-((FREQUENCIES / 0.2) ** 2))  # the spectrum of that hidden colour noise

# Levels in steps of JPEG's quantiser. It erases noise from flat blocks, where we measure, and keeps it elsewhere.
JPEG_ERROR = 0.4  # its own rounding error, which is certain
JPEG_LUMA, JPEG_CHROMA = 1.65, 2.5  # the noise that it may hide
JPEG_CHANGE = 0.014  # of the range: the root mean square that may be removed on that suspicion alone
JPEG_REACH = 0.7  # the frequency beyond which it keeps little

MIDTONES = (0.12, 0.45)  # shares of the range, where a camera's noise is strongest
UNCLIPPED = (0.08, 0.92)  # shadows and highlights beyond these have less than the usual noise


def fit_correlated(windows: Array, white: NoiseModel, jpeg_step: float) -> NoiseModel:
    """The model of `windows` (windows, [slices,] rows, columns, channels), whose white floor is `white`."""
    pictures = windows.reshape(-1, *windows.shape[-3:])
    colour = pictures.shape[-1] == 3 and bool(white.sigmas.all())
    is_photo = colour and (white.mixing is not None or jpeg_step > 0)
    low, high = finite_range(pictures)
    black, span = (0.0, 255.0) if windows.dtype == np.uint8 else (low.min(), high.max() - low.min())
    level = level_curves(pictures, white.sigmas > 0, is_photo, black + span * np.array(MIDTONES))
    rotation = OPPONENT if colour else np.eye(level.channels)
    blocks = Blocks.of(_without_still_detail(level.stabilise(windows) @ rotation), SIDE)
    usable = blocks.usable
    if is_photo and windows.ndim == 4:
        darkest, brightest = level.stabilise(black + span * np.outer(UNCLIPPED, np.ones(3))) @ rotation[:, 0]
        unclipped = usable & (blocks.brightness[0] > darkest) & (blocks.brightness[0] < brightest)
        usable = unclipped if unclipped[0].sum() > usable[0].sum() / 3 else usable
    coefficients = blocks.coefficients.reshape(level.channels, -1, SIDE, SIDE)
    spectra = np.ones((level.channels, SIDE, SIDE))
    for group in [np.arange(3)] if colour else np.flatnonzero(level.sigmas)[:, None]:
        if usable[group[0]].any():
            unit, chosen = level.sigmas[group].mean(), coefficients[np.ix_(group, usable[group[0]])]
            spectra[group] = _noise_spectra(chosen, jpeg_step / unit, span / unit)
    return with_spectra(level, rotation, np.moveaxis(spectra, 0, -1))


def with_spectra(level: NoiseModel, rotation: Array, spectra: Array) -> NoiseModel:
    """The model whose noise, stabilised by `level` and turned by `rotation`, has `spectra` (*frequencies, planes)."""
    variances = spectra.reshape(-1, level.channels).mean(axis=0)
    factors = np.sqrt(rotation**2 @ variances)
    mixing = factors[:, None] * rotation / np.sqrt(variances)
    plain = np.allclose(mixing, np.eye(level.channels))
    return NoiseModel(
        level.brightness, level.levels * factors, level.sigmas * factors, None if plain else mixing, spectra / variances
    )


def _without_still_detail(windows: Array) -> Array:
    """Pictures with the noise of `windows`. Of a stack, the differences of neighbouring slices."""
    if windows.ndim == 5 and windows.shape[1] > 1:
        windows = (windows[:, 1::2] - windows[:, :-1:2]) / math.sqrt(2)
    return windows.reshape(-1, *windows.shape[-3:])


def _noise_spectra(coefficients: Array, jpeg_step: float, peak: float) -> Array:
    """(planes, blocks, SIDE, SIDE) → (planes, SIDE, SIDE), for one plane or for luma and two chromas."""
    luma = measure_flattest(coefficients[:1], LUMA_RING)
    possible = without_texture(luma, LUMA_RING)
    trust = _ramp(luma.kurtosis, LUMA_KURTOSIS)
    if len(coefficients) == 3:
        chroma = measure_flattest(coefficients[1:], CHROMA_RING)
        trust += (1 - trust) * _vouched_share(luma, chroma)
        hidden = CHROMA_PER_LUMA**2 * possible[0, 0, 1] * BLOTCHES
        possible = np.concatenate([possible, np.maximum(without_texture(chroma, CHROMA_RING), hidden)])
    evident = max(trust, LEAST_TRUST) ** 2 * possible
    return _with_jpeg_noise(evident, coefficients, jpeg_step, peak) if jpeg_step else evident


def _vouched_share(luma: Measure, chroma: Measure) -> float:
    """The share of the luma's level that must be noise, if the chroma's flattest blocks hold noise."""
    cliff = _ramp(chroma.rings[1] / chroma.rings[4], CHROMA_CLIFF)
    ratio = chroma.rings[CHROMA_RING] / luma.rings[LUMA_RING]
    trust = max(cliff, _ramp(chroma.kurtosis, CHROMA_KURTOSIS)) * _ramp(ratio, CHROMA_SHARE)
    return min(1, trust * ratio * np.interp(cliff, (0, 1), LUMA_PER_CHROMA))


def _with_jpeg_noise(evident: Array, coefficients: Array, step: float, peak: float) -> Array:
    """Add the quantiser's error, and as much of the noise that it may hide as can be removed with little change."""
    rounding = step**2 * np.exp(-((FREQUENCIES / JPEG_REACH) ** 2))
    evident = np.maximum(evident, JPEG_ERROR**2 * rounding)
    hidden = [JPEG_LUMA**2 * rounding] + [(JPEG_CHROMA * step) ** 2 * BLOTCHES] * (len(evident) - 1)
    power = coefficients[:, :: coefficients.shape[1] // 256 + 1] ** 2
    for share in 0.8 ** np.arange(12):
        spectra = evident + share * np.array(hidden)
        noise = 2 * (spectra + spectra[:, :1, :1])[:, None]  # about what the denoiser makes of these spectra
        if np.mean(power * (noise / (power + noise)) ** 2) <= (JPEG_CHANGE * peak) ** 2:
            break
    return spectra


def _ramp(value: float, ends: tuple[float, float]) -> float:
    return float(np.clip((value - ends[0]) / (ends[1] - ends[0]), 0, 1))
