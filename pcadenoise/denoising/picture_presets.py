"""The presets for pictures. Each adds passes to the one before.

A blend was fitted to the passes before it, so fit it again after changing them (docs/fitting.md).
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

from pcadenoise.core.errors import OptionError
from pcadenoise.denoising.blending import FittedBlend
from pcadenoise.denoising.combinations import Again, Blend, Coarse, Each, Split, Stronger, Turned, unchanged
from pcadenoise.denoising.estimators import Estimator, Neighbours, Peel, Wiener
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.passes import Passes
from pcadenoise.denoising.planes import Planes

Steps: TypeAlias = tuple[Estimator | FittedBlend, ...]

# Small and medium. A patch holds all the channels, and just fills a whole number of 16-float vectors.
GREY_PATCHES = (4, 4), (5, 6)
COLOUR_PATCHES = (3, 3), (4, 4)

# These peel a pilot's samples through `Again`, which has already put back what was removed. The last two serve `best`.
_peel = partial(Peel, feedback=0)
GREY_PEEL = _peel(((5, 6), (6, 5)), (50, 50), size=60, level=0.5, first_size=48, first_level=1.1)
COLOUR_PEEL = _peel(((4, 4), (3, 3), (2, 5)), (32, 32), size=80, level=0.5, first_size=72, first_level=0.8)
WIDE_PEEL = _peel(((8, 8), (5, 6), (6, 5)), (72, 72), size=24, level=0.75, first_size=72, first_level=0.6, sharpness=1)
SLOW_PEEL = _peel(((4, 4), (4, 4), (5, 3), (3, 3)), (56, 56), size=72, level=0.55, first_size=200)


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
    small, medium = GREY_PATCHES if channels == 1 else COLOUR_PATCHES
    coarse = Each(Neighbours((8, 8), reach=(6, 8), size=16, step=7, level=1.05))
    fast = (
        Each(Neighbours((10, 11), reach=(6, 8), size=16, step=9, level=1.05)),
        Coarse(Passes(coarse, Coarse(coarse))),
        Wiener((small,), region=(40, 40), size=100, level=0.65, pilot_share=0.5),
        FittedBlend("white_fast"),
    )
    default = (
        *fast,
        Again(GREY_PEEL, 0.45) if channels == 1 else Again(COLOUR_PEEL, 0.55),
        Split(Neighbours((8, 8), reach=(14, 14), size=32, step=7, level=0.95, sharpness=2, overshoot=0.3), unchanged),
        Coarse(Wiener((medium,), region=(50, 50), size=48)),
        FittedBlend("white_default"),
    )
    second = Wiener(((6, 8),), region=(64, 64), size=32, level=0.9) if channels == 1 else Again(SLOW_PEEL, 0.55)
    best = (
        *default,
        Blend(Split(Again(WIDE_PEEL, 0.4), unchanged), second, 0.25),
        Turned(Again(Passes(*default), 0.7), 2),
        Coarse(Again(Passes(*default), 1)),
        FittedBlend("white_best"),
    )
    return fast, default, best


def _for_real_noise(channels: int) -> tuple[Steps, Steps, Steps]:
    """Its level is known only roughly, so the blend gets estimates of several strengths.

    It hardly averages out in a cluster's mean, so that is taken from the pilot. Blotches of colour are wider than
    the noise model can measure, and colour has little detail to lose, so the coarse passes smooth it harder.
    """
    small, medium = GREY_PATCHES if channels == 1 else COLOUR_PATCHES
    colour = 2 if channels == 3 else 1
    coarse = Each(Neighbours((8, 8), reach=(6, 8), size=16, step=7, level=1.7))
    wiener = Wiener((medium,), region=(40, 40), size=100, level=0.9, pilot_share=1)
    peel = GREY_PEEL if channels == 1 else replace(COLOUR_PEEL, patches=(medium, small))
    fast = (
        Each(Neighbours((10, 11), reach=(6, 8), size=16, step=9, level=1.7)),
        Coarse(Stronger(Passes(coarse, Coarse(Passes(coarse, wiener)), wiener), 1, colour)),
        replace(wiener, patches=(small,)),
        FittedBlend("real_fast"),
    )
    default = (
        *fast,
        Wiener((medium,), region=(50, 50), size=32, level=0.9, pilot_share=0.5),
        Coarse(Wiener((medium,), region=(50, 50), size=48, pilot_share=0.5)),
        Coarse(Stronger(Passes(Again(peel, 0.35), Coarse(Again(peel, 0.55))), 1.5, 1.5 * colour)),
        FittedBlend("real_default"),
    )
    return fast, default, (Turned(Passes(*default), 4),)
