"""PCA across channels, which gathers the detail into a few planes before patches are taken."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.basis import Basis, eigen
from pcadenoise.core.rank import marchenko_pastur_edge
from pcadenoise.denoising.combinations import Each
from pcadenoise.denoising.engine import LARGEST
from pcadenoise.denoising.estimators import Estimator, Threshold
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.planes import Planes

DETAIL_STEP = 4  # differences over this distance show detail above the noise, and hide broad areas of colour
FAINT_COMPONENTS = 3  # sought below the noise edge; more bring in as much noise as signal
BLUR = (9, 3)  # bands, and samples along each axis of space: lifts smooth, faint components out of the noise
SPECTRUM_PATCH = 24  # bands
MOST_ERROR = 4.0  # deviations; a larger correction to the mean would be round-off, not noise
DOUBT = 1.3  # times the level of noise that is not white, since each component of noise that is kept costs dearly
ODDNESS = 4.0  # deviations by which a spectrum's remainder must exceed the noise for some of it to be kept


@dataclass(frozen=True)
class Rotate:
    """Estimate the principal components of the channels' detail: for a photo, brightness and two kinds of colour.

    Correlated noise ties each channel to a spectrum of its own, so then the channels are taken as they come. Each
    keeps its total, which skewed noise such as sparse counts would otherwise move by a few percent.
    """

    estimator: Estimator

    def __call__(self, noisy: Planes) -> Floats:
        rows = noisy.samples.reshape(len(noisy), -1)
        if len(noisy) == 1 or noisy.correlation is not None:
            estimate = self.estimator(noisy).reshape(rows.shape)
        else:
            components = detail_components(noisy.samples)
            estimate = components.T @ _estimate(self.estimator, components @ rows, noisy)
        return (estimate + (rows - estimate).mean(axis=1, keepdims=True)).reshape(noisy.samples.shape)


@dataclass(frozen=True)
class Subspace:
    """For many bands: estimate only the few components that hold signal.

    The eigenvectors of noisy spectra are noisy too. So they are fitted again, to scores that have been cleaned,
    and are then themselves denoised as signals.
    """

    estimator: Estimator

    def __call__(self, noisy: Planes) -> Floats:
        if noisy.correlation is not None and not np.allclose(noisy.correlation, noisy.correlation[0]):
            return self.estimator(noisy)  # bands whose noise differs in kind cannot be mixed
        levels, alike = _levels_and_overlap(noisy)
        spectra = noisy.samples.reshape(len(noisy), -1)
        mean = (spectra.mean(axis=1) - _error_of_mean(noisy))[:, None]
        rows = spectra - mean
        even = rows if noisy.correlation is None else rows / levels
        scores = _estimate(self.estimator, _first_components(even, noisy, alike) @ rows, noisy)
        components = _orthonormal(_clean_spectra(_orthonormal(scores / levels) @ even.T / alike**0.5))
        scores = components @ rows
        remainder = rows - components.T @ scores
        kept = remainder * _odd_share(remainder, levels)
        return (components.T @ _estimate(self.estimator, scores, noisy) + kept + mean).reshape(noisy.samples.shape)


def detail_components(samples: Floats) -> Floats:
    """The principal components (rows) of the channels' detail, for (channels, *space) samples."""
    some = samples[:, *(slice(None, None, DETAIL_STEP) for _ in samples.shape[1:])].astype(float)
    detail = np.hstack([np.diff(some, axis=axis).reshape(len(some), -1) for axis in range(1, some.ndim)])
    return eigen(detail @ detail.T)[0].astype(np.float32)


def _estimate(estimator: Estimator, scores: Floats, noisy: Planes) -> Floats:
    """(components, positions) scores, estimated as planes."""
    planes = replace(noisy[: len(scores)], samples=scores.reshape(-1, *noisy.space), pilot=None)
    return estimator(planes).reshape(scores.shape)


def _levels_and_overlap(noisy: Planes) -> tuple[Floats, float]:
    """The most that the noise's level may be at each position, and how many positions' noise counts as one."""
    if noisy.correlation is None:
        return np.ones(1, np.float32), 1
    return DOUBT * noisy[:1].levels().ravel(), float(np.square(noisy.correlation[0]).sum())


def _first_components(rows: Floats, noisy: Planes, alike: float) -> Floats:
    """The components of (bands, positions) rows that are above the noise edge, and a few faint ones."""
    from scipy.ndimage import uniform_filter

    basis = Basis.of_rows(rows.T)
    edge = marchenko_pastur_edge(len(rows), rows.shape[1] / alike)
    strong = basis.components[basis.eigenvalues > edge].astype(np.float32)
    rest = (rows - strong.T @ (strong @ rows)).reshape(noisy.samples.shape)
    blurred = uniform_filter(rest, BLUR[:1] + BLUR[1:] * len(noisy.space)).reshape(rows.shape)
    return _orthonormal(np.concatenate([strong, Basis.of_rows(blurred.T).components[:FAINT_COMPONENTS]]))


def _error_of_mean(noisy: Planes) -> Floats:
    """The noise in the mean spectrum, which counts where there are about as many bands as positions."""
    if noisy.profile is None:
        return np.zeros(len(noisy), np.float32)
    root = math.sqrt(math.prod(noisy.space))
    mean = np.clip(noisy.profile * root, -LARGEST, LARGEST).astype(np.float32)[None]
    return np.clip(mean - _clean_spectra(mean), -MOST_ERROR, MOST_ERROR)[0] / root


def _clean_spectra(spectra: Floats) -> Floats:
    """Denoise (count, bands) spectra whose noise has variance 1."""
    patch = min(SPECTRUM_PATCH, spectra.shape[1] // 4)
    return Each(Threshold((patch,), step=1, limit=3.0))(Planes(spectra))


def _orthonormal(rows: Array) -> Floats:
    return np.ascontiguousarray(np.linalg.qr(rows.T.astype(float))[0].T, np.float32)


def _odd_share(remainder: Floats, levels: Floats) -> Array:
    """How much to keep of each spectrum's remainder, so that a rare material survives though it has no component."""
    limit = (1 + ODDNESS * math.sqrt(2 / len(remainder))) * levels**2
    return 1 - limit / np.maximum(np.square(remainder).mean(axis=0), limit)
