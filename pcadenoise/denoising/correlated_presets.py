"""The presets for pictures whose noise is spatially correlated: the same estimators, at three scales.

Coarse grain and colour blotches are wider than a patch. At half and quarter size they are nearly white.
"""

from dataclasses import dataclass

import numpy as np

from pcadenoise.denoising.combinations import Each, Pyramid
from pcadenoise.denoising.engine import Recipe
from pcadenoise.denoising.estimators import Estimator, Neighbours, Threshold, Wiener
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.planes import Planes


@dataclass(frozen=True)
class Levelled:
    """Scale each plane so that its noise has power 1 at frequency 0, and take `floor` of that power to be white.

    A camera's noise is measured where the picture is flat. Next to detail it reaches much higher frequencies.
    """

    estimator: Estimator
    floor: float = 0.5

    def __call__(self, noisy: Planes) -> Floats:
        assert noisy.correlation is not None
        lags = noisy.correlation.shape[1:]
        peaks = np.maximum(noisy.correlation.reshape(len(noisy), -1).sum(axis=1), noisy.variances())
        peaks = peaks.reshape(-1, *(1 for _ in lags)).astype(np.float32)
        correlation = (1 - self.floor) * noisy.correlation / peaks
        correlation[:, *(count // 2 for count in lags)] += self.floor
        return np.sqrt(peaks) * self.estimator(Planes(noisy.samples / np.sqrt(peaks), correlation))


def _at_three_scales(full: Estimator, half: Estimator, quarter: Estimator) -> Estimator:
    return Pyramid(Levelled(full), Pyramid(Levelled(half), Levelled(quarter)))


def _wiener(pilot: Estimator, side: int, tilings: int, level: float = 1.5) -> Estimator:
    # A pilot's errors are smaller than correlated noise even in the mean of a cluster, so it is trusted fully.
    return Wiener(pilot, ((side, side),) * tilings, (48, 48), size=80 if tilings == 1 else 40, level=level, trust=1)


def _neighbours(side: int, level: float, size: int = 16) -> Estimator:
    return Neighbours((side, side), (12, 12), size=size, step=min(4, side - 1), level=level)


QUICK = Each(Threshold((8, 8), step=3, limit=3.0))
COLOUR = {
    "default": _at_three_scales(
        _wiener(_neighbours(6, 1.3), 4, 1, 2),
        _wiener(_neighbours(6, 1), 4, 2),
        _wiener(_neighbours(4, 1.2, 32), 4, 2, 2),
    ),
}
GREY = {
    "default": _at_three_scales(
        _wiener(_neighbours(8, 1.3), 6, 1), _wiener(_neighbours(8, 1), 5, 2), _wiener(_neighbours(6, 1.2, 32), 4, 2)
    ),
}


def correlated_recipe(preset: str, channels: int) -> Recipe:
    return Recipe(Each((GREY if channels == 1 else COLOUR)["default"], 3), (32, 32), 2**18)
