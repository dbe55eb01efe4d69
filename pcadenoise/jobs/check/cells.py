"""What the powers in cells say. A cell is one band of frequencies, in one block of one channel.

The test is that of orthogonality. What an ideal filter removes has, as the noise itself has, a product with the input
that equals the noise's power. More means that detail went too, and less that noise was left.
"""

from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array

DEVIATIONS = 3  # a power this far above the noise's is no longer put down to chance


@dataclass(frozen=True, eq=False)
class Cells:
    """Sums over each cell's cosines, as (blocks, bands, channels)."""

    before: Array  # the input's power
    residual: Array  # the power of the input minus the result
    product: Array  # of the input and the residual
    noise: Array  # the power that the model gives the noise
    expected: Array  # the same, with the rounding of the result
    chance: Array  # the variance of the residual's power, if it is only noise
    product_chance: Array  # how much greater that of the product is, since noise meets the result in it

    def excess(self, margin: float) -> Array:
        """(blocks, bands): the power removed beyond the noise's.

        The product shows weakened detail, and the residual any other change. The channels are summed first, since a
        model knows their total far better than how it is shared among them.
        """
        parts = self.residual, self.product, self.expected, self.chance, self.product_chance
        residual, product, expected, chance, product_chance = (part.sum(axis=-1) for part in parts)
        # Strong detail that is weakened ever so slightly has a large product, but cannot lose more than was removed.
        weakened = np.minimum(beyond_chance(product, expected, chance + product_chance, margin), residual)
        return np.maximum(weakened, beyond_chance(residual, expected, chance, margin))

    def quiet_noise(self) -> Array:
        """(2, bands, channels): the noise that is left and that there was, mostly from cells that hold little else."""
        present = np.minimum(self.noise, self.before)
        return np.sum(np.stack([present - self.product, present]) * ratio(present, self.before) ** 2, axis=1)


def beyond_chance(power: Array, noise: Array, variance: Array, margin: float) -> Array:
    """How far a power exceeds the noise's, where neither chance nor a model low by `margin` explains it; else 0."""
    return np.where(power > margin * noise + DEVIATIONS * np.sqrt(variance), power - noise, 0)


def ratio(top: Array, bottom: Array) -> Array:
    """0 where `bottom` is."""
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0)
