"""The presets: settings of the estimators for each kind of data with white noise.

Patches are sized to just fill a whole number of 16-float vectors, and change shape between passes, since estimates
that err differently average well.
"""

from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.denoising.channels import Rotate, Subspace
from pcadenoise.denoising.combinations import Blend, Each, Pyramid, Split
from pcadenoise.denoising.correlated_presets import correlated_recipe
from pcadenoise.denoising.engine import Recipe
from pcadenoise.denoising.estimators import Estimator, Neighbours, Peel, Threshold, Wiener
from pcadenoise.denoising.passes import Passes
from pcadenoise.denoising.signal_presets import signal_recipe
from pcadenoise.denoising.volume_presets import volume_recipe
from pcadenoise.noise.model import NoiseModel

FEW_CHANNELS = 4  # up to here a picture is taken to have one plane of detail and some of colour

# Pictures. The pilot decides the result, and needs a coarser scale to get flat areas and colour clean.
QUICK = Each(Threshold((8, 8), step=3))
NEIGHBOURS = Neighbours((8, 8), reach=(14, 14), step=6)
LUMA = Pyramid(NEIGHBOURS, NEIGHBOURS, reach=0.6)
CHROMA = Pyramid(Each(Threshold((8, 8), step=4, limit=3.0)), LUMA)
GREY_WIENER = Passes(LUMA, Wiener(((5, 6), (6, 5)), region=(50, 50), size=38, level=0.9))
GREY_PEEL = Peel(((5, 6), (8, 6), (6, 5), (6, 8), (5, 6)), region=(64, 64))
GREY_BLEND = Blend(Passes(LUMA, Wiener(((5, 6), (8, 6), (4, 4)), (72, 72), size=32, level=0.9)), GREY_PEEL, 0.55)
COLOUR_WIENER = Passes(Split(LUMA, CHROMA), Wiener(((4, 4), (3, 3)), (44, 44), size=44, level=0.95, pilot_share=0.35))
COLOUR_BLEND = Blend(
    Passes(Each(LUMA), Wiener(((4, 4), (4, 4), (5, 5)), (72, 72), size=36, level=0.95, pilot_share=0.35)),
    Peel(((4, 4), (3, 3), (4, 4), (5, 5), (4, 4)), (56, 56), size=48, level=0.27, first_size=128, feedback=0),
    0.45,
)
GREY: dict[str, Estimator] = {
    "fast": Passes(QUICK, Wiener(((4, 4),), region=(32, 32), size=64, level=0.7, pilot_share=0.5)),
    "default": GREY_WIENER,
    "best": Pyramid(GREY_BLEND, GREY_BLEND, reach=0.5),
}
COLOUR: dict[str, Estimator] = {
    "fast": Passes(QUICK, Wiener(((3, 3),), region=(32, 32), size=64, level=0.7, pilot_share=0.5)),
    "default": COLOUR_WIENER,
    "best": Pyramid(COLOUR_BLEND, COLOUR_BLEND, reach=0.5),
}

# Cubes. Each material has its own few components, so small patches of many planes beat large patches of a few.
CUBE_PEEL = Peel(((3, 3), (2, 2), (3, 3), (3, 3)), (48, 48), size=80, level=0.4, first_size=200, first_level=0.6)
CUBE_QUICK = Each(COLOUR["fast"], 5)
CUBE_LAYERS = Each(CUBE_PEEL, 14)
CUBE: dict[str, Estimator] = {
    "fast": CUBE_QUICK,
    "default": Blend(CUBE_LAYERS, Split(COLOUR["default"], CUBE_QUICK, count=3), 0.3),
    "best": Blend(Pyramid(CUBE_LAYERS, CUBE_LAYERS, reach=0.5), Each(COLOUR["best"], 3), 0.3),
}


def choose_recipe(preset: str, dimensions: int, noise: NoiseModel) -> Recipe:
    channels = noise.channels
    if dimensions == 1:
        return signal_recipe(preset, noise)
    if dimensions == 3:
        return volume_recipe(preset, noise)
    if not noise.is_white:
        return correlated_recipe(preset)
    if channels > MAX_PICTURE_CHANNELS:
        return Recipe(Subspace(CUBE[preset]), halo=(8, 8), positions=2**18, values=3 * 2**20)
    estimators = GREY if channels == 1 else COLOUR if channels <= FEW_CHANNELS else CUBE
    return Recipe(Rotate(estimators[preset]), halo=(16, 16), positions=2**18)
