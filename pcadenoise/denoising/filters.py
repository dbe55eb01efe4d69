"""Filter groups of patches by shrinking the eigenvalues of their scatter, with no eigen-solver.

With scatter S and noise N, the gain (S + N)⁻¹S scales each eigenvector's score by λ / (λ + σ²): Wiener's filter,
for one inverse. A polynomial of that matrix has the same eigenvectors, so a few products more sharpen it into a
threshold at λ = σ² whose gains stay bounded, however wrong the noise level is.
"""

from typing import NamedTuple

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.compiled import subkernel, uncounted_kernel
from pcadenoise.denoising.canvas import Groups, Tally, flatten, gather, scatter
from pcadenoise.denoising.lanes import (
    LANES,
    Lanes,
    at_most,
    clear,
    count_lanes,
    load,
    splat,
    store,
)
from pcadenoise.denoising.matrices import (
    Floats,
    Indices,
    add_scaled,
    add_to_diagonal,
    in_workspace,
    multiply,
    rescale,
    sum_of_squares,
    sweep,
    trace,
    transpose,
    workspace,
)

ROUND_OFF = 1e-6  # of the trace, added to the diagonal: float32 cannot resolve smaller eigenvalues
BATCH = 32  # patches that are thresholded at once, within the first cache


class Shrinkage(NamedTuple):
    sharpness: int = 0  # how often the gain g becomes 3g² − 2g³; 0 leaves Wiener's
    overshoot: float = 0.0  # a gain of 0 becomes minus this, to cancel noise that the kept components hold
    pilot_share: float = 0.0  # in a group's mean
    weight_power: float = 0.0  # a group's weight is the noise that it lets through, to the power of minus this

    def typed(self) -> "Shrinkage":
        """With the same types whatever was given, since each mix of types would be compiled anew."""
        return Shrinkage(int(self.sharpness), *map(float, self[1:]))


class GroupNoise(NamedTuple):
    """Group `i` has the noise N = `levels[i]` × `covariances[cells[i]]`. Empty covariances stand for the identity."""

    levels: Array  # (groups,) float64
    covariances: Floats  # (cells, length, length), in a workspace
    cells: Indices  # (groups,)


class _Workspace(NamedTuple):
    """Workspace for one group of `count` patches of `length` samples, whose scatter is `size` square."""

    patches: Floats  # (count, length)
    filtered: Floats  # (count, length); until then, the pilot's patches or the scores
    mean: Floats  # (length,)
    weights: Floats  # (count,)
    squares: Floats  # (3, size, size)

    @classmethod
    def of(cls, count: int, length: int, size: int) -> "_Workspace":
        patches, filtered = workspace(2, count, length)
        return cls(patches, filtered, workspace(1, length)[0], np.empty(count, np.float32), workspace(3, size, size))


def filter_groups(
    noisy: Floats, pilot: Floats, groups: Groups, noise: GroupNoise, rule: Shrinkage, tally: Tally
) -> None:
    """Shrink each group's patches along the eigenvectors of the pilot's patches. The planes are (channels, *space)."""
    length, canvas = len(tally.stencil.offsets), flatten(noisy)
    guide = canvas if pilot is noisy else flatten(pilot)
    work = _Workspace.of(int(groups.sizes.max()), length, length)
    _filter_groups(canvas, guide, groups, noise, rule.typed(), tally, work)


def mix_groups(
    noisy: Floats, groups: Groups, levels: float | Array, rule: Shrinkage, tally: Tally, pilot: Floats | None = None
) -> None:
    """Shrink each group along its own eigenvectors, as mixtures of its patches: quicker if they are few and long.

    With a `pilot`, the eigenvectors are those of its patches. The groups are all of one size, a multiple of `LANES`.
    """
    length, count = len(tally.stencil.offsets), groups.sizes[0]
    work = _Workspace.of(count, length, count)
    guide = np.empty(0, np.float32) if pilot is None else flatten(pilot)
    each = np.full(len(groups.bounds) - 1, levels, float)
    _mix_groups(flatten(noisy), guide, groups, each, rule.typed(), tally, work, workspace(length, count))


def threshold_scores(noisy: Floats, starts: Indices, components: Array, limits: Array, tally: Tally) -> None:
    """Project each patch on the components (rows), and drop the scores whose squares are within their limits."""
    matrices = in_workspace(components.T), in_workspace(components), in_workspace(limits[None])[0]
    _threshold_scores(flatten(noisy), starts, *matrices, tally, _Workspace.of(BATCH, len(limits), 0))


