"""A range coder for symbols from 0 to 15, whose tables of probabilities learn as they are used.

Every function serves both directions: it takes the value to write, which a decoder ignores, and returns the value
that the stream holds. All of it is integer arithmetic, so it runs alike on every processor.
"""

from typing import NamedTuple

from pcadenoise.codec.entropy.vectors import FRACTION_BITS, SYMBOLS, TOTAL_BITS, favour, find_symbol
from pcadenoise.codec.pointers import Pointer, bit_length, greatest, least
from pcadenoise.codec.transform.casts import int64, uint64
from pcadenoise.core.compiled import compact, inlined, subkernel

LOW, RANGE, POSITION, END, LEAN = range(
    5
)  # registers. A decoder's LOW is the value less the low; an encoder's END is 0
WORD_BITS, RANGE_WORDS = 16, 3

# A network's output picks one of CONTEXTS tables. It has VARIANTS such sets, for what it is not told.
CONTEXTS, VARIANTS, OUTPUT_SHIFT = 64, 3, 9
FIRST_USES, MOST_USES = 128, 512  # a table learns at a rate of about 1 / uses


class Coder(NamedTuple):
    registers: Pointer  # int64
    words: Pointer  # int32. An encoder's may exceed 16 bits, by a carry; a decoder's end with a zero, at END
    tables: Pointer  # int32 (networks, VARIANTS, CONTEXTS, SYMBOLS): the share below each symbol
    uses: Pointer  # int32, for each table
    corrections: Pointer  # int32 (networks, NETWORK_ROWS): what has been learned to add to the output
    networks: Pointer  # int16 (networks, NETWORK_ROWS, HIDDEN)


@inlined
def code_symbol(coder: Coder, network: int, variant: int, output: int, symbol: int) -> int:
    """Also sets LEAN: how far above the middle of its table the symbol lies, from −2¹⁵ to 2¹⁵."""
    registers, tables, uses = coder.registers, coder.tables, coder.uses
    context = least(greatest((output >> OUTPUT_SHIFT) + CONTEXTS // 2, 0), CONTEXTS - 1)
    table, unit = (network * VARIANTS + variant) * CONTEXTS + context, registers[RANGE] >> TOTAL_BITS
    first = table * SYMBOLS
    if registers[END]:
        symbol = find_symbol(tables, first, slot_of(coder, unit) & 2**TOTAL_BITS - 1)
    start, stop = tables[first + symbol] >> FRACTION_BITS, tables[first + (symbol + 1 & SYMBOLS - 1)] >> FRACTION_BITS
    favour(tables, first, symbol, bit_length(uses[table]))
    uses[table] += uses[table] < MOST_USES
    width = (stop - start - (symbol + 1 & SYMBOLS) & 2**TOTAL_BITS - 1) + 1  # the last symbol reaches to the end
    registers[LEAN] = 2 * start + width - 2**TOTAL_BITS
    narrow(coder, unit, start + symbol, width)
    return symbol


@subkernel
@compact
def code_bits(coder: Coder, count: int, value: int) -> int:
    """The low `count` bits of `value`, highest first, each as likely 0 as 1."""
    registers, coded = coder.registers, 0
    while count:
        taken = least(count, WORD_BITS)
        count, unit = count - taken, registers[RANGE] >> taken
        bits = (slot_of(coder, unit) if registers[END] else value >> count) & (1 << taken) - 1
        narrow(coder, unit, bits, int64(1))
        coded |= bits << count
    return coded


@inlined
def slot_of(coder: Coder, unit: int) -> int:
    """How many units a decoder's value holds. Scaled up, it spares the test for a short division, which is erratic."""
    return int64(uint64(coder.registers[LOW] << WORD_BITS) // uint64(unit << WORD_BITS))


@inlined
def narrow(coder: Coder, unit: int, start: int, width: int) -> None:
    registers, words = coder.registers, coder.words
    position, end, width = registers[POSITION], registers[END], unit * width
    low = registers[LOW] + (-unit if end else unit) * start
    if width < 1 << 2 * WORD_BITS:
        if end:
            low = low << WORD_BITS | words[least(position, end)]
        else:
            words[position], low = low >> 2 * WORD_BITS, (low & 0xFFFFFFFF) << WORD_BITS
        registers[POSITION], width = position + 1, width << WORD_BITS
    registers[LOW], registers[RANGE] = low, width
