"""Estimate spatially correlated noise, as cameras and wide-field microscopes leave it.

No frequency is free of detail here, so what the flattest blocks hold counts as noise only as far as the evidence goes:
noise is Gaussian, and a camera's shows in colour too. Where the evidence fails, the level is held so low that
denoising changes the picture very little.
"""

import math

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.noise.brightness import Bins, curved_model, fit_curve, group_by_brightness
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.sampling import Blocks, finite_range
from pcadenoise.noise.spectrum import FREQUENCIES, SIDE, Measure, measure_flattest, ring_levels, without_texture

OPPONENT = np.array([[1, 1, 1], [1, 0, -2], [1, -1, 1]]) / np.sqrt([3, 2, 6])  # RGB → luma and two chromas
LUMA_RING, CHROMA_RING = 3, 2  # the rings of frequency in which noise stands out best from the picture

# Evidence. Each pair is the value at which it starts to count, and that at which it is certain.
LUMA_KURTOSIS = (3.75, 3.2)
CHROMA_KURTOSIS = (3.9, 3.3)
CHROMA_CLIFF = (6, 10)  # a camera's colour noise falls this many times from ring 1 to ring 4; a picture's colours less
LUMA_PER_CHROMA = (1, 2)  # the luma noise that colour noise vouches for, without and with the cliff
CHROMA_PER_LUMA = 0.8  # cameras hide colour noise in flat areas, but leave this much of it near detail

JPEG_ERROR = 0.4  # of the quantiser's step: the level of its rounding error, which is certain
JPEG_HIDDEN = 1.4  # of the step: the level of the noise that it may have erased from flat blocks, and kept elsewhere

CURVE_BAND = (0.2, 0.7)  # the frequencies at which the level is compared between brightnesses
CURVE_QUANTILE = 0.2
CURVE_ERROR = 0.15
CURVE_LIMITS = (0.5, 2)  # on a camera's variance, against the typical; more is texture, or noise hidden by JPEG


def fit_correlated(windows: Array, white: NoiseModel, jpeg_step: float, doubtful_change: float) -> NoiseModel:
    """The model of `windows` (windows, [slices,] rows, columns, channels), whose white floor is `white`."""
    pictures = windows.reshape(-1, *windows.shape[-3:])
    colour = pictures.shape[-1] == 3 and bool(white.sigmas.all())
    level = _level_curves(pictures, white, shared=colour and (white.mixing is not None or jpeg_step > 0))
    rotation = OPPONENT if colour else np.eye(level.channels)
    planes = _without_still_detail(level.stabilise(windows) @ rotation)
    blocks = Blocks.of(planes, SIDE)
    coefficients = blocks.coefficients.reshape(level.channels, -1, SIDE, SIDE)
    spectra = np.ones((level.channels, SIDE, SIDE))
    for group in [[0, 1, 2]] if colour else np.flatnonzero(level.sigmas)[:, None]:
        usable, unit = blocks.usable[group[0]], level.sigmas[group].mean()
        if usable.any():
            spectra[group] = _noise_spectra(coefficients[group][:, usable], jpeg_step / unit, doubtful_change / unit)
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


