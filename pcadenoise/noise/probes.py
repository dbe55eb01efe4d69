"""Mixtures of a cube's bands in which the scene cancels, so that they show the noise as pictures."""

from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.basis import Basis
from pcadenoise.noise.whitening import Whitening

MOST_BANDS = 48  # enough to cancel a scene, and few enough that a small sample gives their components
MOST_PROBES = 6
SCENE = 18  # components hold all of a scene that counts. The very last are no probes: their noise is faint by chance
ENDS = np.array([-8.0, 8.0])  # a probe has variance 1
COPY = 1e-3  # of the median eigenvalue: a component with less only tells a band from its copy


@dataclass(frozen=True, eq=False)
class Probes:
    """Minor principal components of some `bands`, once `whitening` has levelled those."""

    bands: Array
    whitening: Whitening
    axes: Array  # (bands, probes)

    @classmethod
    def of(cls, windows: Array, level: Whitening) -> "Probes | None":
        """For a sample (windows, rows, columns, channels); None if too few of its spectra are whole."""
        noisy = np.flatnonzero(level.sigmas)
        bands = noisy[:: len(noisy) // (MOST_BANDS + 1) + 1]
        whitening = Whitening(level.brightness[:, bands], level.levels[:, bands], level.sigmas[bands])
        rows = whitening.stabilise(windows[..., bands]).reshape(-1, len(bands))
        rows = rows[np.isfinite(rows).all(axis=1)]
        if len(rows) < 4 * MOST_BANDS:
            return None
        basis = Basis.of_rows(rows, ddof=1)
        axes, variances = basis.components, basis.eigenvalues
        count = int(np.count_nonzero(variances > COPY * np.median(variances)))
        chosen = np.arange(min(SCENE, 3 * count // 4), count)[:MOST_PROBES]
        return cls(bands, whitening, axes[chosen].T / np.sqrt(variances[chosen]))

    def __call__(self, windows: Array) -> Array:
        """(windows, rows, columns, channels) → (pictures, rows, columns, 1), each about 0."""
        planes = np.moveaxis(self.whitening.stabilise(windows[..., self.bands]) @ self.axes, -1, 0)
        pictures = np.ma.masked_invalid(planes.reshape(-1, *planes.shape[-2:], 1))
        return (pictures - pictures.mean(axis=(1, 2), keepdims=True)).filled(np.nan)
