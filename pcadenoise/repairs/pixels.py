"""Hot and dead pixels: samples far from their neighbours, and sharper than anything that came through a lens."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.columns import is_whole
from pcadenoise.core.spread import spread
from pcadenoise.core.tiles import Tiled, Window
from pcadenoise.repairs.blocks import filled

# In deviations of a pixel's surroundings.
SPIKE = 5.0  # Gaussian noise gets there once in a million samples
STUCK_SPIKE = 3.0  # enough for a pixel that has the very value at which many others are stuck
RAISED = 2.5  # a neighbour this high is part of the same feature
SHOULDER = 0.05  # of a spike's height: what a star 1 pixel wide at half its height still gives its neighbours
FEWEST_STUCK = 8

LEVELS = 8  # of brightness, at which the noise is measured
PROBED = 2**13  # samples that measure it
RAREST_NOISE = 0.01  # of samples; where fewer stray at all, they are defects and there is no noise
REACH = 2
_RING = np.array([(row, column) for row in (-1, 0, 1) for column in (-1, 0, 1) if row or column])
_BESIDE = np.abs(_RING).sum(axis=1) == 1
_OUTER_RING = np.array(
    [(row, column) for row in range(-2, 3) for column in range(-2, 3) if 2 in (abs(row), abs(column))]
)


@dataclass(frozen=True)
class Spikes:
    """Places as flat indices, the values that belong there, and how many deviations away the samples were."""

    places: Array
    values: Array
    heights: Array


def without_bad_pixels(data: Tiled) -> Tiled:
    """Pictures, whose rows and columns are the last two axes of space, with each bad pixel set to its neighbours'."""
    halo = (0,) * (len(data.space) - 2) + (REACH, REACH)
    return data.map_tiles(partial(_repaired_tile, data.no_data), halo=halo, dtype=float)


def _repaired_tile(no_data: float | None, window: Window, block: Array) -> Array:
    channels = np.ascontiguousarray(np.moveaxis(filled(block, no_data), -1, 0))
    for channel in channels:
        spikes = find_bad_pixels(channel.reshape(-1, *channel.shape[-2:]))
        channel.flat[spikes.places] = spikes.values
    return np.moveaxis(channels, 0, -1)[window.core]


def find_bad_pixels(frames: Array, least: float = STUCK_SPIKE) -> Spikes:
    """The bad pixels of (frames, rows, columns). A larger `least` height, in deviations of the noise, is quicker."""
    if min(frames.shape[1:]) <= REACH:
        return Spikes(np.zeros(0, int), np.zeros(0), np.zeros(0))
    padded = np.pad(frames, ((0, 0), (REACH, REACH), (REACH, REACH)), "reflect")
    rows = padded[:, 1:-3, 1:-1] + padded[:, 2:-2, 1:-1] + padded[:, 3:-1, 1:-1]
    level = (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:] - frames) / 8
    levels, noises = _noise_by_level(padded)
    # Other spikes among the neighbours draw their mean nearer, so this first choice is generous.
    excess = np.abs(frames - level).ravel() * (1.25 / least)
    places = np.flatnonzero(excess > noises.min())
    places = places[excess[places] > np.interp(level.ravel()[places], levels, noises)]

    own, ring = _around(padded, places, _RING)
    middle = _median(np.sort(ring, axis=1))
    outer = np.sort(_around(padded, places, _OUTER_RING)[1], axis=1)
    noise = np.interp(middle, levels, noises)
    scale = np.maximum(noise, (outer[:, 12] - outer[:, 3]) / 1.52)  # that many deviations lie between these ranks
    sign, height = np.sign(own - middle)[:, None], np.abs(own - middle)
    limit = (_median(outer) + sign[:, 0] * (RAISED * scale + SHOULDER * height))[:, None]
    raised = sign * (ring - limit) > 0
    # Two bad pixels may touch; but where the second leads on outwards, they are the end of a line.
    leads_on = sign * (outer[:, [0, -1]] - limit) > 0
    is_spike = (height > SPIKE * scale) & (raised.sum(axis=1) + (raised.any(axis=1) & leads_on.any(axis=1)) < 2)
    # A faint star raises each neighbour too little to tell, but the four beside it together do.
    beside = np.sort(sign * (ring[:, _BESIDE] - _median(outer)[:, None]), axis=1)[:, :-1].mean(axis=1)
    is_spike &= beside < scale + SHOULDER * height
    for stuck in _stuck_values(own[is_spike], sign[is_spike, 0]):
        is_alone = np.count_nonzero(raised & (ring != stuck), axis=1) < 2
        is_spike |= (own == stuck) & (height > STUCK_SPIKE * noise) & is_alone & ((ring == stuck).sum(axis=1) < 4)
    with np.errstate(divide="ignore"):
        return Spikes(places[is_spike], middle[is_spike], height[is_spike] / scale[is_spike])


def _around(padded: Array, places: Array, offsets: Array) -> tuple[Array, Array]:
    """The samples at flat `places` of the unpadded frames, and (places, offsets) of their neighbours."""
    _, height, width = padded.shape
    frame, row, column = np.unravel_index(places, (len(padded), height - 2 * REACH, width - 2 * REACH))
    centres = (frame * height + row + REACH) * width + column + REACH
    return padded.ravel()[centres], padded.ravel()[centres[:, None] + offsets @ (width, 1)]


def _median(ordered: Array) -> Array:
    half = ordered.shape[1] // 2
    return ordered[:, half - 1] / 2 + ordered[:, half] / 2


def _noise_by_level(padded: Array) -> tuple[Array, Array]:
    """Rising brightnesses, and at each the deviation of a sample from its neighbours' median.

    Samples that equal that median do not count, so for sparse counts this is the size of one count.
    """
    count = len(padded) * (padded.shape[1] - 2 * REACH) * (padded.shape[2] - 2 * REACH)
    own, ring = _around(padded, spread(count, PROBED), _RING)
    middle = _median(np.sort(ring, axis=1))
    strays = np.abs(own - middle)
    # Equal shares of the samples, but finer at the bright end, which is rare and noisiest.
    edges = np.unique(np.sort(middle)[((1 - np.linspace(1, 0.1, LEVELS) ** 2) * len(middle)).astype(int)])
    bins = np.searchsorted(edges, middle, side="right") - 1
    levels, noises = np.zeros((2, len(edges)))
    for index in range(len(edges)):
        inside = bins == index
        moved = np.sort(strays[inside & (strays > 0)])
        levels[index] = middle[inside].mean()
        if len(moved) > RAREST_NOISE * np.count_nonzero(inside):
            noises[index] = moved[int(0.7 * len(moved))] / 1.036  # a Gaussian stays within that 70% of the time
    if len(edges) > 2:  # in an area that is black or saturated, all that strays is defects
        noises[[0, -1]] = np.minimum(noises[[0, -1]], 3 * noises[[1, -2]] + np.where(noises[[1, -2]], 0, np.inf))
    return levels, np.maximum(noises, 1.0 if is_whole(own) else 1e-6 * (edges[-1] - edges[0]))


def _stuck_values(values: Array, signs: Array) -> list[float]:
    """The value that most hot pixels share, and the one that most dead ones do, if they do."""
    stuck = []
    for side in (values[signs > 0], values[signs < 0]):
        if len(side) >= FEWEST_STUCK and 2 * np.count_nonzero(side == np.median(side)) > len(side):
            stuck.append(float(np.median(side)))
    return stuck
