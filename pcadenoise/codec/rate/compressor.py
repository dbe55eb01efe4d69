"""The encoder's entry: a source, and one method for each promise that a file can keep."""

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from pcadenoise.codec.container.file import Encoded
from pcadenoise.codec.container.header import MOST_SAMPLES, Header
from pcadenoise.codec.container.store import TileStore
from pcadenoise.codec.rate.goals import ErrorGoal, Goal, SizeGoal
from pcadenoise.codec.rate.passes import Coding, Pass, Tile
from pcadenoise.codec.rate.search import Search
from pcadenoise.codec.rate.tiling import SLAB, TILE_POSITIONS, lossy_slab, plan
from pcadenoise.codec.tiles.decoding import Shared
from pcadenoise.codec.tiles.encoding import Attempt, TileEncoder
from pcadenoise.codec.tiles.scale import Scale, code_of
from pcadenoise.codec.tiles.tolerance import Tolerance
from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.core.metrics import Errors
from pcadenoise.core.regions import Region, plan_tile
from pcadenoise.core.spread import spread
from pcadenoise.core.tasks import Task
from pcadenoise.core.threads import thread_map
from pcadenoise.core.tiles import Tiled

KEPT_VALUES = 2**22  # an input of more is streamed
EXACT_BITS = 2  # a sample; a budget of so many may hold the data exactly, which is then tried first
PSNR_WINDOW = 0.19  # dB
ROUND_OFF_MARGIN = 1 - 1e-9  # keeps a promise clear of the round-off in whoever checks it


class Compressed(NamedTuple):
    encoded: Encoded
    errors: Errors  # of the decoded samples


