"""The level of correlated noise against brightness: it rises in linear light, and has a hump after a tone curve."""

from dataclasses import replace

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.noise.brightness import Bins, curved_model, fit_curve, group_by_brightness
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.sampling import Blocks, finite_range

SIDE = 8
BAND = (0.5, 1)  # the frequencies at which brightnesses are compared: little of the noise, but less of the detail
QUANTILES = np.array([0.1, 0.25, 0.4])  # of the blocks' power in that band; the middle one passes under most detail
STEADY = 1.9  # the outer two are closer than this ratio in noise, and further apart in texture
ERROR = 0.1  # of a bin's variance
LINEAR_FIT, LINEAR_RISE = 0.7, 4.5  # in linear light the variance follows brightness this well, and rises so far
CAMERA_LIMITS = (0.5, 1.5)  # on other variances, against the mean; beyond lie texture, or noise that a camera erased


def level_curves(pictures: Array, groups: list[Array]) -> NoiseModel:
    """The levels, up to a factor, of groups of channels. Those of a photo share a curve, so that greys stay grey."""
    low, high = finite_range(pictures)
    blocks, sigmas = Blocks.of(pictures, SIDE), np.zeros(pictures.shape[-1])
    within = (blocks.frequencies > BAND[0]) & (blocks.frequencies < BAND[1])
    power = blocks.coefficients**2 @ within / within.sum()
    curves: dict[int, tuple[Array, Array]] = {}
    for group in groups:
        if (usable := blocks.usable[group]).any():
            bins = _measure_bins(blocks.brightness[group][usable], power[group][usable], is_photo=len(group) > 1)
            sigmas[group] = np.sqrt(bins.mean(bins.variances))
            if curve := fit_curve(bins, low[group].min(), high[group].max(), bins.variances.min()):
                curves |= dict.fromkeys(group.tolist(), curve)
    return curved_model(sigmas, curves)


def _measure_bins(brightness: Array, power: Array, is_photo: bool) -> Bins:
    power = power + 1e-12 * power.max() + np.finfo(float).tiny
    groups = group_by_brightness(brightness, np.arange(len(power)))
    quantiles = [np.sort(power[group])[(QUANTILES * len(group)).astype(int)] for group in groups]
    lower, variances, upper = np.transpose(quantiles)
    means, counts = np.transpose([(brightness[group].mean(), len(group)) for group in groups])
    steady = upper < STEADY * lower
    if not steady.any():
        steady = variances == variances.min()
    # Texture only ever adds, so a bin that has some gives no more than a ceiling.
    variances = np.minimum(variances, np.interp(means, means[steady], variances[steady]))
    if not is_photo:  # without a tone curve the level never falls
        variances = np.minimum.accumulate(variances[::-1])[::-1]
    bins = Bins(means, variances, np.full(len(groups), ERROR), counts)
    if not is_photo or _is_linear_light(bins):
        return bins
    return replace(bins, variances=np.clip(variances, *bins.mean(variances) * np.array(CAMERA_LIMITS)))


def _is_linear_light(bins: Bins) -> bool:
    if len(bins.variances) < 4 or bins.variances[-1] <= LINEAR_RISE * bins.variances[0]:
        return False
    scaled = (values / np.ptp(values) for values in (bins.brightness, bins.variances))
    return bool(np.corrcoef(*scaled)[0, 1] > LINEAR_FIT)
