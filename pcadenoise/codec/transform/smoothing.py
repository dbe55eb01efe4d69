"""The decoder's filter. Each sample moves by a weighted sum of its clipped differences from twelve neighbours.

Clipping keeps edges, and least squares in the encoder finds the weights that bring the plane nearest its source.
"""

import numpy as np

from pcadenoise.codec.pointers import greatest, least, pointer
from pcadenoise.core.arrays import Array
from pcadenoise.core.compiled import uncounted_kernel

# The format's constants.
OFFSETS = np.array([(0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0)])  # each stands for its opposite too
TIGHT, LOOSE = np.float32(0.4), np.float32(2)  # the two clips, in steps
WEIGHTS = 2 * len(OFFSETS)
WEIGHT_UNIT = 128

# The encoder's tuning.
LEAST_SAVING = 45  # in squared steps: what the weights' own bits are worth
FITTED_SAMPLES = 2**15


def smooth(plane: Array, weights: Array, target: Array) -> None:
    target[...] = plane
    if weights.any():
        _add_taps(_with_margin(plane), (weights / WEIGHT_UNIT).astype(np.float32), 1, target)


def fit_weights(plane: Array, source: Array, scale: float) -> Array:
    """The integer weights that best turn `plane` into `source` × `scale`; zeros if they would not pay."""
    stride = min(len(plane), plane.size // FITTED_SAMPLES) | 1
    miss = source[::stride] * np.float32(scale) - plane[::stride]
    margined, taps = _with_margin(plane), np.zeros((WEIGHTS, *miss.shape), np.float32)
    for tap, alone in zip(taps, np.eye(WEIGHTS, dtype=np.float32), strict=True):
        _add_taps(margined, alone, stride, tap)
    taps = taps.reshape(WEIGHTS, -1)
    gram, pull = (taps @ taps.T).astype(float), (taps @ miss.ravel()).astype(float)
    weights = np.rint(WEIGHT_UNIT * np.linalg.solve(gram + np.eye(WEIGHTS) * (1 + 1e-4 * gram.max()), pull))
    weights = weights.clip(-(2**12), 2**12)
    saving = stride * (2 * pull - gram @ weights / WEIGHT_UNIT) @ weights / WEIGHT_UNIT
    return (weights * (saving > LEAST_SAVING)).astype(np.int32)


def _with_margin(plane: Array) -> Array:
    margined = np.empty((plane.shape[0] + 4, plane.shape[1] + 4), np.float32)
    margined[2:-2, 2:-2], margined[:2, 2:-2], margined[-2:, 2:-2] = plane, plane[0], plane[-1]
    margined[:, :2], margined[:, -2:] = margined[:, 2:3], margined[:, -3:-2]
    return margined


@uncounted_kernel
def _add_taps(margined: Array, weights: Array, stride: int, target: Array) -> None:
    """Add the filter's change for every `stride`-th row to the rows of `target`."""
    (height, width), source, factors, sums = target.shape, pointer(margined), pointer(weights), pointer(target)
    for row in range(height):
        for tap in range(len(OFFSETS)):
            first, offset = (row * stride + 2) * (width + 4) + 2, OFFSETS[tap, 0] * (width + 4) + OFFSETS[tap, 1]
            tight, loose = factors[2 * tap], factors[2 * tap + 1]
            for column in range(width if tight or loose else 0):
                centre = source[first + column]
                one, other = source[first + column + offset] - centre, source[first + column - offset] - centre
                small = least(greatest(one, -TIGHT), TIGHT) + least(greatest(other, -TIGHT), TIGHT)
                large = least(greatest(one, -LOOSE), LOOSE) + least(greatest(other, -LOOSE), LOOSE)
                sums[row * width + column] += tight * small + loose * large
