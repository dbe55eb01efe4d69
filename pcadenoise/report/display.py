"""How an excerpt of the data is shown: as a picture, or as traces."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import TypeAlias

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from PIL import Image

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.excerpt import Excerpt
from pcadenoise.report.charts import Chart
from pcadenoise.report.page import data_uri
from pcadenoise.report.style import BLUE, RED

ERROR_COLOURS = colormaps["magma"].resampled(16)  # few levels keep the page small
TRACE_SIZE = (3.2, 2.4)  # inches
CLIPPED = 0.5  # per cent at each end of a stretched range, so that a hot pixel does not darken the rest


@dataclass(frozen=True, eq=False)
class Picture:
    """Shows `low` as black and `high` as white. `model` is the colour model, if it is not grey or RGB."""

    low: Array | float
    high: Array | float
    model: str | None = None

    def pixels(self, block: Array) -> Array:
        """(rows, columns, channels) as 8-bit RGB. Gaps are black."""
        shares = np.nan_to_num((block.astype(float) - self.low) / (self.high - self.low)).clip(0, 1)
        if self.model == "cmyk" and shares.shape[-1] == 4:
            shares = (1 - shares[..., :3]) * (1 - shares[..., 3:])
        elif self.model == "miniswhite":
            shares = 1 - shares
        order = {1: [0, 0, 0], 2: [0, 1, 0]}.get(shares.shape[-1], [0, 1, 2])  # two channels: magenta and green
        return np.rint(255 * shares[..., order]).astype(np.uint8)

    def draw(self, ax: Axes, block: Array) -> None:
        ax.imshow(self.pixels(block), interpolation="nearest")
        ax.set_axis_off()

    def embed(self, block: Array) -> str:
        """The block as a lossless picture for a page."""
        return embed_pixels(self.pixels(block))

    def embed_residual(self, before: Array, after: Array, sigma: float) -> str:
        """Differences about mid-grey, with three times `sigma` as black and white."""
        reach = 3 * sigma or 1.0
        return Picture(-reach, reach).embed(_difference(before, after))


@dataclass(frozen=True, eq=False)
class Traces:
    """Shows each channel from `low` to `high` in a lane of its own."""

    low: Array | float
    high: Array | float
    colour: str = BLUE

    def draw(self, ax: Axes, block: Array) -> None:
        lanes = block.shape[-1]
        heights = 0.9 * ((block.astype(float) - self.low) / (self.high - self.low) - 0.5) - np.arange(lanes)
        ax.plot(heights, color=self.colour, linewidth=0.8)
        ax.set(xlim=(0, max(1, len(block) - 1)), ylim=(0.45 - lanes, 0.55))
        ax.set_axis_off()

    def embed(self, block: Array) -> str:
        """The block as a drawing for a page."""
        chart = Chart("traces", "Traces", lambda ax: self.draw(ax, block), TRACE_SIZE)
        return data_uri(chart.render("svg"), "image/svg+xml")

    def embed_residual(self, before: Array, after: Array, sigma: float = 0) -> str:
        """Differences, on the scale of the traces themselves."""
        reach = (self.high - self.low) / 2
        return Traces(-reach, reach, RED).embed(_difference(before, after))


Display: TypeAlias = Picture | Traces


def display_for(original: Array, model: str | None = None) -> Display:
    """The display that suits an excerpt. An 8-bit picture is shown as it is; any other is stretched."""
    if original.ndim == 2:
        return Traces(*_ranges(original, 0))
    if original.dtype == np.uint8:
        return Picture(0, 255, model)
    low, high = _ranges(original, CLIPPED)
    return Picture(low.min(), high.max(), model) if model else Picture(low, high)


def embed_pixels(pixels: Array) -> str:
    file = BytesIO()
    Image.fromarray(pixels).save(file, "WebP", lossless=True, quality=25, method=1)
    return data_uri(file.getvalue(), "image/webp")


def describe_excerpt(excerpt: Excerpt, shape: Shape, channel_names: Sequence[str] = ()) -> str:
    """Which part of data of `shape` (*batch, *space, channels) is shown, counting from 0; empty if all of it."""
    region = excerpt.region
    names = {1: ["sample"], 2: ["row", "column"], 3: ["slice", "row", "column"]}[len(region.start)]
    parts = [f"item {', '.join(map(str, region.item))}"] if region.item else []
    for name, start, stop, extent in zip(names, region.start, region.stop, shape[len(region.item) : -1], strict=True):
        if stop - start < extent:
            parts.append(f"{name} {start:,}" if stop - start == 1 else f"{name}s {start:,} to {stop - 1:,}")
    if len(channel_names) == shape[-1]:
        parts.append(", ".join(channel_names[channel] for channel in excerpt.channels))
    elif len(excerpt.channels) < shape[-1]:
        parts.append(f"channels {', '.join(map(str, excerpt.channels))}")
    return "; ".join(parts)


def _difference(before: Array, after: Array) -> Array:
    return np.subtract(before, after, dtype=float, where=np.isfinite(before), out=np.zeros(before.shape))


def _ranges(block: Array, clipped: float) -> tuple[Array, Array]:
    """Each channel's range, less `clipped` per cent at each end, and never empty."""
    ends = []
    for channel in block.reshape(-1, block.shape[-1]).T.astype(float):
        finite = channel[np.isfinite(channel)]
        low, high = np.percentile(finite, [clipped, 100 - clipped]) if finite.size else (0, 0)
        margin = 0 if high > low else max(1, abs(low))
        ends.append((low - margin, high + margin))
    return tuple(np.transpose(ends))
