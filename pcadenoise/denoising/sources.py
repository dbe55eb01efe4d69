"""A signal of very many channels, or a table of spectra, as mixtures of a few sources."""

from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.basis import eigen
from pcadenoise.core.rank import marchenko_pastur_edge
from pcadenoise.denoising.estimators import Estimator
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.planes import Planes

LARGEST_OFFSET = 1e3  # noise levels; on more, float32 would lose the noise


@dataclass(frozen=True)
class Sources:
    """Estimate only those principal components of the channels that stand above the noise.

    Unlike a cube's bands, the channels are in no order, and may outnumber the samples. So the channels' means are as
    noisy as any component, and are estimated with them.
    """

    estimator: Estimator

    def __call__(self, noisy: Planes) -> Floats:
        offsets = -noisy.samples.mean(axis=1, keepdims=True, dtype=float)
        if noisy.profile is not None:
            offsets += noisy.profile[:, None].clip(-LARGEST_OFFSET, LARGEST_OFFSET)
        rows = noisy.samples + offsets
        components, variances = _above_noise(rows)
        scores = components @ rows
        means = scores.mean(axis=1, keepdims=True)
        sources = self.estimator(Planes((scores - means).astype(np.float32))) + means if len(scores) else scores
        mixing = components.T * _alignment(variances, len(rows) / rows.shape[1])
        return (mixing @ sources - offsets).astype(np.float32)


def _above_noise(rows: Array) -> tuple[Array, Array]:
    """The components (count, channels) beyond the noise edge and their variances, from the smaller Gram matrix."""
    channels, samples = rows.shape
    vectors, squares = eigen(rows @ rows.T if channels <= samples else rows.T @ rows)
    kept = squares > samples * marchenko_pastur_edge(channels, samples)
    components = vectors[kept] if channels <= samples else vectors[kept] @ rows.T / np.sqrt(squares[kept, None])
    return components, squares[kept] / samples


def _alignment(variances: Array, aspect: float) -> Array:
    """The share of each component that lies along the true one, with `aspect` channels to a sample (Paul 2007)."""
    excess = variances - 1 - aspect
    true = (excess + np.sqrt(np.maximum(excess**2 - 4 * aspect, 0))) / 2
    return (1 - aspect / true**2) / (1 + aspect / true)
