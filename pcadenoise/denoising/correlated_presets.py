"""The presets for pictures whose noise is spatially correlated: the same estimators, at three scales.

Coarse grain and colour blotches are wider than a patch. At half and quarter size they are nearly white.
"""

from dataclasses import dataclass

import numpy as np

from pcadenoise.denoising.combinations import Blend, Each, Pyramid
from pcadenoise.denoising.engine import Recipe
from pcadenoise.denoising.estimators import Estimator, Neighbours, Threshold, Wiener
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.passes import Passes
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


def correlated_recipe(preset: str) -> Recipe:
    """`Neighbours` follows edges, and `Threshold` knows the noise's spectrum."""
    neighbours = Neighbours((6, 6), reach=(12, 12), size=32 if preset == "best" else 16, step=5, level=1.2)
    pilot = QUICK if preset == "fast" else Blend(neighbours, SMOOTH, 0.4)
    wiener = Wiener(((4, 4),), (32, 32), size=64, level=1.5, pilot_share=1, weight_power=0.2)
    scale = Levelled(Passes(pilot, wiener), 0.25)
    return Recipe(Each(Pyramid(scale, Pyramid(scale, scale)), 3), halo=(32, 32), positions=2**18)