def _level_curves(pictures: Array, white: NoiseModel, shared: bool) -> NoiseModel:
    """How the level goes with brightness, up to a factor. The channels of a photo share a curve, so greys stay grey."""
    low, high = finite_range(pictures)
    blocks = Blocks.of(pictures.mean(axis=-1, keepdims=True) if shared else pictures, SIDE // 2)
    band = (blocks.frequencies > CURVE_BAND[0]) & (blocks.frequencies < CURVE_BAND[1])
    sigmas = np.zeros(white.channels)
    curves: dict[int, tuple[Array, Array]] = {}
    for channel in np.flatnonzero(blocks.usable.any(axis=1)).tolist():
        power, brightness = np.mean(blocks.coefficients[channel][:, band] ** 2, axis=1), blocks.brightness[channel]
        groups = group_by_brightness(brightness, np.flatnonzero(blocks.usable[channel]))
        means, variances, counts = np.transpose(
            [(brightness[group].mean(), np.quantile(power[group], CURVE_QUANTILE), len(group)) for group in groups]
        )
        typical = np.median(np.repeat(variances, counts.astype(int))) + 1e-12 * power.max()
        limits = typical * np.array(CURVE_LIMITS if shared else (1e-2, 1e2))
        bins = Bins(means, np.clip(variances, *limits), np.full(len(groups), CURVE_ERROR), counts)
        served = list(range(white.channels)) if shared else [channel]
        sigmas[served] = np.sqrt(typical)
        if curve := fit_curve(bins, low[served].min(), high[served].max()):
            curves |= dict.fromkeys(served, (curve[0], np.clip(curve[1], *limits)))
    if curves:
        return curved_model(sigmas, curves)
    return NoiseModel.white(sigmas, white.channels).centred(low / 2 + high / 2, 0)


def _without_still_detail(windows: Array) -> Array:
    """Pictures with the noise of `windows`. Of a stack, the differences of neighbouring slices."""
    if windows.ndim == 5 and windows.shape[1] > 1:
        windows = (windows[:, 1::2] - windows[:, :-1:2]) / math.sqrt(2)
    return windows.reshape(-1, *windows.shape[-3:])


def _noise_spectra(coefficients: Array, jpeg_step: float, doubtful_change: float) -> Array:
    """(planes, blocks, SIDE, SIDE) → (planes, SIDE, SIDE), for one plane or for luma and two chromas."""
    luma = measure_flattest(coefficients[:1], LUMA_RING)
    possible = without_texture(luma, LUMA_RING)
    trust = _ramp(luma.kurtosis, LUMA_KURTOSIS)
    if len(coefficients) == 3:
        chroma = measure_flattest(coefficients[1:], CHROMA_RING)
        trust += (1 - trust) * min(1, _vouched_luma(chroma) / luma.rings[LUMA_RING])
        hidden = CHROMA_PER_LUMA**2 * possible[0, 0, 1] * np.exp(-((FREQUENCIES / 0.2) ** 2))
        possible = np.concatenate([possible, np.maximum(without_texture(chroma, CHROMA_RING), hidden)])
    step = jpeg_step * math.sqrt(len(coefficients))  # JPEG's luma is a mean of the channels; ours keeps their power
    rounding = np.exp(-((FREQUENCIES / 0.7) ** 2)) * step**2
    certain = np.maximum(trust**2 * possible, JPEG_ERROR**2 * rounding / len(coefficients))
    certain = np.maximum(certain, np.minimum(possible, ring_levels(possible)[-1] ** 2 / 2))
    possible = np.maximum(possible, JPEG_HIDDEN**2 * rounding / len(coefficients))
    return _within_change(certain, possible, coefficients, doubtful_change)


def _vouched_luma(chroma: Measure) -> float:
    """The level of luma noise that must be there, if the chroma's flattest blocks hold noise."""
    cliff = _ramp(chroma.rings[1] / chroma.rings[4], CHROMA_CLIFF)
    trust = max(cliff, _ramp(chroma.kurtosis, CHROMA_KURTOSIS))
    return float(trust * chroma.rings[CHROMA_RING] * np.interp(cliff, (0, 1), LUMA_PER_CHROMA))


def _within_change(certain: Array, possible: Array, coefficients: Array, allowed: float) -> Array:
    """The most of the `possible` spectra that denoising can remove with a change of `allowed`; at least `certain`."""
    power = coefficients[:, :: coefficients.shape[1] // 256 + 1] ** 2
    for share in 0.7 ** np.arange(12):
        spectra = np.maximum(certain, share * possible)
        noise = 3 * spectra[:, None]  # a coefficient must stand well clear of the noise to be kept
        if np.mean(power * (noise / (power + noise)) ** 2) <= allowed**2 or (share * possible <= certain).all():
            break
    return spectra


def _ramp(value: float, ends: tuple[float, float]) -> float:
    return float(np.clip((value - ends[0]) / (ends[1] - ends[0]), 0, 1))
