"""Estimate a noise model from noisy data alone."""

from dataclasses import replace

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.core.samples import Summary
from pcadenoise.core.tiles import Tiled
from pcadenoise.noise.bands import fine_detail
from pcadenoise.noise.brightness import curve_through, curved_model
from pcadenoise.noise.cells import OPPONENT, SIDE
from pcadenoise.noise.defects import without_spikes
from pcadenoise.noise.jpeg import quantiser_step
from pcadenoise.noise.local import Reading, Survey
from pcadenoise.noise.means import Shift
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.network import SHIFTS
from pcadenoise.noise.pauses import with_pauses
from pcadenoise.noise.probes import ENDS, Probes
from pcadenoise.noise.sampling import Blocks, finite_range, sample_windows, thinned
from pcadenoise.noise.stabiliser import Stabiliser
from pcadenoise.noise.white import CUBE_SIDE, fit_white

NARROWEST, WIDEST = 1e-140, 1e70  # ranges within which the powers that the estimate takes fit in float64
READ = 60 * 64**2  # values that the network reads at the least. Colour tells noise from detail in fewer positions
ONE_SCALE = 4  # three channels are colour if their ranges are within this ratio
NEGLIGIBLE = 0.1  # noise that is no more than this share of the power in any band is not worth a pass
WHITE = 0.3  # noise that is this likely to be white is nearly so, and is better measured than judged
AGREED = 1.25  # the network's level of white noise is seldom further off than this ratio
ALIKE = 1.5  # levels within this ratio are the same noise, measured twice
SURE = 0.9  # a mean is moved only on such odds, since people measure from it


def estimate(data: Tiled) -> NoiseModel:
    """The model of the noise in `data`."""
    windows = sample_windows(data)
    peak = Summary.of(windows).span
    if peak and not NARROWEST < peak < WIDEST:
        raise PcaDenoiseError(f"values that span {peak:.0e} are too extreme to measure noise in; use another unit")
    *space, channels = windows.shape[1:]
    if len(space) == 1:
        return with_pauses(data, replace(fit_white(windows), peak=peak))
    is_cube = channels > MAX_PICTURE_CHANNELS
    if min(space[-2:]) < SIDE or (is_cube and len(space) > 2) or windows.dtype == bool:
        return replace(fit_white(windows), peak=peak)
    return replace(_fit_cube(windows) if is_cube else _fit_pictures(windows, peak).in_dimensions(len(space)), peak=peak)


def placed(model: NoiseModel, data: Tiled) -> NoiseModel:
    """A model from elsewhere, varying with place as the noise in `data` does, if that is about as strong."""
    if model.spectrum is None or model.spectrum.shape[-3:-1] != (SIDE, SIDE):
        return model
    if model.parts:
        return NoiseModel.joined([placed(part, data.channel(index)) for index, part in enumerate(model.parts)])
    own = estimate(data)
    return replace(model, survey=own.survey if 1 / ALIKE < own.sigma / model.sigma < ALIKE else None)


def _fit_cube(windows: Array) -> NoiseModel:
    """Each band's level is measured in fine detail. The network finds a spectrum and places, which all bands share."""
    level, some = fit_white(windows), without_spikes(thinned(windows, READ // 16))
    if level.is_silent or not (probes := Probes.of(some, level)):
        return level
    reading = Survey.of(some, ENDS, 0, probes=probes)
    if reading.found.white >= WHITE or not reading.cells.live.any():
        return level
    spectrum, balance = (each.repeat(level.channels, axis=-1) for each in reading.spectrum())
    blocks = Blocks.of(probes(some), CUBE_SIDE)
    factor = np.sqrt(spectrum.mean() / np.mean(fine_detail(blocks)[blocks.usable] ** 2))
    scaled = replace(level, levels=level.levels * factor, sigmas=level.sigmas * factor)
    return replace(scaled, spectrum=spectrum / spectrum.mean(), balance=balance, survey=reading.survey)


def _fit_pictures(windows: Array, peak: float) -> NoiseModel:
    """The network reads colour as a whole, and other channels one by one."""
    low, high = finite_range(windows)
    is_colour = len(low) == 3 and (high - low).max() < ONE_SCALE * (high - low).min()
    groups = [slice(None)] if is_colour else [slice(channel, channel + 1) for channel in range(len(low))]
    models = [_fit_group(windows[..., group], np.array([low[group].min(), high[group].max()])) for group in groups]
    if len(models) > 1 and all(model.is_white and not model.is_silent for model in models):
        return fit_white(windows)  # which also finds what the channels share
    return NoiseModel.joined([replace(model, peak=peak) for model in models])


def _fit_group(windows: Array, ends: Array) -> NoiseModel:
    channels, is_picture = windows.shape[-1], windows.ndim == 4
    if ends[0] == ends[1]:
        return NoiseModel.white(0, channels)
    some = thinned(windows, max(READ // channels, windows[..., 0].size // 4))
    step = quantiser_step(some) / np.ptp(ends) if is_picture else 0.0
    reading = Survey.of(some, ends, step)
    found, live = reading.found, reading.cells.live
    if not live.any() or (found.white < WHITE and reading.noise_share() < NEGLIGIBLE):
        return NoiseModel.white(0, channels)
    model = fit_white(windows) if found.white >= WHITE else None
    # Dense detail leaves no flat block to measure in. A stack has its differences, and sparse counts their ground.
    may_be_dense = is_picture and np.mean(some == ends[0]) < 0.5
    if model is None or (may_be_dense and not _agree(model, reading)):
        model = _fit_spectrum(some, reading)
    if is_picture and found.shifts[0] < 1 - SURE:
        return replace(model, shift=Shift.of(SHIFTS[found.shifts.argmax()], windows, ends))
    return model


def _agree(measured: NoiseModel, reading: Reading) -> bool:
    ratio = np.sqrt(measured.variance(reading.brightness).mean() / reading.variances.mean())
    return bool(1 / AGREED < ratio < AGREED)


def _fit_spectrum(windows: Array, first: Reading) -> NoiseModel:
    """The first reading gives the level against brightness. With that made even, a second gives the rest."""
    ends, brightness, channels = first.survey.ends, first.brightness.ravel(), windows.shape[-1]
    sigmas = np.sqrt(first.variances.mean(axis=0))
    level, reading, factors, stable = NoiseModel.white(1, channels), first, sigmas, 1.0
    # A photo's channels share one curve, so that greys stay grey.
    if curve := curve_through(brightness, first.variances.ravel(), *ends):
        level = curved_model(sigmas, dict.fromkeys(range(channels), curve))
        reading = Survey.of(windows, ends, first.survey.jpeg_step, np.array(curve))
        # Sparse counts vary by less than 1. Raised to that, each count would stand out as detail.
        stable = Stabiliser(*curve).stable_variance(brightness).mean()
        found = reading.found.variances[first.cells.live].mean(dtype=float) * reading.unit
        factors = np.full(channels, np.sqrt(found / stable))
    spectrum, balance = reading.spectrum()
    model = level.with_spectrum(OPPONENT if channels == 3 else np.eye(1), spectrum / stable, factors)
    return replace(model, balance=balance, survey=reading.survey)
