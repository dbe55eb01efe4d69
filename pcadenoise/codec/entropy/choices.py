"""Symbols whose probabilities are the softmax of logits that the caller adds up. All of it is part of the format."""

from pcadenoise.codec.entropy.coder import END, RANGE, Coder, narrow, slot_of
from pcadenoise.codec.entropy.vectors import SYMBOLS, TOTAL_BITS
from pcadenoise.codec.pointers import Pointer, greatest, least
from pcadenoise.core.compiled import subkernel

OCTAVE = 1 << 16  # a logit that is so much larger doubles the odds
LARGEST_LOGIT = 24 * OCTAVE - 1
ROW_SHIFT = 4  # a row of logits learns at a rate of about 0.02


@subkernel
def code_choice(coder: Coder, work: Pointer, rows: Pointer, row: int, symbol: int) -> int:
    """The logits are the first SYMBOLS of `work` plus a row, which then learns.

    `work` is left with each symbol's surprise: 2¹⁵ if it came, less its probability in those units.
    """
    total = 0
    for other in range(SYMBOLS):
        logit = least(greatest(work[other] + rows[row + other], 0), LARGEST_LOGIT)
        work[other] = OCTAVE + (logit & OCTAVE - 1) << (logit >> 16) >> 10
        total += work[other]
    factor, unit = (2**TOTAL_BITS - SYMBOLS << 40) // total, coder.registers[RANGE] >> TOTAL_BITS
    is_decoding = coder.registers[END] > 0
    slot, start, end, passed = slot_of(coder, unit) if is_decoding else 0, 0, 0, 0
    for other in range(SYMBOLS):
        width = (work[other] * factor >> 40) + 1
        work[other], end = -width, end + width
        is_passed = (end <= slot if is_decoding else other < symbol) & (other < SYMBOLS - 1)
        start, passed = start + width * is_passed, passed + is_passed
    narrow(coder, unit, start, -work[passed])
    work[passed] += 2**TOTAL_BITS
    for other in range(SYMBOLS):
        rows[row + other] += work[other] + (1 << ROW_SHIFT >> 1) >> ROW_SHIFT
    return passed
