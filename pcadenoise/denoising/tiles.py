"""Denoise tiled data: whiten each tile, estimate it, and bring it back to the data's units."""

from functools import partial
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.channels import has_equal_channels, has_few_planes
from pcadenoise.core.samples import Summary, fill_gaps
from pcadenoise.core.tiles import Tiled, Window
from pcadenoise.denoising.engine import Recipe, denoise_block
from pcadenoise.denoising.estimators import Estimator
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.wild import wild_as_nan

CELL = 32  # pixels that share one description of the noise: about the size of a group


def denoised(data: Tiled, model: NoiseModel, recipe: Recipe, strengths: tuple[float, float]) -> Tiled:
    """The unrounded result, with gaps and wild samples as they were. `strengths` are for brightness and colour."""
    tile, halo = recipe.tiling(data.space, data.channels)
    denoise = partial(_denoise_tile, model, recipe.estimator, strengths, data.no_data)
    return data.retiled(tile).map_tiles(denoise, halo=halo, dtype=float)


def _denoise_tile(
    model: NoiseModel,
    estimator: Estimator,
    strengths: tuple[float, float],
    no_data: float | None,
    window: Window,
    block: Array,
) -> Array:
    if has_few_planes(block.shape[:-1], block.shape[-1]) and has_equal_channels(block):
        # Grey that was saved as colour, whose channels' noise is not independent.
        grey = _denoise_tile(model.of_channel(0), estimator, (strengths[0],) * 2, no_data, window, block[..., :1])
        return grey.repeat(block.shape[-1], axis=-1)
    tame = wild_as_nan(block, no_data)
    filled = block if tame is block else fill_gaps(tame, Summary.of(tame))
    boosts, shares = np.maximum(strengths, 1), np.minimum(strengths, 1)
    samples = _scaled(model.whiten(filled), 1 / boosts, model.is_white)
    profile = _profile(filled, model) / boosts[1]
    clean = denoise_block(samples, estimator, **correlations(model, filled), profile=profile, strength=boosts[0])
    restored = model.restore(_scaled(clean, boosts, model.is_white), filled)[window.core]
    if (shares < 1).any():
        given = filled[window.core]
        restored = given - _scaled(given - restored, shares, is_mixed=True)
    return restored if tame is block else np.where(np.isnan(tame[window.core]), block[window.core], restored)


def correlations(model: NoiseModel, block: Array) -> dict[str, Any]:
    """The fields of `Planes` that describe the noise in the whitened block. A stack's slices share their places."""
    local = model.local_correlation(block, CELL) if block.ndim > 2 else None
    fields = {"correlation": model.correlation, "local": local[None] if local is not None and block.ndim > 3 else local}
    return {name: np.moveaxis(lags, -1, 0) for name, lags in fields.items() if lags is not None}


def _profile(block: Array, model: NoiseModel) -> Array:
    """Each channel's mean, in noise levels from the mean of all."""
    means = block.mean(axis=0, dtype=float).reshape(-1, block.shape[-1]).mean(axis=0)
    return (means - means.mean()) / np.where(model.sigmas > 0, model.sigmas, np.inf)


def _scaled(block: Array, factors: Array, is_mixed: bool) -> Array:
    """Scale the brightness of a block by the first factor, and its colour by the second.

    Brightness is the mean of the channels if they each hold some (`is_mixed`), and otherwise the first of them.
    """
    brightness, colour = factors.tolist()
    if brightness == colour:
        return block if colour == 1 else block * colour
    if is_mixed:
        return block * colour + block.mean(axis=-1, keepdims=True) * (brightness - colour)
    return block * np.array([brightness] + [colour] * (block.shape[-1] - 1), block.dtype)
