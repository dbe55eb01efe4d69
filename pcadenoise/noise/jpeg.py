"""Find from the samples alone whether a picture has been through JPEG, and how coarsely it was quantised."""

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.noise.sampling import cosines

SIDE = 8
LUMA = {1: np.ones(1), 3: np.array([0.299, 0.587, 0.114])}
STEPS = np.arange(3, 81)  # finer steps drown in the rounding to whole samples, and do no harm
ON_LATTICE = 0.6  # the mean of cos(2π coefficient / step) is near 1 for the true step and near 0 for no step
LEAST_FREQUENCIES = 2  # of the eight lowest; in a smooth picture the others are all 0
LEAST_COEFFICIENTS = 40
MOST_COEFFICIENTS = 400


def quantiser_step(pictures: Array) -> float:
    """The step of the lowest luma frequencies of `pictures` (pictures, rows, columns, channels); 0 if there is none."""
    if pictures.shape[-1] not in LUMA or min(pictures.shape[1:3]) < 4 * SIDE or not (unit := _byte_unit(pictures)):
        return 0.0
    luma = pictures @ (LUMA[pictures.shape[-1]] / unit)
    top, left = _grid_offset(luma), _grid_offset(luma.swapaxes(1, 2))
    rows, columns = (luma.shape[1] - top) // SIDE, (luma.shape[2] - left) // SIDE
    blocks = luma[:, top : top + rows * SIDE, left : left + columns * SIDE].reshape(-1, SIDE, columns, SIDE)
    low = cosines(SIDE)[:3]
    coefficients = (low @ (blocks @ low.T).swapaxes(1, 2)).reshape(-1, 9)
    steps = [step for step in map(_lattice_step, coefficients.T[1:]) if step]
    return float(np.median(steps)) * unit if len(steps) >= LEAST_FREQUENCIES else 0.0


def _byte_unit(pictures: Array) -> float:
    """The value of one level if the samples could be bytes in some unit, else 0."""
    if pictures.dtype == np.uint8:
        return 1.0
    values = np.unique(pictures.ravel()[:: max(1, pictures.size // 20_000)]).astype(float)
    return float(np.diff(values).min()) if 2 <= len(values) <= 256 and np.isfinite(pictures).all() else 0.0


def _grid_offset(luma: Array) -> int:
    """The first row of a block: the one with the most small jumps above it. A cropped picture's is not 0."""
    jumps = np.minimum(np.abs(np.diff(luma[:, :, ::5], axis=1)), 4).mean(axis=(0, 2))
    return (int(np.argmax([jumps[row::SIDE].mean() for row in range(SIDE)])) + 1) % SIDE


def _lattice_step(coefficients: Array) -> int:
    """The step whose multiples the coefficients fit best. Those near 0 fit any step, and are left out."""
    sizes = np.abs(coefficients[np.abs(coefficients) > STEPS[0] / 2])
    sizes = np.unique(sizes.round(4))  # a drawing that repeats one block would fit a step too
    sizes = sizes[:: len(sizes) // MOST_COEFFICIENTS + 1].astype(np.float32)
    multiples = sizes / STEPS[:, None].astype(np.float32)
    counted = multiples > 0.5
    counts = counted.sum(axis=1)
    fits = np.sum(np.cos(2 * np.pi * multiples) * counted, axis=1) / np.maximum(counts, 1)
    fits[counts < LEAST_COEFFICIENTS] = 0
    return int(STEPS[fits.argmax()]) if fits.max() > ON_LATTICE else 0
