"""The noise at each place in a picture: the network's reading of a sample, and of any tile in the light of that."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.noise.cells import BAND_SIZES, ROUND_OFF, SIDE, Cells, band_mean
from pcadenoise.noise.network import Prediction, predict
from pcadenoise.noise.probes import Probes
from pcadenoise.noise.sampling import along
from pcadenoise.noise.spectrum import from_bands
from pcadenoise.noise.stabiliser import Stabiliser

SHARED_WIDTH = 5  # of the Gaussian that gives a difference of slices its brightness back
MOST_PAIRS = 4  # of slices are read in a tile of a stack
MOST_RATIO = 1e4  # between a place's power and the typical; the filters need a covariance that they can invert


@dataclass(frozen=True, eq=False)
class Survey:
    """What the network needs to know of a whole picture to judge a part of it. It is small, whatever the picture.

    The network reads samples after the stabiliser through `curve` (2, knots), if there is one. `ends` are then their
    least and greatest, and `jpeg_step` is a share of that range. `unit` and `cells` are as in `Cells.features`.
    `typical` (planes, bands) is the noise's mean power, and `spread` the standard deviation of its log by place.
    A cube is read through its `probes`.
    """

    curve: Array | None
    ends: Array
    jpeg_step: float
    unit: float = 1.0
    cells: int = 0
    context: Array | None = None
    typical: Array | None = None
    spread: float = 0.0
    probes: Probes | None = None

    @classmethod
    def of(
        cls, windows: Array, ends: Array, jpeg_step: float, curve: Array | None = None, probes: Probes | None = None
    ) -> "Reading":
        """Read a sample (windows, [slices,] rows, columns, 1 or 3) whose least and greatest values are `ends`."""
        start = cls(curve, ends if curve is None else Stabiliser(*curve).forward(ends), jpeg_step, probes=probes)
        cells = start._measure(windows)
        start = replace(start, unit=cells.typical_power(), cells=cells.live.size)
        found = start._predict(cells, windows)
        power = found.power[cells.live if cells.live.any() else ~cells.live]
        spread = float(np.log(band_mean(power).sum(axis=-1)).std())
        return Reading(replace(start, context=found.context, typical=power.mean(axis=0), spread=spread), cells, found)

    def noise_in(self, block: Array, cell: int) -> tuple[Array, Array]:
        """The spectrum as a multiple of the typical one, and the balance: (rows, columns, 16, 16, planes) each.

        The rows and columns divide a block ([slices,] rows, columns, channels) evenly, into cells of about that side.
        """
        space = block.shape[-3:-1]
        if block.ndim == 4 and len(block) > 2 * MOST_PAIRS:
            block = block[(np.linspace(0, len(block) - 2, MOST_PAIRS).astype(int)[:, None] + [0, 1]).ravel()]
        if min(space) < SIDE:
            short = [(0, max(0, SIDE - length)) for length in space]
            block = np.pad(block, [(0, 0)] * (block.ndim - 3) + short + [(0, 0)], "symmetric")
        found = self._predict(self._measure(block[None]), block[None])
        both = np.concatenate([found.power / self.typical, found.balance], axis=-1).mean(axis=0)
        for axis, length in enumerate(space):
            both = along(axis, _averaging(both.shape[axis], max(1, round(length / cell))), both)
        power, balance = np.split(both, [len(BAND_SIZES)], axis=-1)
        return from_bands(power.clip(1 / MOST_RATIO, MOST_RATIO), balance)

    @cached_property
    def _stabiliser(self) -> Stabiliser | None:
        return None if self.curve is None else Stabiliser(*self.curve)

    def _measure(self, windows: Array) -> Cells:
        stable = self._stabiliser.forward(windows) if self._stabiliser else windows
        return Cells.of(self.probes(stable) if self.probes else without_still_detail(stable), *self.ends)

    def _predict(self, cells: Cells, windows: Array) -> Prediction:
        features = cells.features(self.unit, self.jpeg_step, self.cells, _is_stack(windows) or bool(self.probes))
        return predict(features, cells.means.shape[-1], self.context)


@dataclass(frozen=True, eq=False)
class Reading:
    """A survey, with the cells of its sample and what the network found in them."""

    survey: Survey
    cells: Cells
    found: Prediction

    @property
    def unit(self) -> float:
        """The variance, in the units of the samples that were read, that the network calls 1."""
        return float(self.survey.unit * np.ptp(self.survey.ends) ** 2)

    @property
    def brightness(self) -> Array:
        """(cells, channels): the mean of each cell that is not constant, in the units of the samples that were read."""
        return self.survey.ends[0] + self.cells.means[self.cells.live].astype(float) * np.ptp(self.survey.ends)

    @property
    def variances(self) -> Array:
        """(cells, channels): the noise's variance in each of those."""
        return self.found.variances[self.cells.live].astype(float) * self.unit

    def spectrum(self) -> tuple[Array, Array]:
        """The noise's mean spectrum, in those units, and its balance: (16, 16, planes) each."""
        power, balance = (each[self.cells.live].astype(float) for each in (self.found.power, self.found.balance))
        weights = power.mean(axis=-1, keepdims=True)
        return from_bands(power.mean(axis=0) * self.unit, np.sum(weights * balance, axis=0) / weights.sum(axis=0))

    def noise_share(self) -> float:
        """The share of the power that is noise in the noisiest quarter of the cells, in the band where that is most."""
        noise, power = (each[self.cells.live].sum(axis=-2) for each in (self.found.power, self.cells.power))
        shares = np.sort(noise * self.survey.unit / (power + ROUND_OFF), axis=0)
        return float(shares[3 * len(shares) // 4, BAND_SIZES > 8].max())


def without_still_detail(windows: Array) -> Array:
    """Pictures with the noise of `windows`. Of a stack, differences of neighbouring slices on their blurred mean."""
    if not _is_stack(windows):
        return windows.reshape(-1, *windows.shape[-3:])
    from scipy.ndimage import gaussian_filter

    first, second = (each.reshape(-1, *each.shape[2:]).astype(float) for each in (windows[:, :-1:2], windows[:, 1::2]))
    mean = (first + second) / 2
    if (gaps := np.isnan(mean)).any() and not gaps.all():
        mean[gaps] = mean[~gaps].mean()
    changes = first != second
    for axis in (1, 2):
        places = np.arange(changes.shape[axis])
        changes = np.logical_or.reduceat(changes, places[::SIDE], axis).take(places // SIDE, axis)
    blurred = gaussian_filter(mean, SHARED_WIDTH, truncate=3, axes=(1, 2))
    # In a cell where nothing changes, as on a black ground, the blur's tails would pass for very faint noise.
    return np.where(changes, blurred + (first - second) / math.sqrt(2), mean)


def _averaging(fine: int, coarse: int) -> Array:
    """(coarse, fine): the share that each of `fine` equal parts of a line has in each of `coarse` equal parts."""
    edges = np.linspace(0, fine, coarse + 1, dtype=np.float32)[:, None]
    return np.diff(np.clip(edges - np.arange(fine, dtype=np.float32), 0, 1), axis=0) * (coarse / fine)


def _is_stack(windows: Array) -> bool:
    return windows.ndim == 5 and windows.shape[1] > 1
