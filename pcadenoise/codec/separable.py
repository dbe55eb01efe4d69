"""A tile on a separable basis: principal components across the channels, then bases along rows and columns."""

import math
from collections.abc import Callable

import numpy as np

from pcadenoise.codec.components import Components, as_integers, change_basis, mix, reflect
from pcadenoise.codec.planes import Analysis, Quantised, read_fields, read_planes
from pcadenoise.codec.scale import LARGEST_CODE, code_of, step_of
from pcadenoise.codec.stacking import Stacking
from pcadenoise.codec.stream import Stream
from pcadenoise.codec.wire import Reader, numbers
from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.basis import eigen

MOST_VECTORS = 256

# The encoder's tuning.
FITTED_VALUES = 2**16  # at least; and four vectors for each plane
SMOOTH_SHARE = 0.02  # bits go on detail, so the covariance is of neighbours' differences, plus this much of the values'
ERROR = 0.3  # the quantiser's mean squared error, in steps
PATIENCE = 4  # vectors that may fail to pay before no more are tried


class SeparableEncoder:
    """Values (planes, rows, columns), analysed for steps near `step`."""

    def __init__(self, values: Array, across: Shape, step: float) -> None:
        flat, self.step = values.reshape(len(values), -1), step
        self._components = _learn_components(flat, across, step)
        mean = self._components.coordinates(flat.mean(axis=1))
        self._mean_code = code_of(max(2 * step / math.sqrt(min(flat.shape[1], 2**14)), np.abs(mean).max() / 2**22))
        self._mean = np.rint(mean / step_of(self._mean_code))
        self._vectors, self._centre = self._components.vectors(len(flat), self._mean * step_of(self._mean_code))
        planes = (self._vectors / np.float32(step)) @ (flat - self._centre[:, None])
        self._analysis = Analysis(planes.reshape(values.shape))

    def encode(self, code: int, smooth: bool = True) -> tuple[Array, Callable[[], bytes]]:
        """The values (planes, positions) that the tile decodes to at this step, and what makes its bytes."""
        quantised = self._analysis.quantise(self.step / step_of(code), smooth)

        def to_bytes() -> bytes:
            stream = Stream()
            stream.write_table(self._components.integers)
            stream.write_table(self._mean[None])
            quantised.write(stream)
            fields = numbers(code, self._mean_code, len(self._components.integers))
            return fields + quantised.fields() + stream.finish()

        return expand(quantised, code, self._vectors, self._centre), to_bytes


def decode_separable(reader: Reader, stacking: Stacking) -> Array:
    count, height, width = stacking.planes
    code, mean_code = reader.number(LARGEST_CODE), reader.number(LARGEST_CODE)
    stored, fields = reader.number(min(count, MOST_VECTORS)), read_fields(reader, height, width)
    stream = Stream(reader.rest())
    components = Components.checked(stacking.across, stream.read_table(stored, count))
    vectors, centre = components.vectors(count, stream.read_table(1, count)[0] * step_of(mean_code))
    return expand(read_planes(stream, *fields, count), code, vectors, centre)


def expand(quantised: Quantised, code: int, vectors: Array, centre: Array) -> Array:
    """(length, positions): the mean plus each vector times its plane of scores."""
    amounts = quantised.values.reshape(-1, math.prod(quantised.geometry.shape))
    values = mix(vectors[quantised.used] * np.float32(step_of(code)), amounts)
    values += centre[:, None]
    return values


def _learn_components(flat: Array, across: Shape, step: float) -> Components:
    """As many of the top eigenvectors, each as finely, as save more bits than they cost."""
    length, positions = flat.shape
    if length == 1 or positions < 2:
        return Components(across, np.zeros((0, length), np.int32))
    stride = max(1, positions // max(FITTED_VALUES // length, 16 * length)) | 1
    sample = flat[:, 1::stride].astype(float)
    detail, sample = sample - flat[:, :-1:stride], sample - sample.mean(axis=1, keepdims=True)
    covariance = (detail @ detail.T / 2 + SMOOTH_SHARE * sample @ sample.T) / (sample.shape[1] * ERROR * step**2)
    to_cosines = change_basis(np.eye(length), across).astype(float)
    covariance = to_cosines @ covariance @ to_cosines.T
    directions, variances = eigen(covariance)
    directions, variances = directions[:MOST_VECTORS].T.copy(), variances + 1

    rows: list[Array] = []
    pivots: list[int] = []
    spent, totals = 0.0, [_score_bits(covariance, positions)]
    while len(rows) < min(length - 1, MOST_VECTORS) and len(rows) - np.argmin(totals) < PATIENCE:
        # An error in a vector leaks its scores into the later planes, where they cost bits again.
        own, later = variances[len(rows)], variances[len(rows) + 1 :]
        resolution = math.sqrt(min(positions, 2**14) * np.mean((own - later) ** 2 / (own * later)) / 12)
        rows.append(as_integers(directions[:, len(rows)], resolution, pivots))
        pivots.append(int(np.abs(rows[-1]).argmax()))
        for columns in (directions, covariance, covariance.T):
            reflect(columns, rows[-1])
        spent += np.log2(1 + 3.5 * np.abs(rows[-1])).sum() + 0.3 * length
        totals.append(spent + _score_bits(covariance, positions))
    return Components(across, np.array(rows[: np.argmin(totals)], np.int32).reshape(-1, length))


def _score_bits(covariance: Array, positions: int) -> float:
    return positions / 2 * float(np.log2(1 + covariance.diagonal().clip(0)).sum())
