"""What the report's slider needs: a crop's patches and the basis, from which the browser rebuilds any k."""

import base64
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.excerpt import Excerpt
from pcadenoise.core.regions import Region
from pcadenoise.core.samples import find_gaps
from pcadenoise.jobs.analyse import Analysis
from pcadenoise.pipeline import Run
from pcadenoise.report.analysis.figures import display_of
from pcadenoise.report.display import ERROR_COLOURS, Display, View, difference, embed_pixels
from pcadenoise.report.traces import Traces
from pcadenoise.stages.analysis import Step

ALL_BYTES = 3_000_000  # in base64 a third more, which with the charts keeps any page under 5 MB
BASIS_BYTES = 2_200_000  # of those, at most
LONGEST_PATCH = 2**16  # values; with more, the mean and one patch would leave no room for components
AROUND_SUGGESTED = 2  # components on each side of the suggested k that the page holds, whatever else it lacks


@dataclass(frozen=True, eq=False)
class Slider:
    """The slider stops at `ranks`. The browser rebuilds the first `rebuilt` of them; the others come as pictures.

    `components` are the numbers of those that the page holds, and `excerpt` is the part of the data that it shows.
    """

    analysis: Analysis
    ranks: list[int]
    rebuilt: int
    components: list[int]
    excerpt: Excerpt
    display: Display

    @classmethod
    def of(cls, analysis: Analysis) -> "Slider":
        run, components = analysis.run, _components_that_fit(analysis)
        leading = sum(number == place for place, number in enumerate(components, 1))
        rebuilt = 0 if any(step.is_altered for step in analysis.steps) else leading
        stored = [step.k for step in analysis.steps if step.k > rebuilt]
        spare = ALL_BYTES - _basis_type(run).itemsize * (len(components) + 2) * run.patches.channels * bool(components)
        excerpt = run.excerpt
        while _crop_bytes(run, excerpt.region, len(stored), bool(rebuilt)) > spare and max(excerpt.region.shape) > 1:
            excerpt = replace(excerpt, region=_narrowed(excerpt.region))
        ranks = [*range(1, rebuilt + 1), *stored]
        return cls(analysis, ranks, rebuilt, components, excerpt, display_of(analysis, excerpt))

    @property
    def original(self) -> View:
        return View.of("Original", self.display, self.excerpt.shown(self.analysis.run.data))

    @property
    def error_display(self) -> Display:
        """Traces' errors are drawn to the traces' own scale."""
        display = self.display
        return display.about_zero((display.high - display.low) / 2) if isinstance(display, Traces) else display

    @property
    def error_top(self) -> float:
        """The end of the error maps' one scale: well above the errors at the opening k, so that a lower k shows too."""
        steps = (self.analysis.step(self.analysis.run.opening_k), self.analysis.steps[0])
        tops = (float(f"{2 * np.percentile(self._cut(step.error), 99.5):.2g}") for step in steps)
        return next(filter(None, tops), 1.0)

    def script_data(self) -> dict[str, Any]:
        """All that rebuild.js reads."""
        run, top = self.analysis.run, self.error_top
        stored = {step.k: self._frame(step, top) for step in self.analysis.steps if step.k > self.rebuilt}
        rows = run.basis.components[np.array(self.components, int) - 1]
        largest = np.abs(rows).max(axis=1, keepdims=True)
        return {
            "ranks": self.ranks,
            "stored": stored,
            "basis": {
                "numbers": self.components,
                "scales": (largest[:, 0] / np.iinfo(np.int16).max).tolist(),
                "rows": _packed(rows / largest * np.iinfo(np.int16).max, _basis_type(run)),
                "size": [1, 1, *run.grid.size][-3:],
                "channels": run.data.channels,
            },
            "crop": self._crop(top) if self.rebuilt else None,
        }

    def _crop(self, error_top: float) -> dict[str, Any]:
        """The patches under the excerpt, and how to show them. Values count from each channel's least, in `unit`s."""
        run, region, display, shown = self.analysis.run, self.excerpt.region, self.display, list(self.excerpt.channels)
        places, size = _patches_under(run, region), run.grid.size
        origin, is_float = np.where(run.summary.dead, 0, run.summary.low), run.data.dtype.kind == "f"
        unit, origins = run.summary.span or 1.0 if is_float else 1.0, np.tile(origin, math.prod(size))
        limits = (0, 1) if run.data.dtype.kind in "bf" else (np.iinfo(run.data.dtype).min, np.iinfo(run.data.dtype).max)
        gaps = find_gaps(self.excerpt.read(run.visible), run.data.no_data)
        crop = {
            "patches": _packed((run.patches.read(places) - origins) / unit, _crop_type(run)),
            "mean": _packed((run.basis.mean - origins) / unit, np.dtype(np.float32)),
            "across": places.shape[-1],
            "start": [0, 0, *(start % side for start, side in zip(region.start, size, strict=True))][-3:],
            "shape": [1, *region.shape][-2:],
            "gaps": _packed(np.packbits(gaps, bitorder="little"), np.dtype(np.uint8)) if gaps.any() else None,
            "limits": None if is_float else [(end - origin).tolist() for end in limits],
            "shown": shown,
            "low": ((display.low - origin[shown]) / unit).tolist(),
            "span": np.broadcast_to((display.high - display.low) / unit, len(shown)).tolist(),
        }
        if isinstance(display, Traces):
            return crop
        colours = ERROR_COLOURS(np.arange(ERROR_COLOURS.N), bytes=True).tolist()
        look = {"sources": display.sources(len(shown)), "isInk": display.is_ink}
        return crop | look | {"errorTop": error_top / unit, "errorColours": colours}

    def _frame(self, step: Step, top: float) -> tuple[str, str]:
        """The reconstruction and its error, ready to show."""
        result = self._cut(step.shown)
        if isinstance(self.display, Traces):
            errors = difference(self.excerpt.shown(self.analysis.run.data), result)
            return self.display.embed(result), self.error_display.embed(errors)
        # The square root lets one scale show both the large errors of a low k and the small ones of a high k.
        error_map = ERROR_COLOURS(np.sqrt(self._cut(step.error) / top), bytes=True)[..., :3]
        return self.display.embed(result), embed_pixels(error_map)

    def _cut(self, block: Array) -> Array:
        """The slider's part of a block of the analysis's excerpt."""
        return block[self.excerpt.region.within(self.analysis.run.excerpt.region)[-2:]]


