"""The rate that data get when none is asked for."""

import numpy as np

from pcadenoise.codec.rate.compressor import Compressed, Compressor
from pcadenoise.codec.tiles.exact import flat_share
from pcadenoise.core.arrays import Array
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS

PSNR = 40
NOISE_SHARE = 0.5  # of a channel's noise, as root mean square error: it adds 12% to the noise
FEW_VALUES = 32
FLAT = 0.9  # the share of samples that equal their neighbour in labels, however many there are


def compress_by_default(compressor: Compressor) -> Compressed:
    """Labels exactly, 8-bit pictures at 40 dB, and measurements well within their own noise."""
    data = compressor.data
    if "palette" in compressor.source.metadata or not compressor.can_be_lossy or _are_labels(compressor):
        return compressor.lossless()
    is_stack = len(data.space) == 3 and "S" not in compressor.source.axes
    if data.dtype == np.uint8 and len(data.space) > 1 and data.channels <= MAX_PICTURE_CHANNELS and not is_stack:
        return compressor.at_psnr(PSNR)
    from pcadenoise.noise.white import white_levels

    spans = np.maximum(data.summary.high - data.summary.low, 0)
    return compressor.at_noise(np.minimum(spans * 10 ** (-PSNR / 20), NOISE_SHARE * white_levels(data)))


def _are_labels(compressor: Compressor) -> bool:
    def survey(block: Array) -> tuple[Array, float, int]:
        values = np.unique(block.flat[:: block.size // 4096 | 1])
        values = np.unique(block) if len(values) <= FEW_VALUES else values
        return values[: FEW_VALUES + 1], flat_share(block) * block.size, block.size

    def merge(one: tuple[Array, float, int], other: tuple[Array, float, int]) -> tuple[Array, float, int]:
        return np.union1d(one[0], other[0])[: FEW_VALUES + 1], one[1] + other[1], one[2] + other[2]

    values, flat, count = compressor.data.reduce(survey, merge)
    return len(values) <= FEW_VALUES or flat >= FLAT * count
