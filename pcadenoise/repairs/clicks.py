"""Clicks, glitches and cosmic rays: short runs of samples that the signal around them does not predict.

Each segment gets an autoregressive model, and a run is replaced by its least-squares interpolation (Godsill and
Rayner 1998). It counts as a spike only if that leaves nothing unusual nearby, which a heartbeat or a drum does.
"""

import math
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pcadenoise.core.arrays import Array
from pcadenoise.core.columns import is_whole
from pcadenoise.core.tiles import Tiled, Window
from pcadenoise.repairs.blocks import DEVIATIONS_PER_MEDIAN, TINY, deviation, filled

SPIKE = 6.0  # deviations of the errors of prediction that are left around a run
SUSPECT = 4.5  # deviations at which a run is tried
PROTRUSION = 0.4  # of its size, by which a spike passes the samples on both its sides
WIDER = 12.0  # variances that one more sample in a run must explain
ORDER = 12
SEGMENT = 2048  # samples
MARGIN = 64
BESIDE = 2  # samples outside a run at which its trace in the errors may be strongest
NEARBY = 128  # samples that set the usual size of an error
ROUNDS = 3  # each finds spikes that a larger one nearby had hidden
WIDTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24)
WIDEST_SPIKE = 3  # samples; a wider one may be a spectral line or a heartbeat
LONGEST_CLICK = 0.0005  # seconds, where sound is sampled so finely that it spans more samples
SHORTEST = 16  # samples that a model can be fitted to
FEWEST_SPECTRA = 3
SHARED_PEAK = 0.05  # of the spectra: a peak that so many have is no cosmic ray
LIKE_PEAK = 0.25  # of its height, which they must reach


def widest_run(sample_rate: float | None) -> int:
    return max(WIDEST_SPIKE, int(LONGEST_CLICK * (sample_rate or 0)))


def without_clicks(signal: Tiled, widest: int, are_spectra: bool) -> Tiled:
    """The signal with its spikes interpolated. If its channels `are_spectra`, peaks that they share are kept."""
    return signal.map_tiles(partial(_repaired_tile, widest, are_spectra, signal.no_data), halo=MARGIN, dtype=float)


def _repaired_tile(widest: int, are_spectra: bool, no_data: float | None, window: Window, block: Array) -> Array:
    traces = filled(block, no_data).T
    return (traces - find_clicks(traces, widest, are_spectra)[0]).T[window.core]


