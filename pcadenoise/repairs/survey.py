"""Naming the defects that a small sample shows beyond doubt. A repair that is asked for finds fainter ones too."""

import math

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.columns import is_whole
from pcadenoise.core.excerpt import central_region
from pcadenoise.core.spread import spread
from pcadenoise.core.tiles import Tiled
from pcadenoise.repairs import clicks, stripes
from pcadenoise.repairs.blocks import SAMPLED_CHANNELS, deviation, filled, stretches
from pcadenoise.repairs.drift import find_valley
from pcadenoise.repairs.mains import find_mains
from pcadenoise.repairs.pixels import find_bad_pixels

SIDES = (128, 512)  # of the window on a picture, which is half as wide as the picture where these allow
CUBE_BANDS = 3
SIGNAL_VALUES = (2**13, 2**16)  # searched for spikes: a sixteenth of all, where these allow
CLEAR_SPIKE = 12.0  # deviations
FEWEST_SPIKES = 3
BANDS = 4  # of rows, all of which must show the same stripes
CLEAR_STRIPES = 0.6  # the share of the bands' steps that is common to them
CLEAR_HUM = 20.0  # times the power around it
CLEAR_VALLEY = 8.0


def picture_defects(data: Tiled) -> list[str]:
    """Of pictures whose rows and columns are the last two axes of space."""
    shape = tuple(min(extent, int(np.clip(extent // 2, *SIDES))) for extent in data.space[-2:])
    if min(shape) < stripes.SHORTEST:
        return []
    if data.channels > 4 * CUBE_BANDS:
        shape = tuple(min(side, SIDES[0]) for side in shape)
    block = data.read(central_region(data, (1,) * (len(data.space) - 2) + shape)).reshape(*shape, -1)
    chosen = spread(data.channels, CUBE_BANDS) if data.channels > 4 else [data.channels // 2]
    planes = np.moveaxis(filled(block[..., chosen], data.no_data), -1, 0)
    spikes = sum(np.count_nonzero(find_bad_pixels(plane[None], CLEAR_SPIKE).heights > CLEAR_SPIKE) for plane in planes)
    is_striped = any(_has_column_stripes(plane) or _has_column_stripes(plane.T) for plane in planes)
    return ["spikes"] * bool(spikes >= FEWEST_SPIKES) + ["stripes"] * is_striped


def _has_column_stripes(plane: Array) -> bool:
    """Whether distant bands of rows step alike from column to column, and back again as no edge or slope does."""
    bands = plane[: len(plane) // BANDS * BANDS].reshape(BANDS, -1, plane.shape[1]).mean(axis=1)
    steps = np.diff(bands, 2, axis=1)
    scale = deviation(steps)
    if scale.min() <= is_whole(plane):  # stripes of under half a step could not be taken out of whole numbers
        return False
    steps = np.clip(steps / scale, -2, 2)
    alike = (steps @ steps.T / np.sqrt(np.outer(*[np.square(steps).sum(axis=1)] * 2))).min()
    common = steps.sum(axis=0)
    return bool(
        alike > max(CLEAR_STRIPES, 4 / np.sqrt(steps.shape[1])) and common[1:] @ common[:-1] < -0.4 * common @ common
    )


def signal_defects(signal: Tiled, sample_rate: float | None, are_spectra: bool) -> list[str]:
    """Of a signal, or of spectra, whose fringes and backgrounds may well be what was measured."""
    found = []
    length = min(signal.space[0], clicks.SEGMENT)
    values = int(np.clip(math.prod(signal.shape) // 16, *SIGNAL_VALUES))
    samples = stretches(signal, length, max(1, values // (length * min(signal.channels, SAMPLED_CHANNELS))))
    heights = clicks.find_clicks(samples.reshape(-1, length), clicks.widest_run(sample_rate), are_spectra)[1]
    heights = heights[:, clicks.ORDER : -clicks.ORDER]  # a stretch may begin or end halfway up a peak
    if len(np.unique(heights[heights > CLEAR_SPIKE])) >= FEWEST_SPIKES:
        found.append("spikes")
    if are_spectra:
        return found
    # Without a rate, a lone tone in white noise is the signal.
    if any(hum.prominence > CLEAR_HUM and (sample_rate or hum.has_signal) for hum in find_mains(signal, sample_rate)):
        found.append("hum")
    if (valley := find_valley(signal, sample_rate)) and valley.drift > 1 and valley.depth > CLEAR_VALLEY:
        found.append("drift")
    return found
