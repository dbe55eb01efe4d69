"""Estimate spatially correlated noise, as cameras and wide-field microscopes leave it."""

import math
from dataclasses import replace

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.samples import Summary
from pcadenoise.noise.evidence import weigh_evidence
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.sampling import Blocks
from pcadenoise.noise.spectrum import SIDE
from pcadenoise.noise.tone import level_curves

OPPONENT = np.array([[1, 1, 1], [1, 0, -2], [1, -1, 1]]) / np.sqrt([3, 2, 6])  # RGB → luma and two chromas
UNCLIPPED = (0.08, 0.92)  # shadows and highlights beyond these have less than the usual noise


def fit_correlated(windows: Array, white: NoiseModel, jpeg_step: float = 0) -> NoiseModel:
    """The model of `windows` (windows, [slices,] rows, columns, channels), whose white floor is `white`."""
    pictures, summary = windows.reshape(-1, *windows.shape[-3:]), Summary.of(windows)
    black, span = 0 if windows.dtype == np.uint8 else summary.low.min(), summary.peak
    noisy = summary.high > summary.low if jpeg_step else white.sigmas > 0  # JPEG can erase the white floor
    colour = white.channels == 3 and bool(noisy.all())
    is_photo = colour and (white.mixing is not None or jpeg_step > 0)
    level = level_curves(pictures, [np.arange(3)] if is_photo else list(np.flatnonzero(noisy)[:, None]))
    if not np.array_equal(level.sigmas > 0, noisy):
        return white  # the slices of a stack differ, but each is constant
    rotation = OPPONENT if colour else np.eye(level.channels)
    blocks = Blocks.of(_without_still_detail(level.stabilise(windows) @ rotation), SIDE)
    usable = blocks.usable
    if is_photo and windows.ndim == 4:
        usable = _unclipped(blocks, *level.stabilise(black + span * np.outer(UNCLIPPED, np.ones(3))) @ rotation[:, 0])
    coefficients = blocks.coefficients.reshape(level.channels, -1, SIDE, SIDE)
    spectra, unevenness = np.ones((level.channels, SIDE, SIDE)), 0.0
    for planes in [np.arange(3)] if colour else np.flatnonzero(level.sigmas)[:, None]:
        if not usable[planes[0]].any():
            return white
        unit = level.sigmas[planes].mean()
        verdict = weigh_evidence(coefficients[np.ix_(planes, usable[planes[0]])], jpeg_step / unit, span / unit)
        spectra[planes], unevenness = verdict.spectra, max(unevenness, verdict.unevenness)
    return replace(with_spectra(level, rotation, np.moveaxis(spectra, 0, -1)), unevenness=unevenness)


def with_spectra(level: NoiseModel, rotation: Array, spectra: Array) -> NoiseModel:
    """The model whose noise, stabilised by `level` and turned by `rotation`, has `spectra` (*frequencies, planes)."""
    variances = spectra.reshape(-1, level.channels).mean(axis=0)
    factors = np.sqrt(rotation**2 @ variances)
    mixing = factors[:, None] * rotation / np.sqrt(variances)
    plain = np.allclose(mixing, np.eye(level.channels))
    return NoiseModel(
        level.brightness, level.levels * factors, level.sigmas * factors, None if plain else mixing, spectra / variances
    )


def _unclipped(blocks: Blocks, darkest: float, brightest: float) -> Array:
    """The usable blocks whose luma lies between these, unless that leaves too few."""
    inside = blocks.usable & (blocks.brightness[0] > darkest) & (blocks.brightness[0] < brightest)
    return inside if inside[0].sum() > blocks.usable[0].sum() / 3 else blocks.usable


def _without_still_detail(windows: Array) -> Array:
    """Pictures with the noise of `windows`. Of a stack, the differences of neighbouring slices."""
    if windows.ndim == 5 and windows.shape[1] > 1:
        windows = (windows[:, 1::2] - windows[:, :-1:2]) / math.sqrt(2)
    return windows.reshape(-1, *windows.shape[-3:])
