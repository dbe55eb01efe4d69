"""From one tile's samples to its bytes, at a given step or within a given bound."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pcadenoise.codec.tiles.bounded import encode_corrected, encode_grid, encode_varying, spacing_for
from pcadenoise.codec.tiles.decoding import Shared
from pcadenoise.codec.tiles.exact import encode_exact, is_flat
from pcadenoise.codec.tiles.looks import BIT_COST, MEAN_WEIGHT, choose_weighting, weighting_fields
from pcadenoise.codec.tiles.methods import Method, opening
from pcadenoise.codec.tiles.patchwise import PatchwiseEncoder
from pcadenoise.codec.tiles.scale import Scale, code_of, step_of
from pcadenoise.codec.tiles.separable import SeparableEncoder
from pcadenoise.codec.tiles.sketch import Sketch
from pcadenoise.codec.tiles.stacking import Stacking, channels_first
from pcadenoise.codec.tiles.tolerance import Tolerance
from pcadenoise.codec.transform.weighting import Weighting
from pcadenoise.codec.wire import string
from pcadenoise.core.arrays import Array
from pcadenoise.core.samples import Summary, fill_gaps, find_gaps

FINEST_STEP = 2**-19  # of the values' range; below it float32 transforms are too coarse, and a grid takes over
GRID_SPACING = 1.85  # in steps: gives about the error that the trellis does
REUSE = 1.5  # how far a step may be from the one that a tile was analysed for
BASE_STEPS = (0.7, 0.5, 0.35)  # in bounds: for the lossy picture under a bound, tried while the tile shrinks
NOISE_BITS = 4  # a sample; a tile within its noise that takes more may be smaller when exact
SMALL_TILE = 2**12  # values


@dataclass(frozen=True, eq=False)
class Attempt:
    """A tile, coded: each channel's summed squared error and count of samples, less gaps, and the largest error."""

    squares: Array
    counts: Array
    largest: float
    content: Callable[[], bytes]


