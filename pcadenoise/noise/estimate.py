"""Estimate a noise model from noisy data alone."""

from dataclasses import replace

from pcadenoise.core.arrays import Array
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.core.samples import Summary
from pcadenoise.core.tiles import Tiled
from pcadenoise.noise.correlated import fit_correlated
from pcadenoise.noise.floor import LEVEL_TILT
from pcadenoise.noise.jpeg import quantiser_step
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.sampling import sample_windows
from pcadenoise.noise.white import fit_white

LEAST_SIDE = 64  # a smaller picture has too few blocks to tell correlated noise from detail
BELOW_ROUNDING = 0.1  # integers that stray less than this are exact; rounding alone would leave 0.29
CLEARLY_MORE = 1.5  # correlated noise over a white floor must raise sigma by this much to be believed


def estimate(data: Tiled) -> NoiseModel:
    """The model of the noise in `data`."""
    windows = sample_windows(data)
    return replace(_fit(windows), peak=Summary.of(windows).peak)


def _fit(windows: Array) -> NoiseModel:
    """White noise, unless a picture or a stack shows otherwise."""
    white = fit_white(windows)
    *space, channels = windows.shape[1:]
    pictorial = len(space) > 1 and min(space[-2:]) >= LEAST_SIDE and channels <= MAX_PICTURE_CHANNELS
    jpeg_step = quantiser_step(windows) if pictorial and len(space) == 2 else 0.0
    if jpeg_step:
        return fit_correlated(windows, white.model, jpeg_step)
    if windows.dtype.kind in "iu" and white.model.levels.max() < BELOW_ROUNDING:
        return NoiseModel.white(0, channels)
    if not pictorial or white.model.is_silent:
        return white.model
    could_be_white = any(floor.is_flat for floor in white.floors)
    if could_be_white and min(floor.tilt for floor in white.floors) < LEVEL_TILT:
        return white.model
    correlated = fit_correlated(windows, white.model)
    if correlated.sigma < (CLEARLY_MORE if could_be_white else 1) * white.model.sigma:
        return white.model
    return correlated.in_dimensions(len(space))
