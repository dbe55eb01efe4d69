"""Estimate a noise model from noisy data alone."""

from dataclasses import replace

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.core.samples import Summary
from pcadenoise.core.tiles import Tiled
from pcadenoise.noise.correlated import fit_correlated
from pcadenoise.noise.floor import LEVEL_TILT
from pcadenoise.noise.jpeg import quantiser_step
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.sampling import sample_windows
from pcadenoise.noise.white import WhiteFit, fit_white

NARROWEST, WIDEST = 1e-140, 1e70  # ranges within which the powers that the estimate takes fit in float64
LEAST_SIDE = 64  # a smaller picture has too few blocks to tell correlated noise from detail
BELOW_ROUNDING = 0.1  # integers that stray less than this are exact; rounding alone would leave 0.29
STRONG = 0.012  # of the range; more than the grain of a clean photo
MODERATE = 0.025  # of the range; an icon keeps its look if this much is taken for noise
# Correlated noise is believed if it accounts for this much of the white sigma, with and without a white floor in sight.
CLEARLY_MORE, ABOUT_AS_MUCH = 1.5, 0.8


def estimate(data: Tiled) -> NoiseModel:
    """The model of the noise in `data`."""
    windows = sample_windows(data)
    peak = Summary.of(windows).peak
    if peak and not NARROWEST < peak < WIDEST:
        raise PcaDenoiseError(f"values that span {peak:.0e} are too extreme to measure noise in; use another unit")
    return replace(_fit(windows, peak), peak=peak)


def _fit(windows: Array, peak: float) -> NoiseModel:
    """White noise, unless a picture or a stack shows otherwise."""
    white = fit_white(windows)
    *space, channels = windows.shape[1:]
    pictorial = len(space) > 1 and min(space[-2:]) >= LEAST_SIDE and channels <= MAX_PICTURE_CHANNELS
    jpeg_step = quantiser_step(windows) if pictorial and len(space) == 2 else 0.0
    if jpeg_step:
        return fit_correlated(windows, white.model, jpeg_step)
    if windows.dtype.kind in "iu" and white.model.levels.max() < BELOW_ROUNDING:
        return NoiseModel.white(0, channels)
    if len(space) == 2 and windows[..., 0].size < LEAST_SIDE**2 and white.floors:
        return _doubted(white, peak)
    if not pictorial or white.model.is_silent:
        return white.model
    # JPEG keeps colour at half size, which turns strong white noise into blotches under a luma that is still white.
    is_shared = channels == 3 and white.model.mixing is not None
    may_be_blotchy = is_shared and white.model.sigma > STRONG * peak
    looks_white = any(floor.is_flat for floor in white.floors) and not may_be_blotchy
    if looks_white and all(floor.tilt < LEVEL_TILT for floor in white.floors):  # one may be level from clipping
        return white.model
    correlated = fit_correlated(windows, white.model)
    if correlated.sigma < (CLEARLY_MORE if looks_white else ABOUT_AS_MUCH) * white.model.sigma:
        return white.model
    return correlated.in_dimensions(len(space))


def _doubted(white: WhiteFit, peak: float) -> NoiseModel:
    """A tiny picture may have detail in every block, so a high level counts only as far as its spectrum is level."""
    model, tilt = white.model, min(floor.tilt for floor in white.floors)
    share = min(1, max(LEVEL_TILT / max(tilt, 1), MODERATE * peak / model.sigma))
    return replace(model, levels=share * model.levels, sigmas=share * model.sigmas)
