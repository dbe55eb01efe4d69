"""The white noise floor of a set of blocks.

Blocks are chosen for having little at low frequencies, and measured at high ones. White noise at one frequency is
independent of that at another, so the choice does not bias the measure (Ponomarenko and others 2007).
"""

from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.noise.sampling import Blocks

BAND_EDGES = (0.35, 0.6)  # shares of the frequencies at which the low and the middle band end
FLAT = 1.6  # a block is flat if its low band has at most this many times the noise's power
LEAST_SHARE = 0.1  # of the blocks are measured, flat or not
LEAST_BLOCKS = 12
TEXTURE_SLOPE = 3  # in pictures, the power of texture falls with this power of the frequency
MOST_TEXTURE = 0.75  # of the high band's power may be put down to texture
DRAWN_REPEATS, DRAWN_CONTRAST = 0.4, 0.02  # line art repeats this share of its samples, and spans this of the range
UNEVEN = 0.2  # the power of a level spectrum strays by less than this share of itself
TONE = 2.5  # a frequency with this many times the median power holds hum, stripes or a weave


@dataclass(frozen=True, eq=False)
class Floor:
    variance: float
    error: float  # the variance's relative standard error
    tilt: float  # the low band's power over the high band's: 1 if the blocks hold white noise alone
    chosen: Array  # the indices of the blocks that were measured


class Bands:
    """One channel's blocks, with their power at low, middle and high frequencies."""

    def __init__(self, blocks: Blocks, channel: int) -> None:
        low, middle, high = split_frequencies(blocks.frequencies)
        power = blocks.coefficients[channel] ** 2
        self.usable = np.flatnonzero(blocks.usable[channel])
        self.low, self.high = (power[:, band].mean(axis=1) for band in (low, high))
        self._power, self._bands, self._upper = power, (middle, high), np.concatenate([middle, high])
        self.brightness, self._repeats = blocks.brightness[channel], blocks.repeats[channel]
        self._redundancy = blocks.redundancy
        self._leak = 0.0  # texture in the high band, for each unit by which the middle band exceeds it
        if sum(length >= 4 for length in blocks.shape) >= 2:
            at_middle, at_high = (np.mean(blocks.frequencies[band] ** -TEXTURE_SLOPE) for band in (middle, high))
            self._leak = at_high / (at_middle - at_high)

    def drop_drawing(self, darkest: float, brightest: float) -> float:
        """Stop using blocks of text and line art, where sharp edges part areas of one value. Returns their share."""
        sharp = self.low[self.usable] > (DRAWN_CONTRAST * (brightest - darkest)) ** 2
        drawn = self.usable[sharp & (self._repeats[self.usable] > DRAWN_REPEATS)]
        if not len(drawn):
            return 0.0
        is_dark = self.brightness[drawn].mean() < (darkest + brightest) / 2
        if is_dark and is_level(self._power[np.ix_(drawn, self._upper)], self._redundancy):
            return 0.0  # sparse photon counts, which repeat their zeros
        share, self.usable = len(drawn) / len(self.usable), np.setdiff1d(self.usable, drawn)
        return share

    def floor(self, among: Array) -> Floor:
        """The floor of the blocks with the indices `among`, of which there is at least one."""
        among = among[np.argsort(self.low[among])]
        least = min(len(among), max(LEAST_BLOCKS, int(LEAST_SHARE * len(among))))
        chosen, ascending = among, self.low[among]
        for _ in range(3):
            flat = ascending.searchsorted(FLAT * _median(self.high[chosen]))
            chosen = among[: max(least, int(flat))]
        spectrum = self._power[chosen].mean(axis=0)
        bands = [spectrum[band] for band in self._bands]
        if len(chosen) >= LEAST_BLOCKS:
            bands = [powers[powers <= TONE * _median(powers)] for powers in bands]
        middle, high = (float(powers.mean()) + np.finfo(float).tiny for powers in bands)
        texture = np.clip(self._leak * (middle - high), 0, MOST_TEXTURE * high)
        error = (1 + self._leak) * np.sqrt(2 / (len(chosen) * len(bands[1])))
        return Floor(high - texture, error, float(self.low[chosen].mean()) / high, chosen)


def is_level(power: Array, redundancy: float) -> bool:
    """Whether `power` (..., blocks, frequencies) is the same at all frequencies, but for chance."""
    spectrum = power.mean(axis=-2)
    chance = 2 * redundancy / power.shape[-2]
    return bool(spectrum.var() < (UNEVEN**2 + 1.5 * chance) * spectrum.mean() ** 2)


def _median(values: Array) -> float:
    """NumPy's takes several times as long on so few values, and a thumbnail needs a hundred."""
    ascending = np.sort(values)
    return float(ascending[len(values) // 2] + ascending[(len(values) - 1) // 2]) / 2


def split_frequencies(frequencies: Array) -> tuple[Array, Array, Array]:
    """The indices of the low, middle and high band, without the mean. In a tiny block the bands coincide."""
    order = np.argsort(frequencies, kind="stable")[1:]
    bands = np.split(order, [int(edge * len(order)) for edge in BAND_EDGES])
    low, middle, high = (band if len(band) else order for band in bands)
    return low, middle, high
