"""The presets for volumes."""

from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.denoising.channels import Rotate, Subspace
from pcadenoise.denoising.combinations import Blend, Each, Pyramid
from pcadenoise.denoising.engine import Recipe
from pcadenoise.denoising.estimators import Estimator, Neighbours, Peel, Threshold, Wiener
from pcadenoise.denoising.passes import Passes
from pcadenoise.noise.model import NoiseModel

# Thin patches between the thick ones serve where the slices change quickly.
BOX = (12, 20, 20)
LAYERS = Peel(((3, 4, 4), (1, 6, 8), (4, 4, 4), (1, 5, 6), (3, 4, 4), (2, 4, 4)), (16, 24, 24))
GROUPS = Passes(Neighbours((3, 5, 5), reach=(3, 6, 8), step=3), Wiener(((3, 4, 4), (1, 5, 6)), BOX))
VOLUME: dict[str, Estimator] = {
    "fast": Passes(Threshold((4, 4, 4)), Wiener(((2, 4, 4),), (8, 12, 12), size=64, level=0.7, pilot_share=0.5)),
    "default": Peel(((3, 4, 4), (1, 5, 6), (3, 4, 4), (2, 4, 4)), BOX, level=0.28, first_level=0.6),
    "best": Blend(LAYERS, GROUPS, 0.3),
}


def volume_recipe(preset: str, noise: NoiseModel) -> Recipe:
    volume = Each(VOLUME[preset] if noise.is_white else Pyramid(VOLUME[preset], VOLUME[preset]))
    estimator = Subspace(volume) if noise.channels > MAX_PICTURE_CHANNELS else Rotate(volume)
    return Recipe(estimator, halo=(4, 6, 6), positions=2**21)
