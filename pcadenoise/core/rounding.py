"""Rounding that keeps local totals, however few the counts.

Rounding each sample to its nearest would turn a field of 0.2 into zeros. Here each small cell gets its own total,
with the remainder handed on to the next cell, and the samples nearest to halfway are the ones that go the other way.
Where values vary, that is one sample in about sixteen, and the squared error grows by under 0.01.
"""

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.compiled import kernel, subkernel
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
    rows = min(CELL_SIDE, frames.shape[1])
    lost_over_frames, lost_over_channels = np.zeros(frames.shape[1:], np.float32), np.zeros(CELL, np.float32)
    # Each channel starts with a carry of its own, or the totals of like bands would all err the same way.
    scratch = (np.arange(frames.shape[-1]) * GOLDEN_RATIO + 0.5) % 1 - 0.5, np.zeros(CELL)
    _round_frames(frames, float(low), float(high), rows, lost_over_frames, lost_over_channels, *scratch)
    return frames.reshape(values.shape)


@kernel
def _round_frames(
    frames: Array,
    low: float,
    high: float,
    rows: int,
    lost_over_frames: Array,
    lost_over_channels: Array,
    carried: Array,
    remainders: Array,
) -> None:
    """Round (frames, height, width, channels) in place, by cells of `rows` rows, to and fro across each frame."""
    count, height, width, channels = frames.shape
    columns = CELL // rows
    across = (width + columns - 1) // columns
    for frame in range(count):
        for top in range(0, height, rows):
            for step in range(across):
                left = columns * (across - 1 - step if top // rows % 2 else step)
                box = top, min(top + rows, height), left, min(left + columns, width)
                for place in range(CELL):
                    lost_over_channels[place] = 0
                for channel in range(channels):
                    owed = carried[channel] + _round_to_nearest(frames, frame, box, channel, low, high, remainders)
                    owed = _settle(frames, frame, box, channel, owed, remainders, lost_over_frames, lost_over_channels)
                    carried[channel] = min(max(owed, -MOST_CARRIED), MOST_CARRIED)


@subkernel
def _round_to_nearest(
    frames: Array, frame: int, box: tuple[int, ...], channel: int, low: float, high: float, remainders: Array
) -> float:
    """Round one channel of a cell and note each sample's remainder. Returns what the cell's total lost."""
    lost, place = 0.0, 0
    for row in range(box[0], box[1]):
        for column in range(box[2], box[3]):
            value = frames[frame, row, column, channel]
            held = min(max(value, low), high)
            nearest = frames[frame, row, column, channel] = np.rint(held)
            remainders[place] = held - nearest
            lost += value - nearest
            place += 1
    return lost


@subkernel
def _settle(
    frames: Array,
    frame: int,
    box: tuple[int, ...],
    channel: int,
    owed: float,
    remainders: Array,
    lost_over_frames: Array,
    lost_over_channels: Array,
) -> float:
    """Move the samples with the best claim to their other neighbour, until under half a count is owed."""
    sign = 1.0 if owed > 0 else -1.0
    while sign * owed > 0.5:
        best, chosen, place = -np.inf, (-1, 0, 0), 0
        for row in range(box[0], box[1]):
            for column in range(box[2], box[3]):
                phase = frame * DITHER_STEPS[0] + row * DITHER_STEPS[1] + column * DITHER_STEPS[2]
                phase += channel * DITHER_STEPS[3]
                lost = lost_over_frames[row, column, channel] + lost_over_channels[place]
                claim = sign * (remainders[place] + FAIRNESS * lost) + DITHER * (phase - np.floor(phase))
                if (sign * remainders[place] > 0) & (claim > best):
                    best, chosen = claim, (place, row, column)
                place += 1
        if chosen[0] < 0:
            break
        frames[frame, chosen[1], chosen[2], channel] += sign
        remainders[chosen[0]] -= sign
        owed -= sign
    place = 0
    for row in range(box[0], box[1]):
        for column in range(box[2], box[3]):
            lost_over_frames[row, column, channel] += remainders[place]
            lost_over_channels[place] += remainders[place]
            place += 1
    return owed
