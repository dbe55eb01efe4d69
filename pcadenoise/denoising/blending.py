"""Weigh estimates against each other, sample by sample, with weights that a small fitted network chooses.

The result is the estimates' mean, plus each of `COUNT` differences times a bounded weight. The differences say how
the estimates, the noisy samples and a few local averages depart from that mean, in units of the noise. The network
sees only those, and gives only the weights: where all agree it can change nothing.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.errors import OptionError
from pcadenoise.denoising.convolution import SQUARE, bordered
from pcadenoise.denoising.lanes import LANES, add_into, broadcast, lane_kernel, load, maximum, splat, store
from pcadenoise.denoising.matrices import Floats, Indices, transpose, workspace
from pcadenoise.denoising.network import load_network
from pcadenoise.denoising.planes import NOISE_FLOOR, Planes

COUNT = 8  # differences at each sample; the network takes 2×2 samples as one position
LARGEST = 4.0  # differences are squeezed below this, so that an edge of any contrast looks like one that was fitted
GAIN = 0.25  # from the network's outputs, within ±1 / GAIN, to the weights
INPUTS = 4 * COUNT + 4  # and the first plane's detail, which tells the other planes where the edges are
REACH = 3  # of the widest filter


@dataclass(frozen=True)
class FittedBlend:
    """A pass that weighs a picture's estimates. `name` is that of the weights, which suit certain passes only."""

    name: str

    def __call__(self, noisy: Planes, estimates: list[Floats]) -> Floats:
        if len(noisy.space) != 2 or not 0 < len(estimates) < COUNT:
            raise OptionError(f"a fitted blend takes a picture, after 1 to {COUNT - 1} estimates of it")
        network, levels = load_network(self.name), noise_levels(noisy)
        result = sum(estimates[1:], estimates[0]) / np.float32(len(estimates))
        mean = result.copy()
        for plane in range(len(noisy)):
            inputs = differences(noisy, estimates, mean, levels, plane)
            result[plane] += levels[plane] * _weigh(inputs, network(inputs))[*map(slice, noisy.space)]
        return result


