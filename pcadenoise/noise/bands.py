"""Noise in data of many channels, such as spectral cubes: what a band's neighbours cannot predict of it."""

import math
from dataclasses import replace

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.basis import eigen
from pcadenoise.core.rank import marchenko_pastur_edge
from pcadenoise.noise.floor import split_frequencies
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.sampling import Blocks, cosines

GROUP = 64  # bands that predict each other; more would cost time and tell little
APART = 4  # bands; interpolation and a spectrometer's optics smear noise over fewer
FINELY_SAMPLED = 96  # bands: of so many, a quarter predict a scene as well as all do
SMEARED = 0.2  # neighbouring bands whose noise correlates less are as good as independent
LEAST_POWER = 0.5  # of smeared noise at any frequency along the bands; a few lags cannot resolve less
ROWS_PER_BAND = 4  # with fewer, a prediction fits the noise
SAME_LEVEL = 0.04  # levels that differ by less are one level under different detail
MEDIAN_MULTIPLE = (0.56, -0.95, 1.82, 1.43)  # a polynomial in the ratio of the matrix's sides
ROUNDS = 4  # of finding components, and levelling the bands by what those leave
LEAST_NOISE_SHARE = 0.25  # bounds the correction for a band that its neighbours hardly predict
RIDGE, TINY = 1e-9, np.finfo(float).tiny
COPY = 1e-6  # a band predicted to within this share of its variance is a copy or a blend of others, noise included
LEAST_SPREAD = 0.15  # a variance that varies less with brightness, as a share of itself, is taken to be level
DOUBT = 4  # standard errors by which the typical band's slope must rise
LEAST_VARIANCE = 0.02  # of a band's mean variance, at its dark end


def fit_bands(blocks: Blocks, low: Array, high: Array) -> NoiseModel:
    """Each band's level, as a line against brightness if the bands agree that it rises. `low` and `high` bound them."""
    channels = len(low)
    noisy = np.flatnonzero(blocks.usable.any(axis=1))
    detail, mixing = fine_detail(blocks)[noisy], None
    # A block without a single count in a band is as telling as any other. One that is constant in all is blank.
    usable = (blocks.usable | ((blocks.brightness == low[:, None]) & blocks.usable.any(axis=0)))[noisy]
    count = usable.sum(axis=1).mean() * detail.shape[-1] / blocks.redundancy
    if count < ROWS_PER_BAND * GROUP and len(noisy) > GROUP / 2:
        detail = blocks.coefficients[noisy][..., 1:]
        count = usable.sum(axis=1).mean() * detail.shape[-1] / blocks.redundancy
        power, count = _power_beyond_components(detail, count)
    else:
        apart = APART if len(blocks.shape) > 1 and len(noisy) >= FINELY_SAMPLED else 1
        noise = _noise_in_groups(detail, count, apart)
        power = np.mean(noise**2, axis=-1)
        if not power.any():
            return NoiseModel.white(0, channels)
        mixing = _unsmearing(noise, noisy, channels) if apart > 1 else None
    weights = usable / usable.sum(axis=1, keepdims=True)
    variances = np.sum(weights * power, axis=1)
    sigmas = np.zeros(channels)
    sigmas[noisy] = np.sqrt(variances)
    level = replace(NoiseModel.white(_pooled(sigmas, count), channels), mixing=mixing)
    relative = power / np.maximum(variances, TINY)[:, None]
    lines = _rising_lines(blocks.brightness[noisy], relative, weights, variances / detail.shape[-1])
    if lines is None:
        return level
    centres, slopes = lines
    darkest = np.maximum(low[noisy], centres - (1 - LEAST_VARIANCE) / np.maximum(slopes, TINY))
    brightness, levels = np.tile([[0.0], [1.0]], channels), np.zeros((2, channels))
    brightness[:, noisy] = darkest, high[noisy]
    levels[:, noisy] = np.sqrt(variances * np.maximum(1 + slopes * (brightness[:, noisy] - centres), LEAST_VARIANCE))
    return NoiseModel(brightness, levels, sigmas, mixing)


def fine_detail(blocks: Blocks) -> Array:
    """The coefficients in which the level is measured: all but the lowest frequencies."""
    return blocks.coefficients[..., np.concatenate(split_frequencies(blocks.frequencies)[1:])]


def _noise_in_groups(detail: Array, count: float, apart: int) -> Array:
    """A group's bands are near each other but `apart`, since neighbours would predict the noise that they share."""
    noise, size = np.empty_like(detail), apart * np.clip(count // ROWS_PER_BAND, 1, GROUP)
    for nearby in np.array_split(np.arange(len(detail)), math.ceil(len(detail) / size)):
        for group in (nearby[first::apart] for first in range(apart)):
            noise[group] = _unexplained(detail[group], count)
    return noise


def _unsmearing(noise: Array, noisy: Array, channels: int) -> Array | None:
    """The mixing that makes the noise of neighbouring bands independent; None if it is."""
    rows = noise.reshape(len(noise), -1)
    rows = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + TINY)
    lags = np.arange(1, APART)
    alike = np.array([np.median(np.vecdot(rows[lag:], rows[:-lag])) for lag in lags])
    if alike[0] < SMEARED:
        return None
    power = 1 + 2 * alike @ np.cos(np.outer(lags, np.arange(len(rows))) * np.pi / len(rows))
    mixing, waves = np.eye(channels), cosines(len(rows))
    mixing[np.ix_(noisy, noisy)] = waves.T / np.sqrt(np.maximum(power, LEAST_POWER)) @ waves
    return mixing


