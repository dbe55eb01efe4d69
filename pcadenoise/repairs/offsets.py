"""The offsets of a picture's columns, from the steps between neighbouring columns in bands of rows.

A stripe makes the same step in every band, and the scene seldom does. Arrays here are (bands, planes, columns − 1).
"""

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.repairs.blocks import TINY, deviation

ROUNDS = 3  # of reweighting the bands
OUTLIER = 5.0  # deviations of the steps, beyond which one is an edge or a lone stripe
WIDEST_LONE = 3  # columns
PARTS = 4  # of a lone stripe's length, each of which must show it
STEADY = 0.4  # to within this share
FINE = 0.1  # of the highest frequency: above it, what all bands share is stripes
PATTERN = 20.0  # times the power that white stripes and the scene would give
CHANCE = 5.0  # deviations by which the halves must agree better than chance


def band_steps(frames: Array, bands: int) -> Array:
    """The mean steps in (frames, rows, columns, channels), and their variances.

    The result is (2, bands, frames, channels, columns − 1).
    """
    steps = np.diff(frames[:, : frames.shape[1] // bands * bands], axis=2)
    steps = steps.reshape(len(frames), bands, -1, *steps.shape[2:])
    means = steps.mean(axis=2)
    steps -= means[:, :, None]
    variances = np.einsum("fbrxc,fbrxc->fbxc", steps, steps) / steps.shape[2] ** 2
    return np.stack([means, variances]).transpose(0, 2, 1, 4, 3)


def lone_offsets(means: Array, variances: Array) -> Array:
    """(planes, columns): those of the few columns that stand out by much the same in every band; zero elsewhere."""
    from scipy.ndimage import median_filter

    def standing_out(profiles: Array) -> Array:
        return profiles - median_filter(profiles, (1, 2 * WIDEST_LONE + 1), mode="mirror")

    steps = np.average(means, axis=0, weights=_weights(means, variances))
    limits, offsets = OUTLIER * deviation(steps), np.zeros((len(steps), steps.shape[1] + 1))
    for plane in np.flatnonzero((np.abs(steps) > limits).any(axis=1)):
        profile = _profile(steps[plane])
        heights = standing_out(profile[None])[0]
        parts = np.stack([np.median(part, axis=0) for part in np.array_split(means[:, plane], PARTS)])
        is_steady = (np.abs(standing_out(_profile(parts)) - heights) < STEADY * np.abs(heights)).all(axis=0)
        good = np.flatnonzero(~is_steady | (np.abs(heights) <= limits[plane]))
        if len(good):
            offsets[plane] = profile - np.interp(np.arange(len(profile)), good, profile[good])
    return offsets


def spread_offsets(means: Array, variances: Array) -> Array:
    """(planes, columns): those of all the columns, in planes whose upper and lower halves agree on them."""
    half, weights = len(means) // 2, _weights(means, variances)
    parts = (slice(None), slice(half), slice(half, None))
    steps = np.stack([np.average(means[part], axis=0, weights=weights[part]) for part in parts])
    limit = OUTLIER * deviation(steps[0])
    # Each half's own median, since the weights have made the halves alike.
    halves = np.stack([np.median(means[part], axis=0) for part in parts[1:]]).clip(-limit, limit)
    is_no_edge = np.abs(steps[0]) <= limit
    return _filtered(steps * is_no_edge, halves * is_no_edge)


def _weights(means: Array, variances: Array) -> Array:
    """How much each band counts: little where the scene is busy or disagrees with the rest, as under Student's t."""
    is_blank = (means == 0) & (variances == 0)  # saturated or filled in, so no stripe shows there
    floor = 0.1 * np.median(variances, axis=(0, 2), keepdims=True)
    floor += 1e-6 * np.mean(means**2, axis=(0, 2), keepdims=True) + 1e-100
    step = np.median(means, axis=0)
    for _ in range(ROUNDS):
        weights = np.where(is_blank, 1e-6, 1) / (4 * (variances + floor) + (means - step) ** 2)
        step = (weights * means).sum(axis=0) / weights.sum(axis=0)
    return weights


def _profile(steps: Array) -> Array:
    return np.concatenate([np.zeros_like(steps[..., :1]), steps.cumsum(axis=-1)], axis=-1)


def _filtered(steps: Array, halves: Array) -> Array:
    """Wiener's estimate, which leaves broad undulations to the scene."""
    from scipy.fft import dct, idct
    from scipy.ndimage import uniform_filter1d

    upper, lower = halves
    series = np.stack([steps[0], (steps[1] - steps[2]) / 2, upper + lower, upper - lower])
    spectrum, error, shared, unshared = dct(_profile(series), norm="ortho")
    fine = max(2, round(FINE * spectrum.shape[1]))
    # Weighed as steps, since the scene's share is least at the finest scale.
    ramp = np.linspace(0, 1, spectrum.shape[1])[fine:]
    chance = np.exp(2 * CHANCE / np.sqrt(len(ramp)))
    is_striped = np.square(shared[:, fine:] * ramp).sum(axis=1) > chance * np.square(unshared[:, fine:] * ramp).sum(
        axis=1
    )

    power, noise = uniform_filter1d(spectrum**2, 5), uniform_filter1d(error**2, 15)
    level = np.maximum(deviation(spectrum[:, fine:]) ** 2 - deviation(error[:, fine:]) ** 2, 0)
    excess = np.maximum(power - 3 * (level + noise), 0)
    # A pattern that repeats, as from alternate amplifiers, makes a narrow peak.
    is_pattern = (np.arange(spectrum.shape[1]) >= fine) & (power > PATTERN * uniform_filter1d(error**2 + level, 31))
    stripes = level + excess * is_pattern
    gains = stripes / (level + excess + np.maximum(noise, 0) + TINY)
    gains[:, 0] = 0
    return idct(spectrum * gains * is_striped[:, None], norm="ortho")
