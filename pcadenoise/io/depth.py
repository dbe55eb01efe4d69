"""Samples whose white is not their dtype's largest value.

`metadata["bits"]` is a file's depth where no dtype has it. Samples of 2 to 7 bits are widened to 8 on reading, and
deeper ones keep their stored values. In narrow range, which `metadata["cicp"]` declares, black is 16 and white 235.
"""

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.data import Data
from pcadenoise.io.slabs import slabs

NARROW_BLACK, NARROW_WHITE = 16, 235  # of 256, by ITU-T H.273


def stored_bits(data: Data) -> int | None:
    """The source's depth, if the samples can go back to it. They are read once, so they should be persisted."""
    bits, held = data.metadata.get("bits"), 8 * data.dtype.itemsize
    if not bits or data.dtype.kind != "u" or not held // 2 < max(bits, 7) < held:
        return None
    if bits < 8:
        fits = all(np.array_equal(widened(narrowed(block, bits), bits), block) for block in slabs(data.samples))
    else:  # overshoot at white is clipped, but samples that need two more bits have been rescaled
        fits = all(block.max() >> bits < 2 for block in slabs(data.samples))
    return bits if fits else None


def widened(block: Array, bits: int) -> Array:
    """Stored values stretched over their dtype's range."""
    top = 2**bits - 1
    return np.asarray(np.rint(block.clip(max=top) * (np.iinfo(block.dtype).max / top)).astype(block.dtype))


def narrowed(block: Array, bits: int) -> Array:
    """The values to store for samples as they were read."""
    top = 2**bits - 1
    return np.asarray(np.rint(block * np.float32(top / 255)).astype(np.uint8) if bits < 8 else block.clip(max=top))


def packed(rows: Array, bits: int) -> Array:
    """Each row as a run of bits, highest first, filled up to whole bytes."""
    as_bytes = rows.astype(rows.dtype.newbyteorder(">"), order="C").reshape(len(rows), -1, 1).view(np.uint8)
    return np.packbits(np.unpackbits(as_bytes, axis=-1)[..., -bits:].reshape(len(rows), -1), axis=-1)


def is_narrow_range(data: Data) -> bool:
    return data.metadata.get("cicp", b"")[3:] == b"\0" and data.dtype.kind == "u"


def in_full_range(block: Array, alpha: bool) -> Array:
    """Narrow-range samples for a format that cannot declare them. Channels are last."""
    top = np.iinfo(block.dtype).max
    shares = (block * np.float32(256 / (top + 1)) - NARROW_BLACK) / (NARROW_WHITE - NARROW_BLACK)
    full = np.rint(shares.clip(0, 1) * top).astype(block.dtype)
    if alpha:
        full[..., -1] = block[..., -1]
    return np.asarray(full)
