"""The level of correlated noise against brightness: it rises in linear light, and falls through a tone curve."""

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.noise.brightness import Bins, curved_model, fit_curve, group_by_brightness
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.sampling import Blocks, finite_range

SIDE = 8
BAND = (0.2, 0.7)  # the frequencies at which the level is compared between brightnesses
QUANTILE = 0.2  # of the blocks' power in that band; low enough to pass under most detail
ERROR = 0.12

LEAST_IN_HIGHLIGHTS = 0.5  # of the midtones' variance; flat highlights with less have had theirs erased by the camera
LINEAR_LIMITS = (0.01, 100)  # on the variance in linear light, against the typical
LINEAR_FIT = 0.9  # in linear light the variance correlates this well with brightness,
LINEAR_RISE, LINEAR_PHOTO_RISE = 1.5, 4  # and rises this many times; a dark photo's rises a little too


def level_curves(pictures: Array, noisy: Array, is_photo: bool, midtones: Array) -> NoiseModel:
    """The levels of the `noisy` channels, up to a factor. A photo's channels share a curve, so that greys stay grey."""
    low, high = finite_range(pictures)
    grey = pictures @ np.full((len(noisy), 1), 1 / len(noisy)) if is_photo else pictures
    blocks = Blocks.of(grey, SIDE)
    band = (blocks.frequencies > BAND[0]) & (blocks.frequencies < BAND[1])
    sigmas = np.zeros(len(noisy))
    curves: dict[int, tuple[Array, Array]] = {}
    for channel in np.flatnonzero(noisy[: len(blocks.usable)] & blocks.usable.any(axis=1)).tolist():
        served = list(range(len(noisy))) if is_photo else [channel]
        power, brightness = blocks.coefficients[channel] ** 2 @ band / band.sum(), blocks.brightness[channel]
        groups = group_by_brightness(brightness, np.flatnonzero(blocks.usable[channel]))
        means, variances, counts = np.transpose(
            [(brightness[group].mean(), np.quantile(power[group], QUANTILE), len(group)) for group in groups]
        )
        typical = np.median(np.repeat(variances, counts.astype(int))) + 1e-12 * power.max()
        limits = typical * np.array(LINEAR_LIMITS)
        if not _is_linear_light(means, variances, LINEAR_PHOTO_RISE if is_photo else LINEAR_RISE):
            variances = _falling_from_midtones(means, variances, midtones)
            limits = np.array([LEAST_IN_HIGHLIGHTS, 1]) * (variances[0] + 1e-12 * typical)
        bins = Bins(means, np.clip(variances, *limits), np.full(len(groups), ERROR), counts)
        sigmas[served] = np.sqrt(bins.mean(bins.variances))
        if curve := fit_curve(bins, low[served].min(), high[served].max()):
            curves |= dict.fromkeys(served, (curve[0], np.clip(curve[1], *limits)))
    if curves:
        return curved_model(sigmas, curves)
    return NoiseModel.white(sigmas, len(noisy))


def _falling_from_midtones(brightness: Array, variances: Array, midtones: Array) -> Array:
    """A camera's curve. Texture only ever adds, and the dark channel of a strong colour is as noisy as a midtone."""
    inside = (brightness > midtones[0]) & (brightness < midtones[1])
    top = np.quantile(variances[inside] if inside.any() else variances, 0.25)
    return np.minimum.accumulate(np.where(brightness < midtones[1], top, np.minimum(variances, top)))


def _is_linear_light(brightness: Array, variances: Array, rise: float) -> bool:
    if len(variances) < 4 or variances[-1] <= rise * variances[0]:
        return False
    return bool(np.corrcoef(brightness / np.ptp(brightness), variances / variances.max())[0, 1] > LINEAR_FIT)