def _components_that_fit(analysis: Analysis) -> list[int]:
    """All; or else those at the edge of the noise and at the steps, and as many leading ones as there is room for."""
    full, length = analysis.run.basis.components.shape
    most = BASIS_BYTES // (length * _basis_type(analysis.run).itemsize) if length <= LONGEST_PATCH else 0
    edge = range(analysis.suggested_k - AROUND_SUGGESTED + 1, analysis.suggested_k + AROUND_SUGGESTED + 1)
    wanted = dict.fromkeys([1, *edge, *(step.k for step in analysis.steps), *range(1, full + 1)])
    return sorted([number for number in wanted if 1 <= number <= full][:most])


def _basis_type(run: Run) -> np.dtype[Any]:
    """Sixteen bits, where floats would take over half the room, err by far less than a screen shows."""
    return np.dtype(np.float32 if 4 * run.basis.components.size <= BASIS_BYTES / 2 else np.int16)


def _crop_type(run: Run) -> np.dtype[Any]:
    is_narrow = run.data.dtype.kind != "f" and run.summary.span < 2**16
    return np.min_scalar_type(int(run.summary.span)) if is_narrow else np.dtype(np.float32)


def _crop_bytes(run: Run, region: Region, frames: int, has_patches: bool) -> float:
    """At most, for the original, the stored frames and the patches."""
    shown = len(run.excerpt.channels)
    per_sample = shown + frames * (shown + 1) if len(region.shape) > 1 else 8 * shown * (1 + 2 * frames)
    values = math.prod(_patches_under(run, region).shape) * run.patches.channels * has_patches
    return per_sample * math.prod(region.shape) + values * (_crop_type(run).itemsize + 1 / 8)


def _patches_under(run: Run, region: Region) -> Region:
    """The part of the grid of patches that covers `region`."""
    size = np.array(run.grid.size)
    return Region(region.item, tuple((region.start // size).tolist()), tuple((-(region.stop // -size)).tolist()))


def _narrowed(region: Region) -> Region:
    """The region with its longest side cut by about a twelfth, at both ends."""
    axis = int(np.argmax(region.shape))
    start, stop = list(region.start), list(region.stop)
    start[axis] += region.shape[axis] // 24
    stop[axis] -= max(1, region.shape[axis] // 24)
    return Region(region.item, tuple(start), tuple(stop))


def _packed(values: Array, dtype: np.dtype[Any]) -> dict[str, str]:
    """An array as the name of its type and its bytes, for a typed array in the browser."""
    stored = (values if dtype.kind == "f" else np.rint(values)).astype(dtype.newbyteorder("<"))
    return {"type": f"{dtype.name.capitalize()}Array", "bytes": base64.b64encode(stored.tobytes()).decode()}
