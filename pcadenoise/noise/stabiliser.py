"""A change of variable that makes noise equally strong at every brightness.

With noise of variance V(x) at brightness x, z = ∫ dx / √V(x) has noise of variance 1. V is linear between knots, so
each piece is a generalised Anscombe transform, and its inverse is a parabola. Denoising estimates the mean of z, which
is not the z of the mean; the inverse corrects for that as Mäkitalo and Foi (2013) do.
"""

from functools import cached_property

import numpy as np

from pcadenoise.core.arrays import Array

ANSCOMBE_SHIFT = 3 / 8  # counts added under the root, which keep the variance near 1 down to two counts
MOST_COUNTS = 64  # beyond this, shot noise is as good as Gaussian
MOST_BIAS = 0.3  # shot noise needs less, at any count; more would come of a kink in the curve
BIAS_POINTS = 24  # for each piece
TABLE_STEPS = 64  # for each noise level
RUN = 2**15  # samples


class Stabiliser:
    """One channel's transform, from its noise variances at two or more ascending brightnesses.

    Below the first knot the variance stays level. Above the last it goes on rising, if it was.
    """

    def __init__(self, brightness: Array, variances: Array) -> None:
        self._brightness, self._variances = brightness, variances
        self._gains = np.gradient(variances, brightness)
        levels = np.sqrt(variances + ANSCOMBE_SHIFT * np.minimum(self._gains**2, variances.max()))
        widths = np.diff(brightness)
        slopes = np.diff(levels**2) / widths
        # Piece 0 runs downward from the first knot; piece i runs upward from knot i − 1.
        self._starts = np.r_[brightness[0], brightness]
        self._stable_starts = np.r_[0, 0, np.cumsum(2 * widths / (levels[:-1] + levels[1:]))]
        self._levels = np.r_[levels[0], levels]
        self._slopes = np.r_[0, slopes, max(slopes[-1], 0)]

    def forward(self, samples: Array) -> Array:
        """Stabilise noisy samples."""
        if samples.dtype.kind == "u" and samples.size > 2 * (top := int(samples.max(initial=0))):
            return self.forward(np.arange(top + 1)).take(samples)
        pieces = np.zeros(samples.shape, np.min_scalar_type(len(self._brightness)))
        for knot in self._brightness:  # several times quicker than a search, whose branches noise makes unpredictable
            pieces += samples > knot
        piece = pieces.astype(np.intp)
        distance = samples - self._starts.take(piece)
        level = np.sqrt(self._slopes.take(piece) * distance + (self._levels**2).take(piece))
        level += self._levels.take(piece)
        distance /= level / 2
        return np.add(distance, self._stable_starts.take(piece), out=distance)

    def inverse(self, means: Array) -> Array:
        """The brightnesses whose noisy samples, once stabilised, have these means."""
        return self._algebraic_inverse(means + np.interp(means, *self._bias))

    def invert_into(self, means: Array, values: Array) -> Array:
        """Write `inverse(means)` to `values`, and return the noise's variance there, in float32 and up to a factor.

        Many values are read from a table, in runs that stay in the cache.
        """
        first, last = np.floor(float(means.min()) * TABLE_STEPS), np.floor(float(means.max()) * TABLE_STEPS) + 1
        if not last - first < means.size / 4:
            values[...] = self.inverse(means)
            return (self._variance_at(values) / self._variances.max()).astype(np.float32)
        table = self.inverse(np.arange(first, last + 1) / TABLE_STEPS)
        spreads = self._variance_at(table) / self._variances.max()
        variances, length = np.empty(means.shape, np.float32), max(1, RUN * len(means) // means.size)
        for run in (slice(start, start + length) for start in range(0, len(means), length)):
            places = means[run] * np.float64(TABLE_STEPS) - first
            below = places.astype(np.intp)
            places -= below
            for target, entries in ((values, table), (variances, spreads)):
                target[run] = entries.take(below) * (1 - places) + entries[1:].take(below) * places
        return variances

    def stable_variance(self, brightness: Array) -> Array:
        """About the variance that is left after `forward`: 1, but less where there are under two counts."""
        return self._variance_at(brightness) / np.interp(brightness, self._brightness, self._levels[1:] ** 2)

    def _variance_at(self, brightness: Array) -> Array:
        beyond = self._slopes[-1] * np.maximum(brightness - self._brightness[-1], 0)
        return np.interp(brightness, self._brightness, self._variances) + beyond

    def _algebraic_inverse(self, stable: Array) -> Array:
        piece = np.searchsorted(self._stable_starts[1:], stable)
        distance = stable - self._stable_starts[piece]
        return self._starts[piece] + distance * (self._levels[piece] + distance * self._slopes[piece] / 4)

    @cached_property
    def _bias(self) -> tuple[Array, Array]:
        """Means of stabilised noisy samples, and how far each lies below the stabilised clean value."""
        knots = self._stable_starts[1:]
        crowded = np.linspace(0, 1, BIAS_POINTS) ** 3  # the bias changes fastest at the dark end of a piece
        knots = np.r_[knots, 4 * knots[-1], 50 * knots[-1]]  # a saved model may meet brighter data than it saw
        stable = (knots[:-1, None] + np.diff(knots)[:, None] * crowded).ravel()
        clean = self._algebraic_inverse(stable)
        errors, chances = _shot_noise(self._variance_at(clean), np.interp(clean, self._brightness, self._gains))
        bias = np.clip(stable - np.sum(self.forward(clean[:, None] + errors) * chances, axis=1), -MOST_BIAS, MOST_BIAS)
        means = np.maximum.accumulate(stable - bias)
        return means, bias


def with_knots(brightness: Array, levels: Array, count: int) -> tuple[Array, Array]:
    """The same curve of level against brightness, on `count` knots, which are at least as many as it has."""
    if len(levels) == 1:
        return np.arange(count) * (levels[0] or 1), np.full(count, levels[0])
    knots = np.interp(np.arange(count), np.linspace(0, count - 1, len(levels)).round(), brightness)
    return knots, np.sqrt(np.interp(knots, brightness, levels**2))


def _shot_noise(variances: Array, gains: Array) -> tuple[Array, Array]:
    """The errors of scaled Poisson counts with these variances and gains, and their chances: (points, counts)."""
    steps = np.copysign(np.maximum(np.abs(gains), np.sqrt(variances / MOST_COUNTS)), gains)[:, None]
    expected, counts = variances[:, None] / steps**2, np.arange(2 * MOST_COUNTS)
    log_factorials = np.cumsum(np.log(np.maximum(counts, 1)))
    return steps * (counts - expected), np.exp(np.log(expected) * counts - expected - log_factorials)
