"""Predicting each sample of a plane of integers from its neighbours, and fitting the weights by least squares.

The prediction is the sample to the left (or, in the first column, above) plus a weighted sum of how the taps differ
from that same sample of their own plane. A plane may have several sets of weights: a signal one for each segment, a
picture one for each class of neighbourhood.
"""

import itertools
from typing import NamedTuple

import numpy as np

from pcadenoise.codec.pointers import Pointer, greatest, least, pointers
from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.compiled import inlined, uncounted_kernel

# The format's constants.
BITS = 24  # that are predicted
MOST_PRECISION = 12  # fractional bits of a weight
SEGMENT = 2048  # samples of a signal that share a set of weights
CLASSES = 9  # of a picture's neighbourhoods: three directions, times three levels of activity
CELL_ORDER = 3  # cells of 8×8 samples, or of 64 in a signal, share a spacing

# (planes back, rows down, columns along)
_OWN = [(-1, 0), (-1, 1), (-1, -1), (0, -2), (-2, 0), (-2, 1), (-1, -2), (-1, 2)]
PICTURE_TAPS = np.array(
    [(0, *tap) for tap in _OWN]
    + [(1, *tap) for tap in [(0, 0), *_OWN[:5], (0, 1), (1, 0)]]
    + [(2, *tap) for tap in [(0, 0), *_OWN[:3]]]
    + [(back, *tap) for back in range(3, 7) for tap in [(0, 0), (-1, 0)]]
)
_FURTHER = [(0, -2, -1), (0, 0, -3), (0, -3, 0), (0, -2, 2), (1, 1, -1), (1, 1, 1), (2, 0, 1), (2, 1, 0)]
CLASSED_TAPS = np.array([*PICTURE_TAPS, *_FURTHER])
SIGNAL_TAPS = np.array(
    [(0, 0, -lag) for lag in range(2, 25)]
    + [(back, 0, along) for back in (1, 2) for along in (0, 1, -2, -3)]
    + [(back, 0, 0) for back in range(3, 13)]
)

# The encoder's tuning.
FITTED_SAMPLES = 2**12  # for each set of weights; a third of it for each class
NO_SPACINGS = np.zeros((0, 0), np.int32)


