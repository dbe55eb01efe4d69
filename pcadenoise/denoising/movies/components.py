"""Find the few ways in which small blocks of a fixed scene change over time.

All blocks are handled at once, as arrays (blocks, frames or pixels, components). Where a block has fewer components
than another, its last columns are zero.
"""

from functools import reduce

import numpy as np
from scipy.fft import dct
from scipy.ndimage import uniform_filter, uniform_filter1d

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.rank import marchenko_pastur_edge
from pcadenoise.denoising.matrices import Floats

# Smoothed copies in which faint components are sought: the frames that are averaged, and the cosines kept along each
# side. A copy has fewer dimensions, so its noise edge is lower, while a cell and its slow decay lose little.
COPIES = ((1, 7), (4, 7), (16, 4))
EDGE_MARGIN = 2.5  # in units of Tracy and Widom's law; noise passes the edge by more in under 1% of blocks
POWER_STEPS = 2  # from a start at the smooth components, these find the sharp ones that matter
ROTATION_STEPS = 8
NEGLIGIBLE = 1e-10  # of the top eigenvalue: round-off


def find_traces(blocks: Floats, shape: Shape, most: int) -> Floats:
    """Orthonormal time courses of up to `most` components of (blocks, frames, pixels) that noise cannot explain."""
    traces = _strong_traces(blocks, blocks @ low_cosines(shape, COPIES[0][1]), most)
    for span, cosines in COPIES:
        if blocks.shape[1] >= 4 * span:
            rest = blocks @ low_cosines(shape, cosines)
            rest -= traces @ (traces.mT @ rest)
            faint = _faint_traces(rest, span, most)
            faint -= traces @ (traces.mT @ faint)
            traces = _packed(np.concatenate([traces, orthonormal(faint)], axis=2), most)
    return traces


def localised(maps: Floats, shape: Shape) -> Floats:
    """The (blocks, pixels, components) maps, rotated so that each covers few pixels, as one cell does (varimax)."""
    smooth = uniform_filter(maps.reshape(len(maps), *shape, -1), (1, 3, 3, 1)).reshape(maps.shape)
    rotated = start = smooth / np.maximum(np.linalg.norm(maps, axis=1, keepdims=True), 1)
    for _ in range(ROTATION_STEPS):
        left, _, right = np.linalg.svd(start.mT @ (rotated * rotated * rotated))
        rotated = start @ (left @ right)
    return maps @ (left @ right) * rotated.any(axis=1, keepdims=True)


def orthonormal(columns: Floats) -> Floats:
    """The nearest orthonormal columns, so that each stays like what it was (Löwdin). Zero columns stay zero."""
    precise = columns.astype(float)
    values, vectors = np.linalg.eigh(precise.mT @ precise)
    scales = np.where(values > NEGLIGIBLE * values[:, -1:], values, np.inf) ** -0.5
    mixing = ((vectors * scales[:, None]) @ vectors.mT).astype(np.float32)
    return columns @ mixing * columns.any(axis=1, keepdims=True)


def low_cosines(shape: Shape, count: int) -> Floats:
    """(pixels, frequencies): the lowest `count` cosines along each side of a block."""
    return reduce(np.kron, (dct(np.eye(side, dtype=np.float32), norm="ortho")[:, :count] for side in shape))


def _strong_traces(blocks: Floats, smooth: Floats, most: int) -> Floats:
    """The top components of the blocks themselves, by subspace iteration."""
    traces = np.linalg.qr(smooth @ np.linalg.eigh(smooth.mT @ smooth)[1][..., -most:])[0]
    for _ in range(POWER_STEPS):
        traces = np.linalg.qr(blocks @ np.linalg.qr(blocks.mT @ traces)[0])[0]
    return _packed(traces @ _above_noise(blocks.mT @ traces, blocks.shape[1]), most)


def _faint_traces(rest: Floats, span: int, most: int) -> Floats:
    """The components that stand out of (blocks, frames, cosines) scores once `span` frames are averaged."""
    averaged = uniform_filter1d(rest, span, axis=1) if span > 1 else rest
    return averaged @ _packed(_above_noise(averaged[:, span // 2 :: span] * span**0.5, rest.shape[2]), most)


def _above_noise(rows: Floats, dimensions: int) -> Floats:
    """The eigenvectors of each set of rows, strongest first. Those that unit noise in `dimensions` could make are 0."""
    count, precise = rows.shape[1], rows.astype(float)
    values, vectors = np.linalg.eigh(precise.mT @ precise / count)
    scatter = (count**-0.5 + dimensions**-0.5) ** (1 / 3) / (count**0.5 + dimensions**0.5)  # Johnstone 2001
    is_signal = values > (1 + EDGE_MARGIN * scatter) * marchenko_pastur_edge(dimensions, count)
    return (vectors * is_signal[:, None])[..., ::-1].astype(np.float32)


def _packed(columns: Array, most: int) -> Floats:
    """Each block's first `most` columns that are not zero, in an array that is no wider than it has to be."""
    is_used = columns.any(axis=1, keepdims=True)
    width = np.clip(is_used.sum(axis=2).max(), 1, most)
    return np.take_along_axis(columns, np.argsort(~is_used, kind="stable")[..., :width], axis=2)
