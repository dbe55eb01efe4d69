"""Weigh estimates against each other, sample by sample, with weights that a small fitted network chooses.

The result is the pilot, plus each of `COUNT` differences times a bounded weight. The differences say how the other
estimates, the noisy samples and a few local averages depart from the pilot, in units of the noise. The network sees
only those, and gives only the weights: where all agree it can change nothing.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.compiled import uncounted_kernel
from pcadenoise.core.errors import OptionError
from pcadenoise.denoising.convolution import SQUARE, with_border
from pcadenoise.denoising.lanes import LANES, broadcast, load, maximum, minimum, splat, store, store_part
from pcadenoise.denoising.matrices import Floats, Indices, workspace
from pcadenoise.denoising.network import load_networks
from pcadenoise.denoising.planes import Planes
from pcadenoise.denoising.registers import transpose_square

COUNT = 8  # differences at each sample; the network takes 2×2 samples as one position
LARGEST = 4.0  # differences are squeezed below this, so that an edge of any contrast looks like one that was fitted
GAIN = 0.25  # from the network's outputs, within ±1 / GAIN, to the weights
INPUTS = 4 * COUNT + 4  # and the first plane's detail, which tells the other planes where the edges are
# The blends, and how many estimates each was fitted to weigh against its pilot.
ESTIMATES = {"white_fast": 2, "white_default": 3, "white_best": 3, "real_fast": 2, "real_default": 3}
REACH = 3  # of the widest filter


@dataclass(frozen=True)
class FittedBlend:
    """A pass that weighs a picture's estimates, sample by sample.

    Parameters
    ----------
    name : str
        The weights: "white_fast", "white_default", "white_best", "real_fast" or "real_default". Each suits the
        passes that it follows in its preset, and needs as many.

    Examples
    --------
    >>> from pcadenoise.denoising import FittedBlend, Passes, picture_passes
    >>> noise = np.random.default_rng(0).normal(size=(64, 64))
    >>> recipe = Passes(*picture_passes("fast").passes[:-1], FittedBlend("white_fast"))
    >>> bool(pca.denoise(noise, sigma=1, preset=recipe).std() < 0.4)
    True
    """

    name: str

    def __call__(self, noisy: Planes, others: list[Floats]) -> Floats:
        count = ESTIMATES.get(self.name)
        if count is None:
            raise OptionError(f"a fitted blend must be one of {', '.join(ESTIMATES)}, not {self.name!r}")
        if len(noisy.space) != 2 or len(others) != count:
            raise OptionError(f"the blend {self.name} weighs a picture's pilot against {count} other estimates")
        levels, space = noisy.levels(), tuple(length + -length % (4 * SQUARE) for length in noisy.space)
        result, change = np.empty_like(noisy.guide), np.empty(space, np.float32)
        for plane in range(len(noisy)):
            network = load_networks(self.name)[plane > 0]
            inputs, *spare = network.workspace(space[0] // 2, space[1] // 2)
            inputs[..., INPUTS:] = 0
            fill_inputs(noisy, others, levels, plane, inputs)
            _weigh(inputs, network(inputs, *spare), workspace(2, LANES, LANES), change)
            np.add(noisy.guide[plane], levels[plane] * change[*map(slice, noisy.space)], out=result[plane])
            del inputs, spare  # before the next plane takes its own
        return result


def fill_inputs(noisy: Planes, others: list[Floats], levels: Floats, plane: int, inputs: Floats) -> None:
    """Write a plane's differences to `inputs`, a picture with a border, of at least half the plane's size."""
    space, pilot = (2 * len(inputs) - 4, 2 * inputs.shape[1] - 4), noisy.guide
    departures = [other[plane] - pilot[plane] for other in (noisy.samples, *others)]
    first = pilot[0] * (levels[plane, ::8, ::8] / levels[0, ::8, ::8]).mean() if plane else np.zeros_like(pilot[0])
    canvas = _extended([first, pilot[plane], *departures], space, REACH)
    scales = _extended([1 / levels[plane]], space, 0)[0]
    _fill(canvas.ravel(), _terms(canvas.shape), scales, workspace(2, LANES, LANES), with_border(inputs))


class _Terms(NamedTuple):
    """Difference `i` is the sum of `factors` times the samples at `offsets`, over `bounds[i]:bounds[i + 1]`."""

    offsets: Indices
    factors: Floats
    bounds: Indices


@cache
def _filters(sources: int) -> Array:
    """(COUNT + 1, sources, side, side), on the first plane, the pilot, the residual and the other departures.

    The factors bring each difference to about unit size. Those at the end of the list give way to more estimates.
    """
    same, near, far = np.eye(7)[3], np.array([0, 0, 1, 2, 1, 0, 0]) / 4, np.array([1, 2, 3, 4, 3, 2, 1]) / 16
    bend, slope = 4 * (near - same), np.array([0, 0, -1, 0, 1, 0, 0])
    same_2d, near_2d, far_2d = (np.outer(taps, taps) for taps in (same, near, far))
    first, pilot, residual, *others = np.eye(sources)
    filters = [
        (residual, same_2d / 2),
        *((other, 3 * same_2d) for other in others),
        (pilot, 2 * (near_2d - same_2d)),
        (pilot, 2 * (far_2d - near_2d)),
        (pilot, np.outer(bend, same) - np.outer(same, bend)),
        (pilot, np.outer(slope, slope)),
        (residual, 2 * near_2d),
    ]
    return np.array([np.multiply.outer(*pair) for pair in (*filters[:COUNT], (first, near_2d - same_2d))])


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


@uncounted_kernel
def _fill(canvas: Floats, terms: _Terms, scales: Floats, squares: Floats, inputs: Floats) -> None:
    by_kind, by_place = squares[0], squares[1]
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
            transpose_square(by_kind, (0, 0), by_place)
            for lane in range(LANES):
                down, across, corner = row // 2 + 1, (column + lane) // 2 + 1, row % 2 * 2 + lane % 2
                store_part(inputs, (down, across, corner * COUNT), load(by_place, (lane, 0)), COUNT)
                store_part(inputs, (down, across, 4 * COUNT + corner), load(by_place, (lane, COUNT)), 1)


@uncounted_kernel
def _weigh(inputs: Floats, outputs: Floats, squares: Floats, change: Floats) -> None:
    """The sum of the weighted differences, at full size."""
    by_kind, by_place = squares[0], squares[1]
    for row in range(len(change)):
        for column in range(0, change.shape[1], LANES):
            for lane in range(LANES):
                place = (row // 2 + 1, (column + lane) // 2 + 1, (row % 2 * 2 + lane % 2) * COUNT)
                weights = minimum(maximum(load(outputs, place) * splat(GAIN), splat(-1)), splat(1))
                store(by_place, (lane, 0), weights * load(inputs, place))
            transpose_square(by_place, (0, 0), by_kind)
            total = splat(0)
            for kind in range(COUNT):
                total += load(by_kind, (kind, 0))
            store(change, (row, column), total)
