"""A flat list of passes, each of which builds on what came before."""

from dataclasses import dataclass, replace

import numpy as np

from pcadenoise.core.errors import OptionError
from pcadenoise.denoising.blending import FittedBlend
from pcadenoise.denoising.estimators import Estimator
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.planes import Planes


@dataclass(frozen=True, init=False)
class Passes:
    """Run estimators in turn. The last one gives the result.

    Each has a pilot: the result of the last `FittedBlend` or, before there is one, of the pass before. A blend weighs
    the estimates since the last blend, and that one's result.

    Parameters
    ----------
    *passes : callable
        Each takes `Planes` and returns an estimate of their clean samples.

    Examples
    --------
    >>> from pcadenoise.denoising import Neighbours, Passes, Wiener
    >>> noise = np.random.default_rng(0).normal(size=(64, 64))
    >>> recipe = Passes(Neighbours((8, 8), reach=(8, 8)), Wiener(((5, 6),), region=(50, 50)))
    >>> bool(pca.denoise(noise, sigma=1, preset=recipe).std() < 0.4)
    True
    """

    passes: tuple[Estimator | FittedBlend, ...]

    def __init__(self, *passes: Estimator | FittedBlend) -> None:
        if not passes:
            raise OptionError("a recipe needs at least one pass")
        object.__setattr__(self, "passes", passes)

    def __call__(self, noisy: Planes) -> Floats:
        return self.run(noisy)[0]

    def run(self, noisy: Planes) -> tuple[Floats, Planes, list[Floats]]:
        """The result, and what one more blend would be given: the planes with their pilot, and the other estimates."""
        estimates: list[Floats] = []
        others: list[Floats] = []
        is_blended = False
        for step in self.passes:
            if isinstance(step, FittedBlend):
                estimates, is_blended = [step(noisy, others)], True
            else:
                estimates.append(np.asarray(step(noisy), np.float32))
            if estimates[-1].shape != noisy.samples.shape:
                raise OptionError(f"a pass gave the shape {estimates[-1].shape} for samples of {noisy.samples.shape}")
            pilot, *others = estimates if is_blended else (estimates[-1], *estimates[:-1])
            noisy = replace(noisy, pilot=pilot)
        return estimates[-1], noisy, others
