"""A moving scene: each patch is grouped with its likes in the frames around it (Arias and Morel 2018)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.fft import fftfreq, irfft2, rfft2, rfftfreq
from scipy.ndimage import uniform_filter

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.rank import marchenko_pastur_edge
from pcadenoise.denoising.canvas import Average
from pcadenoise.denoising.combinations import Each
from pcadenoise.denoising.estimators import Estimator
from pcadenoise.denoising.filters import Shrinkage, mix_groups
from pcadenoise.denoising.matrices import Floats, Indices
from pcadenoise.denoising.neighbours import find_neighbours
from pcadenoise.denoising.planes import Planes
from pcadenoise.denoising.weighing import Trial

TAPER = 2.0
EXCERPT = (12, 56, 56)  # gives a weight to within about 0.05
NEARLY_ALL = 0.9  # with this weight on the volume's estimator, matching would gain under 0.02 dB
BAND = 0.08  # cycles a pixel, at which frames are compared: above the shading, and below most of the noise
CLEAR_PEAK = 5.0  # deviations of the cross-correlation; a lower peak is chance, and the scene is taken to stand still


@dataclass(frozen=True)
class Match:
    """One pass, in which every `step`th patch is grouped with its nearest `size - 1` within `reach` of the track.

    Without a pilot it drops the components below `level` times the noise edge. With one it shrinks them by the pilot's
    eigenvalues against `level` times the noise (Herbreteau and Kervrann 2022). The first plane decides what is near.
    """

    patch: Shape
    reach: Shape
    size: int
    step: int
    level: float

    def __call__(self, noisy: Planes, track: Indices, pilot: Floats | None = None) -> Floats:
        patch = noisy.fit(self.patch)
        guide, length = noisy.samples if pilot is None else pilot, math.prod(patch)
        groups = find_neighbours(guide[:1], patch, self.size, self.step, self.reach, track)
        level, rule = self.level * length, Shrinkage()
        if pilot is None:
            level, rule = level * marchenko_pastur_edge(self.size, length), Shrinkage(4, 0.25)
        planes = []
        for index, plane in enumerate(noisy.samples[:, None]):
            average = Average(plane.shape, TAPER)
            mix_groups(plane, groups, level, rule, average.tally(patch), None if pilot is None else pilot[index, None])
            planes.append(average.planes())
        return np.concatenate(planes)


@dataclass(frozen=True)
class MovingScene:
    """`last`, whose pilot is `volume` with a `share` of `first`, if there is one.

    Matching recovers texture, and the volume's estimator is cleaner on smooth shapes. So all are blended, by weights
    that are found on an excerpt.
    """

    volume: Estimator
    last: Match
    first: Match | None = None
    share: float = 0.4

    def __call__(self, noisy: Planes) -> Floats:
        excerpt = _busiest_box(noisy.samples)
        trial = Trial.of(self._estimates, excerpt)
        if excerpt.shape == noisy.samples.shape:
            return trial.blend().reshape(excerpt.shape)
        weights = trial.weights[:, 0].astype(np.float32)
        if weights[0, 0] > NEARLY_ALL:
            return Each(self.volume)(noisy)
        return sum(map(np.multiply, weights.T[..., None, None, None], self._estimates(noisy)), np.zeros(1, np.float32))

    def _estimates(self, noisy: Planes) -> list[Floats]:
        track = np.rint(find_track(noisy.samples[0])).astype(np.intp)
        pilot = volume = Each(self.volume)(noisy)
        if self.first:
            pilot = volume + np.float32(self.share) * (self.first(noisy, track) - volume)
        return [volume, self.last(noisy, track, pilot)]


def find_track(frames: Floats) -> Array:
    """(frames, 2): how far most of the scene has moved since the first frame, by cross-correlation."""
    shape = frames.shape[1:]
    window = np.sqrt(np.outer(*map(np.hanning, shape))).astype(np.float32)
    spectra = rfft2((frames - frames.mean(axis=(1, 2), keepdims=True)) * window)
    squares = np.add.outer(fftfreq(shape[0]) ** 2, rfftfreq(shape[1]) ** 2).astype(np.float32) / BAND**2
    spectra *= squares / (1 + squares) ** 2
    surfaces = irfft2(spectra[1:] * spectra[:-1].conj(), shape)
    return np.cumsum([(0, 0), *map(_peak, surfaces)], axis=0)


def _busiest_box(planes: Floats) -> Floats:
    """The excerpt with the most detail, where most of the error lies; all of planes that are hardly larger."""
    space = planes.shape[1:]
    if math.prod(space) <= 2 * math.prod(EXCERPT):
        return planes
    frames, *sides = map(min, EXCERPT, space)
    middle = planes[:, (space[0] - frames) // 2 :][:, :frames]
    frame = middle[0, frames // 2]
    detail = uniform_filter(np.square(uniform_filter(frame, 3) - uniform_filter(frame, 7)), sides, mode="constant")
    centre = np.unravel_index(detail.argmax(), detail.shape)
    corner = np.clip(np.subtract(centre, np.array(sides) // 2), 0, np.subtract(frame.shape, sides))
    return np.ascontiguousarray(middle[:, :, *map(slice, corner, corner + sides)])


def _peak(surface: Floats) -> Array:
    """The place of a periodic surface's peak, to a fraction of a sample; 0 if it has no clear one."""
    if surface.max() <= CLEAR_PEAK * surface.std():
        return np.zeros(2)
    row, column = np.unravel_index(surface.argmax(), surface.shape)
    lines = ((surface[:, column], row), (surface[row], column))
    before, top, after = np.transpose([line.take([at - 1, at, at + 1], mode="wrap") for line, at in lines])
    fraction = (after - before) / np.maximum(2 * (2 * top - before - after), np.finfo(np.float32).tiny)
    half = np.array(surface.shape) // 2
    return np.add(half, (row, column)) % surface.shape - half + fraction
