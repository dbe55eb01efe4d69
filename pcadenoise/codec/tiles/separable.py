"""A tile on a separable basis: principal components across the channels, then bases along rows and columns."""

import math
from collections.abc import Callable

import numpy as np

from pcadenoise.codec.entropy.stream import Stream, open_stream
from pcadenoise.codec.tiles.analysis import Analysis
from pcadenoise.codec.tiles.components import Components, as_integers, change_basis, mirror_of, mix
from pcadenoise.codec.tiles.planes import Quantised, Transform, read_planes, write_planes
from pcadenoise.codec.tiles.scale import code_field, code_of, read_code, step_of
from pcadenoise.codec.tiles.stacking import Stacking
from pcadenoise.codec.transform.bases import cosines
from pcadenoise.codec.transform.weighting import Weighting
from pcadenoise.codec.wire import Reader, numbers
from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.basis import eigen
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS

MOST_VECTORS = 256

# The encoder's tuning.
FITTED_VALUES = 2**16  # at least; and four vectors for each plane
SIGNAL_SHARE = 0.02  # bits go on detail, so the covariance is of neighbours' differences, plus this much of the values'
PICTURE_SHARE = 0.001  # the same among a few channels
PICTURE_LAG = 2  # a camera's finest detail has little colour, and says little about it
CUBE_SHARE = 0.7  # the same among many bands, whose weaker planes keep only their smooth part
ERROR = 0.1  # the quantiser's mean squared error, in steps
PATIENCE = 4  # vectors that may fail to pay before no more are tried


class SeparableEncoder:
    """Values (planes, rows, columns), analysed for steps near `step`."""

    def __init__(self, values: Array, across: Shape, step: float, weighting: Weighting | None = None) -> None:
        if weighting:
            values = np.tensordot(np.linalg.inv(_to_channels(weighting, len(values))), values, (0, 0))
        flat, self.step = values.reshape(len(values), -1), step
        self._components, self._among_samples = _learn_components(values, across, step)
        mean = self._components.coordinates(flat.mean(axis=1))
        self._mean_code = code_of(max(2 * step / math.sqrt(min(flat.shape[1], 2**14)), np.abs(mean).max() / 2**22))
        self._mean = np.rint(mean / step_of(self._mean_code))
        self._vectors, self._centre = _basis(self._components, self._among_samples, self._mean, self._mean_code)
        planes = (self._vectors / np.float32(step)) @ (flat - self._centre[:, None])
        self._analysis = Analysis(planes.reshape(values.shape), weighting)

    def encode(self, code: int, bit_cost: float) -> tuple[Array, Callable[[], bytes]]:
        """The values (planes, positions) that the tile decodes to at this step, and what makes its bytes."""
        quantised = self._analysis.quantise(self.step / step_of(code), bit_cost)
        transform, planes = quantised.transform, quantised.planes

        def to_bytes() -> bytes:
            stream = Stream()
            stream.write_table(self._components.integers)
            stream.write_table(self._mean[None])
            write_planes(stream, transform.geometry, planes)
            fields = (
                code_field(code)
                + code_field(self._mean_code)
                + numbers(2 * len(self._components.integers) + self._among_samples)
            )
            return fields + transform.fields() + stream.finish()

        return expand(quantised, code, self._vectors, self._centre), to_bytes


def decode_separable(reader: Reader, stacking: Stacking, weighting: Weighting | None = None) -> Array:
    count, height, width = stacking.planes
    code, mean_code = read_code(reader), read_code(reader)
    stored, among_samples = divmod(reader.number(2 * min(count, MOST_VECTORS) + 1), 2)
    transform = Transform.read(reader, height, width, weighting)
    stream = open_stream(reader)
    components = Components.checked(stacking.across, stream.read_table(stored, count))
    vectors, centre = _basis(components, bool(among_samples), stream.read_table(1, count)[0], mean_code)
    return expand(read_planes(stream, transform, count), code, vectors, centre)


def expand(quantised: Quantised, code: int, vectors: Array, centre: Array) -> Array:
    """(length, positions): the mean plus each vector times its plane of scores."""
    if weighting := quantised.transform.weighting:
        to_channels = _to_channels(weighting, len(centre))
        vectors, centre = mix(vectors.T, to_channels), mix(centre[:, None], to_channels)[0]
    amounts = quantised.values.reshape(-1, math.prod(quantised.transform.geometry.shape))
    values = mix(vectors[quantised.used] * np.float32(step_of(code)), amounts)
    values += centre[:, None]
    return values


