"""The stage that denoises by local PCA."""

import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import OptionError, check_number
from pcadenoise.core.regions import plan_tile
from pcadenoise.core.samples import Summary, cast_like, fill_gaps
from pcadenoise.core.tiles import Window
from pcadenoise.noise.model import NoiseModel
from pcadenoise.pipeline import Run, Stage

if TYPE_CHECKING:
    from pcadenoise.denoising.estimators import Estimator

PRESETS = ("fast", "default", "best")
MOST_STRENGTH = 100
MOST_TILE_VALUES = 2**22  # keeps a tile of many channels within about 150 MB
TILES_TO_SHARE = 8  # data that fill fewer tiles than this get smaller ones, so that every core has work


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

        recipe = choose_recipe(self.preset, len(data.space), data.channels, model.is_white)
        positions = np.clip(math.prod(data.space) // TILES_TO_SHARE, recipe.positions // 4, recipe.positions)
        tile = plan_tile(data.space, data.channels, min(int(positions) * data.channels, MOST_TILE_VALUES))
        denoise = partial(_denoise_tile, model, run.summary, recipe.estimator, (self.strength, colour))
        return run.replace(result=data.retiled(tile).map_tiles(denoise, halo=recipe.halo))


def _denoise_tile(
    model: NoiseModel,
    summary: Summary,
    estimator: "Estimator",
    strengths: tuple[float, float],
    window: Window,
    block: Array,
) -> Array:
    from pcadenoise.denoising.engine import denoise_block

    filled = fill_gaps(block, summary)
    planes = model.whiten(filled)
    boosts, shares = np.maximum(strengths, 1), np.minimum(strengths, 1)
    clean = denoise_block(_scaled(planes, 1 / boosts, model.is_white), estimator, model.correlation)
    restored = model.restore(_scaled(clean, boosts, model.is_white), filled)[window.core]
    if (shares < 1).any():
        restored = filled[window.core] - _scaled(filled[window.core] - restored, shares, True)
    return cast_like(restored, block[window.core])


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
