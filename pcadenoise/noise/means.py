"""The local mean of a result: kept as it was in the data, then freed of what clipping or a tone curve added to it."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.noise.sampling import along

TABLES = Path(__file__).with_name("shifts.npz")
MEAN_SPACING = {1: 1024, 2: 20, 3: 8}  # by axes of space: a mean over so many samples holds next to no noise
DISTANCES = np.array([0, 0.4, 0.7, 1, 1.3, 1.7, 2.2, 3, 4, 6, 10, 20])  # from black or white, in noise levels
PILED_UP = 1e-4  # an end of the range at which this share of the samples lie is where they were clipped


@dataclass(frozen=True)
class Shift:
    """Noise whose mean is not 0, because of a `cause`: clipping, or a tone curve as well.

    A sensor's noise is symmetric in linear light. The curve stretches its dark side, and clipping cuts that side off.
    So the shift depends on how many noise levels a sample is from `black` and `white`, by a table that
    `fitting/fit_shifts.py` makes.
    """

    cause: str
    black: float
    white: float

    @classmethod
    def of(cls, cause: str, samples: Array, ends: Array) -> "Shift | None":
        """For `samples` between `ends`. An end at which nothing was clipped is taken to be a whole range further."""
        is_clipped = np.array([np.count_nonzero(samples == end) > 1 + PILED_UP * samples.size for end in ends])
        if cause == "clipping" and not is_clipped.any():
            return None
        return cls(cause, *np.where(is_clipped, ends, ends + np.ptp(ends) * np.array([-1, 1])).tolist())

    def removed_from(self, denoised: Array, levels: Array) -> Array:
        """One channel without the shift. `levels` is the noise's standard deviation at each sample."""
        levels, tables = levels + np.finfo(float).tiny ** 0.5, shift_tables()[self.cause]
        dark = np.interp((denoised - self.black) / levels, DISTANCES, tables[0], left=0)
        bright = np.interp((self.white - denoised) / levels, DISTANCES, tables[1], left=0)
        # A saved model may meet data beyond its own black and white, and must leave those as they are.
        limits = np.minimum(denoised, self.black), np.maximum(denoised, self.white)
        return np.clip(denoised - levels * (dark + bright), *limits)


def lost_light(denoised: Array, noisy: Array, variances: Array, width: int = 1) -> Array:
    """What gives `denoised` the local mean and the total of `noisy`.

    Smoothing before a curved inverse loses a little light. It is shared out by variance, so dark stays dark.
    Noise in blotches needs means of a greater `width`, or they would bring it back.
    """
    return _share_out(noisy - denoised, variances, width)


def measured_levels(denoised: Array, noisy: Array, variances: Array) -> Array:
    """The noise's standard deviation: sample by sample as the model has it, and in each area as much as was removed."""
    return np.sqrt(_share_out((noisy - denoised) ** 2, variances))


def _share_out(values: Array, weights: Array, width: int = 1) -> Array:
    """`weights`, scaled smoothly so that their local sums and their total are those of `values`."""
    tents = [_tents(length, width * MEAN_SPACING[values.ndim]) for length in values.shape]
    sums = [values, weights]
    del values  # a tile of a movie is large
    for axis, (gather, _) in enumerate(tents):
        sums = [along(axis, gather, each) for each in sums]
    ratios = np.nan_to_num(sums[0] / sums[1], nan=0, posinf=0, neginf=0)
    for axis, (_, spread) in reversed(list(enumerate(tents))):
        ratios = along(axis, spread, ratios)
    ratios *= weights
    return ratios


@cache
def shift_tables() -> dict[str, Array]:
    """For each cause, (2, distances): the shift in noise levels at each of `DISTANCES` from black and from white."""
    with np.load(TABLES) as stored:
        return dict(stored)


@lru_cache(32)
def _tents(length: int, spacing: int) -> tuple[Any, Any]:
    """Sparse matrices: sums under overlapping tents, and their transpose, which interpolates between the tents."""
    from scipy.sparse import csr_array

    count = max(1, round(length / spacing))
    below, above = np.divmod((np.arange(length) + 0.5) * count / length, 1)
    entries = np.c_[1 - above, above].ravel(), np.c_[below, below + 1].ravel().astype(int), 2 * np.arange(length + 1)
    spread = csr_array(entries, (length, count + 1))
    return spread.T, spread