def _to_channels(weighting: Weighting, count: int) -> Array:
    """The same as the weighting's, but so that the cosines, which a basis starts as, are its opponent colours."""
    return mix(cosines(count), weighting.to_channels(count))


def _basis(components: Components, among_samples: bool, mean: Array, mean_code: int) -> tuple[Array, Array]:
    vectors, centre = components.vectors(len(mean), mean * step_of(mean_code))
    return components.among_samples().vectors(len(mean), mean)[0] if among_samples else vectors, centre


def _learn_components(values: Array, across: Shape, step: float) -> tuple[Components, bool]:
    """As many top eigenvectors, each as finely, as save more bits than they cost; and whether samples complete them."""
    flat = values.reshape(len(values), -1)
    length, positions = flat.shape
    if length == 1 or positions < 2:
        return Components(across, np.zeros((0, length), np.int32)), False
    in_samples, to_cosines = (
        _covariance(flat, values.shape[1] == 1) / (ERROR * step**2),
        change_basis(np.eye(length), across).astype(float),
    )
    vectors, variances = eigen(in_samples)
    covariance, directions = to_cosines @ in_samples @ to_cosines.T, to_cosines @ vectors[:MOST_VECTORS].T

    def score_bits(diagonal: Array) -> float:
        return positions / 2 * float(np.log2(1 + diagonal.clip(0)).sum())

    rows: list[Array] = []
    pivots: list[int] = []
    spent, left_over = 0.0, in_samples.diagonal()
    totals = [(score_bits(covariance.diagonal()), score_bits(left_over))]
    while (count := len(rows)) < min(length - 1, MOST_VECTORS) and count - np.argmin(totals) // 2 < PATIENCE:
        # An error in a vector leaks its scores into the later planes, where they cost bits again.
        own, later = variances[count] + 1, variances[count + 1 :] + 1
        resolution = math.sqrt(min(positions, 2**14) * np.mean((own - later) ** 2 / (own * later)) / 12)
        rows.append(as_integers(directions[:, count], resolution, pivots))
        pivots.append(int(np.abs(rows[-1]).argmax()))
        mirror, size = mirror_of(rows[-1])
        for columns in (directions, covariance, covariance.T):
            columns -= mirror[:, None] * (mirror @ columns / size)
        spent += np.log2(1 + 3.5 * np.abs(rows[-1])).sum() + 0.3 * length
        left_over = left_over - variances[count] * vectors[count] ** 2
        taken, rest = covariance.diagonal()[pivots], np.delete(covariance.diagonal(), pivots)
        per_sample = left_over * (rest.mean() / max(left_over.mean(), 1e-30))
        among_samples = score_bits(taken) + score_bits(per_sample) * len(rest) / length
        totals.append((spent + score_bits(covariance.diagonal()), spent + among_samples))
    count, among_samples = divmod(int(np.argmin(totals)), 2)
    return Components(across, np.array(rows[:count], np.int32).reshape(-1, length)), bool(among_samples)


def _covariance(flat: Array, is_signal: bool) -> Array:
    """Bits go on detail, so it is mostly that of the differences between neighbours."""
    length, positions = flat.shape
    stride = positions // max(FITTED_VALUES // length, 64 * length) | 1
    is_picture = length <= MAX_PICTURE_CHANNELS and not is_signal and positions > PICTURE_LAG
    lag = PICTURE_LAG if is_picture else 1
    sample = flat[:, lag::stride].astype(float)
    detail, sample = sample - flat[:, :-lag:stride], sample - sample.mean(axis=1, keepdims=True)
    if is_picture:
        # Bits follow the logarithm of a score, so a few strong edges must not decide.
        energies = np.einsum("ij,ij->j", detail, detail)
        detail *= (1.3 * energies.mean() / (energies + 0.3 * energies.mean() + 1e-300)) ** 0.25
    share = SIGNAL_SHARE if is_signal else PICTURE_SHARE if is_picture else CUBE_SHARE
    return (detail @ detail.T / 2 + share * sample @ sample.T) / sample.shape[1]
