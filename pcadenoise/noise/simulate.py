"""Seeded noise for experiments."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from pcadenoise.core.arrays import Array
from pcadenoise.core.data import ChannelAxis, as_data
from pcadenoise.core.errors import OptionError, check_count, check_number
from pcadenoise.core.layout import Layout, LazySamples
from pcadenoise.core.samples import find_gaps
from pcadenoise.core.tiles import Tiled, Window

GRAIN = np.array([1, 4, 6, 4, 1]) / math.sqrt(70)  # blurs white noise by one sample and keeps its variance
MOST_COUNTS = 1e12


@dataclass(frozen=True)
class Scale:
    """The values that stand for black and white."""

    black: float
    white: float


def gaussian(clean: Array, sigma: float, scale: Scale, random: Generator) -> Array:
    return clean + sigma * random.standard_normal(clean.shape)


def poisson(clean: Array, counts: float, scale: Scale, random: Generator) -> Array:
    """Shot noise with `counts` photons at white."""
    gain = (scale.white - scale.black) / counts or 1.0
    return scale.black + gain * random.poisson((clean - scale.black) / gain)


def correlated(clean: Array, sigma: float, scale: Scale, random: Generator) -> Array:
    """Gaussian noise, blurred along the last two axes of space."""
    blurred = range(clean.ndim - 1)[-2:]
    noise = random.standard_normal(
        [size + (len(GRAIN) - 1) * (axis in blurred) for axis, size in enumerate(clean.shape)]
    )
    for axis in blurred:
        noise = np.lib.stride_tricks.sliding_window_view(noise, len(GRAIN), axis) @ GRAIN
    return clean + sigma * noise


def speckle(clean: Array, share: float, scale: Scale, random: Generator) -> Array:
    """Gaussian noise whose sigma is `share` of the brightness."""
    return clean + share * (clean - scale.black) * random.standard_normal(clean.shape)


def salt_pepper(clean: Array, share: float, scale: Scale, random: Generator) -> Array:
    """`share` of the samples turn black or white."""
    draws = random.random(clean.shape)
    return np.where(draws < share / 2, scale.black, np.where(draws < share, scale.white, clean))


KINDS: dict[str, Callable[[Array, float, Scale, Generator], Array]] = {
    "gaussian": gaussian,
    "poisson": poisson,
    "correlated": correlated,
    "speckle": speckle,
    "salt-pepper": salt_pepper,
}
BOUNDS = {"poisson": (1 / MOST_COUNTS, MOST_COUNTS), "salt-pepper": (0, 1)}


def parse_noise(recipe: str) -> tuple[str, float]:
    """The kind and the amount in a recipe such as `gaussian:25`."""
    kind, _, amount = (part.strip() for part in str(recipe).lower().partition(":"))
    try:
        value = float(amount)
    except ValueError:
        kind = ""
    if kind not in KINDS:
        raise OptionError(
            f"noise is KIND:AMOUNT, such as gaussian:25, with a kind of {', '.join(KINDS)}; not {recipe!r}"
        )
    check_number(f"the amount of {kind} noise", value, *BOUNDS.get(kind, (0, math.inf)))
    return kind, value


def add_noise(clean: Any, recipe: str, seed: int = 0, *, channel_axis: ChannelAxis = "auto") -> Array:
    """An array with noise added, as floats: neither rounded nor clipped."""
    source = as_data(clean, channel_axis)
    layout = Layout.of(source.shape, source.axes)
    noisy = with_noise(layout.tiled(source.samples), recipe, seed)
    return np.asarray(LazySamples(noisy, layout, noisy.dtype))


def with_noise(clean: Tiled, recipe: str, seed: int) -> Tiled:
    """`clean` with noise added, in float32 unless its samples need float64. Each tile has a stream of its own."""
    kind, amount = parse_noise(recipe)
    check_count("seed", seed, least=0)
    summary, dtype = clean.summary, np.result_type(clean.dtype, np.float32)
    black = min(0.0, float(summary.low.min()))
    scale = Scale(black, 255.0 if clean.dtype == np.uint8 else max(black, float(summary.high.max())))
    add = partial(
        _noisy_tile, lambda values, random: KINDS[kind](values, amount, scale, random), seed, clean.no_data, dtype
    )
    return replace(clean.map_tiles(add, dtype=dtype), no_data=clean.no_data)


def _noisy_tile(
    add: Callable[[Array, Generator], Array],
    seed: int,
    no_data: float | None,
    dtype: np.dtype[Any],
    window: Window,
    clean: Array,
) -> Array:
    random = np.random.default_rng([seed, *window.region.item, *window.region.start])
    gaps = find_gaps(clean, no_data)
    return np.where(gaps, clean, add(np.where(gaps, 0, clean.astype(float)), random)).astype(dtype)
