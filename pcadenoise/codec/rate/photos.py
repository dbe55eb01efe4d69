"""What counts as a photo, and the rates that depend on it."""

from dataclasses import replace

import numpy as np

from pcadenoise.codec.rate.compressor import Compressed, Compressor
from pcadenoise.codec.tiles.exact import flat_share
from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import OptionError
from pcadenoise.core.moments import Moments

PSNR = 40
SPREAD_SHARE = 0.1  # of a channel's standard deviation: the most error that a dim or faint photo gets
# Steps in 255ths of white: qualities 50, 70 and 90 give a typical photo a SSIMULACRA 2 near 70, 80 and 90.
QUALITIES, STEPS = (0, 25, 50, 70, 80, 90, 100), (70, 34, 18, 10, 6, 2.8, 0.8)
INSTRUMENT_KEYS = {"imagej", "ome", "envi", "palette"}  # metadata of pictures whose numbers mean something
FEW_VALUES = 32
FLAT = 0.9  # the share of positions that equal their neighbour in labels and drawings
LEAST_CORRELATION = 0.3  # between two channels' changes; a scene's light moves them together, separate dyes do not
LAG = 4  # pixels; over so many, the scene changes more than its noise does


def compress_by_default(compressor: Compressor) -> Compressed:
    """An 8-bit colour photo at 40 dB, and everything else exactly."""
    if not is_photo(compressor):
        return compressor.lossless()
    moments = compressor.data.reduce(lambda block: Moments.of(_some(block)), Moments.merge)
    # The margin covers the doubt in a standard deviation that is measured on some of the pixels.
    return compressor.at_psnr(PSNR, 0.9 * SPREAD_SHARE**2 * moments.covariance().diagonal())


def compress_at_quality(compressor: Compressor, quality: float) -> Compressed:
    if len(compressor.data.space) != 2 or compressor.data.channels not in (1, 3):
        raise OptionError("quality is for grey or colour pictures; for other data give psnr, size or within_noise")
    step = 2 ** float(np.interp(quality, QUALITIES, np.log2(STEPS))) / 255
    return replace(compressor, by_looks=True).at_step(step, "quality", f"{quality:g}")


def compress_at_size(compressor: Compressor, budget: int) -> Compressed:
    return replace(compressor, by_looks=is_photo(compressor)).at_size(budget)


def is_photo(compressor: Compressor) -> bool:
    """Whether the data are one 8-bit colour picture of a scene, rather than labels, a drawing or a measurement."""
    source, data = compressor.source, compressor.data
    is_colour = data.dtype == np.uint8 and "S" in source.axes and data.channels == 3 and len(data.shape) == 3
    if not is_colour or INSTRUMENT_KEYS & source.metadata.keys() or source.no_data is not None or data.space[1] <= LAG:
        return False
    counts, flat, products, colourful = data.reduce(_survey, lambda one, other: tuple(map(np.add, one, other)))
    if not colourful or not products.diagonal().all() or np.count_nonzero(counts) <= FEW_VALUES:
        return False
    correlations = products / np.sqrt(np.outer(products.diagonal(), products.diagonal())) - np.eye(3)
    return bool(flat < FLAT * np.prod(data.space) and correlations.max() >= LEAST_CORRELATION)


def _some(block: Array) -> Array:
    pixels = block.reshape(-1, 3)
    return pixels[:: len(pixels) // 2**14 | 1].astype(float)


def _survey(block: Array) -> tuple[Array, ...]:
    """Sums over some pixels: each value's count, the flat positions, the changes' products, and those with colour."""
    pixels, changes = _some(block), _some(block[:, LAG:]) - _some(block[:, :-LAG])
    counts, flat = np.bincount(pixels.astype(int).ravel(), minlength=256), flat_share(block) * block.size / 3
    return counts, np.array(flat), changes.T @ changes, np.array(np.count_nonzero(np.diff(pixels)))