class Predictor(NamedTuple):
    """For planes of `shape` (count, rows, columns), with several sets of weights each if `has_sets`."""

    shape: Shape
    has_sets: bool
    precision: int
    flips: bool = True  # misses change sign where the prediction was rounded up, which makes their signs lean one way

    @property
    def is_classed(self) -> bool:
        return self.has_sets and self.shape[1] > 1

    @property
    def taps(self) -> Array:
        taps = CLASSED_TAPS if self.is_classed else PICTURE_TAPS if self.shape[1] > 1 else SIGNAL_TAPS
        return taps[taps[:, 0] < self.shape[0]]

    @property
    def sets(self) -> int:
        return CLASSES if self.is_classed else max(1, self.has_sets * self.shape[2] // SEGMENT)

    def misses(self, planes: Array, index: int, weights: Array, limits: Array, spacings: Array = NO_SPACINGS) -> Array:
        """Of one plane, under `weights` (sets, taps). With `spacings` the plane becomes what they decode to."""
        misses = np.empty(self.shape[1:], np.int32)
        self._run(planes, index, weights, limits, spacings, misses, False)
        return misses

    def restore(self, planes: Array, index: int, weights: Array, limits: Array, spacings: Array, misses: Array) -> None:
        self._run(planes, index, weights, limits, spacings, misses, True)

    def fit(self, planes: Array, index: int) -> tuple[Array, Array]:
        """One plane's integer weights (sets, taps), and the two activities that part its classes."""
        limits, width = np.zeros(2, np.int32), self.shape[2]
        if self.is_classed:
            places = self._places(index, 0, width, CLASSES * FITTED_SAMPLES // 3)
            activities, directions = np.empty((2, len(places)), np.int64)
            _survey((planes, places, activities, directions), len(places), width)
            limits[:] = np.quantile(activities, (1 / 3, 2 / 3)).clip(0, 2**BITS)
            classes = directions + 3 * np.searchsorted(limits, activities)
            groups = [places[classes == each] for each in range(CLASSES)]
        else:
            ends = [*range(0, self.sets * SEGMENT, SEGMENT), width]
            groups = [self._places(index, start, stop, FITTED_SAMPLES) for start, stop in itertools.pairwise(ends)]
        usual = np.eye(1, len(self.taps))[0] * 0.5 * (self.shape[1] > 1)
        if self.is_classed and min(map(len, groups)) < 8 * len(usual):
            usual = self._least_squares(planes, index, places[::3], usual)
        weights = np.array([self._least_squares(planes, index, group, usual) for group in groups])
        return np.rint(weights.clip(-64, 64) * 2**self.precision).astype(np.int32), limits

    def _places(self, index: int, start: int, stop: int, count: int) -> Array:
        """The flat indices of about `count` samples whose taps all lie in some columns of their plane."""
        (_, height, width), taps = self.shape, self.taps
        (_, top, left), (_, below, beyond) = -taps.min(axis=0), taps.max(axis=0).clip(0)
        inner_width = max(0, stop - start - left - beyond)
        inner = max(0, height - top - below) * inner_width
        rows, columns = np.divmod(np.arange(0, inner, inner // count | 1), max(1, inner_width))
        return (index * height + top + rows) * width + start + left + columns

    def _least_squares(self, planes: Array, index: int, places: Array, usual: Array) -> Array:
        (_, height, width), taps, flat = self.shape, self.taps, planes.ravel()
        if len(places) < 8 * len(taps):
            return usual
        usable, weights = taps[:, 0] <= index, np.zeros(len(taps))
        bases = places - taps[usable, :1] * height * width
        inputs = (flat[bases + taps[usable, 1:2] * width + taps[usable, 2:]] - flat[bases - 1]).astype(float)
        wanted = (flat[places] - flat[places - 1]).astype(float)
        # Bits follow the logarithm of a miss, so busy places must not outweigh the quiet ones.
        activity = np.abs(inputs[:4]).mean(axis=0)
        weighted = inputs / (activity + activity.mean() / 2 + 1) ** 2
        gram = weighted @ inputs.T
        weights[usable] = np.linalg.solve(gram + np.eye(len(gram)) * (1e-9 * gram.max() + 1e-3), weighted @ wanted)
        return weights

    def for_kernel(self, index: int, weights: Array, limits: Array) -> tuple[tuple[Array, Array], Shape]:
        """The taps, weights and settings that `predict` takes. A tap is its offset, its plane's, down and along."""
        _, height, width = self.shape
        used = weights.any(axis=0) & (self.taps[:, 0] <= index)
        back, down, along = self.taps[used].T
        taps = np.stack([down * width + along - back * height * width, back * height * width, down, along], axis=1)
        low, high = limits.tolist() if self.is_classed else (-1, -1)
        settings = index, height, width, len(weights), len(taps), self.precision, low, high
        return (np.ascontiguousarray(taps), np.ascontiguousarray(weights[:, used])), settings

    def _run(
        self, planes: Array, index: int, weights: Array, limits: Array, spacings: Array, misses: Array, decoding: bool
    ) -> None:
        tables, settings = self.for_kernel(index, weights, limits)
        _find_misses((planes, *tables, spacings, misses), settings, spacings.shape[1], self.flips, decoding)


def cell_sides(height: int) -> tuple[int, int]:
    return (1 << CELL_ORDER, 1 << CELL_ORDER) if height > 1 else (1, 1 << 2 * CELL_ORDER)


@uncounted_kernel
def _find_misses(arrays: tuple[Array, ...], settings: Shape, cell_columns: int, flips: bool, decoding: bool) -> None:
    """Fill the misses from a plane, or the plane from them."""
    (flat, taps, weights, spacings, misses), (index, height, width) = pointers(arrays), settings[:3]
    cell_order = CELL_ORDER if height > 1 else 2 * CELL_ORDER
    for row in range(height):
        for column in range(width):
            place, fine = (index * height + row) * width + column, predict(flat, taps, weights, settings, row, column)
            prediction, sign = fine + 8 >> 4, -1 if flips and fine & 8 else 1
            spacing = spacings[(row >> CELL_ORDER) * cell_columns + (column >> cell_order)] if cell_columns else 1
            miss = misses[row * width + column] if decoding else sign * (flat[place] - prediction)
            if spacing > 1 and not decoding:
                miss = round(miss / spacing)  # ties go to even, and so keep the mean
            value = prediction + sign * miss * spacing
            misses[row * width + column] = miss
            flat[place] = least(greatest(value, 0), 2**BITS - 1) if spacing > 1 else value


@inlined
def predict(flat: Pointer, taps: Pointer, weights: Pointer, settings: Shape, row: int, column: int) -> int:
    """In 16ths, rounded down. A tap outside the plane adds nothing."""
    index, height, width, sets, count, precision, low, high = settings
    place = (index * height + row) * width + column
    if not (row or column):
        return 16 * flat[place - height * width] if index else 0
    is_inner = (column >= 24 if height == 1 else 3 <= row < height - 1 and column >= 3) and column < width - 2
    chosen = least(column // SEGMENT, sets - 1) if height == 1 else 0
    if is_inner and low >= 0:
        activity, direction = _neighbourhood(flat, place, width)
        chosen = direction + 3 * ((activity > low) + (activity > high))
    base, total = place - (1 if column else width), 0
    for tap in range(count):
        if is_inner or (0 <= row + taps[4 * tap + 2] < height and 0 <= column + taps[4 * tap + 3] < width):
            total += weights[chosen * count + tap] * (flat[place + taps[4 * tap]] - flat[base - taps[4 * tap + 1]])
    return least(greatest(16 * flat[base] + (total << 4 >> precision), 0), 16 * (2**BITS - 1))


@inlined
def _neighbourhood(flat: Pointer, place: int, width: int) -> tuple[int, int]:
    """How much the samples before a place change, and whether mostly down (1), mostly along (2) or neither (0)."""
    west, north, north_west = flat[place - 1], flat[place - width], flat[place - width - 1]
    north_east = flat[place - width + 1]
    down = abs(west - north_west) + abs(north - flat[place - 2 * width]) + abs(north_east - flat[place - 2 * width + 1])
    along = abs(west - flat[place - 2]) + abs(north - north_west) + abs(north - north_east)
    return down + along, (2 * down > 3 * along) + 2 * (2 * along > 3 * down)


@uncounted_kernel
def _survey(arrays: tuple[Array, ...], count: int, width: int) -> None:
    flat, places, activities, directions = pointers(arrays)
    for index in range(count):
        activities[index], directions[index] = _neighbourhood(flat, places[index], width)
