"""Compressing a projection: the step is as coarse as costs 1 dB beyond it, but no finer than integers need."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pcadenoise.codec.rate.compressor import Compressed, Compressor, finish
from pcadenoise.codec.rate.goals import ErrorGoal
from pcadenoise.codec.tiles.encoding import FINEST_STEP
from pcadenoise.codec.tiles.patchwise import MOST_WORK, PatchBasis
from pcadenoise.codec.tiles.scale import Scale, code_of
from pcadenoise.core.arrays import Array
from pcadenoise.core.basis import eigen
from pcadenoise.core.errors import OptionError
from pcadenoise.core.layout import MAX_CHANNELS
from pcadenoise.core.metrics import Errors
from pcadenoise.core.patches import Grid
from pcadenoise.core.regions import Region
from pcadenoise.core.tasks import Task
from pcadenoise.core.tiles import Tiled

LOSS = 0.995  # dB
WINDOW = 0.05  # dB; bytes fall fast here, since the loss is only a fifth of the error
WINDOW_TIMES_K = 1  # in dB: a narrower window than one more component is worth keeps the sizes in the order of k
ERROR = 0.3  # about the mean squared error of a score, in steps
FLAT_SHARE = 0.98  # of a flat patch must lie in the span, for it to get a vector
INTEGER_STEP = 0.45  # its error is under that of rounding. Were a finer one allowed, some k would need a far finer one


@dataclass(frozen=True, eq=False)
class Projection:
    """Patches that lie in the span of `vectors` (k, length) around `mean`, with the scores' root mean squares."""

    grid: Grid
    patches: Tiled
    vectors: Array
    mean: Array
    weights: Array

    def with_flat_vectors(self, channels: int) -> "Projection":
        """The same span, turned so that patches of one colour lie along vectors of their own.

        The leading eigenvectors are flat but for a faint texture, which small scores on the others cancel. Quantising
        zeroes those scores, and the texture would show in every flat area.
        """
        span = np.linalg.qr(self.vectors.T)[0].T
        spread = span @ self.vectors.T * (self.weights / np.linalg.norm(self.vectors, axis=1))
        flats = span.reshape(len(span), -1, channels).sum(axis=1) / math.sqrt(math.prod(self.grid.size))
        directions, shares = eigen(flats @ flats.T)
        groups = []
        for chosen in (directions[shares > FLAT_SHARE], directions[shares <= FLAT_SHARE]):
            turn, variances = eigen(chosen @ spread @ spread.T @ chosen.T) if len(chosen) else (np.eye(0), np.zeros(0))
            groups.append((turn @ chosen @ span, np.sqrt(variances)))
        textured = groups[1][0]
        detail = (self.mean.reshape(-1, channels) - self.mean.reshape(-1, channels).mean(axis=0)).ravel()
        vectors, weights = map(np.concatenate, zip(*groups, strict=True))
        order = np.argsort(-weights, kind="stable")
        mean = self.mean - textured @ detail @ textured
        return replace(self, vectors=vectors[order], mean=mean, weights=weights[order])


def compress_projection(compressor: Compressor, projection: Projection) -> Compressed:
    data, grid, (k, length) = compressor.data, projection.grid, projection.vectors.shape
    if grid.step != grid.size:
        raise OptionError("overlapping patches cannot be compressed; leave out overlap")
    if length > MAX_CHANNELS:
        raise OptionError(f"a file holds patches of up to {MAX_CHANNELS} values, not {length}; give a smaller patch")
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
        unit = float(scale.unit[0])
        allowed = max(unavoidable * 10 ** (LOSS / 10), (FINEST_STEP * unit) ** 2)
        finest = INTEGER_STEP * (data.dtype.kind != "f") / unit
        step = max(math.sqrt((allowed - unavoidable) * length / k / ERROR) / unit, finest)
        if step > 4 * FINEST_STEP * math.sqrt(length):
            goal = ErrorGoal(allowed, min(WINDOW, WINDOW_TIMES_K / k), unavoidable / allowed, finest=code_of(finest))
            if compressed := _quantised(compressor, projection, scale, goal, step):
                return compressed
    # No step is fine enough, as at the full rank of floats: store the projection exactly.
    result = projected.cast_like(data).persist()
    return Compressed(replace(compressor, data=result).lossless("k", str(k)).encoded, Errors.between(data, result))


def _quantised(
    compressor: Compressor, projection: Projection, scale: Scale, goal: ErrorGoal, step: float
) -> Compressed | None:
    data, size, unit = compressor.data, projection.grid.size, float(scale.unit[0])
    if len(size) > 1 and math.prod(size) > 1:
        projection = projection.with_flat_vectors(data.channels)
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
    return finish(found) if goal.excess(found) <= 0 or data.dtype.kind != "f" else None


def _by_samples(patches: Tiled, size: tuple[int, ...]) -> Callable[[Region], Task]:
    """Gets the patches that cover a region of the samples."""

    def task_for(region: Region) -> Task:
        start = tuple(edge // side for edge, side in zip(region.start, size, strict=True))
        stop = tuple(-(-edge // side) for edge, side in zip(region.stop, size, strict=True))
        return patches.task_for(Region(region.item, start, stop))

    return task_for
