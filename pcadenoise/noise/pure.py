"""The model of a sample that holds nothing but noise: a dark frame, a grey card, a silent stretch."""

import math
from dataclasses import replace

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.basis import eigen
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.core.tiles import Tiled
from pcadenoise.noise.cells import OPPONENT, SIDE
from pcadenoise.noise.floor import is_level
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.sampling import Blocks, sample_windows
from pcadenoise.noise.spectrum import smoothed
from pcadenoise.noise.white import fit_white, with_covariance

LEAST_POSITIONS = 64
LONGEST_SIGNAL_BLOCK = 512  # resolves 47 Hz at 48 kHz
LEAST_BLOCKS = 8
SHOT_DOMINATES = 1.3  # the input has this many times the sigma of its dark frame
OUTLIER = 10  # a block with this many times the median power holds a hot pixel or a click


def fit_pure(sample: Tiled) -> NoiseModel:
    """The level, the covariance between channels and the spectrum of `sample`."""
    positions = math.prod(sample.shape[:-1])
    if positions < LEAST_POSITIONS:
        raise PcaDenoiseError(f"the noise sample has {positions} samples a channel; give at least {LEAST_POSITIONS}")
    windows = sample_windows(sample)
    if len(sample.space) == 1:
        blocks = Blocks.of(windows, min(LONGEST_SIGNAL_BLOCK, positions // LEAST_BLOCKS))
    else:
        blocks = Blocks.of(windows.reshape(-1, *windows.shape[-3:]), SIDE)
    noisy = np.count_nonzero(blocks.usable, axis=1) > 0
    if not noisy.any():
        raise PcaDenoiseError("the noise sample is constant: give one that shows the noise, and is not clipped")
    coefficients = _ordinary(blocks, noisy)
    sigmas = np.sqrt(np.mean(coefficients[..., 1:] ** 2, axis=(1, 2)))
    level = NoiseModel.white(sigmas, sample.channels)
    if sample.channels > MAX_PICTURE_CHANNELS and len(sample.space) > 1:
        return level
    stable = coefficients / np.where(noisy, sigmas, 1)[:, None, None]
    few = sample.channels <= MAX_PICTURE_CHANNELS
    if is_level(stable[noisy, :, 1:] ** 2, blocks.redundancy):
        return with_covariance(level, stable[noisy, :, 1:]) if few else level
    rotation = np.eye(sample.channels)
    if few and noisy.all():
        rotation = OPPONENT if sample.channels == 3 and len(sample.space) > 1 else _principal_axes(stable)
    power = np.mean(np.tensordot(rotation.T, stable, 1) ** 2, axis=1).reshape(-1, *blocks.shape)
    power[~noisy] = 1
    return level.with_spectrum(rotation, np.moveaxis(smoothed(power), 0, -1))


def with_shot_noise(dark: NoiseModel, data: Tiled) -> NoiseModel:
    """A dark frame holds no shot noise. If `data` clearly do, the frame only sets the floor under it."""
    lit = fit_white(sample_windows(data))
    if lit.is_uniform or lit.sigma < SHOT_DOMINATES * dark.sigma or (lit.levels[-1] < lit.levels[0]).any():
        return dark
    return replace(lit, levels=np.maximum(lit.levels, dark.sigmas), sigmas=np.maximum(lit.sigmas, dark.sigmas))


def _ordinary(blocks: Blocks, noisy: Array) -> Array:
    """The coefficients of the blocks that have no gap and no outlier."""
    power = np.mean(blocks.coefficients[noisy] ** 2, axis=-1)
    usual = np.array([np.median(each[usable]) for each, usable in zip(power, blocks.usable[noisy], strict=True)])
    return blocks.coefficients[:, blocks.usable.any(axis=0) & (np.mean(power / usual[:, None], axis=0) < OUTLIER)]


def _principal_axes(stable: Array) -> Array:
    rows = stable.reshape(len(stable), -1)
    return eigen(rows @ rows.T)[0].T
