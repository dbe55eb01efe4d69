"""Compressing a projection: the step is as coarse as costs 1 dB beyond it, or what rounding would."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pcadenoise.codec.rate.compressor import Compressed, Compressor, finish
from pcadenoise.codec.rate.goals import ErrorGoal
from pcadenoise.codec.tiles.encoding import FINEST_STEP
from pcadenoise.codec.tiles.patchwise import MOST_WORK, PatchBasis
from pcadenoise.codec.tiles.scale import Scale
from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import OptionError
from pcadenoise.core.metrics import Errors
from pcadenoise.core.patches import Grid
from pcadenoise.core.regions import Region
from pcadenoise.core.tasks import Task
from pcadenoise.core.tiles import Tiled

LOSS = 0.995  # dB
WINDOW = 0.05  # dB; bytes fall fast here, since the loss is only a fifth of the error
ERROR = 0.3  # about the mean squared error of a score, in steps
ROUNDING = 1 / 12  # the mean squared error of rounding to integers


@dataclass(frozen=True, eq=False)
class Projection:
    """Patches that lie in the span of `vectors` (k, length) around `mean`, with the scores' root mean squares."""

    grid: Grid
    patches: Tiled
    vectors: Array
    mean: Array
    weights: Array


def compress_projection(compressor: Compressor, projection: Projection) -> Compressed:
    data, grid, (k, length) = compressor.data, projection.grid, projection.vectors.shape
    if grid.step != grid.size:
        raise OptionError("overlapping patches cannot be compressed; leave out overlap")
    if k * k * length > MOST_WORK:
        raise OptionError(f"patches of {length} values can store k up to {math.isqrt(MOST_WORK // length)}; lower k")
    summary = data.summary
    if not summary.fits_float:
        raise OptionError("integers beyond 2⁵³ are too wide to project; subtract their offset, or give no rate")
    low, high = (np.where(summary.dead, 0, end) for end in (summary.low, summary.high))
    projected = grid.join(projection.patches).map(lambda block: block.clip(low, high))
    if compressor.can_be_lossy:
        scale = Scale.common(summary)
        unavoidable = Errors.between(data, projected).mse
        allowed = max(unavoidable * 10 ** (LOSS / 10), unavoidable + ROUNDING * (data.dtype.kind != "f"))
        step = math.sqrt((allowed - unavoidable) * length / k / ERROR) / float(scale.unit[0])
        if step > 4 * FINEST_STEP * math.sqrt(length):
            goal = ErrorGoal(np.array([allowed]), WINDOW, unavoidable / allowed)
            if compressed := _quantised(compressor, projection, scale, goal, step):
                return compressed
    # No step is fine enough, as at the full rank of floats: store the projection exactly.
    result = projected.cast_like(data).persist()
    return Compressed(replace(compressor, data=result).lossless("k", str(k)).encoded, Errors.between(data, result))


def _quantised(
    compressor: Compressor, projection: Projection, scale: Scale, goal: ErrorGoal, step: float
) -> Compressed | None:
    data, size, unit = compressor.data, projection.grid.size, float(scale.unit[0])
    low = np.resize(scale.low, len(projection.mean))
    count = math.prod(projection.patches.shape[:-1])
    basis = PatchBasis.quantised(
        (*size, data.channels),
        projection.vectors,
        (projection.mean - low) / unit,
        projection.weights / unit,
        count,
        step,
    )
    header = compressor.header("k", str(basis.k), scale, size)
    header = replace(header, shared=replace(header.shared, basis=basis))
    values = projection.patches.map(lambda block: ((block - low) / unit).astype(np.float32), dtype=np.float32)
    found = compressor.meet(goal, header, replace(data, task_for=_by_samples(values, size)))
    return finish(found) if goal.excess(found) <= 0 else None


def _by_samples(patches: Tiled, size: tuple[int, ...]) -> Callable[[Region], Task]:
    """Gets the patches that cover a region of the samples."""

    def task_for(region: Region) -> Task:
        start = tuple(edge // side for edge, side in zip(region.start, size, strict=True))
        stop = tuple(-(-edge // side) for edge, side in zip(region.stop, size, strict=True))
        return patches.task_for(Region(region.item, start, stop))

    return task_for