class TileEncoder:
    """A block (*space, channels) with its alpha and, for a patchwise file, its projected patches as values."""

    def __init__(
        self, shared: Shared, summary: Summary, by_looks: bool, block: Array, alpha: Array | None, patches: Array | None
    ) -> None:
        self._is_turned = shared.turns(block.shape[:-1])
        if self._is_turned:
            block, alpha = np.moveaxis(block, 0, -2).copy(), None if alpha is None else np.moveaxis(alpha, 0, -2)
        self._shared, self._summary, self._block, self._patches = shared, summary, block, patches
        self._by_looks = by_looks
        self._stacking, self._front = Stacking(block.shape), b"" if alpha is None else string(encode_exact(alpha))
        self._samples = np.ascontiguousarray(channels_first(block))
        self._gaps = find_gaps(self._samples, summary.no_data) if summary.gaps else None
        self._analysed: SeparableEncoder | PatchwiseEncoder | None = None

    @functools.cached_property
    def exact(self) -> Attempt:
        content = self._front + encode_exact(self._block)
        return Attempt(np.zeros(len(self._samples)), self._counts, 0, lambda: content)

    def sketch(self) -> Sketch:
        if self._shared.basis is None or self._patches is None:
            return Sketch.of_planes(self._values * np.float32(MEAN_WEIGHT) if self._by_looks else self._values)
        vectors, centre = self._shared.basis.vectors_and_centre
        scores = (self._patches - centre) @ vectors.T
        return Sketch.of_scores(scores, scores.size)

    def at_step(self, code: int, bit_cost: float) -> Attempt:
        if self._patches is None and step_of(code) < self._finest_step:
            # Below round-off no grid helps, and finer steps turn samples into exceptions. Round-off comes in powers of
            # two, so the bound rises by that much through the tile: then the size has no jumps.
            spacing = GRID_SPACING * step_of(code) * float(self._scale.unit.min())
            return self._on_grid(spacing, spacing * np.linspace(1, 2, self._samples.size).reshape(self._samples.shape))
        decoded, to_bytes = self._transformed(code, bit_cost * (BIT_COST if self._by_looks else 1))
        if weighting := self._weighting:
            return self._attempt(Method.WEIGHTED, decoded, lambda: weighting_fields(weighting) + to_bytes())
        return self._attempt(Method.SEPARABLE if self._patches is None else Method.PATCHWISE, decoded, to_bytes)

    def exact_if_smaller(self, attempt: Attempt, code: int) -> Attempt | None:
        """Drawings and labels, and anything at a fine enough step, can take fewer bytes exactly."""
        if self._patches is not None:
            return None
        step = step_of(code) * float(self._scale.unit.min())
        is_fine = step < 1.5 if self._block.dtype.kind != "f" else step_of(code) < 2**-11 * self._scale.widest
        is_likely = is_fine or self._block.size <= SMALL_TILE or is_flat(self._block)
        return self.exact if is_likely and len(self.exact.content()) <= len(attempt.content()) else None

    def within(self, bound: float) -> Attempt:
        """The smallest of a grid, a corrected lossy picture and, where it may win, the exact samples."""
        spacing = spacing_for(bound, self._scale)
        best, step = self._on_grid(spacing, bound), spacing / 2 / float(self._scale.unit[0])
        shortest = math.inf
        for share in BASE_STEPS if step > 4 * self._finest_step else ():
            attempt = self._corrected(code_of(share * step), spacing, bound)
            if len(attempt.content()) >= shortest:
                break
            shortest, best = len(attempt.content()), min(best, attempt, key=_length)
            if shortest > 1.1 * _length(best):
                break
        return self.exact_if_smaller(best, code_of(step)) or best

    def within_noise(self, tolerance: Tolerance) -> Attempt:
        frames = -1 if self._is_turned else 1  # the axis that each frame's noise must be measured apart along
        allowed = np.moveaxis(tolerance.of(np.moveaxis(self._filled, frames, 1)), 1, frames)
        samples, rows = (each.reshape(len(each), -1) for each in (self._filled, allowed))
        decoded, content = encode_varying(samples, rows, self._stacking, self._scale)
        attempt = self._attempt(Method.VARYING, decoded, lambda: content, 2 * allowed)
        is_mostly_exact = np.count_nonzero(decoded == samples) > 0.8 * samples.size
        may_lose = is_mostly_exact or allowed.size <= SMALL_TILE or 8 * _length(attempt) > NOISE_BITS * allowed.size
        return min(self.exact, attempt, key=_length) if may_lose else attempt

    @property
    def _scale(self) -> Scale:
        assert self._shared.scale
        return self._shared.scale

    @property
    def _finest_step(self) -> float:
        return FINEST_STEP * self._scale.widest * math.sqrt(self._stacking.planes[0])

    @functools.cached_property
    def _counts(self) -> Array:
        missing = 0 if self._gaps is None else self._gaps.reshape(len(self._gaps), -1).sum(axis=1)
        return np.full(len(self._samples), self._samples[0].size) - missing

    @functools.cached_property
    def _filled(self) -> Array:
        if self._gaps is None:
            return self._samples
        return self._scale.clipped(channels_first(fill_gaps(self._block, self._summary)).astype(float, order="C"))

    @functools.cached_property
    def _values(self) -> Array:
        return self._scale.values(self._filled).reshape(self._stacking.planes)

    @functools.cached_property
    def _weighting(self) -> Weighting | None:
        is_picture = self._by_looks and min(self._stacking.planes[1:]) > 1 and self._stacking.planes[0] in (1, 3)
        return (
            choose_weighting(self._values * np.float32(self._summary.span / self._summary.peak)) if is_picture else None
        )

    def _transformed(self, code: int, bit_cost: float = 1) -> tuple[Array, Callable[[], bytes]]:
        step = step_of(code)
        if self._analysed is None or not 1 / REUSE < step / self._analysed.step < REUSE:
            if self._shared.basis is None or self._patches is None:
                self._analysed = SeparableEncoder(self._values, self._stacking.across, step, self._weighting)
            else:
                self._analysed = PatchwiseEncoder(self._patches, self._shared.basis, self._block.shape[:-1], step)
        values, to_bytes = self._analysed.encode(code, bit_cost)
        return self._scale.samples(values.reshape(self._samples.shape)), to_bytes

    def _on_grid(self, spacing: float, bound: float | Array) -> Attempt:
        decoded, content = encode_grid(self._filled.reshape(self._stacking.planes), spacing, self._scale)
        return self._attempt(Method.GRID, decoded, lambda: content, bound)

    def _corrected(self, code: int, spacing: float, bound: float) -> Attempt:
        base, to_bytes = self._transformed(code)
        samples, base = (each.reshape(self._stacking.planes) for each in (self._filled, base))
        decoded, content = encode_corrected(samples, base, to_bytes(), spacing, self._scale)
        return self._attempt(Method.CORRECTED, decoded, lambda: content, bound)

    def _attempt(
        self, method: Method, decoded: Array, to_bytes: Callable[[], bytes], bound: float | Array | None = None
    ) -> Attempt:
        """Measure what the decoder will return.

        Stored as exceptions are gaps, samples that would turn into gaps, and those that round-off puts past `bound`.
        """
        decoded = decoded.reshape(self._samples.shape)
        misses, marks = np.subtract(self._filled, decoded, dtype=float), [] if self._gaps is None else [self._gaps]
        if self._summary.no_data is not None:
            marks.append(decoded == self._summary.no_data)
        if bound is not None:
            marks.append(np.abs(misses) > bound)
        exceptions = np.logical_or.reduce(marks) if marks else None
        if exceptions is not None:
            misses[exceptions] = 0
        misses, front = misses.reshape(len(misses), -1), self._front + opening(method, self._samples, exceptions)
        largest = float(max(misses.max(), -misses.min()))
        return Attempt(np.vecdot(misses, misses), self._counts, largest, functools.cache(lambda: front + to_bytes()))


def _length(attempt: Attempt) -> int:
    return len(attempt.content())
