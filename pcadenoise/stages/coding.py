"""Stages that make the compressed file."""

import re
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pcadenoise.core.containers import stored_form
from pcadenoise.core.data import Data
from pcadenoise.core.errors import OptionError, check_count, check_number
from pcadenoise.core.samples import fill_gaps
from pcadenoise.core.tiles import Tiled
from pcadenoise.pipeline import Run, Stage

if TYPE_CHECKING:
    from pcadenoise.codec.rate.compressor import Compressed, Compressor

MOST_PSNR = 400
SIZE_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12, "ki": 2**10, "mi": 2**20, "gi": 2**30}


@dataclass(frozen=True)
class Quantise(Stage):
    """Quantise the basis and the scores, as coarsely as costs 1 dB beyond the projection.

    Examples
    --------
    >>> steps = [pca.stages.Patches(4), pca.stages.Fit(), pca.stages.Truncate(3), pca.stages.Quantise()]
    >>> pca.Pipeline(steps).run(np.tri(32)).scores.shape
    (8, 8, 3)
    """

    def __call__(self, run: Run) -> Run:
        from pcadenoise.codec.rate.projection import Projection, compress_projection

        basis, k = run.basis, run.scores.channels
        mean, scale = run.scaling if run.has("scaling") else (np.zeros(1), np.ones(1))
        patches = run.scores.map(
            lambda block: basis.expand(block) * scale + mean, channels=len(basis.mean), dtype=float
        )
        vectors = basis.components[:k] * scale
        weights = np.sqrt(basis.eigenvalues[:k]) * np.linalg.norm(vectors, axis=1)
        projection = Projection(run.grid, patches, vectors, basis.mean * scale + mean, weights)
        compressed = compress_projection(_compressor(run), projection)
        decoded = run.grid.split(_decoded(run, compressed).map(partial(fill_gaps, summary=run.summary)))
        scores = decoded.map(lambda block: basis.project((block - mean) / scale, k), channels=k, dtype=float)
        return run.replace(scores=scores, quantised=compressed, measures=run.measures)  # they are of the projection


@dataclass(frozen=True)
class Encode(Stage):
    """Make the .pcaz file: at the rate given; else of the scores, or at the default rate.

    Parameters
    ----------
    psnr, size, max_error, within_noise, quality : optional
        At most one, as in `pcadenoise.compress`. `within_noise` needs an earlier `EstimateNoise`.

    Examples
    --------
    >>> run = pca.Pipeline([pca.stages.Encode(max_error=0)]).run(np.eye(32))
    >>> run.measures["bytes"] == len(run.encoded.to_bytes())
    True
    """

    psnr: float | None = None
    size: int | str | None = None
    max_error: float | None = None
    within_noise: float | None = None
    quality: float | None = None

    def __post_init__(self) -> None:
        check_one_rate(**vars(self))
        if self.psnr is not None:
            check_number("psnr, in dB,", self.psnr, 0, MOST_PSNR)
        if self.max_error is not None:
            check_number("max_error", self.max_error)
        if self.within_noise is not None:
            check_number("within_noise, a share of the noise,", self.within_noise, 0, 1)
        if self.quality is not None:
            check_number("quality", self.quality, 0, 100)
        if self.size is not None:
            parse_size(self.size)

    def __call__(self, run: Run) -> Run:
        run = run.continued() if run.is_denoised else run
        compressed = self._compressed(run)
        size, raw = compressed.encoded.size, int(np.prod(run.source.shape)) * run.source.dtype.itemsize
        run = run.replace(encoded=compressed.encoded, result=_decoded(run, compressed))
        return run.measured(bytes=size, ratio=raw / size, **compressed.errors.measures(run.summary.peak))

    def _compressed(self, run: Run) -> "Compressed":
        from pcadenoise.codec.rate.photos import compress_at_quality, compress_at_size, compress_by_default
        from pcadenoise.codec.tiles.tolerance import Tolerance

        if self.psnr is not None:
            return _compressor(run).at_psnr(float(self.psnr))
        if self.size is not None:
            return compress_at_size(_compressor(run), parse_size(self.size))
        if self.quality is not None:
            return compress_at_quality(_compressor(run), float(self.quality))
        if self.max_error is not None:
            return _compressor(run).within(float(self.max_error))
        if self.within_noise is not None:
            tolerance = Tolerance(float(self.within_noise), run.noise.brightness, run.noise.levels)
            return _compressor(run).within_noise(tolerance)
        if not run.has("basis"):
            return compress_by_default(_compressor(run))
        return (run if run.has("quantised") else Quantise()(run)).quantised


def check_one_rate(**rates: object) -> None:
    """Refuse more than one of the options that set the rate."""
    if len(given := [name for name, value in rates.items() if value is not None]) > 1:
        raise OptionError(f"{' and '.join(given)} each set the rate; give only one")


def parse_size(size: float | str) -> int:
    """Bytes, from a number or from text such as `200k` (200,000), `1.5MB` or `64KiB`."""
    if isinstance(size, str):
        match = re.fullmatch(r"(\d{1,15}(?:\.\d*)?|\.\d+) ?([a-z]*?)b?", size.strip().lower().replace("_", ""))
        if not match or match[2] not in SIZE_UNITS:
            raise OptionError(f"size must be a number of bytes, such as 20000, 200k or 1.5M, not {size!r}")
        size = int(float(match[1]) * SIZE_UNITS[match[2]] + 1e-6)
    elif isinstance(size, float) and size.is_integer():
        size = int(size)
    check_count("size, in bytes,", size)
    return int(size)


def _compressor(run: Run) -> "Compressor":
    from pcadenoise.codec.rate.compressor import Compressor

    return Compressor(stored_form(run.given, run.source), isinstance(run.given, Data), run.data, run.alpha)


def _decoded(run: Run, compressed: "Compressed") -> Tiled:
    decoded = compressed.encoded.decoded()
    return decoded if run.alpha is None else decoded.map(lambda block: block[..., :-1], channels=run.data.channels)
