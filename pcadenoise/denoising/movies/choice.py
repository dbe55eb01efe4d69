"""Decide from a sample of a stack whether it is a volume, a fixed scene or a moving one."""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
from scipy.ndimage import gaussian_filter

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.regions import Region
from pcadenoise.core.samples import Summary, fill_gaps
from pcadenoise.core.spread import spread_over
from pcadenoise.core.tasks import Task, scheduler
from pcadenoise.core.tiles import Tiled
from pcadenoise.denoising.engine import LARGEST, Recipe
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.movies.blocks import Blocks
from pcadenoise.denoising.movies.moving import find_track
from pcadenoise.denoising.movies.presets import FEWEST_FRAMES, fixed_recipe, moving_recipe
from pcadenoise.denoising.movies.scenes import whitened_frames
from pcadenoise.denoising.planes import Planes
from pcadenoise.denoising.tiles import correlations
from pcadenoise.denoising.volume_presets import volume_recipe
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.wild import wild_as_nan

Value = TypeVar("Value")

PROBE_SIDE = 32
PROBED_SHARE, PROBED_VALUES, PROBES = 1 / 16, 2**19, (4, 32)  # of the data, or at least; and the probes' least and most
# The share of a scene that must move for all of it to be treated so. It is less in a movie so short that faint motion
# goes unseen, and in a stack so short that it may be a volume: the moving scene's blend does a volume no harm.
ALL_MOVING, SOME_MOVING, SHORT_MOVIE, SHORT_STACK = 0.6, 0.01, 32, 96
# Signs that a stack of unknown kind is a movie. Its detail lasts from end to end, or all of it slides sideways.
LASTING, DETAIL_BLURS = 0.6, (2, 5)  # the share of the detail between these blurs that all quarters have in common
LEAST_SPEED, TRACK_PROBE, AGREEMENT = 0.3, (12, 128, 128), 2.0  # pixels a frame; and pixels


def stack_recipe(preset: str, data: Tiled, model: NoiseModel, is_time: bool) -> tuple[Recipe, str]:
    """The recipe for data with three axes of space, and for a movie the words that say how it is treated.

    If the first axis is not known to be time, the stack is a volume unless it shows clear signs of being a movie.
    """
    volume = volume_recipe(preset, model), ""
    moving = moving_recipe(preset, data.channels), "a moving scene: patches matched across frames"
    if data.space[0] < FEWEST_FRAMES:
        return moving if is_time and data.space[0] > 1 else volume
    fixed = fixed_recipe(preset, data.channels)
    probe = (fixed.tiling(data.space, data.channels)[0][0], PROBE_SIDE, PROBE_SIDE)
    if not is_time:
        common, whole = np.sum(_probed(_lasting_detail, data, model, probe), axis=0)
        if common <= LASTING * whole:
            speeds = _probed(_speed, data, model, TRACK_PROBE, PROBES[0])
            return moving if np.median(speeds) > LEAST_SPEED else volume
    share = float(np.mean(_probed(_moving_share, data, model, probe)))
    if share >= (SOME_MOVING if probe[0] < (SHORT_MOVIE if is_time else SHORT_STACK) else ALL_MOVING):
        return moving
    words = "a fixed scene: PCA over time"
    return (
        fixed,
        f"{words}, and matched patches in about {share:.0%} of it, which moves" if share >= SOME_MOVING else words,
    )


def _probed(
    measure: Callable[[Floats], Value], data: Tiled, model: NoiseModel, probe: Shape, most: int = PROBES[1]
) -> list[Value]:
    """`measure` of the frames in each of some evenly spread boxes."""
    probe = tuple(map(min, probe, data.space))
    wanted = max(PROBED_SHARE * math.prod(data.shape), PROBED_VALUES) / (math.prod(probe) * data.channels)
    grid = (*data.batch, *(length // side for length, side in zip(data.space, probe, strict=True)))
    tasks = []
    for cell in spread_over(grid, int(np.clip(wanted, PROBES[0], most))):
        start = np.multiply(cell[-3:], probe)
        box = data.task_for(Region(cell[:-3], tuple(start.tolist()), tuple((start + probe).tolist())))
        tasks.append(Task(measure, Task(partial(_liveliest_plane, model, data.no_data), box)))
    return list(scheduler.get()(tasks))


def _liveliest_plane(model: NoiseModel, no_data: float | None, block: Array) -> Floats:
    """The frames of the plane that varies most, with white noise of variance 1."""
    tame = wild_as_nan(block, no_data)
    filled = fill_gaps(tame, Summary.of(tame))
    samples = np.moveaxis(model.whiten(filled), -1, 0).clip(-LARGEST, LARGEST)
    planes = Planes(samples, **correlations(model, filled))
    index = int(samples.var(axis=(1, 2, 3)).argmax())
    return whitened_frames(planes[index : index + 1])[0]


def _moving_share(frames: Floats) -> float:
    return float(Blocks.of(frames).moving_frames().mean())


def _lasting_detail(frames: Floats) -> Array:
    """The energy of the detail that distant quarters of the frames share, and that of all the detail in a quarter.

    Odd frames are multiplied by even ones, so that noise adds to neither. A little is put back, lest noise alone pass.
    """
    means = np.array([[part[first::2].mean(axis=0) for part in np.array_split(frames, 4)] for first in (0, 1)])
    fine, coarse = (gaussian_filter(means, (0, 0, blur, blur)).reshape(2, 4, -1) for blur in DETAIL_BLURS)
    even, odd = (fine - coarse).astype(float)
    products, noise = even @ odd.T, np.square(even - odd).sum(axis=1).mean()
    return np.array([(products + products.T)[np.triu_indices(4, 2)].mean() / 2, products.trace() / 4 + noise / 20])


def _speed(frames: Floats) -> float:
    """In pixels a frame; 0 unless the last frame is the first one, moved by the sum of the steps between them."""
    stepwise, direct = find_track(frames)[-1], find_track(frames[[0, -1]])[-1]
    return float(np.linalg.norm(direct)) / (len(frames) - 1) if np.linalg.norm(direct - stepwise) < AGREEMENT else 0.0
