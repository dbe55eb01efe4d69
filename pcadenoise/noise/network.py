"""The fitted network that tells noise from detail. `fitting/fit_noise.py` makes its weights.

Each cell's features become a short vector. In each of three rounds that vector is mixed with its neighbours' and with
weighted means over the whole sample, through which flat cells tell busy ones what the noise is like. Those means are
all that a tile needs to know of the rest of the picture.
"""

import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.noise.cells import BAND_SIZES, LOG_REACH

WEIGHTS = Path(__file__).with_name("network.npz")
ROUNDS = 3
SHIFTS = ("none", "clipping", "tone curve")  # what may have moved the noise's mean from 0


@dataclass(frozen=True, eq=False)
class Prediction:
    """The noise in each cell, in the unit of the features, and what kind it is."""

    power: Array  # (..., planes, bands)
    balance: Array  # (..., planes, rings): as `diagonal_balance`
    variances: Array  # (..., channels)
    context: Array  # the weighted means of each round
    white: float  # the chance that the noise is white, and depends on nothing but brightness
    shifts: Array  # the chance of each of SHIFTS


def predict(features: Array, channels: int, context: Array | None = None) -> Prediction:
    """From `features` (pictures, cell rows, cell columns, features), and the `context` of an earlier prediction."""
    grid, found = features.shape[:3], []
    state = _layer(f"read{channels}", features.reshape(-1, features.shape[-1]))
    for index in range(ROUNDS + 1):
        found.append(_weighted_means(index, state) if context is None else context[index].astype(np.float32))
        if index < ROUNDS:
            state = state + _layer(f"share.{index}", found[-1])
            both = np.hstack([state, _around(state.reshape(*grid, -1)).reshape(state.shape)])
            state += _layer(f"narrow.{index}", np.maximum(_layer(f"widen.{index}", both), 0))
    outputs = _layer(f"write{channels}", state).reshape(*grid, channels, -1)
    bands, kinds = len(BAND_SIZES), _layer("kinds", found[-1]).astype(float)
    power = np.exp(np.clip(3 * outputs[..., : bands + 1], -LOG_REACH, LOG_REACH))
    balance, white = np.tanh(outputs[..., bands + 1 :]), float(_softmax(kinds[:2])[1])
    return Prediction(power[..., :bands], balance, power[..., bands], np.array(found), white, _softmax(kinds[2:]))


def checksum() -> int:
    """Tells these weights from those of another release."""
    return zlib.crc32(WEIGHTS.read_bytes())


def _weighted_means(index: int, state: Array) -> Array:
    return (_softmax(_layer(f"attend.{index}", state).T) @ state).ravel()


def _around(state: Array) -> Array:
    """The mean over 3 × 3 cells, with the border repeated."""
    for axis in (1, 2):
        count = state.shape[axis]
        state = state + sum(state.take(np.arange(count) + step, axis, mode="clip") for step in (-1, 1))
    return state / 9


def _softmax(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def _layer(name: str, inputs: Array) -> Array:
    return inputs @ _weights()[f"{name}.weight"].T + _weights()[f"{name}.bias"]


@cache
def _weights() -> dict[str, Array]:
    with np.load(WEIGHTS) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}