def noise_levels(noisy: Planes) -> Floats:
    """The noise's standard deviation at each sample, shaped like the samples."""
    if noisy.local is None:
        variances = noisy.variances()[:, None, None]
    else:
        down, across = map(_interpolation, noisy.space, noisy.cells)
        variances = down @ noisy.local[..., noisy.local.shape[-2] // 2, noisy.local.shape[-1] // 2] @ across.T
    return np.broadcast_to(np.sqrt(variances + NOISE_FLOOR, dtype=np.float32), noisy.samples.shape)


def differences(noisy: Planes, estimates: list[Floats], mean: Floats, levels: Floats, plane: int) -> Floats:
    """The network's input for one plane: a picture of half the size, with `INPUTS` channels in use."""
    space = tuple(length + -length % (4 * SQUARE) for length in noisy.space)
    centre = mean[plane]
    departures = [source[plane] - centre for source in (noisy.samples, *estimates[1:])]
    guide = mean[0] * (levels[plane] / levels[0]).mean() if plane else np.zeros_like(centre)
    canvas = _extended([guide, centre, *departures], space, REACH)
    inputs = bordered(space[0] // 2, space[1] // 2, 3 * LANES)
    inputs.fill(0)
    scales = _extended([1 / levels[plane]], space, 0)[0]
    _fill(canvas.ravel(), _terms(canvas.shape), scales, *workspace(2, LANES, LANES), inputs)
    return inputs


class _Terms(NamedTuple):
    """Difference `i` is the sum of `factors` times the samples at `offsets`, over `bounds[i]:bounds[i + 1]`."""

    offsets: Indices
    factors: Floats
    bounds: Indices


@cache
def _filters(sources: int) -> Array:
    """(COUNT + 1, sources, side, side), on the guide, the mean, the residual and the other estimates' departures.

    The factors bring each difference to about unit size. Those at the end of the list give way to more estimates.
    """
    same, near, far = np.eye(7)[3], np.array([0, 0, 1, 2, 1, 0, 0]) / 4, np.array([1, 2, 3, 4, 3, 2, 1]) / 16
    bend, slope = 4 * (near - same), np.array([0, 0, -1, 0, 1, 0, 0])
    same_2d, near_2d, far_2d = (np.outer(taps, taps) for taps in (same, near, far))
    guide, mean, residual, *others = np.eye(sources)
    filters = [
        (residual, same_2d / 2),
        *((other, 3 * same_2d) for other in others),
        (mean, 2 * (near_2d - same_2d)),
        (mean, 2 * (far_2d - near_2d)),
        (mean, np.outer(bend, same) - np.outer(same, bend)),
        (mean, np.outer(slope, slope)),
        (residual, 2 * near_2d),
        (residual, 5 * far_2d),
        (residual, np.outer(slope, slope) / 4),
    ]
    return np.array([np.multiply.outer(*pair) for pair in (*filters[:COUNT], (guide, near_2d - same_2d))])


@lru_cache
def _terms(shape: Shape) -> _Terms:
    filters = _filters(shape[0])
    which, *places = np.nonzero(filters)
    bounds = np.searchsorted(which, np.arange(len(filters) + 1))
    return _Terms(np.ravel_multi_index(places, shape), filters[which, *places].astype(np.float32), bounds)


def _extended(planes: list[Floats], space: Shape, margin: int) -> Floats:
    """The planes, with their edges repeated to fill `space` and a margin around it."""
    rows, columns = planes[0].shape
    out = np.empty((len(planes), *(length + 2 * margin for length in space)), np.float32)
    bottom, right = margin + rows, margin + columns
    for index, plane in enumerate(planes):
        out[index, margin:bottom, margin:right] = plane
    out[:, :margin], out[:, bottom:] = out[:, margin, None], out[:, bottom - 1, None]
    out[..., :margin], out[..., right:] = out[..., margin, None], out[..., right - 1, None]
    return out


def _interpolation(length: int, cells: int) -> Floats:
    """(length, cells): linear, between the cells' centres."""
    places = np.clip((np.arange(length) + 0.5) * cells / length - 0.5, 0, cells - 1)
    return np.maximum(0, 1 - np.abs(places[:, None] - np.arange(cells))).astype(np.float32)


def _weigh(inputs: Floats, outputs: Floats) -> Floats:
    """The sum of the weighted differences, at full size."""
    np.clip(outputs, -1 / GAIN, 1 / GAIN, out=outputs)
    outputs *= inputs[..., : 4 * COUNT]
    sums = (outputs.reshape(-1, COUNT) @ np.full(COUNT, GAIN, np.float32)).reshape(*outputs.shape[:2], 2, 2)
    return sums[1:-1, 1:-1].swapaxes(1, 2).reshape(2 * (len(sums) - 2), -1)


@lane_kernel
def _fill(canvas: Floats, terms: _Terms, scales: Floats, by_kind: Floats, by_place: Floats, inputs: Floats) -> None:
    rows, columns = scales.shape
    for row in range(rows):
        for column in range(0, columns, LANES):
            start = row * (columns + 2 * REACH) + column
            for kind in range(COUNT + 1):
                value = splat(0)
                for term in range(terms.bounds[kind], terms.bounds[kind + 1]):
                    value += broadcast(terms.factors, term) * load(canvas, start + terms.offsets[np.uintp(term)])
                value = value * load(scales, (row, column))
                size = maximum(value, splat(0) - value)
                store(by_kind, (kind, 0), value / (splat(1) + size * splat(1 / LARGEST)))
            transpose(by_kind, by_place, COUNT + 1, LANES)
            for lane in range(LANES):
                down, across, corner = row // 2 + 1, (column + lane) // 2 + 1, row % 2 * 2 + lane % 2
                add_into(inputs, (down, across, corner * COUNT), load(by_place, (lane, 0)), COUNT)
                inputs[down, across, 4 * COUNT + corner] = by_place[lane, COUNT]
