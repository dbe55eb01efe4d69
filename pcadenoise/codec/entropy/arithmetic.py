"""A binary arithmetic coder, and the adaptive logistic model that gives it probabilities.

Every function serves both directions: it takes the value to write, which a decoder ignores, and returns the value
that the stream holds. All of it is integer arithmetic, so it runs alike on every processor.
"""

from typing import NamedTuple

import numpy as np

from pcadenoise.codec.entropy.vectors import LENGTH, add_scaled, dot
from pcadenoise.codec.transform.casts import int64
from pcadenoise.core.arrays import Array
from pcadenoise.core.compiled import inlined

ONE = 256  # 1.0 as a feature or a logit; a weight of 1.0 is ONE², and so is a probability
FEATURES = LENGTH
RATE = FEATURES  # a row of weights ends with its learning rate, in units of 2⁻²⁴
FIRST_RATE, LAST_RATE, RATE_DECAY = 80_000, 20_000, 8
UNARY_ROWS = 8  # rows for "above 0?", "above 1?", ...; later questions share the last
UNARY_LIMIT = 16  # from here on a magnitude continues in an Exp-Golomb code
MAGNITUDE_BITS = 25

LOW, HIGH, VALUE, POSITION, DECODING = range(5)
LOGIT_LIMIT = 11 * ONE

# Running products are exactly reproducible, which exp and log are not.
_ODDS = np.cumprod(np.r_[1.0, np.full(LOGIT_LIMIT, 1.0039138893383475)])  # e to the power of n / ONE
_LIKELY = np.floor(65536 * _ODDS / (1 + _ODDS))
_PROBABILITY = np.r_[65536 - _LIKELY[:0:-1], _LIKELY].astype(np.uint16)
_POWERS = np.cumprod(np.full(9 * ONE, 1.0027112750502025))  # 2 to the power of (n + 1) / ONE
_LOGARITHM = np.searchsorted(_POWERS, 1 + np.arange(4096) / 16).astype(np.int16)


class Coder(NamedTuple):
    registers: Array  # int64, indexed by LOW ... DECODING
    content: Array  # uint8; a decoder reads zeros past its end
    weights: Array  # (rows, FEATURES + 1) int32
    features: Array  # (FEATURES,) int32: what the next decision is predicted from


@inlined
def log_feature(sixteenths: int) -> int:
    """log2(1 + x) as a feature, saturating at x = 256."""
    return _LOGARITHM[np.uint64(min(sixteenths, 4095))]


@inlined
def code_bit(coder: Coder, probability: int, bit: int) -> int:
    """One bit, which is 1 with `probability` / 65536."""
    registers, content = coder.registers, coder.content
    low, high, decoding = registers[LOW], registers[HIGH], registers[DECODING]
    middle = low + ((high - low) * probability >> 16)
    if decoding:
        bit = int(registers[VALUE] <= middle)
    low, high = (low, middle) if bit else (middle + 1, high)
    while low >> 24 == high >> 24:
        position = registers[POSITION]
        if decoding:
            following = content[position] if position < len(content) else 0
            registers[VALUE] = (registers[VALUE] & 0xFFFFFF) << 8 | following
        elif position < len(content):
            content[position] = low >> 24
        registers[POSITION] = position + 1
        low, high = (low & 0xFFFFFF) << 8, (high & 0xFFFFFF) << 8 | 255
    registers[LOW], registers[HIGH] = low, high
    return bit


@inlined
def code_plain_bits(coder: Coder, count: int, value: int) -> int:
    """The low `count` bits of `value`, highest first, each as likely 0 as 1."""
    coded = 0
    for place in range(count - 1, -1, -1):
        coded |= code_bit(coder, int64(32768), value >> place & 1) << place
    return coded


@inlined
def decide(coder: Coder, row: int, answer: bool) -> bool:
    """A yes or no, predicted from the features by a row of weights, which then learns from it."""
    weights, features = coder.weights[row], coder.features
    logit = dot(weights, features)
    probability = int64(_PROBABILITY[min(max(logit >> 16, -LOGIT_LIMIT), LOGIT_LIMIT) + LOGIT_LIMIT])
    bit = code_bit(coder, probability, int64(answer))
    add_scaled(weights, features, ((bit << 16) - probability) * weights[RATE])
    weights[RATE] -= (weights[RATE] - LAST_RATE) >> RATE_DECAY
    return bit == 1


@inlined
def code_magnitude(coder: Coder, first_row: int, shift: int, magnitude: int) -> int:
    """A number below 2^MAGNITUDE_BITS: all but its low `shift` bits in unary, then those bits plainly."""
    upper, coded = magnitude >> shift, 0
    while coded < UNARY_LIMIT and decide(coder, first_row + min(coded, UNARY_ROWS - 1), upper > coded):
        coded += 1
    if coded == UNARY_LIMIT:
        excess, length = upper - UNARY_LIMIT + 1, 0
        while length < MAGNITUDE_BITS and code_plain_bits(coder, int64(1), int64(excess >> length > 1)):
            length += 1
        coded += (1 << length) + code_plain_bits(coder, length, excess) - 1
    return min(coded << shift | code_plain_bits(coder, shift, magnitude), 2**MAGNITUDE_BITS - 1)
