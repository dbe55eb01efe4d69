"""A flat list of passes, each of which builds on what came before."""

from dataclasses import dataclass, replace

from pcadenoise.denoising.blending import FittedBlend
from pcadenoise.denoising.estimators import Estimator
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.planes import Planes


@dataclass(frozen=True, init=False)
class Passes:
    """Run estimators in turn. The last one gives the result.

    Each has a pilot: the result of the last `FittedBlend` or, before there is one, of the pass before. A blend weighs
    the estimates since the last blend, and that one's result.
    """

    passes: tuple[Estimator | FittedBlend, ...]

    def __init__(self, *passes: Estimator | FittedBlend) -> None:
        object.__setattr__(self, "passes", passes)

    def __call__(self, noisy: Planes) -> Floats:
        return self.estimates(noisy)[-1]

    def estimates(self, noisy: Planes) -> list[Floats]:
        """What one more blend would weigh."""
        estimates: list[Floats] = []
        is_blended = False
        for step in self.passes:
            if isinstance(step, FittedBlend):
                estimates, is_blended = [step(noisy, estimates)], True
            else:
                estimates.append(step(noisy))
            noisy = replace(noisy, pilot=estimates[0 if is_blended else -1])
        return estimates