@uncounted_kernel
def _filter_groups(
    noisy: Floats,
    pilot: Floats,
    groups: Groups,
    noise: GroupNoise,
    rule: Shrinkage,
    tally: Tally,
    work: _Workspace,
) -> None:
    patches, guides, gain, length = work.patches, work.filtered, work.squares[0], len(tally.stencil.offsets)
    for group, level in enumerate(noise.levels):
        starts = groups.starts[groups.bounds[group] : groups.bounds[group + 1]]
        count = len(starts)
        gather(pilot, starts, tally.stencil, guides)
        gather(noisy, starts, tally.stencil, patches)
        for column in range(0, length, LANES):
            theirs, own = _mean(guides, count, column), _mean(patches, count, column)
            store(work.mean, column, own + (theirs - own) * splat(rule.pilot_share))
            _subtract(guides, count, column, theirs)
            _subtract(patches, count, column, load(work.mean, column))
        multiply(guides.T, guides, gain, length, count, length)
        _scatter_to_gain(work.squares, noise.covariances[noise.cells[group]], level, rule, length)
        multiply(patches, gain, work.filtered, count, length, length)
        passed = sum_of_squares(gain, length, length) / length
        work.weights[:count] = (passed + 1 / count) ** -rule.weight_power
        scatter(work.filtered, work.mean, work.weights, starts, tally)


@uncounted_kernel
def _mix_groups(
    noisy: Floats,
    pilot: Floats,
    groups: Groups,
    levels: Array,
    rule: Shrinkage,
    tally: Tally,
    work: _Workspace,
    columns: Floats,
) -> None:
    patches, gain, length, count = work.patches, work.squares[0], len(tally.stencil.offsets), groups.bounds[1]
    for group, level in enumerate(levels):
        starts = groups.starts[group * count : (group + 1) * count]
        gather(noisy, starts, tally.stencil, patches)
        for column in range(0, length, LANES):
            store(work.mean, column, _mean(patches, count, column))
            _subtract(patches, count, column, load(work.mean, column))
        if len(pilot):
            gather(pilot, starts, tally.stencil, work.filtered)
            for column in range(0, length, LANES):
                _subtract(work.filtered, count, column, _mean(work.filtered, count, column))
        transpose(work.filtered if len(pilot) else patches, columns, count, length)
        multiply(columns.T, columns, gain, count, length, count)
        _scatter_to_gain(work.squares, gain[:0], level, rule, count)
        multiply(gain, patches, work.filtered, count, count, length)
        for row in range(count):
            work.weights[row] = 1 / (sum_of_squares(gain[row:], 1, count) + 1 / count)
        scatter(work.filtered, work.mean, work.weights, starts, tally)


@uncounted_kernel
def _threshold_scores(
    noisy: Floats, starts: Indices, forward: Floats, back: Floats, limits: Floats, tally: Tally, work: _Workspace
) -> None:
    patches, scores, length = work.patches, work.filtered, len(tally.stencil.offsets)
    for first in range(0, len(starts), BATCH):
        batch = starts[first : first + BATCH]
        gather(noisy, batch, tally.stencil, patches)
        multiply(patches, forward, scores, len(batch), length, length)
        for row in range(len(batch)):
            kept = 0
            for column in range(0, length, LANES):
                values = load(scores, (row, column))
                small = at_most(values * values, load(limits, column))
                store(scores, (row, column), clear(values, small))
                kept += LANES - count_lanes(small)
            work.weights[row] = 1 / max(kept, 1)
        multiply(scores, back, patches, len(batch), length, length)
        scatter(patches, work.mean, work.weights, batch, tally)


@subkernel
def _scatter_to_gain(squares: Floats, noise: Floats, level: float, rule: Shrinkage, size: int) -> None:
    """Turn the scatter in `squares[0]` into the matrix that filters rows; the other two squares are scratch."""
    matrix, spare, other = squares[0], squares[1], squares[2]
    add_to_diagonal(matrix, ROUND_OFF * trace(matrix, size), size)
    if len(noise):
        add_scaled(matrix, noise, level, size)
        sweep(matrix, spare, size)
        multiply(matrix, noise, spare, size, size, size)
        rescale(spare, level, 1.0, matrix, size)
    else:
        add_to_diagonal(matrix, level, size)
        sweep(matrix, spare, size)
        rescale(matrix, level, 1.0, matrix, size)
    for _ in range(rule.sharpness):
        multiply(matrix, matrix, spare, size, size, size)
        rescale(matrix, -2.0, 3.0, other, size)
        multiply(spare, other, matrix, size, size, size)
    if rule.overshoot:
        rescale(matrix, 1 + rule.overshoot, -rule.overshoot, matrix, size)


@subkernel
def _mean(patches: Floats, count: int, column: int) -> Lanes:
    sums = splat(0)
    for row in range(count):
        sums += load(patches, (row, column))
    return sums * splat(1 / count)


@subkernel
def _subtract(patches: Floats, count: int, column: int, amount: Lanes) -> None:
    for row in range(count):
        store(patches, (row, column), load(patches, (row, column)) - amount)
