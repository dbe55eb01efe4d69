"""A tile of a movie as a fixed scene, with those parts replaced that turn out to move."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.fft import dctn, idctn

from pcadenoise.core.regions import Region, tiles_touching
from pcadenoise.denoising.estimators import Estimator
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.movies.fixed import FixedScene, lone_flashes
from pcadenoise.denoising.planes import Planes

STRETCH = 32  # frames that go to the moving scene's estimator at once,
MARGIN = (3, 8, 8)  # with this much around what moves in them
LEAST_POWER = 0.15  # of the noise's mean; a frequency or place with less is raised no further, or it would ring


@dataclass(frozen=True)
class Movie:
    """`fixed`, and `moving` wherever that needs too many components."""

    fixed: FixedScene
    moving: Estimator

    def __call__(self, noisy: Planes) -> Floats:
        estimate, shares = np.empty_like(noisy.samples), np.zeros(noisy.space, np.float32)
        for index, plane in enumerate(noisy.samples):
            estimate[index], moving = self.fixed(plane)
            np.maximum(shares, moving, out=shares)
        for core in _moving_regions(shares):
            outer = core.grown(MARGIN, noisy.space)
            matched = self.moving(Planes(np.ascontiguousarray(noisy.samples[:, *outer.spans])))
            part = estimate[:, *core.spans]
            part += shares[core.spans] * (matched[:, *core.within(outer)] - part)
        for plane, own in zip(noisy.samples, estimate, strict=True):
            frames, kept = lone_flashes(plane - own)
            own[frames] += kept
        return estimate


@dataclass(frozen=True)
class Prewhitened:
    """Filter each frame so that its noise becomes white and even, estimate, and undo the filter."""

    estimator: Estimator

    def __call__(self, noisy: Planes) -> Floats:
        if noisy.correlation is None:
            return self.estimator(noisy)
        estimate = self.estimator(Planes(whitened_frames(noisy)))
        return _filtered(estimate, np.reciprocal(_whitening_gains(noisy))) * _levels(noisy)


def whitened_frames(noisy: Planes) -> Floats:
    """The samples, filtered so that their noise is white, and as strong in one place as in another."""
    if noisy.correlation is None:
        return noisy.samples
    return _filtered(noisy.samples / _levels(noisy), _whitening_gains(noisy))


def _levels(noisy: Planes) -> Floats:
    """(channels, 1, rows, columns), as a multiple of the typical level."""
    typical = np.sqrt(noisy.variances(), dtype=np.float32)[:, None, None, None]
    return np.maximum(noisy.levels()[:, :1] / typical, LEAST_POWER**0.5)


def _whitening_gains(noisy: Planes) -> Floats:
    """(channels, 1, rows, columns) for a frame's cosine transform."""
    assert noisy.correlation is not None
    power = noisy.correlation[:, noisy.correlation.shape[1] // 2, None]
    rows, columns = (
        np.cos(np.pi * np.outer(np.arange(length) / length, np.arange(lags) - lags // 2))
        for length, lags in zip(noisy.space[1:], power.shape[2:], strict=True)
    )
    return np.maximum(rows @ power @ columns.T, LEAST_POWER).astype(np.float32) ** -0.5


def _filtered(planes: Floats, gains: Floats) -> Floats:
    return idctn(dctn(planes, axes=(2, 3)) * gains, axes=(2, 3), overwrite_x=True)


def _moving_regions(shares: Floats) -> Iterator[Region]:
    """For each stretch of time, the box around whatever moves in it."""
    for stretch in tiles_touching(Region((), (0, 0, 0), shares.shape), (STRETCH, *shares.shape[1:]), shares.shape):
        if (places := np.argwhere(shares[stretch.spans]) + stretch.start).size:
            yield Region((), tuple(places.min(axis=0).tolist()), tuple((places.max(axis=0) + 1).tolist()))