def find_clicks(traces: Array, widest: int, are_spectra: bool) -> tuple[Array, Array]:
    """What spikes add to (channels, samples) traces, and there their heights in deviations; zero elsewhere."""
    length = traces.shape[1]
    if length < SHORTEST:
        return np.zeros_like(traces), np.zeros_like(traces)
    count = math.ceil(length / SEGMENT)
    hop = math.ceil(length / count)
    centred = traces - traces.mean(axis=1, keepdims=True)
    unit = np.abs(centred).max(axis=1, keepdims=True) + TINY
    padded = np.pad(centred / unit, ((0, 0), (MARGIN, MARGIN + count * hop - length)), "reflect")
    segments = sliding_window_view(padded, hop + 2 * MARGIN, axis=1)[:, ::hop].reshape(-1, hop + 2 * MARGIN)
    segments = segments - segments.mean(axis=1, keepdims=True)
    steps = np.array([[float(is_whole(trace))] for trace in traces]) / unit
    floor = np.maximum(_sparse_step(segments), np.minimum(steps, 1).repeat(count, axis=0)) + 1e-6

    order, widths = min(ORDER, length // 8), [width for width in WIDTHS if width <= widest]
    spikes, heights = _search(segments, _predictor(_clipped(segments, widths[-1]), order), floor, widths)
    again = np.flatnonzero(spikes.any(axis=1))  # where the spikes are known, a better model can be fitted
    if len(again):
        predictor = _predictor((segments - spikes)[again], order)
        spikes[again], heights[again] = _search(segments[again], predictor, floor[again], widths)
    spikes, heights = (part[:, MARGIN:-MARGIN].reshape(len(traces), -1)[:, :length] for part in (spikes, heights))
    if are_spectra and len(traces) >= FEWEST_SPECTRA:
        heights = heights * ~_is_shared(centred, spikes * unit)
    return np.where(heights > 0, spikes * unit, 0), heights


def _sparse_step(segments: Array) -> Array:
    """The size of one count in segments of sparse counts, which mostly stand still; zero in the others."""
    steps = np.abs(np.diff(segments, axis=1))
    moving = np.count_nonzero(steps, axis=1) / steps.shape[1]
    sizes = np.zeros((len(segments), 1))
    for index in np.flatnonzero((moving > 0.01) & (moving < 0.6)):
        sizes[index] = np.median(steps[index][steps[index] > 0])
    return sizes


def _clipped(segments: Array, widest: int) -> Array:
    """The segments held near their running median, or else the first model would learn the spikes' shape."""
    from scipy.ndimage import median_filter

    middle = median_filter(segments.ravel(), 2 * widest + 3).reshape(segments.shape)
    strays = segments - middle
    limit = SUSPECT * np.quantile(np.abs(strays[:, ::4]), 0.9, axis=1, keepdims=True)
    return middle + np.clip(strays, -limit, limit)


def _predictor(segments: Array, order: int) -> Array:
    """(segments, order + 1): the filters, starting with 1, that leave the errors of prediction."""
    lags = _lag_products(segments * np.hanning(segments.shape[1]), order + 1)
    lags[:, 0] = lags[:, 0] * (1 + 1e-10) + TINY
    weights = np.linalg.solve(_toeplitz(lags, order), lags[:, 1:, None])[..., 0]
    return np.hstack([np.ones((len(segments), 1)), -weights])


def _lag_products(rows: Array, count: int) -> Array:
    length = rows.shape[1]
    return np.stack([np.vecdot(rows[:, lag:], rows[:, : max(0, length - lag)]) for lag in range(count)], axis=1)


def _toeplitz(lags: Array, size: int) -> Array:
    return lags[:, np.abs(np.subtract.outer(np.arange(size), np.arange(size)))]


def _errors(segments: Array, predictor: Array) -> Array:
    """The errors of prediction; zero for the first samples, which have too few before them."""
    errors = np.zeros_like(segments)
    for row, (segment, taps) in enumerate(zip(segments, predictor, strict=True)):
        errors[row, len(taps) - 1 :] = np.correlate(segment, taps[::-1])
    return errors


def _local_deviation(errors: Array) -> Array:
    """The errors' usual size: the whole segment's, or more where it is loud."""
    from scipy.ndimage import median_filter

    some = np.abs(errors[:, ::4])
    nearby = DEVIATIONS_PER_MEDIAN * median_filter(some.ravel(), NEARBY // 4 + 1).reshape(some.shape)
    return np.maximum(nearby, deviation(some)).repeat(4, axis=1)[:, : errors.shape[1]]


def _search(segments: Array, predictor: Array, floor: Array, widths: list[int]) -> tuple[Array, Array]:
    """The spikes in each segment, and their heights."""
    from scipy.ndimage import maximum_filter1d

    errors = _errors(segments, predictor)
    lags = _lag_products(predictor, widths[-1])
    usual = np.maximum(_local_deviation(errors), floor * np.sqrt(lags[:, :1]) / 2)
    spikes, left = np.zeros_like(segments), errors.copy()
    active, order = np.arange(len(segments)), predictor.shape[1] - 1
    for _ in range(ROUNDS):
        slopes = _errors(left[active, ::-1], predictor[active])[:, ::-1]  # of the squared errors, against each sample
        scores = np.abs(slopes) / (usual * np.sqrt(lags[:, :1]))[active]
        scores[:, : MARGIN // 2] = scores[:, -MARGIN // 2 :] = 0
        suspect = scores.max(axis=1) > SUSPECT
        active, slopes, scores = active[suspect], slopes[suspect], scores[suspect]
        if not len(active):
            break
        reach = 2 * max(order, widths[-1]) + 1
        rows, places = np.nonzero((scores > SUSPECT) & (scores == maximum_filter1d(scores, reach, axis=1)))
        spikes[active] += _best_runs(slopes, lags[active], usual[active[rows], places], rows, places, widths)
        left[active] = _errors(segments[active] - spikes[active], predictor[active])
    return _confirmed(segments, spikes, left, predictor, usual)


def _best_runs(slopes: Array, lags: Array, usual: Array, rows: Array, places: Array, widths: list[int]) -> Array:
    """For each place, the correction to the run through or beside it that explains most for its width."""
    best, starts = np.full(len(rows), -np.inf), np.zeros(len(rows), int)
    values, each = np.zeros((len(rows), widths[-1])), np.arange(len(rows))
    latest = places + BESIDE
    for width in widths:
        runs = sliding_window_view(slopes, width, axis=1)[
            rows[:, None], latest[:, None] - np.arange(width + 2 * BESIDE)
        ]
        corrections = runs @ np.linalg.inv(_toeplitz(lags, width))[rows]
        explained = np.vecdot(corrections, runs)
        shift = explained.argmax(axis=1)
        # A wider run must also explain a share more: where the model is poor, every sample explains something.
        worth = (explained[each, shift] - WIDER * width * usual**2) * 0.98 ** widths.index(width)
        wins = worth > best
        best[wins], starts[wins] = worth[wins], (latest - shift)[wins]
        values[wins, :width] = corrections[each, shift][wins]
    spikes = np.zeros_like(slopes)
    np.add.at(spikes, (rows[:, None], starts[:, None] + np.arange(widths[-1])), values)
    return spikes


def _confirmed(segments: Array, spikes: Array, left: Array, predictor: Array, usual: Array) -> tuple[Array, Array]:
    """The runs that explain far more than the errors which are `left` around them, and by how much."""
    heights = np.zeros_like(spikes)
    rows, starts, stops = _runs(spikes)
    if len(rows):
        order, widths = predictor.shape[1] - 1, stops - starts
        low, high = np.maximum(starts - order // 2, 0), np.minimum(stops + order, spikes.shape[1] - 1)
        removed, remaining = (np.cumsum(part**2, axis=1) for part in (_errors(spikes, predictor), left))
        explained = (removed[rows, np.minimum(stops + order // 2, high)] - removed[rows, starts - 1]) / widths
        around = (remaining[rows, high] - remaining[rows, low]) / (high - low - widths)
        height = np.sqrt(np.maximum(explained, 0) / np.maximum(around, usual[rows, starts] ** 2))
        # Rounding off a step or a sudden onset explains much too, but those do not stand out from both their sides.
        inside = spikes != 0
        sides = np.stack([segments[rows, starts - 1], segments[rows, stops]]).repeat(widths, axis=1)
        beyond = (np.sign(spikes[inside]) * (segments[inside] - sides)).min(axis=0)
        firsts = widths.cumsum() - widths
        stands_out = np.maximum.reduceat(beyond, firsts) > PROTRUSION * np.maximum.reduceat(
            np.abs(spikes[inside]), firsts
        )
        heights[inside] = np.where((height > SPIKE) & stands_out, height, 0).repeat(widths)
    return np.where(heights > 0, spikes, 0), heights


def _runs(spikes: Array) -> tuple[Array, Array, Array]:
    """The row, start and stop of each run of values other than zero."""
    rows, edges = np.nonzero(np.diff(spikes != 0, axis=1, prepend=False, append=False))
    return rows[::2], edges[::2], edges[1::2]


def _is_shared(spectra: Array, spikes: Array) -> Array:
    """Where the spikes are peaks that other spectra have as well."""
    from scipy.ndimage import median_filter

    peaks = np.sort(spectra - median_filter(spectra, (1, 4 * WIDEST_SPIKE + 1), mode="mirror"), axis=0)
    others = max(FEWEST_SPECTRA - 1, round(SHARED_PEAK * len(spectra)))
    shared = np.zeros(spikes.shape, bool)
    for row, start, stop in zip(*_runs(spikes), strict=True):
        elsewhere = max(peaks[-1 - others, start:stop].max(), -peaks[others, start:stop].min())
        shared[row, start:stop] = elsewhere > LIKE_PEAK * np.abs(spikes[row, start:stop]).max()
    return shared
