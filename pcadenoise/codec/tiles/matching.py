"""Large planes of 8-bit samples, coded exactly. Everything here is part of the format.

Such samples have been rounded after a tone curve or a colour matrix, so exact values recur: a sample often equals a
neighbour, or differs from it by just what the earlier channel does. Each such guess adds a learned amount to the logit
of the miss that it implies. That saves about a tenth of the bytes that the size of the miss alone would need.
"""

import functools

import numpy as np

from pcadenoise.codec.entropy.choices import OCTAVE, code_choice
from pcadenoise.codec.entropy.coder import Coder, code_bits
from pcadenoise.codec.entropy.features import FIRST_INDEX, LOOKUP, PLAIN_BITS, SYMBOL_OF
from pcadenoise.codec.entropy.levels import logarithm
from pcadenoise.codec.entropy.stream import Stream
from pcadenoise.codec.entropy.vectors import SYMBOLS
from pcadenoise.codec.pointers import Pointer, greatest, least, pointers
from pcadenoise.codec.tiles.prediction import Predictor, predict
from pcadenoise.codec.transform.casts import int64
from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.compiled import inlined, uncounted_kernel

LARGEST_SAMPLE = 255
REACH, FAR = 7, SYMBOLS - 1  # misses from −REACH to REACH are symbols; the last symbol stands for all others
SCALES, FRACTIONS = 32, 4  # a row of logits is chosen by the expected miss, and by how the prediction was rounded
MARGIN = 3  # around the planes of errors
NEIGHBOURS = ((0, -1), (-1, 0), (-1, 1), (-1, -1), (0, -2), (-2, 0), (-1, 2), (-2, 1))
GUESS_KINDS, GUESS_SHIFT = 30, 6  # a guess's weight learns at a rate of about 0.005
FIRST_SCALE_WEIGHTS = (2.3, 0.3, 0.3, 0.3, 0, 0, 0, 0)  # the expected miss starts as the mean of those around
_GUESSED, _KINDS = SYMBOLS + 1, SYMBOLS + 21  # in the kernel's work: each guess's symbol, and its weight's place


