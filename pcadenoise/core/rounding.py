"""Rounding that keeps local totals, however few the counts.

Rounding each sample to its nearest would turn a field of 0.2 into zeros. Here each small cell gets its own total,
with the remainder handed on to the next cell, and the samples nearest to halfway are the ones that go the other way.
Where values vary, that is one sample in about sixteen, and the squared error grows by under 0.01.
"""

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.compiled import inlined, kernel
from pcadenoise.core.spread import GOLDEN_RATIO

CELL_SIDE = 4  # in pictures; a signal's cell has as many samples, in a row
CELL = CELL_SIDE**2
DITHER = 0.25  # of a step: scatters the counts of an even field, where they would crowd at a cell's higher side
FAIRNESS = 0.125  # the weight of what a pixel lost in earlier frames and channels, so that its own sum holds too
MOST_CARRIED = 4.0  # counts; only values outside the dtype's range leave more, and those must not travel far
# Steps of the R4 sequence (Roberts 2018) along frames, rows, columns and channels, which fill [0, 1) evenly.
DITHER_STEPS = (0.5385972572, 0.8566748839, 0.7338918566, 0.6287067210)


def rounded_keeping_totals(values: Array, low: float, high: float) -> Array:
    """(*space, channels) floats as whole numbers from `low` to `high`, each a neighbour of its value if in range."""
    frames = np.array(values, float, order="C", ndmin=4)
    count, height, width, channels = frames.shape
    # Each channel starts with a carry of its own, or the totals of like bands would all err the same way.
    carried = (np.arange(channels) * GOLDEN_RATIO + 0.5) % 1 - 0.5
    lost_over_frames = np.zeros(height * width * channels if count > 1 else 0, np.float32)
    scratch = np.zeros(CELL, np.uint64), np.zeros((4, CELL))
    for index, frame in enumerate(frames.reshape(count, -1)):
        shape, limits = (height, width, channels), (float(low), float(high))
        _round_frame(frame, shape, limits, index * DITHER_STEPS[0], carried, lost_over_frames, *scratch)
    return frames.reshape(values.shape)


@kernel
def _round_frame(
    samples: Array,
    shape: tuple[int, int, int],
    limits: tuple[float, float],
    phase: float,
    carried: Array,
    lost_over_frames: Array,
    places: Array,
    scratch: Array,
) -> None:
    """Round a flattened (height, width, channels) frame in place, cell by cell, to and fro."""
    height, width, channels = shape
    phases, remainders, claims, lost_over_channels = scratch[0], scratch[1], scratch[2], scratch[3]
    rows = min(CELL_SIDE, height)
    columns = CELL // rows
    across = (width + columns - 1) // columns
    for top in range(0, height, rows):
        for step in range(across):
            left, size = columns * (across - 1 - step if top // rows % 2 else step), 0
            for row in range(top, min(top + rows, height)):
                for column in range(left, min(left + columns, width)):
                    places[size] = (row * width + column) * channels
                    phases[size] = phase + row * DITHER_STEPS[1] + column * DITHER_STEPS[2]
                    lost_over_channels[size] = 0
                    size += 1
            for channel in range(channels):
                # Round each sample to its nearest, and see what the cell is owed.
                owed, offset = carried[channel], np.uint64(channel)
                for at in range(size):
                    value = samples[places[at] + offset]
                    held = min(max(value, limits[0]), limits[1])
                    nearest = samples[places[at] + offset] = np.rint(held)
                    remainders[at] = held - nearest
                    owed += value - nearest
                # Those with the best claims go to their other neighbour, until that is paid.
                sign = 1.0 if owed > 0 else -1.0
                for at in range(size):
                    lost = lost_over_channels[at] + (
                        lost_over_frames[places[at] + offset] if len(lost_over_frames) else 0
                    )
                    dither = phases[at] + channel * DITHER_STEPS[3]
                    claim = sign * (remainders[at] + FAIRNESS * lost) + DITHER * (dither - np.floor(dither))
                    claims[at] = claim if sign * remainders[at] > 0 else -np.inf
                while sign * owed > 0.5:
                    at = _best(claims, size)
                    if at < 0:
                        break
                    samples[places[at] + offset] += sign
                    remainders[at] -= sign
                    owed -= sign
                    claims[at] = -np.inf
                carried[channel] = min(max(owed, -MOST_CARRIED), MOST_CARRIED)
                for at in range(size):
                    lost_over_channels[at] += remainders[at]
                    if len(lost_over_frames):
                        lost_over_frames[places[at] + offset] += remainders[at]


@inlined
def _best(claims: Array, size: int) -> int:
    """The place of the greatest claim; −1 if there is none."""
    best, chosen = -np.inf, -1
    for at in range(size):
        chosen = at if claims[at] > best else chosen
        best = max(best, claims[at])
    return chosen
