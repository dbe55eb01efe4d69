"""Finding the frequency of hum: a narrow line in the spectrum that is there most of the time and stands alone."""

import math
from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.regions import TILE_VALUES
from pcadenoise.core.tiles import Tiled
from pcadenoise.repairs.blocks import TINY, stretches

MAINS = (50.0, 60.0)  # Hz
TOLERANCE = 0.01  # of the frequency: the grid's wander and the recorder's clock; the nearest note is 2% away
USUAL_RATES = (125, 128, 200, 250, 256, 360, 400, 500, 512, 1000, 1024, 2000, 2048, 8000, 16000, 22050, 44100, 48000)
LOWEST = 0.04  # cycles a sample; without a rate, a slower line is signal unless a usual rate makes it the mains
STRETCHES = 9
SHORTEST = 128  # samples
LONGEST_STRETCH = 2**13  # samples, or two seconds
LINE = 8.0  # times the power around it; the median of nine spectra of noise reaches about 5
HARMONIC = 4.0  # enough for a line whose place is known
FUNDAMENTAL = 2.0  # and for the one that the signal hides most
SKIRT = 4  # bins on each side that belong to a line
FLOOR_BINS = 16
TELLING_HARMONICS = (1, 2, 3, 4)  # of these, one must be a line; a rectifier's hum has no fundamental
MOST_HUMS = 3
LESSER_HUM = 0.03  # of the clearest one's power; a recording has one mains, and a much fainter line may be signal
MOST_HARMONICS = 100
FOLDED_HARMONICS = 9  # sought beyond half the sampling rate, where they fold back


@dataclass(frozen=True)
class Mains:
    """Hum of `frequency` cycles a sample, and the `harmonics` that it has, counted from 1, the clearest first.

    `prominence` is that one's power over its surroundings'. `has_signal` says that the rest is more than white noise.
    """

    frequency: float
    harmonics: tuple[int, ...]
    prominence: float
    has_signal: bool


def folded(frequency: Array) -> Array:
    """Where frequencies appear once sampled: from 0 to half a cycle a sample."""
    return np.abs(frequency - np.rint(frequency))


def find_mains(signal: Tiled, sample_rate: float | None, given: float | None = None) -> list[Mains]:
    """The kinds of hum in a signal. A `given` frequency is in Hz, or without a rate in cycles a sample."""
    if signal.space[0] < SHORTEST:
        return []
    longest = min(2 * sample_rate if sample_rate else LONGEST_STRETCH, TILE_VALUES / signal.channels)
    length = 2 ** int(math.log2(max(SHORTEST / 2, min(signal.space[0] / 3, longest))))
    spectrum = _Spectrum(stretches(signal, length, STRETCHES))
    if not (given or sample_rate):
        return spectrum.hums_at_any_rate()
    nominal = np.array([given] if given else MAINS) / (sample_rate or 1)
    lines = [(*spectrum.line_near(base * number), number) for base in nominal for number in TELLING_HARMONICS]
    height, frequency, number = max(lines)
    return [spectrum.hum(frequency / number)] if height > (HARMONIC if given else LINE) else []


