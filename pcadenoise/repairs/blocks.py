"""What the repairs share: blocks without gaps, stretches of a signal, and robust scales."""

import dataclasses

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.regions import Region
from pcadenoise.core.samples import Summary, fill_gaps, may_have_gaps
from pcadenoise.core.spread import spread, spread_over
from pcadenoise.core.tasks import Task
from pcadenoise.core.tiles import Tiled

DEVIATIONS_PER_MEDIAN = 1.4826  # a Gaussian's standard deviation over its median absolute value
SAMPLED_CHANNELS = 8
TINY = 1e-300


def filled(block: Array, no_data: float | None) -> Array:
    """The block in float64, each gap set to its nearest sample."""
    if no_data is not None or (may_have_gaps(block.dtype, no_data) and not np.isfinite(block).all()):
        block = fill_gaps(block, Summary.of(block, no_data))
    return block.astype(float)


def deviation(values: Array, axis: int = -1) -> Array:
    """The standard deviation about zero, unmoved by outliers. The axis is kept."""
    return DEVIATIONS_PER_MEDIAN * np.median(np.abs(values), axis=axis, keepdims=True)


def stretches(signal: Tiled, length: int, count: int) -> Array:
    """(stretches, channels, length): up to `count` from end to end, overlapping by half at most, of a few channels."""
    last_start = signal.space[0] - length
    starts = (
        np.linspace(0, last_start, min(count, 2 * last_start // length + 1), dtype=int).tolist()
        if count > 1
        else [last_start // 2]
    )
    channels = spread(signal.channels, SAMPLED_CHANNELS)
    places = spread_over((*signal.batch, len(starts)), count)
    regions = (Region(place[:-1], (starts[place[-1]],), (starts[place[-1]] + length,)) for place in places)
    return np.stack([filled(signal.read(region)[:, channels], signal.no_data).T for region in regions])


def transposed(data: Tiled, order: Shape) -> Tiled:
    """The same value with its axes of space in another order."""
    if list(order) == sorted(order):
        return data
    back = np.argsort(order).tolist()

    def task_for(region: Region) -> Task:
        source = Region(region.item, _picked(region.start, back), _picked(region.stop, back))
        return Task(np.transpose, data.task_for(source), (*order, len(order)))

    shape = (*data.batch, *_picked(data.space, order), data.channels)
    return dataclasses.replace(data, shape=shape, tile=_picked(data.tile, order), task_for=task_for)


def _picked(sides: Shape, order: Shape | list[int]) -> Shape:
    return tuple(sides[axis] for axis in order)
