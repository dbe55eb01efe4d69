"""The level of correlated noise against brightness: it rises in linear light, and falls through a tone curve."""

from dataclasses import replace

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.noise.brightness import Bins, curved_model, fit_curve, group_by_brightness
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.sampling import Blocks, finite_range

SIDE = 8
BAND = (0.2, 0.7)  # the frequencies at which the level is compared between brightnesses
FINE_BAND = (0.55, 1)  # less noise, but much less detail
QUANTILES = (0.1, 0.2, 0.4)  # of the blocks' power in that band; the middle one passes under most detail
STEADY = 1.9  # the outer two are closer than this ratio in noise, and further apart in texture
ERROR = 0.12  # of a bin's variance

LINEAR_FIT = 0.9  # in linear light the variance correlates this well with brightness,
LINEAR_RISE, LINEAR_PHOTO_RISE = 1.5, 4  # and rises this many times; a dark photo's rises a little too
LEAST_IN_HIGHLIGHTS = 0.5  # of the midtones' variance; flat highlights with less have had theirs erased by the camera


def photo_levels(pictures: Array, midtones: Array) -> NoiseModel:
    """The levels of a colour photo, up to a factor. Its channels share one curve, so that greys stay grey."""
    low, high = finite_range(pictures)
    blocks = Blocks.of(pictures @ np.full((3, 1), 1 / 3), SIDE)
    if not blocks.usable.any():
        return NoiseModel.white(0, 3)
    bins, steady = _measure_bins(blocks, 0, BAND)
    if not _is_linear_light(bins, LINEAR_PHOTO_RISE):
        bins = _falling_from_midtones(bins, steady, midtones)
    sigmas = np.full(3, np.sqrt(bins.mean(bins.variances)))
    curve = fit_curve(bins, low.min(), high.max(), bins.variances.min())
    return curved_model(sigmas, dict.fromkeys(range(3), curve) if curve else {})


def sensor_levels(pictures: Array, noisy: Array) -> NoiseModel:
    """The levels of the `noisy` channels, each up to a factor: rising with brightness, or else even."""
    low, high = finite_range(pictures)
    blocks, sigmas, curves = Blocks.of(pictures, SIDE), np.zeros(len(noisy)), {}
    for channel in np.flatnonzero(noisy & blocks.usable.any(axis=1)).tolist():
        bins, fine = (_measure_bins(blocks, channel, band)[0] for band in (BAND, FINE_BAND))
        # Detail also rises with brightness, but only ever adds: the band that rises less is nearer the truth.
        bins = replace(
            bins, variances=np.minimum(bins.variances, fine.variances * bins.variances[0] / fine.variances[0])
        )
        sigmas[channel] = np.sqrt(bins.mean(bins.variances))
        least = bins.variances.min()
        if _is_linear_light(bins, LINEAR_RISE) and (curve := fit_curve(bins, low[channel], high[channel], least)):
            curves[channel] = curve
    return curved_model(sigmas, curves)


def _measure_bins(blocks: Blocks, channel: int, band: tuple[float, float]) -> tuple[Bins, Array]:
    """The power of the flatter blocks at each brightness, and whether it is as steady there as that of noise."""
    within = (blocks.frequencies > band[0]) & (blocks.frequencies < band[1])
    power, brightness = blocks.coefficients[channel] ** 2 @ within / within.sum(), blocks.brightness[channel]
    power += 1e-12 * power.max() + np.finfo(float).tiny
    groups = group_by_brightness(brightness, np.flatnonzero(blocks.usable[channel]))
    lower, variances, upper = np.transpose([np.quantile(power[group], QUANTILES) for group in groups])
    means, counts = np.transpose([(brightness[group].mean(), len(group)) for group in groups])
    return Bins(means, variances, np.full(len(groups), ERROR), counts), upper < STEADY * lower


def _is_linear_light(bins: Bins, rise: float) -> bool:
    if len(bins.variances) < 4 or bins.variances[-1] <= rise * bins.variances[0]:
        return False
    scaled = (values / np.ptp(values) for values in (bins.brightness, bins.variances))
    return bool(np.corrcoef(*scaled)[0, 1] > LINEAR_FIT)


def _falling_from_midtones(bins: Bins, steady: Array, midtones: Array) -> Bins:
    """A camera's curve. Texture only ever adds, and the dark channel of a strong colour is as noisy as a midtone."""
    inside = steady & (bins.brightness > midtones[0]) & (bins.brightness < midtones[1])
    top = np.quantile(bins.variances[inside], 0.25) if inside.any() else bins.variances.min()
    variances = np.where(bins.brightness < midtones[1], top, np.clip(bins.variances, LEAST_IN_HIGHLIGHTS * top, top))
    return replace(bins, variances=np.minimum.accumulate(variances))
