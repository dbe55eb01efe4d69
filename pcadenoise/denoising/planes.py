"""Noisy planes, with what is known of their noise."""

from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.denoising.matrices import Floats

NOISE_FLOOR = 1e-3  # white noise added to a covariance, which compressed files leave nearly singular


@dataclass(frozen=True, eq=False)
class Planes:
    """Samples (channels, *space) whose noise is independent between channels.

    `correlation` (channels, *lags) is the noise's autocovariance, with lag 0 in the centre. None stands for white
    noise of variance 1. `profile` (channels,) holds the channels' means from before each was centred, if known.
    """

    samples: Floats
    correlation: Array | None = None
    profile: Array | None = None

    @property
    def space(self) -> Shape:
        return self.samples.shape[1:]

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, channels: slice) -> "Planes":
        return Planes(self.samples[channels], None if self.correlation is None else self.correlation[channels])

    def fit(self, patch: Shape) -> Shape:
        """The patch, shrunk where an axis is shorter."""
        return tuple(map(min, patch, self.space))

    def variances(self) -> Array:
        """(channels,) the noise's variance in a sample."""
        if self.correlation is None:
            return np.ones(len(self))
        return self.correlation[:, *(lags // 2 for lags in self.correlation.shape[1:])]

    def covariance(self, patch: Shape) -> Array | None:
        """The noise's covariance in a patch of all the channels; None for the identity."""
        if self.correlation is None:
            return None
        table = np.pad(self.correlation, [(0, 0), *((side, side) for side in patch)])
        places = np.indices(patch).reshape(len(patch), -1)
        lags = [along[:, None] - along + extent // 2 for along, extent in zip(places, table.shape[1:], strict=True)]
        blocks = table[:, *lags] + NOISE_FLOOR * np.eye(places.shape[1])
        return np.einsum("cij,cd->cidj", blocks, np.eye(len(self))).reshape(len(self) * places.shape[1], -1)

    def correlate(self, values: Floats) -> Floats:
        """The noise's covariance times `values`, which are shaped like the samples."""
        if self.correlation is None:
            return values
        from scipy.signal import fftconvolve

        return fftconvolve(values, self.correlation, "same", axes=range(1, values.ndim))

    def coarser(self, samples: Floats) -> "Planes":
        """Planes for `samples`, which hold only the lowest frequencies of these, with the same power in each."""
        correlation = self.correlation
        for axis, (fine, coarse) in enumerate(zip(self.space, samples.shape[1:], strict=True), 1):
            if correlation is not None and coarse < fine:
                lags = np.arange(correlation.shape[axis]) - correlation.shape[axis] // 2
                mixing = np.sinc(lags[:, None] - lags * coarse / fine)
                correlation = np.moveaxis(np.tensordot(mixing, correlation, (1, axis)), 0, axis)
        return Planes(samples, correlation)
