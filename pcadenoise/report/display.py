"""How an excerpt of the data is shown: as a picture, or as traces."""

from collections.abc import Mapping
from dataclasses import dataclass
from io import BytesIO
from typing import Any, ClassVar, TypeAlias

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from PIL import Image, ImageDraw

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.excerpt import Excerpt
from pcadenoise.core.samples import find_gaps
from pcadenoise.core.tiles import Tiled
from pcadenoise.report.naming import channel_names, time_axis
from pcadenoise.report.page import data_uri
from pcadenoise.report.style import ORANGE
from pcadenoise.report.traces import Traces

ERROR_COLOURS = colormaps["magma"].resampled(32)  # few levels keep the page small
CLIPPED = 0.5  # per cent at each end of a stretched range, so that a hot pixel does not darken the rest
OVERVIEW_SIDE = 480
RESIDUAL_SIGMAS = 3  # a residual is shown up to this many times the noise's level


@dataclass(frozen=True, eq=False)
class Picture:
    """Shows `low` as black and `high` as white. `model` is the colour model, if it is not grey or RGB."""

    low: Array | float
    high: Array | float
    model: str | None = None

    kind: ClassVar[str] = "picture"

    def pixels(self, block: Array) -> Array:
        """(rows, columns, channels) as 8-bit RGB. Gaps are black."""
        shares = np.nan_to_num((block.astype(float) - self.low) / (self.high - self.low), posinf=0).clip(0, 1)
        light = 1 - shares if self.is_ink else shares
        sources = self.sources(block.shape[-1])
        return np.rint(255 * np.stack([light[..., each].prod(axis=-1) for each in sources], axis=-1)).astype(np.uint8)

    @property
    def is_ink(self) -> bool:
        """Whether more is darker."""
        return self.model in ("cmyk", "miniswhite")

    def sources(self, channels: int) -> list[list[int]]:
        """For red, green and blue, the channels whose light multiplies to give it."""
        if self.model == "cmyk" and channels == 4:
            return [[0, 3], [1, 3], [2, 3]]
        return {1: [[0], [0], [0]], 2: [[0], [1], [0]]}.get(channels, [[0], [1], [2]])  # two: magenta and green

    def draw(self, ax: Axes, block: Array) -> None:
        ax.imshow(self.pixels(block), interpolation="nearest")
        ax.set_axis_off()

    def embed(self, block: Array) -> str:
        """The block as a lossless picture for a page."""
        return embed_pixels(self.pixels(block))

    def about_zero(self, reach: Array | float) -> "Picture":
        """Shows zero as mid-grey, and `reach` as white."""
        high = np.where(reach, reach, 1.0)
        return Picture(-high, high)


Display: TypeAlias = Picture | Traces


@dataclass(frozen=True, eq=False)
class View:
    """A block as a page shows it, with the name that is written on it."""

    name: str
    display: Display
    content: str  # what `display.embed` gave

    @classmethod
    def of(cls, name: str, display: Display, block: Array) -> "View":
        return cls(name, display, display.embed(block))

    @classmethod
    def of_residual(cls, name: str, display: Display, before: Array, after: Array, sigma: Array | float) -> "View":
        """What was removed, on the scale of noise whose level is `sigma`."""
        return cls.of(name, display.about_zero(RESIDUAL_SIGMAS * sigma), difference(before, after))


def display_for(block: Array, excerpt: Excerpt, metadata: Mapping[str, Any]) -> Display:
    """The display that suits an excerpt's block. An 8-bit picture is shown as it is; any other is stretched."""
    is_8_bit = block.dtype == np.uint8
    block = np.where(find_gaps(block, metadata.get("no_data")), np.nan, block)
    if block.ndim == 2:
        samples = np.arange(excerpt.region.start[0], excerpt.region.stop[0])
        return Traces(*_ranges(block, 0), channel_names(metadata, excerpt.channels), *time_axis(samples, metadata))
    model = metadata.get("colour")
    if is_8_bit and (block > 63).any():  # less is most likely counts, which would look black
        return Picture(0, 255, model)
    low, high = _ranges(block, CLIPPED)
    return Picture(low.min(), high.max(), model) if model or is_8_bit else Picture(low, high)


def embed_pixels(pixels: Array) -> str:
    file = BytesIO()
    Image.fromarray(pixels).save(file, "WebP", lossless=True, quality=25, method=1)
    return data_uri(file.getvalue(), "image/webp")


def embed_overview(data: Tiled, excerpt: Excerpt, display: Display) -> str | None:
    """A thumbnail with the excerpt outlined; None for a signal, or if the excerpt is the whole picture."""
    if isinstance(display, Traces) or excerpt.region.shape[-2:] == data.space[-2:]:
        return None
    thumbnail = Image.fromarray(display.pixels(excerpt.surroundings(data, OVERVIEW_SIDE)))
    corners = np.array([excerpt.region.start[:-3:-1], excerpt.region.stop[:-3:-1]]) / data.space[:-3:-1]
    ImageDraw.Draw(thumbnail).rectangle((corners * thumbnail.size).ravel().tolist(), outline=ORANGE, width=4)
    file = BytesIO()
    thumbnail.save(file, "JPEG", quality=85, subsampling=0)
    return data_uri(file.getvalue(), "image/jpeg")


def describe_excerpt(excerpt: Excerpt, shape: Shape, metadata: Mapping[str, Any]) -> str:
    """Which part of data of `shape` (*batch, *space, channels) is shown, counting from 0; empty if all of it."""
    region = excerpt.region
    names = {1: ["sample"], 2: ["row", "column"], 3: ["slice", "row", "column"]}[len(region.start)]
    parts = [f"item {', '.join(map(str, region.item))}"] if region.item else []
    for name, start, stop, extent in zip(names, region.start, region.stop, shape[len(region.item) : -1], strict=True):
        if stop - start < extent:
            parts.append(f"{name} {start:,}" if stop - start == 1 else f"{name}s {start:,} to {stop - 1:,}")
    if metadata.get("channel_names"):
        parts.append(", ".join(channel_names(metadata, excerpt.channels)))
    elif len(excerpt.channels) < shape[-1]:
        parts.append(f"channels {', '.join(map(str, excerpt.channels))}")
    return "; ".join(parts)


def difference(before: Array, after: Array) -> Array:
    """`before` − `after` in floats, and 0 at the gaps."""
    return np.subtract(before, after, dtype=float, where=np.isfinite(before), out=np.zeros(before.shape))


def _ranges(block: Array, clipped: float) -> tuple[Array, Array]:
    """Each channel's range, less `clipped` per cent at each end, and never empty."""
    ends = []
    for channel in block.reshape(-1, block.shape[-1]).T.astype(float):
        finite = channel[np.isfinite(channel)]
        low, high = np.percentile(finite, [clipped, 100 - clipped]) if finite.size else (0, 0)
        if high == low and finite.size:  # sparse counts
            low, high = finite.min(), finite.max()
        margin = 0 if high > low else max(1, abs(low))
        ends.append((low - margin, high + margin))
    return tuple(np.transpose(ends))