class _Spectrum:
    """The power that lasts through most stretches, and how far each bin stands above those around it."""

    def __init__(self, samples: Array) -> None:
        from scipy.fft import rfft

        self.length = samples.shape[-1]
        samples = samples - samples.mean(axis=-1, keepdims=True)
        samples /= np.abs(samples).max(axis=(0, 2), keepdims=True) + TINY
        power = np.abs(rfft((samples * np.hanning(self.length)).astype(np.float32))) ** 2
        power = np.sort(power, axis=0)[(len(power) - 1) // 2].astype(float) + 1e-12
        # The floor runs through the medians of runs of bins, which a line is too narrow to move.
        runs = np.sort(np.log(power[:, 1:]).reshape(len(power), -1, FLOOR_BINS), axis=2)[..., FLOOR_BINS // 2]
        bins = np.arange(power.shape[1])
        floors = np.exp([np.interp(bins, bins[1 + FLOOR_BINS // 2 :: FLOOR_BINS], levels) for levels in runs])
        self.prominence = (power / floors).mean(axis=0)
        self.prominence[:SKIRT] = 1
        self.is_coloured = bool((runs.max(axis=1) > np.median(runs, axis=1) + math.log(LINE)).any())

    def heights(self, frequencies: Array) -> Array:
        return np.interp(folded(frequencies) * self.length, np.arange(len(self.prominence)), self.prominence)

    def line_near(self, nominal: float) -> tuple[float, float]:
        """The prominence and frequency of the clearest peak within the tolerance."""
        centre, reach = float(folded(np.array(nominal))), TOLERANCE * nominal + 0.1 / self.length
        low = max(SKIRT, round((centre - reach) * self.length))
        nearby = self.prominence[low : round((centre + reach) * self.length) + 1]
        place = low + int(nearby.argmax()) if len(nearby) else 0
        if not place or self.prominence[place] < self.prominence[place - 1 : place + 2].max():
            return 0.0, nominal
        if self.heights((place + np.array([-SKIRT, SKIRT])) / self.length).max() > self.prominence[place] / 4:
            return 0.0, nominal  # a ripple on a broad hump, such as a note that dies away
        offset = self._peak(place) - centre
        direction = 1 if nominal >= round(nominal) else -1  # a line that has folded back moves the other way
        return float(self.prominence[place]) * (abs(offset) <= reach), nominal + direction * offset

    def hums_at_any_rate(self) -> list[Mains]:
        """The clearest lone line, by preference the mains at a usual rate; and its like that have harmonics."""
        lines = []
        for place in filter(self._is_alone, np.flatnonzero(self.prominence > LINE).tolist()):
            frequency, height = self._peak(place), float(self.prominence[place])
            is_usual = self._is_usual(frequency)
            if frequency >= LOWEST or (is_usual and height > LINE**2):
                lines.append((is_usual and frequency >= LOWEST, height, frequency))
        left = np.array([frequency for *_, frequency in sorted(lines, reverse=True)])
        hums: list[Mains] = []
        while len(left) and len(hums) < MOST_HUMS:
            hum = self.hum(self._fundamental(left[0]))
            if not hums or len(hum.harmonics) > 1:
                hums.append(hum)
            distances = np.abs(np.subtract.outer(left[1:], folded(hum.frequency * np.array(hum.harmonics))))
            left = left[1:][distances.min(axis=1) > SKIRT / self.length]
        return [hum for hum in hums if all(hum.prominence > LESSER_HUM * other.prominence for other in hums)]

    def hum(self, frequency: float) -> Mains:
        """The hum that has a line at or above about that frequency."""
        numbers = np.arange(1, min(MOST_HARMONICS, max(FOLDED_HARMONICS, int(0.5 / frequency))) + 1)
        frequency = self._refined(frequency, numbers[: max(1, int(0.5 / frequency))])
        places = folded(frequency * numbers)
        repeats = np.tril(np.abs(np.subtract.outer(places, places)) < 1.5 / self.length, -1).any(axis=1)
        heights = self.heights(places) * ~repeats
        clear = np.argsort(-heights)
        clear = (
            clear[heights[clear] > np.where(clear, HARMONIC, FUNDAMENTAL)] if heights.max() > HARMONIC else clear[:1]
        )
        return Mains(frequency, tuple(numbers[clear].tolist()), float(heights.max()), self.is_coloured)

    def _fundamental(self, line: float) -> float:
        """The lowest line of which this one is a harmonic, unless that is its own third harmonic folded back."""
        for root in line / np.array(TELLING_HARMONICS[:0:-1]):
            least = FUNDAMENTAL if self._is_usual(root) else HARMONIC if root >= LOWEST else math.inf
            if self.heights(root) > least and abs(folded(np.array(3 * line)) - root) > SKIRT / self.length:
                return float(root)
        return line

    def _is_usual(self, frequency: float) -> bool:
        usual = folded(np.divide.outer(MAINS, USUAL_RATES).ravel())
        return bool((np.abs(usual - frequency) < TOLERANCE / 3 * usual + 0.05 / self.length).any())

    def _peak(self, place: int) -> float:
        """The frequency at the top of the parabola through a bin and its neighbours."""
        before, top, after = np.log(np.append(self.prominence, self.prominence[-2])[place - 1 : place + 2])
        return float(place + (after - before) / (4 * top - 2 * before - 2 * after + TINY)) / self.length

    def _is_alone(self, place: int) -> bool:
        """Whether a bin tops its line, and the line is no tooth in the comb of a regular pulse."""
        height, reach = self.prominence[place], max(3 * SKIRT, place // 8)
        if height < self.prominence[place - SKIRT : place + SKIRT + 1].max():
            return False
        offsets = np.arange(-reach, reach + 1)
        teeth = offsets[self.heights((place + offsets) / self.length) > height / 4]
        return not teeth.min() < -SKIRT - TOLERANCE * place < SKIRT + TOLERANCE * place < teeth.max()

    def _refined(self, frequency: float, numbers: Array) -> float:
        """The frequency, within its bin, that suits all the harmonics best."""
        from scipy.ndimage import map_coordinates

        trials = frequency + np.linspace(-0.5, 0.5, 101) / self.length
        places = folded(np.outer(trials, numbers)) * self.length
        fit = map_coordinates(np.log(self.prominence), places[None], order=3, mode="mirror")
        return float(trials[np.maximum(fit - math.log(HARMONIC), 0).sum(axis=1).argmax()])
