"""Estimate noise that is independent from sample to sample: its level, by channel and by brightness."""

from dataclasses import replace

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.basis import eigen
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.noise.bands import fit_bands
from pcadenoise.noise.brightness import LEAST_VARIANCE, Bins, curved_model, fit_curve, group_by_brightness
from pcadenoise.noise.defects import without_spikes, without_tones
from pcadenoise.noise.floor import Bands, Floor, split_frequencies
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.sampling import ROUND_OFF, Blocks, finite_range
from pcadenoise.noise.wild import PROBED

BLOCK_SIDE = {1: 32, 2: 8, 3: 4}  # by axes of space
CUBE_SIDE = 4  # cubes are small, and their bands do the work of a wide block
LEAST_SAMPLES = {1: 32, 2: 256, 3: 256}  # in fewer samples, noise cannot be told from anything else
BELOW_ROUNDING = 0.1  # integers that stray less than this are exact; rounding alone would leave 0.29
TILT_ERROR = 0.2  # the doubt in a level, for each e-fold by which its blocks' low band stands above their high band
SHARED = 0.3  # channels that correlate less than this share leftover detail; those above it share noise
LEAST_PLANE = 1e-4  # the variance left to a plane of repeated channels, so that mixing can be undone


def fit_white(windows: Array) -> NoiseModel:
    """The white model of `windows` (windows, *space, channels). Hum and clicks can only raise a signal's floor."""
    dimensions, is_many = windows.ndim - 2, windows.shape[-1] > MAX_PICTURE_CHANNELS
    side = CUBE_SIDE if is_many and dimensions > 1 else BLOCK_SIDE[dimensions]
    blocks = Blocks.of(without_spikes(windows) if is_many else windows, side)
    if not blocks.usable.any() or windows.size < LEAST_SAMPLES[dimensions] or windows.dtype == bool:
        return NoiseModel.white(0, windows.shape[-1])
    if is_many:
        return _with_sparse_counts(fit_bands(blocks, *finite_range(windows)), windows)
    model = _with_sparse_counts(_fit(blocks, windows), windows)
    if dimensions > 1 or model.is_silent or (quiet := without_tones(without_spikes(windows))) is windows:
        return model
    # Taking a tone out ripples through digital silence, which must still be passed over.
    quieter = _fit(replace(Blocks.of(quiet, side), repeats=blocks.repeats), quiet)
    return min(model, quieter, key=lambda each: each.sigma)


def _with_sparse_counts(model: NoiseModel, windows: Array) -> NoiseModel:
    """Samples that mostly sit at their least value, and vary no more than their noise, are counts too few to bin."""
    rows = windows.reshape(-1, model.channels)
    rows = rows[:: len(rows) // PROBED | 1]
    if not model.is_uniform or np.mean(rows == np.fmin.reduce(rows)) < 0.5:
        return model
    low, high = finite_range(windows)
    excess = np.nan_to_num(windows.reshape(-1, model.channels) - low)
    variances, means = excess.var(axis=0), excess.mean(axis=0)
    is_sparse = (np.mean(excess == 0, axis=0) > 0.5) & (variances < 2 * model.sigmas**2)
    curves = {
        at: (np.array([low[at], high[at]]), variances[at] * np.array([LEAST_VARIANCE, (high - low)[at] / means[at]]))
        for at in np.flatnonzero(is_sparse).tolist()
    }
    return curved_model(np.where(is_sparse, np.sqrt(variances), model.sigmas), curves) if curves else model


def _fit(blocks: Blocks, windows: Array) -> NoiseModel:
    channels, (low, high) = windows.shape[-1], finite_range(windows)
    sigmas, curves, flat = np.zeros(channels), {}, np.zeros(blocks.usable.shape, bool)
    for channel in range(channels):
        bands = Bands(blocks, channel)
        if not (floor := _noise_floor(bands, low[channel], high[channel])):
            continue
        sigmas[channel] = np.sqrt(floor.variance)
        bins = _measure_bins(bands, flat[channel])
        if curve := fit_curve(bins, low[channel], high[channel]):
            curves[channel] = curve
            sigmas[channel] = np.sqrt(np.interp(bands.brightness[bands.usable], *curve).mean())
    model = curved_model(sigmas, curves)
    if windows.dtype.kind in "iu" and model.levels.max() < BELOW_ROUNDING:
        return NoiseModel.white(0, channels)
    if len(noisy := np.flatnonzero(sigmas)) > 1:
        chosen = np.ix_(noisy, np.flatnonzero(flat[noisy].mean(axis=0) > 0.5), split_frequencies(blocks.frequencies)[2])
        model = with_covariance(model, blocks.coefficients[chosen] / sigmas[noisy, None, None])
    return model


def with_covariance(model: NoiseModel, noise: Array) -> NoiseModel:
    """`model` with the mixing that makes its channels independent, if `noise` (noisy channels, ...) is not."""
    noisy = np.flatnonzero(model.sigmas)
    noise = noise.reshape(len(noisy), -1)
    if len(noisy) < 2 or noise.shape[1] < 100 * len(noisy) or not noise.any(axis=1).all():
        return model
    correlation = np.corrcoef(noise)
    if np.abs(correlation - np.eye(len(noisy))).max() < SHARED:
        return model
    axes, variances = eigen(correlation)
    mixing = np.eye(model.channels)
    mixing[np.ix_(noisy, noisy)] = axes.T / np.sqrt(np.maximum(variances, LEAST_PLANE)) @ axes
    return replace(model, mixing=mixing)


def _noise_floor(bands: Bands, darkest: float, brightest: float) -> Floor | None:
    """One channel's floor; None if it is constant, a drawing, or smooth down to round-off."""
    if bands.drop_drawing(darkest, brightest) > 0.5 or not len(bands.usable):
        return None
    floor = bands.floor(bands.usable)
    return None if floor.variance < (ROUND_OFF * (brightest - darkest)) ** 2 else floor


def _measure_bins(bands: Bands, flat: Array) -> Bins:
    """The floor at each brightness. The blocks that were measured are marked in `flat`."""
    rows = []
    for group in group_by_brightness(bands.brightness, bands.usable):
        floor = bands.floor(group)
        flat[floor.chosen] = True
        error = np.hypot(floor.error, TILT_ERROR * np.log(max(floor.tilt, 1)))
        rows.append((bands.brightness[floor.chosen].mean(), floor.variance, error, len(group)))
    return Bins(*np.transpose(rows))
