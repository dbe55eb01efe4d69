"""Noise variance against brightness: level unless the data say otherwise, then a line, then whatever they show."""

from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.noise.model import NoiseModel

KNOTS = 14
BINS = 6  # of equal width, cut again into as many of equal count
LEAST_BLOCKS = 24
DOUBT = 2.5  # departures from the simpler curve count from this many standard errors up
MOST_DEPARTURE = 2  # e-folds from the line; a bin further off holds something other than noise
LEAST_ERROR = 0.04  # no bin's variance is trusted more closely than this
ROUGH_ERROR = 0.08  # of a bin's variance, where the network has found it
LEAST_SPREAD = 0.2  # a variance that varies less, as a share of itself, is taken to be level
LEAST_VARIANCE = 1e-4  # of the typical variance; keeps the transform finite where a line reaches zero


@dataclass(frozen=True, eq=False)
class Bins:
    """Noise measured in groups of blocks of like brightness. Each field has a value for each group."""

    brightness: Array
    variances: Array
    errors: Array  # relative
    counts: Array  # how many blocks the group stands for

    def mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.counts))


def group_by_brightness(brightness: Array, among: Array) -> list[Array]:
    """The indices `among`, in groups of ascending brightness that cover rare brightnesses as well as common ones."""
    order = among[np.argsort(brightness[among])]
    ascending = brightness[order]
    even = np.searchsorted(ascending, np.linspace(ascending[0], ascending[-1], BINS + 1)[1:-1])
    cuts = [0]
    for place in np.sort(np.r_[even, np.arange(1, BINS) * len(order) // BINS]):
        cut = int(np.searchsorted(ascending, ascending[place]))  # equal brightnesses stay together
        if min(cut - cuts[-1], len(order) - cut) >= LEAST_BLOCKS:
            cuts.append(cut)
    return np.split(order, cuts[1:])


def fit_curve(bins: Bins, darkest: float, brightest: float, least: float = 0) -> tuple[Array, Array] | None:
    """`KNOTS` brightnesses with the variance at each, which is at least `least`; or None if the variance is level."""
    if len(bins.variances) < 3:
        return None
    errors, typical = np.hypot(bins.errors, LEAST_ERROR), bins.mean(bins.variances)
    place = (bins.brightness - darkest) / (brightest - darkest)
    slope, intercept = _robust_line(place, bins.variances / typical, errors)
    on_line = np.maximum(slope * place + intercept, LEAST_VARIANCE)
    departures = np.log(bins.variances / typical / on_line)
    departures = np.sign(departures) * np.clip(np.abs(departures) - DOUBT * errors, 0, MOST_DEPARTURE)
    fitted = np.log(on_line) + departures
    weights = errors**-2
    from_level = fitted - np.average(fitted, weights=weights)
    # Under shot noise the bright parts count in full, however rare: they are what the picture is of.
    spread = max(np.sqrt(bins.mean(from_level**2)), np.log(on_line).std() * (slope > 0))
    if np.sum(weights * from_level**2) < 2 * DOUBT**2 or spread < LEAST_SPREAD:
        return None
    # The first knot is where a rising line leaves zero, since the transform bends most sharply there.
    start = np.clip((LEAST_VARIANCE - intercept) / slope, 0, 0.99 * place[0]) if slope > 0 else 0
    ends = np.unique(np.r_[start, place, 1])
    knots = np.interp(np.arange(KNOTS), np.linspace(0, KNOTS - 1, len(ends)).round(), ends)
    variances = np.maximum(slope * knots + intercept, LEAST_VARIANCE) * np.exp(np.interp(knots, place, departures))
    if slope < 0:  # a falling line means clipping or a tone curve, and says nothing about what lies beyond
        variances = np.maximum(variances, np.exp(fitted.min()))
    return darkest + knots * (brightest - darkest), np.maximum(
        variances * typical, max(least, LEAST_VARIANCE * typical)
    )


def curve_through(brightness: Array, variances: Array, darkest: float, brightest: float) -> tuple[Array, Array] | None:
    """`fit_curve` for many places, at each of which the variance is known roughly."""
    groups = group_by_brightness(brightness, np.arange(len(brightness)))
    means, typical, counts = np.transpose([(brightness[at].mean(), variances[at].mean(), len(at)) for at in groups])
    return fit_curve(Bins(means, typical, np.full(len(groups), ROUGH_ERROR), counts), darkest, brightest, typical.min())


def curved_model(sigmas: Array, curves: dict[int, tuple[Array, Array]]) -> NoiseModel:
    """The model in which some channels have a curve of variance against brightness, and the rest are level."""
    if not curves:
        return NoiseModel.white(sigmas, len(sigmas))
    count = len(next(iter(curves.values()))[0])
    brightness, levels = np.outer(np.arange(count), np.where(sigmas > 0, sigmas, 1)), np.tile(sigmas, (count, 1))
    for channel, (knots, variances) in curves.items():
        brightness[:, channel], levels[:, channel] = knots, np.sqrt(variances)
    return NoiseModel(brightness, levels, sigmas)


def _robust_line(places: Array, variances: Array, errors: Array) -> tuple[float, float]:
    """The slope and intercept that fit best in relative terms, with little weight on bins far from the line."""
    weights = 1 / (errors * variances)
    for _ in range(5):
        slope, intercept = np.linalg.lstsq(np.c_[places * weights, weights], variances * weights)[0]
        scale = errors * np.maximum(slope * places + intercept, variances / 2)
        weights = 1 / np.hypot(scale, (variances - slope * places - intercept) / DOUBT)
    return slope, intercept
