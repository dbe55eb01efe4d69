"""Denoise tiled data: whiten each tile, estimate it, and bring it back to the data's units."""

from functools import partial

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.samples import Summary, fill_gaps
from pcadenoise.core.tiles import Tiled, Window
from pcadenoise.denoising.engine import Recipe, denoise_block
from pcadenoise.denoising.estimators import Estimator
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.wild import wild_as_nan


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
    tame = wild_as_nan(block, no_data)
    filled = block if tame is block else fill_gaps(tame, Summary.of(tame))
    boosts, shares = np.maximum(strengths, 1), np.minimum(strengths, 1)
    planes = _scaled(model.whiten(filled), 1 / boosts, model.is_white)
    if _is_grey(planes, model):
        clean = np.broadcast_to(denoise_block(planes[..., :1], estimator), planes.shape)
    else:
        clean = denoise_block(planes, estimator, model.correlation, _profile(filled, model) / boosts[1])
    restored = model.restore(_scaled(clean, boosts, model.is_white), filled)[window.core]
    if (shares < 1).any():
        given = filled[window.core]
        restored = given - _scaled(given - restored, shares, is_mixed=True)
    return restored if tame is block else np.where(np.isnan(tame[window.core]), block[window.core], restored)


def _is_grey(planes: Array, model: NoiseModel) -> bool:
    """Whether one channel was saved as three, whose noise a given `sigma` would wrongly take to be independent."""
    if planes.shape[-1] != 3 or model.mixing is not None or not model.is_white:
        return False
    return all(np.array_equal(planes[..., 0], planes[..., channel]) for channel in (1, 2))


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
