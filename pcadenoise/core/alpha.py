"""Opacity: kept apart from the colours, and exactly. The colours under zero opacity count as gaps."""

from functools import partial

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.samples import find_gaps
from pcadenoise.core.tiles import Tiled


def without_alpha(samples: Tiled) -> tuple[Tiled, Tiled]:
    """The colours, and the last channel."""
    return samples.map(lambda block: block[..., :-1], channels=samples.channels - 1), samples.channel(-1)


def with_alpha(colours: Tiled, alpha: Tiled | None) -> Tiled:
    return colours if alpha is None else colours.map(_joined, alpha, channels=colours.channels + 1)


def hiding_transparent(colours: Tiled, alpha: Tiled | None) -> Tiled:
    """`colours`, or floats with NaN for each gap and each fully transparent pixel if there is such a pixel."""
    if alpha is None or alpha.summary.low[0] > 0:
        return colours
    dtype = np.promote_types(colours.dtype, np.float32)
    return colours.map(partial(_hidden, colours.no_data, dtype), alpha, dtype=dtype)


def with_transparent_restored(result: Tiled, colours: Tiled, alpha: Tiled | None) -> Tiled:
    return result if alpha is None else result.map(_restored, colours, alpha)


def _joined(colours: Array, alpha: Array) -> Array:
    return np.concatenate([colours, alpha], axis=-1, dtype=colours.dtype, casting="unsafe")


def _hidden(no_data: float | None, dtype: np.dtype[np.floating], colours: Array, alpha: Array) -> Array:
    return np.where((alpha == 0) | find_gaps(colours, no_data), dtype.type(np.nan), colours)


def _restored(result: Array, colours: Array, alpha: Array) -> Array:
    return np.where(alpha == 0, colours, result).astype(result.dtype, copy=False)
