"""The presets for pictures whose noise is spatially correlated: the same estimators, at three scales.

Coarse grain and colour blotches are wider than a patch. At half and quarter size they are nearly white.
"""

from dataclasses import dataclass, replace

import numpy as np

from pcadenoise.denoising.combinations import Blend, Each, Pyramid
from pcadenoise.denoising.engine import Recipe
from pcadenoise.denoising.estimators import Estimator, Neighbours, Threshold, Wiener
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.planes import Planes


@dataclass(frozen=True)
class Levelled:
    """Scale each plane so that its noise has power 1 at frequency 0, and take `floor` of that power to be white."""

    estimator: Estimator
    floor: float

    def __call__(self, noisy: Planes) -> Floats:
        assert noisy.correlation is not None
        lags = noisy.correlation.shape[1:]
        peaks = np.maximum(noisy.correlation.reshape(len(noisy), -1).sum(axis=1), noisy.variances())
        peaks = peaks.reshape(-1, *(1 for _ in lags)).astype(np.float32)
        correlation = (1 - self.floor) * noisy.correlation / peaks
        correlation[:, *(count // 2 for count in lags)] += self.floor
        return np.sqrt(peaks) * self.estimator(Planes(noisy.samples / np.sqrt(peaks), correlation))


QUICK = Each(Threshold((8, 8), step=4, limit=3.2))
SMOOTH = Each(Threshold((8, 8), step=2, limit=3.0))
UNEVEN_FLOOR = 0.5  # a camera's noise is measured where the picture is flat; near detail it is finer,
UNEVEN_LEVELS = (3, 1.2, 1.2)  # has this many times the power at each scale,
UNEVEN_RISES = (0.15, 0.3, 0.1)  # and grows with this power of the detail


def correlated_recipe(preset: str, unevenness: float) -> Recipe:
    """Noise that is as its spectrum says is cut close. The more uneven it is, the more room is allowed."""
    room = unevenness**2
    full, half, quarter = (
        Levelled(replace(wiener, level=wiener.level * (1 + room * (level - 1)), rise=room * rise), room * UNEVEN_FLOOR)
        for wiener, level, rise in zip(_at_three_scales(preset, room), UNEVEN_LEVELS, UNEVEN_RISES, strict=True)
    )
    return Recipe(Each(Pyramid(full, Pyramid(half, quarter)), 3), halo=(32, 32), positions=2**18)


def _at_three_scales(preset: str, room: float) -> tuple[Wiener, Wiener, Wiener]:
    """For full, half and quarter size. `Neighbours` follows edges, and `Threshold` knows the noise's spectrum."""
    if preset == "fast":
        return _wiener(QUICK, 3), _wiener(SMOOTH, 3), _wiener(_neighbours(4, 1.1, 16, 3), 4, level=1.3)
    size, step, more = (32, 3, (6, 5)) if preset == "best" else (16, 5, ())
    full = Blend(_neighbours(6, 2, size, step), SMOOTH if more else QUICK, 0.4)
    half: Estimator = _neighbours(6, 1.3 - 0.5 * room, size, step)
    if room < 0.9:
        half = Blend(half, SMOOTH, 0.5 * (1 - room))
    return _wiener(full, 4, *more), _wiener(half, 4, *more), _wiener(_neighbours(4, 1.2, 32, 3), 4, 4, level=1.3)


def _wiener(pilot: Estimator, *sides: int, level: float = 1.0) -> Wiener:
    # Correlated noise hardly averages out in a cluster's mean, so that is taken from the pilot.
    patches = tuple((side, side) for side in sides)
    return Wiener(pilot, patches, (32, 32), size=64 if len(sides) == 1 else 40, level=level, trust=1, caution=0.2)


def _neighbours(side: int, level: float, size: int, step: int) -> Neighbours:
    return Neighbours((side, side), reach=(12, 12), size=size, step=step, level=level)
