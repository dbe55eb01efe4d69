"""The fitted network that tells noise from detail. `fitting/fit_noise.py` makes its weights.

Each cell's features become a short vector. In each of three rounds that vector is mixed with its neighbours' and with
weighted means over the whole sample, through which flat cells tell busy ones what the noise is like. Those means are
all that a tile needs to know of the rest of the picture.

The network makes up no spectrum. It picks the flat cells, whose power is then averaged nearby and over the whole
sample, and it says for each band which of the two to follow and how much of that is noise.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.noise.cells import BAND_SIZES, LOG_REACH, band_mean

WEIGHTS = Path(__file__).with_name("network.npz")
ROUNDS = 3
MOST_FLATNESS = 12  # the log of a cell's weight stays within this
SHIFTS = ("none", "clipping", "tone curve")  # what may have moved the noise's mean from 0


@dataclass(frozen=True, eq=False)
class Prediction:
    """The noise in each cell, in the unit of the features, and what kind it is."""

    power: Array  # (..., planes, bands)
    balance: Array  # (..., planes, rings): as `diagonal_balance`
    variances: Array  # (..., channels)
    context: Array  # the weighted means of each round, and of the power
    white: float  # the chance that the noise is white, and depends on nothing but brightness
    shifts: Array  # the chance of each of SHIFTS


def predict(features: Array, channels: int, context: Array | None = None) -> Prediction:
    """From `features` (pictures, cell rows, cell columns, features), and the `context` of an earlier prediction."""
    grid, bands, found = features.shape[:3], len(BAND_SIZES), []
    state = _layer(f"read{channels}", features.reshape(-1, features.shape[-1]))
    size = len(_weights()["kinds.weight"].T)
    given = None if context is None else np.split(context.astype(np.float32), size * np.arange(1, ROUNDS + 2))
    for index in range(ROUNDS + 1):
        found.append(given[index] if given else (_softmax(_layer(f"attend.{index}", state).T) @ state).ravel())
        if index < ROUNDS:
            state = state + _layer(f"share.{index}", found[-1])
            both = np.hstack([state, _around(state, grid)])
            state += _layer(f"narrow.{index}", np.maximum(_layer(f"widen.{index}", both), 0))
    kinds = _layer("kinds", found[-1]).astype(float)

    measured = np.exp(3 * features[..., : channels * bands]).reshape(len(state), -1)
    weights = np.exp(MOST_FLATNESS * np.tanh(_layer("flatness", state) / MOST_FLATNESS))
    near = np.log(_around(weights[:, :1] * measured, grid) / _around(weights[:, :1], grid))
    found.append(given[-1] if given else np.log(weights[:, 1] @ measured / weights[:, 1].sum()))
    outputs = _layer(f"write{channels}", state).reshape(*grid, channels, -1)
    factors, shares, variances, balance = np.split(outputs, [bands, 2 * bands, 2 * bands + 1], axis=-1)
    logs = found[-1].reshape(channels, -1) + (near - found[-1]).reshape(shares.shape) * (1 + np.tanh(shares / 2)) / 2
    power = np.exp(np.clip(logs + factors, -LOG_REACH, LOG_REACH))
    variances = band_mean(power).mean(axis=-1, keepdims=True) * np.exp(variances[..., 0].clip(-LOG_REACH, LOG_REACH))
    white = float(_softmax(kinds[:2])[1])
    return Prediction(power, np.tanh(balance), variances, np.concatenate(found), white, _softmax(kinds[2:]))


def _around(values: Array, grid: Shape) -> Array:
    """(cells, values) → the mean over 3 × 3 cells, with the border repeated."""
    sums = values.reshape(*grid, -1)
    for axis in (1, 2):
        places = np.arange(grid[axis])
        sums = sums + sums.take(places - 1, axis, mode="clip") + sums.take(places + 1, axis, mode="clip")
    return sums.reshape(values.shape) / 9


def _softmax(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def _layer(name: str, inputs: Array) -> Array:
    return inputs @ _weights()[f"{name}.weight"].T + _weights()[f"{name}.bias"]


@cache
def _weights() -> dict[str, Array]:
    with np.load(WEIGHTS) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}
