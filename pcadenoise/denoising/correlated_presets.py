"""The presets for pictures whose noise is spatially correlated: the same estimators, at three scales.

Coarse grain and colour blotches are wider than a patch. At half and quarter size they are nearly white.
"""

from dataclasses import dataclass

import numpy as np

from pcadenoise.denoising.combinations import Blend, Each, Pyramid
from pcadenoise.denoising.engine import Recipe
from pcadenoise.denoising.estimators import Estimator, Neighbours, Peel, Threshold, Wiener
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


def _wiener(pilot: Estimator, *sides: int, level: float = 1.0) -> Estimator:
    # Correlated noise hardly averages out in a cluster's mean, so that is taken from the pilot.
    patches = tuple((side, side) for side in sides)
    return Wiener(pilot, patches, region=(48, 48), size=80 if len(sides) == 1 else 40, level=level, trust=1)


def _neighbours(side: int, level: float, size: int = 16, step: int = 4) -> Estimator:
    return Neighbours((side, side), reach=(12, 12), size=size, step=step, level=level)


QUICK = Each(Threshold((8, 8), step=4, limit=3.2))
SMOOTH = Each(Threshold((8, 8), step=2, limit=3.0))
COARSE = _neighbours(4, 1.2, size=32, step=3)
PEEL = Peel(((4, 4), (5, 5), (4, 4)), region=(48, 48), level=0.4, first_level=0.7)

# Each preset has an estimator for full, half and quarter size. Noise that is as its spectrum says is cut close.
EVEN: dict[str, tuple[Estimator, ...]] = {
    "fast": (QUICK, _wiener(SMOOTH, 4), _wiener(SMOOTH, 4)),
    "default": (_wiener(SMOOTH, 5), _wiener(SMOOTH, 4, 4), _wiener(COARSE, 4, 4, level=1.3)),
    "best": (
        _wiener(Blend(SMOOTH, _neighbours(6, 1.8)), 5, 4),
        Blend(_wiener(SMOOTH, 5, 4), PEEL, 0.4),
        Blend(_wiener(COARSE, 5, 4, level=1.3), PEEL, 0.4),
    ),
}
# A camera's noise is measured where the picture is flat. Beside detail it is stronger, and finer.
CAMERA_FLOOR = 0.5
CAMERA: dict[str, tuple[Estimator, ...]] = {
    "fast": (QUICK, _wiener(_neighbours(4, 0.9), 3, level=1.2), _wiener(_neighbours(4, 1.1, step=3), 4, level=1.5)),
    "default": (
        _wiener(_neighbours(6, 2.1), 5, level=3),
        _wiener(_neighbours(6, 0.8), 4, 4, level=1.2),
        _wiener(COARSE, 4, 4, level=1.5),
    ),
    "best": (
        _wiener(Blend(_neighbours(6, 2.1, size=32, step=3), SMOOTH, 0.3), 5, 6, 5, level=3),
        _wiener(_neighbours(6, 0.8, size=32, step=3), 5, 4, 4, level=1.2),
        _wiener(COARSE, 5, 4, 4, level=1.5),
    ),
}


def correlated_recipe(preset: str, is_processed: bool) -> Recipe:
    estimators, floor = (CAMERA, CAMERA_FLOOR) if is_processed else (EVEN, 0)
    full, half, quarter = (Levelled(estimator, floor) for estimator in estimators[preset])
    return Recipe(Each(Pyramid(full, Pyramid(half, quarter)), 3), halo=(32, 32), positions=2**18)
