"""Whether channels may inform each other when noise is measured and removed."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.data import find_channel_axis
from pcadenoise.core.errors import OptionError
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.core.tiles import Tiled

Channels: TypeAlias = Literal["joint", "separate"] | None

PROBED_TILES = 3


def check_channels(channels: object) -> None:
    if channels not in (None, "joint", "separate"):
        raise OptionError(f"channels must be joint or separate, not {channels!r}")


def are_separate(data: Tiled, axes: str, channels: Channels) -> bool:
    """By default, the few `C` channels of a picture or stack are: one dye's spots must not show in another."""
    if channels is not None or data.channels == 1:
        return channels == "separate" and data.channels > 1
    return has_few_planes(data.space, data.channels) and axes[find_channel_axis(axes) or 0] == "C"


def looks_grey(data: Tiled) -> bool:
    """Whether one channel was saved as several, as far as a few tiles show."""
    return has_few_planes(data.space, data.channels) and all(data.some(has_equal_channels, PROBED_TILES))


def joined_channels(values: Sequence[Tiled]) -> Tiled:
    """One value from those of single channels."""
    if len(values) == 1:
        return values[0]
    return values[0].map(lambda *blocks: np.concatenate(blocks, axis=-1), *values[1:], channels=len(values))


def has_few_planes(space: Shape, channels: int) -> bool:
    return len(space) > 1 and 1 < channels <= MAX_PICTURE_CHANNELS


def has_equal_channels(block: Array) -> bool:
    first, *others = np.moveaxis(block, -1, 0)
    return all(np.array_equal(first, other, equal_nan=block.dtype.kind == "f") for other in others)