def _unexplained(detail: Array, count: float) -> Array:
    """What is left of (bands, blocks, frequencies) by regressing each band on the others, at the level of its noise."""
    rows = detail.reshape(len(detail), -1)
    norms = np.maximum(np.linalg.norm(rows, axis=1), TINY)
    rows = rows / norms[:, None]
    correlation = rows @ rows.T + RIDGE * np.eye(len(rows))
    precision = np.linalg.inv(correlation)
    unexplained = 1 / np.diag(precision)
    residuals = unexplained[:, None] * precision @ rows
    # A prediction fits a little of the band's noise, and brings in some of its neighbours'.
    fitted = 1 - (len(rows) - 1) / count
    correction = _noise_share(correlation, unexplained / fitted, count) / fitted
    copies = unexplained < COPY
    if copies.all():  # a scene without noise
        return np.zeros_like(detail)
    if copies.any():  # they are predicted from the other bands only
        weights = np.linalg.solve(correlation[np.ix_(~copies, ~copies)], correlation[np.ix_(~copies, copies)])
        residuals[copies], correction[copies] = rows[copies] - weights.T @ rows[~copies], 1
    return (residuals * (np.sqrt(correction) * norms)[:, None]).reshape(detail.shape)


def _power_beyond_components(detail: Array, count: float) -> tuple[Array, float]:
    """The noise's power (bands, blocks) where `count` values are too few to regress on, and how many of them are left.

    Components are taken off instead, down to Gavish and Donoho's (2014) multiple of the median singular value.
    """
    rows = detail.reshape(len(detail), -1)
    sigmas, rank = np.linalg.norm(rows, axis=1), max(1, min(len(rows), int(count)))
    multiple = np.polyval(MEDIAN_MULTIPLE, rank / max(len(rows), count))
    for _ in range(ROUNDS):
        axes, sizes, _ = np.linalg.svd(rows / sigmas[:, None], full_matrices=False)
        axes = axes[:, sizes > multiple * np.median(sizes[:rank])]
        residuals = rows - sigmas[:, None] * axes @ (axes.T @ (rows / sigmas[:, None]))
        left = max(1, count - axes.shape[1])
        power = np.mean(residuals.reshape(detail.shape) ** 2, axis=-1) * max(count, 1) / left
        kept = np.maximum(1 - np.sum(axes**2, axis=1), RIDGE)
        # By the error of predicting a band from the others. By its residual, one with its own component would run away.
        sigmas = _pooled(np.sqrt(power.mean(axis=1)) / kept + RIDGE * sigmas, left)
    return power / kept[:, None] + (RIDGE * sigmas[:, None]) ** 2, left


def _noise_share(correlation: Array, unexplained: Array, count: float) -> Array:
    """The share of each band's unexplained variance that is its own noise: 1 less its leverage on the signal."""
    axes, variances = eigen(correlation / np.sqrt(np.outer(unexplained, unexplained)))
    signal = variances > 1.2 * marchenko_pastur_edge(len(variances), count)
    return np.maximum(1 - (1 - 1 / variances[signal]) @ axes[signal] ** 2, LEAST_NOISE_SHARE)


def _pooled(sigmas: Array, count: float) -> Array:
    """If most bands' levels, each measured on `count` values, differ by little more than chance, they get one level.

    Dividing by levels that jitter would make smooth spectra rough.
    """
    logs = np.log(sigmas[sigmas > 0])
    misses = np.abs(logs - np.median(logs))
    tolerance = math.hypot(1 / math.sqrt(2 * count), SAME_LEVEL)
    if np.median(misses) > tolerance:
        return sigmas
    pooled = sigmas.copy()
    alike = np.flatnonzero(sigmas)[misses < 4 * tolerance]
    pooled[alike] = np.hypot.reduce(sigmas[alike]) / math.sqrt(len(alike))
    return pooled


def _rising_lines(
    brightness: Array, relative_power: Array, weights: Array, jitter: Array
) -> tuple[Array, Array] | None:
    """Each band's mean brightness and its relative variance's slope there; None unless most bands rise clearly.

    `jitter` is about the variance that noise gives a block's brightness. A narrower spread cannot show a slope.
    """
    centres = np.sum(weights * brightness, axis=1)
    offsets = brightness - centres[:, None]
    spreads = np.sqrt(np.maximum(np.sum(weights * offsets**2, axis=1), jitter / 2))
    rises = np.sum(weights * offsets * relative_power, axis=1) / spreads
    error = np.median(relative_power.std(axis=1)) / math.sqrt(brightness.shape[1])
    if np.median(rises) < max(LEAST_SPREAD, DOUBT * error):
        return None
    return centres, np.maximum(rises, 0) / spreads