def code_planes(stream: Stream, predictor: Predictor, planes: Array, weights: Array, limits: Array) -> None:
    """Write int32 `planes` or, if the stream is being read, fill them."""
    _, height, width = planes.shape
    errors = np.zeros((2, height + 2 * MARGIN, width + 2 * MARGIN), np.int32)
    model = (
        _first_rows().copy(),
        np.zeros(GUESS_KINDS * SCALES // 4, np.int64),
        np.multiply(FIRST_SCALE_WEIGHTS, OCTAVE).astype(np.int64),
    )
    neighbours = np.array([down * width + along for down, along in NEIGHBOURS])
    for index in range(len(planes)):
        tables, settings = predictor.for_kernel(index, weights[index], limits[index])
        scratch = neighbours, np.full(2 * (LARGEST_SAMPLE + 1), -2 * REACH), np.zeros(_KINDS + 20, np.int64)
        with stream.coder(height * width) as coder:
            _code_plane((*coder, planes, *tables, errors, *model, *scratch, LOOKUP), settings)


@functools.cache
def _first_rows() -> Array:
    """The logits of logistic distributions: for each scale and fraction, then for each scale's far misses."""
    scales = 0.72 * (2 ** ((np.arange(SCALES)[:, None, None] + 8.5) / 4) - 2) / 16
    edges = np.arange(-REACH, REACH + 2) - 0.5 - (np.arange(FRACTIONS)[:, None] - 1.5) / FRACTIONS
    near = np.diff(np.tanh(edges / scales / 2)) / 2
    firsts = np.append(LOOKUP[FIRST_INDEX : FIRST_INDEX + SYMBOLS], [LARGEST_SAMPLE])
    far = -np.diff(np.exp(-firsts / (1.3 * scales[:, 0] + 1.5)))
    shares = np.r_[np.dstack([near, 1 - near.sum(axis=-1)]).reshape(-1, SYMBOLS), far]
    # Rounded so coarsely that the last bits of the functions, which vary between processors, do not show.
    return (np.rint(8 * np.log2(shares + 2e-4)).astype(np.int64) + 8 * 16) * (OCTAVE // 8)


@uncounted_kernel
def _code_plane(arrays: tuple[Array, ...], settings: Shape) -> None:
    everything = pointers(arrays)
    coder = Coder(*everything[:6])
    flat, taps, weights, errors, rows, guess_weights, scale_weights, neighbours, last_seen, work, lookup = everything[
        6:
    ]
    index, height, width = settings[:3]
    stride, area, backs = width + 2 * MARGIN, height * width, least(index, 2)
    own, before = (index & 1) * (height + 2 * MARGIN) * stride, (~index & 1) * (height + 2 * MARGIN) * stride
    for row in range(height):
        for column in range(width):
            place, at = index * area + row * width + column, (row + MARGIN) * stride + column + MARGIN
            fine = least(predict(flat, taps, weights, settings, row, column), 16 * LARGEST_SAMPLE + 8)
            is_inner, first = (row >= 2) & (column >= 2) & (column < width - 2), (fine + 8 >> 4) - REACH
            features = _describe(errors, own + at, before + at, stride) + _describe_samples(
                flat, place, width * is_inner, fine
            )
            output = 0
            for feature in range(len(features)):
                output += scale_weights[feature] * features[feature]
            expected = least(greatest(output >> 16, 16), 15 + 2 * SCALES)  # 8 log2(2 + the miss in 16ths)
            scale, guesses = expected - 16 >> 1, 0
            for symbol in range(SYMBOLS + 1):  # the last entry takes the guesses that are far off
                work[symbol] = 0
            for back in range(least(backs, 1), (backs + 1) * is_inner):
                earlier = flat[place - back * area]
                for neighbour in range(len(NEIGHBOURS) + (back > 0)):
                    if neighbour < len(NEIGHBOURS):
                        other = place + neighbours[neighbour]
                        change = (earlier - flat[other - back * area]) * (back > 0)
                        guess = flat[other] + change
                        kind = 9 * back + 3 * ((change != 0) + (abs(change) > 2)) + least(neighbour >> 1, 2)
                    else:  # the sample that last came with this value of the earlier channel
                        guess, kind = last_seen[(back - 1 << 8) + earlier], 27 + back
                    symbol, kind = guess - first if 0 <= guess - first < FAR else SYMBOLS, kind * 8 + (scale >> 2)
                    work[symbol] += guess_weights[kind]
                    work[_GUESSED + guesses], work[_KINDS + guesses], guesses = symbol, kind, guesses + 1
            wanted, chosen = flat[place] - first, (scale * FRACTIONS + (fine + 8 >> 2 & 3)) * SYMBOLS
            offset = code_choice(coder, work, rows, chosen, wanted if 0 <= wanted < FAR else FAR)
            work[SYMBOLS] = 0
            for guess in range(guesses):
                guess_weights[work[_KINDS + guess]] += (
                    work[work[_GUESSED + guess]] + (1 << GUESS_SHIFT >> 1) >> GUESS_SHIFT
                )
            if offset == FAR:
                offset = _code_far(coder, work, rows, (SCALES * FRACTIONS + scale) * SYMBOLS, lookup, wanted)
            flat[place] = sample = first + offset & LARGEST_SAMPLE
            for back in range(backs):
                last_seen[(back << 8) + flat[place - (back + 1) * area]] = sample
            errors[own + at] = error = abs(16 * sample - fine)
            excess = least((error + 2 << 11) // (8 + (expected & 7) << (expected >> 3)), 1024) - 256
            for feature in range(len(features)):
                scale_weights[feature] += excess * features[feature] + 32 >> 6


@inlined
def _describe(errors: Pointer, at: int, before: int, stride: int) -> Shape:
    """A constant, and the logarithms of the errors in three rings, and at and around this place in the last plane."""
    up, two_up = at - stride, at - 2 * stride
    ring = errors[up - 1] + errors[up + 1] + errors[two_up] + errors[at - 2]
    far = errors[two_up - 1] + errors[two_up + 1] + errors[up - 2] + errors[up + 2]
    far += errors[two_up - stride] + errors[at - 3] + errors[two_up - 2] + errors[two_up + 2]
    around = errors[before - stride] + errors[before + stride] + errors[before - 1] + errors[before + 1]
    return (
        int64(16),
        logarithm(2 * (errors[up] + errors[at - 1])) - 20,
        logarithm(ring) - 20,
        logarithm(far >> 1) - 20,
        logarithm(2 * errors[before]) - 12,
        logarithm(around) - 20,
    )


@inlined
def _describe_samples(flat: Pointer, place: int, width: int, fine: int) -> Shape:
    """Those of how much the neighbours differ from each other, and from the prediction. A border has no `width`."""
    if not width:
        return 0, 0
    west, north, north_west = flat[place - 1], flat[place - width], flat[place - width - 1]
    changes = abs(west - north_west) + abs(north - north_west) + abs(north - flat[place - width + 1])
    return logarithm(16 * changes) - 24, logarithm(2 * (abs(fine - 16 * west) + abs(fine - 16 * north))) - 20


@inlined
def _code_far(coder: Coder, work: Pointer, rows: Pointer, row: int, lookup: Pointer, offset: int) -> int:
    """An offset below 0 or from FAR on: its side, and how far out it is."""
    is_below = code_bits(coder, int64(1), int64(offset < 0))
    beyond = greatest(-1 - offset if is_below else offset - FAR, 0)
    for symbol in range(SYMBOLS):
        work[symbol] = 0
    symbol = code_choice(coder, work, rows, row, lookup[SYMBOL_OF + least(beyond, 32)] + 0)
    first, bits = lookup[FIRST_INDEX + symbol], 8 if symbol == SYMBOLS - 1 else lookup[PLAIN_BITS + symbol]
    beyond = first + code_bits(coder, bits + 0, beyond - first)
    return -1 - beyond if is_below else FAR + beyond
