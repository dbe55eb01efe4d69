"""The presets for pictures. Each adds passes to the one before.

A blend was fitted to the passes before it, so fit it again after changing them (docs/fitting.md).
"""

from dataclasses import dataclass, replace
from typing import TypeAlias

from pcadenoise.core.errors import OptionError
from pcadenoise.denoising.blending import FittedBlend
from pcadenoise.denoising.combinations import Coarse, Each, Split, StrongerColour, Turned, unchanged
from pcadenoise.denoising.estimators import Estimator, Neighbours, Peel, Wiener
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.passes import Passes
from pcadenoise.denoising.planes import Planes

Steps: TypeAlias = tuple[Estimator | FittedBlend, ...]

# From small to large. A patch holds all the channels, and just fills a whole number of 16-float vectors.
GREY_PATCHES = (4, 4), (5, 6), (6, 8)
COLOUR_PATCHES = (3, 3), (4, 4), (5, 5)
GREY_PEEL = Peel(((5, 6), (8, 6), (6, 5), (6, 8), (5, 6)), region=(64, 64))
COLOUR_PEEL = Peel(((4, 4), (3, 3), (4, 4), (5, 5), (4, 4)), (56, 56), size=48, level=0.27, first_size=128, feedback=0)


@dataclass(frozen=True)
class Picture:
    """A preset, for whatever planes it is given."""

    preset: str

    def __call__(self, noisy: Planes) -> Floats:
        return picture_passes(self.preset, len(noisy), noisy.correlation is None)(noisy)


def picture_passes(preset: str, channels: int = 1, is_white: bool = True) -> Passes:
    """The recipe of a preset for pictures, to read or to start your own from.

    Parameters
    ----------
    preset : "fast", "default" or "best"
    channels : int
        Patches of several channels are smaller.
    is_white : bool
        Whether the noise is white.

    Returns
    -------
    Passes

    Examples
    --------
    >>> from pcadenoise.denoising import picture_passes
    >>> [type(step).__name__ for step in picture_passes("fast").passes]
    ['Each', 'Coarse', 'Wiener', 'FittedBlend']
    """
    fast, default, best = _for_white_noise(channels) if is_white else _for_real_noise(channels)
    presets = {"fast": fast, "default": default, "best": best}
    if preset not in presets:
        raise OptionError(f"the preset must be one of {', '.join(presets)}, not {preset!r}")
    return Passes(*presets[preset])


def _for_white_noise(channels: int) -> tuple[Steps, Steps, Steps]:
    small, medium, large = GREY_PATCHES if channels == 1 else COLOUR_PATCHES
    coarse = Each(Neighbours((8, 8), reach=(6, 8), size=16, step=7, level=1.05))
    fast = (
        Each(Neighbours((10, 11), reach=(6, 8), size=16, step=9, level=1.05)),
        Coarse(Passes(coarse, Coarse(coarse))),
        Wiener((small,), region=(40, 40), size=100, level=0.65, pilot_share=0.5),
        FittedBlend("white_fast"),
    )
    default = (
        *fast,
        Wiener((medium,) if channels == 1 else (medium, small), region=(50, 50), size=32, level=0.9, pilot_share=0.5),
        Split(Neighbours((8, 8), reach=(14, 14), size=32, step=7, level=0.9), unchanged),
        Coarse(Wiener((medium,), region=(50, 50), size=48)),
        FittedBlend("white_default"),
    )
    best = (
        Turned(Passes(*default), 3),
        Wiener((large, medium[::-1]), region=(64, 64), size=32, level=0.9),
        GREY_PEEL if channels == 1 else COLOUR_PEEL,
        Split(Neighbours((10, 11), reach=(22, 22), size=32, step=8, level=0.9), unchanged),
        FittedBlend("white_best"),
    )
    return fast, default, best


def _for_real_noise(channels: int) -> tuple[Steps, Steps, Steps]:
    """Its level is known only roughly, so the blend gets estimates of several strengths.

    It hardly averages out in a cluster's mean, so that is taken from the pilot. Blotches of colour are wider than
    the noise model can measure, and colour has little detail to lose, so the coarse passes smooth it harder.
    """
    small, medium, _ = GREY_PATCHES if channels == 1 else COLOUR_PATCHES
    colour = 2 if channels == 3 else 1
    coarse = Each(Neighbours((8, 8), reach=(6, 8), size=16, step=7, level=1.7))
    wiener = Wiener((medium,), region=(40, 40), size=100, level=0.9, pilot_share=1)
    strong = replace(wiener, level=2)
    fast = (
        Each(Neighbours((10, 11), reach=(6, 8), size=16, step=9, level=1.7)),
        Coarse(StrongerColour(Passes(coarse, Coarse(Passes(coarse, wiener)), wiener), colour)),
        replace(wiener, patches=(small,)),
        FittedBlend("real_fast"),
    )
    default = (
        *fast,
        Wiener((medium,), region=(50, 50), size=32, level=0.9, pilot_share=0.5),
        Coarse(Wiener((medium,), region=(50, 50), size=48, pilot_share=0.5)),
        Coarse(StrongerColour(Passes(Coarse(strong), strong), colour)),
        FittedBlend("real_default"),
    )
    return fast, default, (Turned(Passes(*default), 4),)
