"""The residual's power beside the noise's, measured tile by tile: by place, by frequency and by brightness."""

import functools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.patches import extract
from pcadenoise.core.samples import Summary, fill_gaps, find_gaps
from pcadenoise.jobs.check.cells import Cells, ratio

if TYPE_CHECKING:
    from pcadenoise.noise.model import NoiseModel

BLOCKS = {1: (256,), 2: (16, 16), 3: (1, 16, 16)}  # by axes of space; 256 samples give a power to a tenth
BAND_EDGES = (0.25, 0.5, 0.75)  # of the highest frequency along an axis
BRIGHTNESS_BINS = 256
# Factors by which a model's power may well be low in a cell. A camera or JPEG leaves correlated noise far less even.
WHITE_MARGIN, CORRELATED_MARGIN = 1.25, 2.0


@dataclass(frozen=True, eq=False)
class Powers:
    """Sums over blocks, which merge. Those of channels are in units of each one's typical noise."""

    bands: Array  # (4, bands): the residual's power, the noise's, its variance by chance, and local excess
    quiet: Array  # (2, bands, channels): the noise that is left, and that there was, where no detail hides it
    spectra: Array  # (3, frequencies): the input's power, the residual's and the noise's
    levels: Array  # (4, shown channels, bins): the count, the brightness, the residual's power and the noise's

    def merge(self, other: "Powers") -> "Powers":
        return Powers(*(ours + theirs for ours, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True, eq=False)
class PowerMeter:
    """Measures tiles whose sides are multiples of `block`. `rounding` is the variance that the result's dtype adds."""

    model: "NoiseModel"
    summary: Summary
    block: Shape
    shown: Shape
    rounding: float

    @functools.cached_property
    def frequencies(self) -> Array:
        """Of each cosine of a block, as a share of the highest along an axis."""
        return np.sqrt(
            sum((axis / side) ** 2 for axis, side in zip(np.indices(self.block), self.block, strict=True))
        ).ravel()

    @property
    def margin(self) -> float:
        return WHITE_MARGIN if self.model.is_white else CORRELATED_MARGIN

    def __call__(self, noisy: Array, denoised: Array) -> tuple[Powers, Array]:
        """The tile's sums, and for each of its blocks the excess as a share of the noise."""
        gaps = find_gaps(noisy, self.summary.no_data) | ~np.isfinite(denoised)
        noisy = fill_gaps(noisy, self.summary).astype(float)
        denoised = np.where(gaps, noisy, denoised)
        is_whole: Array = np.all(~self._blocks(gaps), axis=1, keepdims=True)
        variances = self._blocks(self.model.variance(noisy, denoised)) * (is_whole / self._unit**2)
        # A block's mean is left out: a denoiser may move it on purpose, to undo clipping.
        signal, removed = (self._centred(each) * (is_whole / self._unit) for each in (noisy, noisy - denoised))
        levels = self._levels(self._blocks(denoised), removed, variances, is_whole)
        signal, removed = self._cosines(signal), self._cosines(removed)
        level = variances.mean(axis=1, keepdims=True)
        noise = level * self._noise_spectrum
        expected = noise + is_whole * self.rounding / self._unit**2
        spectra = np.stack([power.sum(axis=(0, 2)) for power in (signal**2, removed**2, expected)])
        # Power scatters more where few samples hold most of a block's noise.
        unevenness = ratio(np.mean(variances**2, axis=1, keepdims=True), level**2).clip(1)
        cells = Cells(
            before=self._bands @ signal**2,
            residual=self._bands @ removed**2,
            product=self._bands @ (signal * removed),
            noise=self._bands @ noise,
            expected=self._bands @ expected,
            chance=2 * self._redundancy * unevenness * (self._bands @ expected**2),
            product_chance=self._redundancy * (self._bands @ (expected * (signal - removed) ** 2)),
        )
        excess = cells.excess(self.margin)
        bands = np.stack(
            [*(each.sum(axis=(0, 2)) for each in (cells.residual, cells.expected, cells.chance)), excess.sum(axis=0)]
        )
        by_block = ratio(excess.sum(axis=1), cells.expected.sum(axis=(1, 2))).astype(np.float32)
        return Powers(bands, cells.quiet_noise(), spectra, levels), by_block.reshape(self._counts(noisy))

    @functools.cached_property
    def _unit(self) -> Array:
        """Each channel's typical noise. One that has none counts as the least noisy."""
        sigmas = self.model.sigmas
        return np.where(sigmas > 0, sigmas, min(sigmas[sigmas > 0], default=self.summary.span or 1))

    @functools.cached_property
    def _redundancy(self) -> float:
        """How many times more a sum over the channels scatters than if their noise were independent."""
        if (shares := self.model.unmixing) is None:
            return 1.0
        return float(np.sum((shares.T @ shares) ** 2)) / self.model.channels

    @functools.cached_property
    def _bands(self) -> Array:
        """(bands, cosines): which lie in each. The constant one lies in none."""
        band = np.where(self.frequencies > 0, np.digitize(self.frequencies, BAND_EDGES), -1)
        return np.equal.outer(np.arange(len(BAND_EDGES) + 1), band).astype(float)

    @functools.cached_property
    def _noise_spectrum(self) -> Array:
        """(cosines, channels): the power of noise whose variance is 1."""
        spectrum, unmixing = self.model.spectrum, self.model.unmixing
        if spectrum is None:
            return np.ones((math.prod(self.block), 1))
        spectrum = spectrum.reshape((1,) * (len(self.block) + 1 - spectrum.ndim) + spectrum.shape)
        for axis, side in enumerate(self.block):  # the mean over each cosine's share of the axis
            fine = spectrum.repeat(side, axis)
            spectrum = fine.reshape(*fine.shape[:axis], side, -1, *fine.shape[axis + 1 :]).mean(axis + 1)
        spectrum = spectrum.reshape(-1, self.model.channels)
        return spectrum if unmixing is None else spectrum @ unmixing**2

    def _counts(self, tile: Array) -> list[int]:
        return [extent // side for extent, side in zip(tile.shape, self.block, strict=False)]

    def _blocks(self, tile: Array) -> Array:
        """(*space, channels) → (blocks, samples, channels), less any strip too narrow for a block."""
        shape = (-1, math.prod(self.block), tile.shape[-1])
        return extract(tile, self.block, self.block).reshape(shape)

    def _centred(self, tile: Array) -> Array:
        blocks = self._blocks(tile)
        return blocks - blocks.mean(axis=1, keepdims=True)

    def _cosines(self, blocks: Array) -> Array:
        from scipy.fft import dctn

        boxes = blocks.reshape(len(blocks), *self.block, blocks.shape[-1])
        return dctn(boxes, axes=range(1, boxes.ndim - 1), norm="ortho").reshape(blocks.shape)

    def _levels(self, brightness: Array, removed: Array, variances: Array, is_whole: Array) -> Array:
        sums = []
        for channel in self.shown:
            low, high, kept = self.summary.low[channel], self.summary.high[channel], is_whole[:, 0, channel]
            values, misses, noise = (blocks[kept, :, channel].ravel() for blocks in (brightness, removed, variances))
            bins = ((values - low) / (high - low or 1) * BRIGHTNESS_BINS).clip(0, BRIGHTNESS_BINS - 1).astype(int)
            square = self._unit[channel] ** 2
            sums.append(
                [
                    np.bincount(bins, each, BRIGHTNESS_BINS)
                    for each in (None, values, square * misses**2, square * noise)
                ]
            )
        return np.swapaxes(sums, 0, 1)
