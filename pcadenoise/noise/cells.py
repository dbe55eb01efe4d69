"""What the noise network reads: statistics of each 16 × 16 cell of a picture, free of its unit and offset."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.noise.sampling import cosine_transform, cosines, mean_without_gaps

SIDE = 16
OPPONENT = np.array([[1, 1, 1], [1, 0, -2], [1, -1, 1]]) / np.sqrt([3, 2, 6])  # RGB → luma and two chromas
AXIS_BANDS = np.digitize(np.arange(SIDE), [1, 3, 5, 8, 12])  # narrow where a spectrum changes fastest
BANDS = (6 * AXIS_BANDS[:, None] + AXIS_BANDS).ravel() - 1  # the band of each cosine; −1 for the mean
RINGS = np.digitize(np.hypot(*np.indices((SIDE, SIDE))), [3.5, 8]).ravel()  # in which the two diagonals are compared
BAND_SIZES = np.bincount(BANDS[1:])
ROUND_OFF = 1e-13  # the power of float32's error, as a share of the range's square
LOG_REACH = 12  # e-folds from the typical power beyond which nothing more is learnt
MOST_CELLS = 144  # the network was fitted on no more, so more make it no surer


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells of some pictures. Each array starts with the axes (pictures, cell rows, cell columns).

    Samples count from 0 at the data's least value to 1 at their greatest.
    """

    means: Array  # (..., channels)
    power: Array  # (..., planes, bands)
    shapes: Array  # (..., features) that do not depend on the samples' scale

    @classmethod
    def of(cls, pictures: Array, low: float, high: float) -> "Cells":
        """Measure `pictures` (pictures, rows, columns, 1 or 3), whose gaps are NaN."""
        samples = cut_cells(((pictures - np.float64(low)) / (high - low)).astype(np.float32))
        clipped = [np.sqrt(_mean(is_end)) for is_end in (np.abs(samples) <= 1e-6, np.abs(samples - 1) <= 1e-6)]
        repeats = _mean(samples[..., 1:] == samples[..., :-1])
        means = _mean(samples)
        if not np.isfinite(means).all():
            means = mean_without_gaps(samples)
        planes = to_planes(samples - means[..., None])
        waves = cosine_transform(planes, (SIDE, SIDE))
        shapes = [*clipped, repeats, *_burstiness(planes, waves), *np.moveaxis(3 * diagonal_balance(waves), -1, 0)]
        if len(planes) > 1:
            shapes.append(_likeness(waves))
        return cls(*(np.moveaxis(each, 0, 3) for each in (means, band_power(waves), np.concatenate(shapes))))

    @property
    def live(self) -> Array:
        """Which cells are not constant."""
        return self.power.max(axis=(-2, -1)) > ROUND_OFF

    def typical_power(self) -> float:
        """The middle cell's power at middle and high frequencies: the unit of the network's inputs and outputs."""
        upper = self.power[self.live][:, 0] @ (BAND_SIZES > 8) / np.count_nonzero(BAND_SIZES > 8)
        return float(np.median(upper)) + ROUND_OFF if len(upper) else 1.0

    def features(self, unit: float, jpeg_step: float, count: int, is_difference: bool) -> Array:
        """(..., features), for data of which `count` cells were sampled, perhaps as differences of slices."""
        grid = self.means.shape[:3]
        ratios = np.concatenate([self.power.reshape(*grid, -1), self.means**2, (1 - self.means) ** 2], -1) / unit
        logs = np.log(np.clip(ratios, math.exp(-LOG_REACH), math.exp(LOG_REACH))) / 3
        step = math.log(jpeg_step**2 / unit) / 3 if jpeg_step else 0
        size = math.log(min(count, MOST_CELLS) / 50) / 2
        overall = [(math.log(unit) + 8) / 3, jpeg_step > 0, step, size, 2 * is_difference]
        parts = [logs, 4 * self.means.clip(0, 1) - 2, self.shapes, np.broadcast_to(overall, (*grid, len(overall)))]
        return np.concatenate(parts, axis=-1, dtype=np.float32)


