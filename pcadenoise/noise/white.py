"""Estimate noise that is independent from sample to sample: its level, by channel and by brightness."""

from dataclasses import dataclass, replace

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.core.tiles import Tiled
from pcadenoise.noise.bands import fit_bands
from pcadenoise.noise.brightness import KNOTS, Bins, fit_curve, group_by_brightness
from pcadenoise.noise.floor import Bands, split_frequencies
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.sampling import Blocks, sample_windows

BLOCK_SIDE = {1: 32, 2: 8, 3: 4}  # by axes of space
TILT_ERROR = 0.2  # the doubt in a level, for each e-fold by which its blocks' low band stands above their high band
SHARED = 0.3  # channels that correlate less than this share leftover detail; those above it share noise
LEAST_PLANE = 1e-4  # the variance left to a plane of repeated channels, so that mixing can be undone
SAME_LEVEL = 0.08  # levels that differ by less are one level, measured several times


@dataclass(frozen=True, eq=False)
class WhiteFit:
    model: NoiseModel
    tilt: float  # how far low frequencies stand above the floor in the flattest blocks; near 1 if the model is right


def white_levels(data: Tiled | Array) -> Array:
    """Each channel's white-noise sigma, for tiled data or a block (*space, channels)."""
    return fit_white(sample_windows(data if isinstance(data, Tiled) else Tiled.of(data))).model.sigmas


def fit_white(windows: Array) -> WhiteFit:
    """The white model of `windows` (windows, *space, channels)."""
    channels = windows.shape[-1]
    blocks = Blocks.of(windows, BLOCK_SIDE[windows.ndim - 2])
    if not blocks.usable.any():
        return WhiteFit(NoiseModel.white(0, channels), 1)
    low, high = finite_range(windows)
    if channels > MAX_PICTURE_CHANNELS:
        return WhiteFit(fit_bands(blocks, low, high), 1)
    sigmas, curves, tilts, flat = np.zeros(channels), {}, [], np.zeros(blocks.usable.shape, bool)
    for channel in np.flatnonzero(blocks.usable.any(axis=1)).tolist():
        bands = Bands(blocks, channel)
        floor = bands.floor(bands.usable)
        bins = _measure_bins(bands, blocks.brightness[channel], flat[channel])
        sigmas[channel] = np.sqrt(floor.variance)
        tilts.append(floor.tilt)
        if curve := fit_curve(bins, low[channel], high[channel]):
            curves[channel] = curve
            sigmas[channel] = np.sqrt(np.interp(blocks.brightness[channel, bands.usable], *curve).mean())
    if curves:
        model = curved_model(sigmas, curves)
    else:
        model = NoiseModel.white(_pooled(sigmas), channels).centred(low / 2 + high / 2, 0)
    return WhiteFit(_with_covariance(model, blocks, flat), min(tilts))


def curved_model(sigmas: Array, curves: dict[int, tuple[Array, Array]]) -> NoiseModel:
    """The model in which some channels have a curve of variance against brightness, and the rest are level."""
    brightness = np.outer(np.arange(KNOTS), np.where(sigmas > 0, sigmas, 1))
    levels = np.tile(sigmas, (KNOTS, 1))
    for channel, (knots, variances) in curves.items():
        brightness[:, channel], levels[:, channel] = knots, np.sqrt(variances)
    return NoiseModel(brightness, levels, sigmas)


def finite_range(windows: Array) -> tuple[Array, Array]:
    """Each channel's least and greatest sample; 0 for a dead one."""
    from pcadenoise.core.samples import Summary

    summary = Summary.of(windows.reshape(-1, *windows.shape[-2:]))
    return np.where(summary.dead, 0, summary.low), np.where(summary.dead, 0, summary.high)


def _measure_bins(bands: Bands, brightness: Array, flat: Array) -> Bins:
    """The floor at each brightness. The blocks that were measured are marked in `flat`."""
    rows = []
    for group in group_by_brightness(brightness, bands.usable):
        floor = bands.floor(group)
        flat[floor.chosen] = True
        error = np.hypot(floor.error, TILT_ERROR * np.log(max(floor.tilt, 1)))
        rows.append((brightness[floor.chosen].mean(), floor.variance, error, len(group)))
    return Bins(*np.transpose(rows))


def _pooled(sigmas: Array) -> Array:
    noisy = sigmas > 0
    common = np.sqrt(np.mean(sigmas[noisy] ** 2))
    return noisy * common if np.allclose(sigmas[noisy], common, rtol=SAME_LEVEL, atol=0) else sigmas


def _with_covariance(model: NoiseModel, blocks: Blocks, flat: Array) -> NoiseModel:
    """`model` with the mixing that makes its channels independent, if the flat blocks show that they are not."""
    noisy = np.flatnonzero(model.sigmas)
    chosen = np.flatnonzero(flat[noisy].mean(axis=0) > 0.5)
    residuals = blocks.coefficients[np.ix_(noisy, chosen, split_frequencies(blocks.frequencies)[2])]
    residuals = residuals.reshape(len(noisy), -1) / model.sigmas[noisy, None]
    if len(noisy) < 2 or residuals.shape[1] < 100 * len(noisy) or not residuals.any(axis=1).all():
        return model
    correlation = np.corrcoef(residuals)
    if np.abs(correlation - np.eye(len(noisy))).max() < SHARED:
        return model
    variances, axes = np.linalg.eigh(correlation)
    mixing = np.eye(model.channels)
    mixing[np.ix_(noisy, noisy)] = axes / np.sqrt(np.maximum(variances, LEAST_PLANE)) @ axes.T
    return replace(model, mixing=mixing)
