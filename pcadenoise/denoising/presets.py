"""Which estimator, on which tiles, each kind of data gets."""

from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.denoising.channels import Rotate, Subspace
from pcadenoise.denoising.combinations import Blend, Each, Pyramid
from pcadenoise.denoising.engine import Recipe
from pcadenoise.denoising.estimators import Estimator, Peel
from pcadenoise.denoising.picture_presets import Picture
from pcadenoise.noise.model import NoiseModel

PLANES_AT_ONCE = 5  # a patch of more is too long for a cluster to fit
PICTURE = {preset: Each(Picture(preset), PLANES_AT_ONCE) for preset in ("fast", "default", "best")}

# Cubes. Each material has its own few components, so small patches of many planes beat large patches of a few.
CUBE_PEEL = Each(
    Peel(((3, 3), (2, 2), (3, 3), (3, 3)), (48, 48), size=80, level=0.4, first_size=200, first_level=0.6), 14
)
CUBE: dict[str, Estimator] = {
    "fast": PICTURE["fast"],
    "default": Blend(CUBE_PEEL, PICTURE["fast"], 0.35),
    "best": Blend(Pyramid(CUBE_PEEL, CUBE_PEEL, reach=0.5), PICTURE["default"], 0.35),
}


def choose_recipe(preset: str | Estimator, dimensions: int, noise: NoiseModel) -> Recipe:
    """`preset` is a preset's name, or a user's own estimator, which gets the default's tiles."""
    if not isinstance(preset, str):
        usual = choose_recipe("default", dimensions, noise)
        return Recipe(Rotate(preset), usual.halo, usual.positions, usual.values)
    if dimensions == 1:
        from pcadenoise.denoising.signal_presets import signal_recipe

        return signal_recipe(preset, noise)
    if dimensions == 3:
        from pcadenoise.denoising.volume_presets import volume_recipe

        return volume_recipe(preset, noise)
    if noise.channels > MAX_PICTURE_CHANNELS and (noise.is_white or not noise.parts):
        return Recipe(Subspace(CUBE[preset]), halo=(8, 8), positions=2**18, values=3 * 2**20)
    return Recipe(Rotate(PICTURE[preset]), halo=(16, 16), positions=2**18, values=3 * 2**17)
