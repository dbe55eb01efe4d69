"""The presets for movies."""

import math

from pcadenoise.core.arrays import Shape
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.core.regions import plan_tile
from pcadenoise.denoising.channels import Rotate, Subspace
from pcadenoise.denoising.combinations import Each
from pcadenoise.denoising.engine import Recipe
from pcadenoise.denoising.estimators import Estimator, Peel, Threshold
from pcadenoise.denoising.movies.fixed import FixedScene
from pcadenoise.denoising.movies.moving import Match, MovingScene
from pcadenoise.denoising.movies.scenes import Movie, Prewhitened
from pcadenoise.denoising.presets import choose_recipe
from pcadenoise.denoising.volume_presets import VOLUME
from pcadenoise.noise.model import NoiseModel

FEWEST_FRAMES = 8  # in fewer, a few components explain anything
LONGEST_TILE = 640  # frames; beyond them a map is hardly cleaner, and the scene has had time to drift
TILE_SIDES = (32, 128)  # a narrower tile is mostly margin, and wider ones leave a short movie too few for the cores

# A fixed scene. The traces of all blocks are clustered together, and so teach each other the shape of a flash.
MAPS = Threshold((1, 8, 8))
TRACES = Peel(((1, 16), (1, 12), (1, 16)), (64, LONGEST_TILE), size=96, level=0.35, first_size=256, first_level=0.6)
STEP_AND_ROUNDS = {"fast": (12, 1), "default": (8, 2), "best": (5, 3)}

# A moving scene. Patches of two frames match better in noise. With a pilot, those of one frame have closer likes.
PAIRS = Match((2, 10, 10), reach=(7, 4, 8), size=32, step=5, level=0.85)
SINGLES = Match((1, 8, 8), reach=(7, 4, 8), size=48, step=4, level=0.85)
MOVING = {
    "fast": MovingScene(VOLUME["fast"], Match((1, 8, 8), reach=(4, 2, 8), size=32, step=6, level=0.7)),
    "default": MovingScene(VOLUME["default"], SINGLES, first=PAIRS),
    "best": MovingScene(VOLUME["best"], Match((1, 8, 8), reach=(10, 7, 8), size=64, step=3, level=0.85), first=PAIRS),
}


class LongRecipe(Recipe):
    """A recipe whose tiles are long in time and narrow in space."""

    def tiling(self, space: Shape, channels: int) -> tuple[Shape, Shape]:
        positions = min(self.positions, self.values // channels)
        longest = min(LONGEST_TILE, max(FEWEST_FRAMES, positions // TILE_SIDES[0] ** 2))
        frames = math.ceil(space[0] / math.ceil(space[0] / longest))
        return (frames, *plan_tile(space[1:], 1, min(positions // frames, TILE_SIDES[1] ** 2))), self.halo


def fixed_recipe(preset: str, channels: int) -> Recipe:
    """For a movie that is a fixed scene, at least in parts."""
    picture = choose_recipe(preset, 2, NoiseModel.white(1)).estimator
    movie = Movie(FixedScene(picture, MAPS, TRACES, *STEP_AND_ROUNDS[preset]), MOVING[preset])
    return LongRecipe(_for_channels(movie, channels), halo=(0, 4, 4), positions=5 * 2**18)


def moving_recipe(preset: str, channels: int) -> Recipe:
    """For a movie that moves all over."""
    return Recipe(_for_channels(MOVING[preset], channels), halo=(4, 10, 10), positions=2**21)


def _for_channels(estimator: Estimator, channels: int) -> Estimator:
    return Prewhitened(Subspace(Each(estimator)) if channels > MAX_PICTURE_CHANNELS else Rotate(estimator))
