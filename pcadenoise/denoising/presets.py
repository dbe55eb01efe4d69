"""The presets, as settings of the estimators for each kind of data."""

from pcadenoise.denoising.combinations import Blend, Each, Pyramid, Split
from pcadenoise.denoising.engine import Recipe
from pcadenoise.denoising.estimators import Estimator, Neighbours, Peel, Threshold, Wiener

QUICK = Each(Threshold((8, 8), step=3))
SMOOTH = Each(Threshold((8, 8), step=2, limit=3.0))
CHROMA = Pyramid(Each(Threshold((8, 8), step=3, limit=3.0)), Pyramid(SMOOTH, SMOOTH))
PILOT = Split(Neighbours((8, 8), (16, 16)), CHROMA)

GREY: dict[str, Estimator] = {
    "fast": Wiener(QUICK, ((4, 4),), (32, 32), size=64),
    "default": Wiener(PILOT, ((5, 6), (6, 5)), (48, 48), size=32),
}
GREY["best"] = Blend(GREY["default"], Peel(((5, 6), (8, 6), (6, 5), (6, 8), (5, 6)), (64, 64)), 0.6)
COLOUR: dict[str, Estimator] = {
    "fast": Wiener(QUICK, ((3, 3),), (32, 32), size=64),
    "default": Wiener(PILOT, ((4, 4), (4, 4)), (48, 48)),
}
COLOUR["best"] = Blend(COLOUR["default"], Peel(((4, 4),) * 6, (48, 48)), 0.4)
VOLUME = Each(Wiener(Threshold((4, 4, 4)), ((3, 4, 4),) * 2, (12, 16, 16)))
SIGNAL = Each(Wiener(Each(Threshold((32,))), ((16,),) * 2, (4096,), size=128), 3)


def choose_recipe(preset: str, dimensions: int, channels: int, is_white: bool) -> Recipe:
    if dimensions == 1:
        return Recipe(SIGNAL, (256,), 2**16)
    if dimensions == 3:
        return Recipe(VOLUME, (4, 8, 8), 2**19)
    return Recipe(Each((GREY if channels == 1 else COLOUR)[preset], 3), (16, 16), 2**18)
