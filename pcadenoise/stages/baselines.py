"""scikit-image's denoisers as stages, to compare against. Each needs `run.noise`."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import check_number
from pcadenoise.core.samples import fill_gaps
from pcadenoise.core.tiles import Window
from pcadenoise.pipeline import Run, Stage
from pcadenoise.stages.denoising import with_noise_known

# By the number of axes, in units of sigma. The cut-offs and weights are near the best for PSNR on ordinary data.
NON_LOCAL_SETTINGS = {1: (11, 20, 1.1), 2: (5, 6, 0.7), 3: (3, 3, 0.4)}  # patch side, search distance, cut-off h
VARIATION_WEIGHTS = {1: 2.0, 2: 0.7, 3: 0.45}


@dataclass(frozen=True)
class Baseline(Stage):
    """Denoise each item whole, in units of the noise. `strength` scales the default setting."""

    strength: float = 1.0

    def __post_init__(self) -> None:
        check_number("strength", self.strength)

    def __call__(self, run: Run) -> Run:
        run = with_noise_known(run)
        data, sigma = run.visible, run.noise.sigma
        if not sigma or not self.strength:
            return run.replace(result=run.data)
        summary = data.summary

        def denoised(_: Window, block: Array) -> Array:
            scaled = (fill_gaps(block, summary) - summary.middle) / sigma
            cleaned = self.denoise(scaled.astype(np.float32)).reshape(block.shape)
            return cleaned.astype(float) * sigma + summary.middle

        run = run.with_result(data.retiled(data.space).map_tiles(denoised, dtype=float))
        return run.replace(result=run.result.persist())

    @abstractmethod
    def denoise(self, block: Array) -> Array:
        """Denoise (*space, channels), whose noise has a standard deviation of 1."""


@dataclass(frozen=True)
class NonLocalMeans(Baseline):
    """Denoise with scikit-image's non-local means.

    Parameters
    ----------
    strength : float
        Scales the default setting.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(0, 10, (32, 32))
    >>> run = pca.Pipeline([pca.stages.EstimateNoise(sigma=10), pca.stages.NonLocalMeans()]).run(noise)
    >>> bool(run.output().std() < 5)
    True
    """

    def denoise(self, block: Array) -> Array:
        from skimage.restoration import denoise_nl_means

        side, reach, cut_off = NON_LOCAL_SETTINGS[block.ndim - 1]
        # It takes no signals, so one becomes a picture of one row, which the fast mode would pad to dozens.
        is_signal = block.ndim == 2
        rows, cut_off = block[None] if is_signal else block, cut_off * self.strength
        return denoise_nl_means(rows, side, reach, cut_off, fast_mode=not is_signal, sigma=1, channel_axis=-1)


@dataclass(frozen=True)
class Wavelet(Baseline):
    """Denoise with scikit-image's BayesShrink wavelet thresholding.

    Parameters
    ----------
    strength : float
        Scales the default setting.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(0, 10, (32, 32))
    >>> run = pca.Pipeline([pca.stages.EstimateNoise(sigma=10), pca.stages.Wavelet()]).run(noise)
    >>> bool(run.output().std() < 5)
    True
    """

    def denoise(self, block: Array) -> Array:
        from scipy.fft import dct, idct
        from skimage.restoration import denoise_wavelet

        # Across RGB this gives luma and two chromas, as scikit-image advises, and leaves the noise's level as it is.
        planes = np.moveaxis(dct(block, norm="ortho"), -1, 0)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Level value of 1 is too high")  # an axis is shorter than the wavelet
            cleaned = [denoise_wavelet(plane, self.strength, "sym4") for plane in planes]
        return idct(np.stack(cleaned, axis=-1), norm="ortho")


@dataclass(frozen=True)
class TotalVariation(Baseline):
    """Denoise with scikit-image's total variation (Chambolle).

    Parameters
    ----------
    strength : float
        Scales the default setting.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(0, 10, (32, 32))
    >>> run = pca.Pipeline([pca.stages.EstimateNoise(sigma=10), pca.stages.TotalVariation()]).run(noise)
    >>> bool(run.output().std() < 5)
    True
    """

    def denoise(self, block: Array) -> Array:
        from skimage.restoration import denoise_tv_chambolle

        return denoise_tv_chambolle(block, weight=VARIATION_WEIGHTS[block.ndim - 1] * self.strength, channel_axis=-1)
