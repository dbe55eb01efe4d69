"""The stage that denoises by local PCA."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import OptionError, check_number
from pcadenoise.core.samples import Summary, cast_like, fill_gaps
from pcadenoise.core.tiles import Window
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.wild import wild_as_nan
from pcadenoise.pipeline import Run, Stage

if TYPE_CHECKING:
    from pcadenoise.denoising.estimators import Estimator

PRESETS = ("fast", "default", "best")
MOST_STRENGTH = 100


@dataclass(frozen=True)
class Denoise(Stage):
    """Remove the noise that `run.noise` describes, with the preset fast, default or best.

    A `strength` below 1 removes only that share of the noise, and leaves the rest as grain; one above 1 takes the
    noise to be that many times stronger. `colour_strength` does the same for what differs between the channels, and
    by default follows `strength`.
    """

    preset: str = "default"
    strength: float = 1.0
    colour_strength: float | None = None

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise OptionError(f"the preset must be one of {', '.join(PRESETS)}, not {self.preset!r}")
        check_number("strength", self.strength, 0, MOST_STRENGTH)
        if self.colour_strength is not None:
            check_number("the colour strength", self.colour_strength, 0, MOST_STRENGTH)

    def __call__(self, run: Run) -> Run:
        data, model = run.data, run.noise
        colour = self.strength if self.colour_strength is None or data.channels == 1 else self.colour_strength
        if model.is_silent or self.strength == colour == 0:
            return run.replace(result=data)
        from pcadenoise.denoising.presets import choose_recipe

        recipe = choose_recipe(self.preset, len(data.space), model)
        tile, halo = recipe.tiling(data.space, data.channels)
        denoise = partial(_denoise_tile, model, recipe.estimator, (self.strength, colour), data.no_data)
        return run.replace(result=data.retiled(tile).map_tiles(denoise, halo=halo))


def _denoise_tile(
    model: NoiseModel,
    estimator: "Estimator",
    strengths: tuple[float, float],
    no_data: float | None,
    window: Window,
    block: Array,
) -> Array:
    from pcadenoise.denoising.engine import denoise_block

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
    result = cast_like(restored, block[window.core], no_data)
    return result if tame is block else np.where(np.isnan(tame[window.core]), block[window.core], result)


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
