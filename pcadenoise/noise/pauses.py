"""Find a signal's coloured noise blind, where it has pauses."""

from dataclasses import replace
from functools import partial

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.core.regions import Region
from pcadenoise.core.samples import Summary, fill_gaps
from pcadenoise.core.spread import spread_over
from pcadenoise.core.tasks import Task, scheduler
from pcadenoise.core.tiles import Tiled
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.wild import wild_as_nan

SHORTEST = 2**11  # samples; in fewer, as in a spectrum, nobody expects pauses
SHORTEST_WITH_PAUSES = 2**14
EXCERPT, EXCERPTS = 2**17, 12  # at least this long, and at most this many
LEAST_EVIDENCE = 0.3  # of the excerpts; music has a stretch now and then that passes for speech
LOUDER_PAUSES, MORE_THAN_WHITE = 0.8, 1.5  # the noise is white and steady if this quantile is within so many floors
FLOOR_BANDS = 4
BASELINE = 2  # frequencies that show where a pause rests, which for pulses is not at the signal's mean


def with_pauses(data: Tiled, white: NoiseModel) -> NoiseModel:
    """The model from a signal's pauses if they show more than `white` does; otherwise that, with what was found."""
    (length,) = data.space
    if length < SHORTEST:
        return white
    if length < SHORTEST_WITH_PAUSES or data.channels > MAX_PICTURE_CHANNELS:
        return replace(white, pauses=0.0)
    parts = max(1, length // EXCERPT)
    regions = (
        Region(cell[:-1], (cell[-1] * length // parts,), ((cell[-1] + 1) * length // parts,))
        for cell in spread_over((*data.batch, parts), EXCERPTS // min(data.channels, 3))
    )
    measure = partial(_cells_with_evidence, data.no_data)
    excerpts = list(scheduler.get()(Task(measure, data.task_for(region)) for region in regions))
    power, pauses, has_evidence = (np.concatenate(part) for part in zip(*excerpts, strict=True))
    if has_evidence.mean() < LEAST_EVIDENCE:
        return replace(white, pauses=0.0)
    spectrum, share = np.average(power, axis=0, weights=pauses), float(pauses.mean())
    variances = spectrum.mean(axis=0)
    in_pauses = power[pauses >= pauses.max() / 2, BASELINE:].mean(axis=1).sum(axis=1)
    floor = np.min([band.mean(axis=0) for band in np.array_split(spectrum, FLOOR_BANDS)], axis=0)
    if np.quantile(in_pauses, LOUDER_PAUSES) <= MORE_THAN_WHITE * np.minimum(floor, np.square(white.sigmas)).sum():
        return replace(_lowered(white, np.sqrt(np.median(spectrum, axis=0))), pauses=share)
    shape = np.divide(spectrum, variances, out=np.ones_like(spectrum), where=variances > 0)[:-1]
    return replace(NoiseModel.white(np.sqrt(variances), data.channels), spectrum=shape, pauses=share, peak=white.peak)


def _lowered(white: NoiseModel, sigmas: Array) -> NoiseModel:
    """A floor that is measured on all of a signal holds some of it. The pauses give the level more closely."""
    sigmas = np.minimum(sigmas, white.sigmas)
    return replace(white, levels=sigmas[None], sigmas=sigmas) if white.is_uniform else white


def _cells_with_evidence(no_data: float | None, block: Array) -> tuple[Array, Array, Array]:
    """The noise (cells, frequencies, channels) and the share of pauses where there is evidence, and where that is."""
    from pcadenoise.noise.tracking import track_noise

    tame = wild_as_nan(block, no_data)
    signal = fill_gaps(tame, Summary.of(tame)).T.astype(float)
    signal -= signal[:, :1]
    units = signal.std(axis=1)
    tracked = track_noise(signal / np.where(units > 0, units, 1)[:, None])
    power = np.moveaxis(tracked.in_pauses[:, tracked.has_evidence], 0, -1) * np.square(units)
    return power, tracked.pauses[tracked.has_evidence], tracked.has_evidence