def cut_cells(pictures: Array) -> Array:
    """(pictures, rows, columns, channels) → (channels, pictures, cell rows, cell columns, samples).

    Cells lie on JPEG's grid. The last of a row or column is moved in to fit, or left out if it is under half there.
    """
    for axis in (1, 2):
        length = pictures.shape[axis]
        if length % SIDE:
            starts = np.minimum(np.arange((length + SIDE // 2) // SIDE) * SIDE, length - SIDE)
            pictures = pictures.take((starts[:, None] + np.arange(SIDE)).ravel(), axis)
    count, rows, columns, channels = pictures.shape
    cells = pictures.reshape(count, rows // SIDE, SIDE, columns // SIDE, SIDE, channels).transpose(5, 0, 1, 3, 2, 4)
    return np.array(cells, order="C").reshape(*cells.shape[:4], -1)


def to_planes(channels: Array) -> Array:
    """Colour, along the first axis, as luma and two chromas."""
    return channels if len(channels) == 1 else np.tensordot(OPPONENT.T.astype(np.float32), channels, 1)


def band_power(waves: Array) -> Array:
    return _times(waves**2, _averaging()[0])


def band_mean(power: Array) -> Array:
    """(..., bands) → the variance."""
    return power @ (BAND_SIZES / BAND_SIZES.sum())


def diagonal_balance(waves: Array) -> Array:
    """(..., rings), from −1 for streaks that rise to the right to 1 for those that fall.

    A cosine's power is the same for both. They differ in the sign of its product with its diagonal neighbours.
    """
    _, rings, corners = _averaging()
    products = waves[..., : -SIDE - 1] * waves[..., SIDE + 1 :] - waves[..., 1:-SIDE] * waves[..., SIDE:-1]
    balance = _times(products, corners) / (_times(waves**2, rings) + ROUND_OFF) * (math.pi**2 / 8)
    return balance.clip(-3, 3)  # one cell's strays beyond 1, and without bound if its ring is empty


def _burstiness(planes: Array, waves: Array) -> list[Array]:
    """How far the fine and the middle detail are from Gaussian noise. Edges and texture come in bursts."""
    half = SIDE // 2
    low = waves.reshape(*waves.shape[:-1], SIDE, SIDE)[..., :half, :half].reshape(*waves.shape[:-1], -1)
    to_coarse, to_middle, to_sixteenths = _filters()
    fine, middle, found = planes - _times(low, to_coarse), _times(low, to_middle), []
    for detail in (middle, fine):
        squares = detail**2
        power = _mean(squares) + ROUND_OFF
        found += [
            np.log(np.vecdot(squares, squares) / detail.shape[-1] / power**2 / 3 + 0.1) * 2,
            np.tanh(np.vecdot(squares, detail) / detail.shape[-1] / power**1.5) * 2,
            (_mean(np.abs(detail)) / np.sqrt(power) - 0.75) * 8,
        ]
    parts = np.log(_times(squares, to_sixteenths) / power[..., None] + 0.01)
    upper = waves[..., SIDE * SIDE // 4 :]
    peaks = _mean(np.abs(upper)) / np.sqrt(np.vecdot(upper, upper) / upper.shape[-1] + ROUND_OFF)
    return [*found, 2 * _mean(parts), parts.min(axis=-1) / 2, (peaks - 0.7) * 6]


def _likeness(waves: Array) -> Array:
    """How closely each plane's detail follows the next one's. A scene's colours change where its brightness does."""
    upper = waves[..., 3 * SIDE :]
    sizes = np.sqrt(np.vecdot(upper, upper) + ROUND_OFF)
    return 3 * np.abs([np.vecdot(upper[at], upper[at - 1]) / (sizes[at] * sizes[at - 1]) for at in range(len(waves))])


def _times(values: Array, matrix: Array) -> Array:
    """One product for all the cells."""
    return (values.reshape(-1, len(matrix)) @ matrix).reshape(*values.shape[:-1], -1)


def _mean(values: Array) -> Array:
    count = values.shape[-1]
    return _times(values.astype(np.float32, copy=False), np.full((count, 1), 1 / count, np.float32))[..., 0]


@cache
def _averaging() -> tuple[Array, ...]:
    """Matrices that average over each band, over each ring, and over the squares of four cosines in each ring."""
    rows, columns = np.divmod(np.arange(SIDE * SIDE), SIDE)
    inner = (np.minimum(rows, columns) > 0)[:, None] & (RINGS[:, None] == np.arange(RINGS.max() + 1))
    corners = (inner & (columns < SIDE - 1)[:, None])[: -SIDE - 1]
    members = (BANDS[:, None] == np.arange(len(BAND_SIZES)), inner, corners)
    return tuple((each / each.sum(axis=0)).astype(np.float32) for each in members)


@cache
def _filters() -> tuple[Array, ...]:
    """From the lower half of the cosines to samples, and to middle detail at half size; from samples to 4 × 4 means."""
    half, quarters = SIDE // 2, np.repeat(np.eye(4), SIDE // 4, axis=0) * 4 / SIDE
    middle = np.kron(cosines(half), cosines(half)) * (np.indices((half, half)).max(axis=0) > 2).reshape(-1, 1)
    matrices = (np.kron(cosines(SIDE)[:half], cosines(SIDE)[:half]), middle, np.kron(quarters, quarters))
    return tuple(each.astype(np.float32) for each in matrices)
