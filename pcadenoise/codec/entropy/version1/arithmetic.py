"""A binary arithmetic decoder, and the adaptive logistic model that gives it probabilities.

All of it is integer arithmetic, so it runs alike on every processor.
"""

from typing import NamedTuple

import numpy as np

from pcadenoise.codec.entropy.version1.vectors import LENGTH, add_scaled, dot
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

LOW, HIGH, VALUE, POSITION = range(4)
LOGIT_LIMIT = 11 * ONE

# Running products are exactly reproducible, which exp and log are not.
_ODDS = np.cumprod(np.r_[1.0, np.full(LOGIT_LIMIT, 1.0039138893383475)])  # e to the power of n / ONE
_LIKELY = np.floor(65536 * _ODDS / (1 + _ODDS))
_PROBABILITY = np.r_[65536 - _LIKELY[:0:-1], _LIKELY].astype(np.uint16)
_POWERS = np.cumprod(np.full(9 * ONE, 1.0027112750502025))  # 2 to the power of (n + 1) / ONE
_LOGARITHM = np.searchsorted(_POWERS, 1 + np.arange(4096) / 16).astype(np.int16)


class Coder(NamedTuple):
    registers: Array  # int64, indexed by LOW ... POSITION
    content: Array  # uint8; zeros are read past its end
    weights: Array  # (rows, FEATURES + 1) int32
    features: Array  # (FEATURES,) int32: what the next decision is predicted from


@inlined
def log_feature(sixteenths: int) -> int:
    """log2(1 + x) as a feature, saturating at x = 256."""
    return _LOGARITHM[np.uint64(min(sixteenths, 4095))]


@inlined
def read_bit(coder: Coder, probability: int) -> int:
    """One bit, which is 1 with `probability` / 65536."""
    registers, content = coder.registers, coder.content
    low, high = registers[LOW], registers[HIGH]
    middle = low + ((high - low) * probability >> 16)
    bit = int(registers[VALUE] <= middle)
    low, high = (low, middle) if bit else (middle + 1, high)
    while low >> 24 == high >> 24:
        position = registers[POSITION]
        following = content[position] if position < len(content) else 0
        registers[VALUE], registers[POSITION] = (registers[VALUE] & 0xFFFFFF) << 8 | following, position + 1
        low, high = (low & 0xFFFFFF) << 8, (high & 0xFFFFFF) << 8 | 255
    registers[LOW], registers[HIGH] = low, high
    return bit


@inlined
def read_plain_bits(coder: Coder, count: int) -> int:
    """Bits that are as likely 0 as 1, highest first."""
    value = 0
    for _ in range(count):
        value = value << 1 | read_bit(coder, int64(32768))
    return value


@inlined
def decide(coder: Coder, row: int) -> bool:
    """A yes or no, predicted from the features by a row of weights, which then learns from it."""
    weights, features = coder.weights[row], coder.features
    logit = dot(weights, features)
    probability = int64(_PROBABILITY[min(max(logit >> 16, -LOGIT_LIMIT), LOGIT_LIMIT) + LOGIT_LIMIT])
    bit = read_bit(coder, probability)
    add_scaled(weights, features, ((bit << 16) - probability) * weights[RATE])
    weights[RATE] -= (weights[RATE] - LAST_RATE) >> RATE_DECAY
    return bit == 1


@inlined
def read_magnitude(coder: Coder, first_row: int, shift: int) -> int:
    """A number below 2^MAGNITUDE_BITS: all but its low `shift` bits in unary, then those bits plainly."""
    upper = 0
    while upper < UNARY_LIMIT and decide(coder, first_row + min(upper, UNARY_ROWS - 1)):
        upper += 1
    if upper == UNARY_LIMIT:
        length = 0
        while length < MAGNITUDE_BITS and read_plain_bits(coder, int64(1)):
            length += 1
        upper += (1 << length) + read_plain_bits(coder, length) - 1
    return min(upper << shift | read_plain_bits(coder, shift), 2**MAGNITUDE_BITS - 1)