@dataclass(frozen=True, eq=False)
class Compressor:
    """`data` and `alpha` are in the inner layout; `source` gives their axes and metadata."""

    source: Data
    is_record: bool
    data: Tiled
    alpha: Tiled | None
    by_looks: bool = False  # whether errors count as people see them, rather than by their squares

    def __post_init__(self) -> None:
        if math.prod(self.source.shape) > MOST_SAMPLES:
            raise PcaDenoiseError(f"a .pcaz file holds at most {MOST_SAMPLES:,} samples; split the data")

    def lossless(self, mode: str = "lossless", setting: str = "") -> Compressed:
        return self._tile_by_tile(self.header(mode, setting, None), operator.attrgetter("exact"))

    def within(self, bound: float) -> Compressed:
        """No sample further than `bound` from its source."""
        if not self.can_be_lossy or bound < (1 if self.data.dtype.kind != "f" else self.data.summary.span * 2**-60):
            return self.lossless()
        header = self.header("max_error", f"{bound:g}", Scale.common(self.data.summary))
        return self._tile_by_tile(header, operator.methodcaller("within", bound))

    def within_noise(self, tolerance: Tolerance) -> Compressed:
        if not self.can_be_lossy or not tolerance.share or not tolerance.levels.any():
            return self.lossless()
        header = self.header("noise", f"{tolerance.share:g}", Scale.common(self.data.summary))
        return self._tile_by_tile(header, operator.methodcaller("within_noise", tolerance))

    def at_psnr(self, psnr: float, in_channels: Array | None = None) -> Compressed:
        """`in_channels` also limits each channel's mean squared error."""
        summary = self.data.summary
        allowed = summary.peak**2 * 10 ** (-psnr / 10) * ROUND_OFF_MARGIN if self.can_be_lossy else 0
        if not allowed or (self.data.dtype.kind != "f" and allowed * math.prod(self.data.shape) < 1):
            return self.lossless()
        goal = ErrorGoal(allowed, PSNR_WINDOW, in_channels=in_channels)
        found = self.meet(goal, self.header("psnr", f"{psnr:g}", Scale.common(summary)))
        return finish(found) if goal.excess(found) <= 0 else self.lossless()

    def at_step(self, share: float, mode: str, setting: str) -> Compressed:
        """With a step of this share of the peak, whatever the error."""
        if not self.can_be_lossy:
            return self.lossless()
        summary = self.data.summary
        code = code_of(share * summary.peak / summary.span)

        def encode(encoder: TileEncoder) -> Attempt:
            attempt = encoder.at_step(code, 1)
            return encoder.exact_if_smaller(attempt, code) or attempt

        return self._tile_by_tile(self.header(mode, setting, Scale.common(summary)), encode)

    def at_size(self, budget: int) -> Compressed:
        may_be_exact = 8 * budget >= EXACT_BITS * math.prod(self.data.shape)
        compressed = self.lossless() if may_be_exact or not self.can_be_lossy else None
        if compressed is None or (self.can_be_lossy and compressed.encoded.size > budget):
            header = self.header("size", str(budget), Scale.common(self.data.summary))
            compressed = finish(self.meet(SizeGoal(budget), header))
            if compressed.encoded.size > budget and not compressed.errors.squares:
                compressed = self.lossless()
        if (least := compressed.encoded.size) > budget:
            # Asking for more bytes can take one more digit in the header.
            least += len(str(least + 1)) - len(str(budget)) if compressed.encoded.header.mode == "size" else 0
            raise PcaDenoiseError(
                f"{budget:,} bytes are too few: the least size, with header and metadata, is {least:,}"
            )
        return compressed

    @property
    def can_be_lossy(self) -> bool:
        """Constant data are not, nor data that float64 cannot hold or square."""
        summary = self.data.summary
        return 1e-140 < summary.span < 1e140 and summary.fits_float

    def header(self, mode: str, setting: str, scale: Scale | None, multiple: int | Shape = 1) -> Header:
        source, data = self.source, self.data
        shared = Shared(data.dtype, data.channels, self.alpha is not None, scale)
        dtype = source.dtype if source.dtype.newbyteorder("=") == data.dtype else data.dtype
        sides = plan(data.space, data.channels, multiple, lossy_slab(data) if scale else SLAB)
        tile = tuple(map(min, sides, data.space))
        return Header(source.shape, source.axes, dtype, source.metadata, self.is_record, tile, mode, setting, shared)

    def meet(self, goal: Goal, header: Header, patches: Tiled | None = None) -> Pass:
        """`patches` has the projected patches of any region of the samples, for a header with a basis."""
        is_small = math.prod(self.data.shape) <= KEPT_VALUES
        coding = self._coding(header, is_small, patches)
        pilot = coding if is_small else self._pilot(header, patches)
        search = Search.sketched(goal, pilot)
        if not is_small:
            search.settle(pilot)
            pilot.release()
        return search.settle(coding)

    def _tile_by_tile(self, header: Header, encode: Callable[[TileEncoder], Attempt]) -> Compressed:
        """For a promise that each tile keeps by itself."""
        coding = self._coding(header, keep=False)
        coding.each(lambda encoder, _: Tile(None, encode(encoder)), dict.fromkeys(range(len(coding.regions))))
        return finish(coding.as_it_stands())

    def _coding(self, header: Header, keep: bool, patches: Tiled | None = None) -> Coding:
        regions = list(self.data.retiled(header.tile).regions())
        return Coding(header, regions, functools.partial(self._encoder_for, header.shared, patches), keep)

    def _pilot(self, header: Header, patches: Tiled | None) -> Coding:
        """Tiles from all over the data; smaller ones, and so more of them, where no large basis would weigh on them."""
        tile, data = header.tile, self.data
        if data.channels <= MAX_PICTURE_CHANNELS and len(tile) < 3:
            multiple = header.shared.basis.size if header.shared.basis else 64
            tile = plan_tile(data.space, 1, TILE_POSITIONS // 24, multiple)
        regions = list(data.retiled(tile).regions())
        count = min(len(regions), max(2, KEPT_VALUES * 5 // 8 // (math.prod(tile) * data.channels)))
        chosen = [regions[index] for index in spread(len(regions), count)]
        share = sum(math.prod(region.shape) for region in chosen) / math.prod(data.shape[:-1])
        return Coding(header, chosen, functools.partial(self._encoder_for, header.shared, patches), True, share)

    def _encoder_for(self, shared: Shared, patches: Tiled | None, region: Region) -> Task:
        inputs = (value and value.task_for(region) for value in (self.data, self.alpha, patches))
        return Task(TileEncoder, shared, self.data.summary, self.by_looks, *inputs)


def finish(found: Pass) -> Compressed:
    store, attempts = TileStore(), [tile.attempt for tile in found.tiles]
    spans = [store.put(content) for content in thread_map(lambda attempt: attempt.content(), attempts)]
    errors = Errors(int(found.counts.sum()), float(found.squares.sum()), max(attempt.largest for attempt in attempts))
    header = found.coding.header
    if not errors.largest and header.mode != "k":  # so that what it decodes to is not marked as changed
        header = replace(header, mode="lossless", setting="")
    return Compressed(Encoded(header, store, spans), errors)
