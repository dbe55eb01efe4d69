"""The entropy model for levels: the features from which a network predicts each magnitude, and then each sign.

Means of magnitudes are in 128ths. Everything here is part of the format.
"""

from typing import NamedTuple

from pcadenoise.codec.entropy.coder import LEAN, Coder, code_bits, code_symbol
from pcadenoise.codec.entropy.features import (
    ALONG,
    BAND,
    BANDS,
    CLIPPED,
    DIRECT,
    DOWN,
    FIELDS,
    FIRST_INDEX,
    LARGEST_MEAN,
    MAGNITUDE,
    OF_MEAN,
    OF_REST,
    OF_SUM,
    OFFSET,
    PATCHES,
    PLACE,
    PLAIN,
    PLAIN_BITS,
    QUESTIONS,
    SIGN,
    SIGNAL_STRIDE,
    STATE_AFTER,
    SYMBOL_OF,
)
from pcadenoise.codec.entropy.vectors import SYMBOLS, correct, correction, evaluate
from pcadenoise.codec.pointers import Pointer, bit_length, least
from pcadenoise.codec.transform.casts import int64
from pcadenoise.core.compiled import compact, inlined, subkernel

RECENT, UNEVENNESS = BANDS, BANDS + 1  # the last entries of `Memory.means`
INDEX_BITS = 25
CORRECTION_RATE, CORRECTION_SHIFT = 6, 16


class Memory(NamedTuple):
    """What has been coded so far, and the tables."""

    seen: Pointer  # int32, with the margin: the magnitudes of this leaf, or of this untransformed plane
    signs: Pointer  # uint8, likewise: 0, or 1 if positive and 2 if negative
    nonzeros: Pointer  # int32: where in the scan they are
    maps: Pointer  # uint32, of this plane and the one before: a fading mean over planes << 16 | activity << 8 | sign
    means: Pointer  # int64: fading means of the magnitudes, times 64, in each band and along the scan
    scan: Pointer
    lookup: Pointer
    width: int  # of the maps
    kind: int
    planes: int  # how many of this kind came before


class Run(NamedTuple):
    """The levels of a leaf in the order of its scan, or of a piece of a row."""

    start: int  # in the plane's levels
    length: int  # of the part that is coded
    tail: int  # one of those from here on is not zero
    scan: int
    origin: int  # in `seen` and `signs`
    stride: int
    # Patches, each as its place in the maps << 8 | row order << 4 | column order. For a piece the two neighbours
    # are in the earlier plane, to its right and below it.
    own: int
    above: int
    beside: int
    earlier: int


@inlined
def logarithm(mean: int) -> int:
    """About 8 log2(1 + mean / 16)."""
    octave = bit_length(mean + 16)
    return 8 * octave - 48 + (mean + 16 >> octave - 4)


@subkernel
@compact
def code_magnitudes(coder: Coder, memory: Memory, run: Run, levels: Pointer) -> int:
    """Sets `seen` and `nonzeros`, and returns how many of those there are."""
    seen, _, nonzeros, maps, means, scan, lookup, width, kind, planes = memory
    start, count, tail, entry, origin, stride, own, above, beside, earlier = run
    is_leaf, halving, rows, columns = kind < DIRECT, kind < PLAIN, own >> 4 & 15, own & 15
    network, age = kind * QUESTIONS + MAGNITUDE, least(bit_length(planes), 7)
    # A neighbour is read at the same frequency: at so many 1024ths of the way down and along.
    beside_down, beside_along = 1024 << (beside >> 4 & 15) >> rows, 1024 << (beside & 15) >> columns
    earlier_down, earlier_along = 1024 << (earlier >> 4 & 15) >> rows, 1024 << (earlier & 15) >> columns
    recent, unevenness, state, found, phase = means[RECENT], means[UNEVENNESS], 0, 0, 0
    shape, length, fading = int64(stride == SIGNAL_STRIDE), 0, least(age, 4)
    if is_leaf:
        activity = (maps[above >> 8] >> 8 & 255) + (maps[beside >> 8] >> 8 & 255) >> 1
        recent, fading = (8 + (activity & 7) << 1 + (activity >> 3)) - 16, least(age, 2)
        shape, length = 5 * rows + columns & 31, logarithm(count << 4) >> 2
    for index in range(count):
        at, down, along, band = (
            origin + scan[entry + OFFSET],
            scan[entry + DOWN],
            scan[entry + ALONG],
            scan[entry + BAND],
        )
        up, below = at - stride, at + stride
        north, west, diagonal = seen[up], seen[at - 1], seen[up - 1] + seen[up + 1] + seen[below - 1]
        second = seen[up - stride] + seen[at - 2]
        far = seen[up - stride - 1] + seen[up - stride + 1] + seen[up - 2] + seen[below - 2]
        nearby = 16 * (north + west) + 8 * (diagonal + second) + 4 * far
        pooled = nearby + (5 * recent >> 4)
        shift = bit_length(pooled >> 11)  # so many low bits are split off, and the features are scaled to match
        near_by = maps[(beside >> 8) + (down * beside_down >> 10) * width + (along * beside_along >> 10)]
        before = maps[(earlier >> 8) + (down * earlier_down >> 10) * width + (along * earlier_along >> 10)]
        around = lookup[OF_MEAN + (pooled >> shift + 3)] + 0
        in_band = lookup[OF_MEAN + least(means[band] >> shift + 9, LARGEST_MEAN)] + 0
        if is_leaf:
            progress = lookup[OF_REST + count - index] + 10 * ((index >= tail) + phase)
        else:
            unevenness += (abs(around - in_band) << 10) - unevenness >> 7
            progress = least(unevenness >> 8, 31)
        features = (
            lookup[OF_SUM + least(north >> shift, LARGEST_MEAN)] + 0,
            lookup[OF_SUM + least(west >> shift, LARGEST_MEAN)] + 0,
            lookup[OF_SUM + least(diagonal >> shift, LARGEST_MEAN)] + 0,
            lookup[OF_SUM + least(second >> shift, LARGEST_MEAN)] + 0,
            around,
            in_band,
            lookup[OF_MEAN + least(recent >> shift + 3, LARGEST_MEAN)] + 0,
            lookup[CLIPPED - 4 * shift + (near_by >> 9 & 127)] + 0,
            lookup[CLIPPED - 4 * shift + (before >> 9 & 127)] + 0,
            lookup[CLIPPED - 4 * shift + (before >> 25)] + 0,
            scan[entry + PLACE] + 0,
            progress,
            shape,
            length,
            4 * age + 2 * (shift > 0) + (state & 1),
        )
        output = evaluate(coder.networks, network, features)
        if kind != PATCHES:  # pictures are much alike, and would gain too little for the time
            output += correction(coder.corrections, network, features) >> CORRECTION_SHIFT
        wanted, variant = abs(levels[start + index]) + halving >> halving, least(2 * shift + (state & 1), 2)
        coded = code_symbol(coder, network, variant, output, lookup[SYMBOL_OF + least(wanted >> shift, 32)] + 0)
        if kind != PATCHES:
            correct(coder.corrections, network, features, CORRECTION_RATE * coder.registers[LEAN])
        if shift or coded >= 8:
            first, bits = lookup[FIRST_INDEX + coded] << shift, lookup[PLAIN_BITS + coded] + shift
            while coded == SYMBOLS - 1 and bits < INDEX_BITS and code_bits(coder, int64(1), int64(wanted >= 2 * first)):
                first, bits = 2 * first, bits + 1
            coded = least(first + code_bits(coder, bits, wanted - first), 2**INDEX_BITS - 1)
        is_used = coded > 0
        magnitude, state = 2 * coded - (state & is_used), lookup[STATE_AFTER + 2 * state + (coded & halving)] + 0
        seen[at], nonzeros[found], found, entry = magnitude, index, found + is_used, entry + FIELDS
        phase |= is_used & (index >= tail)
        means[band] += (magnitude << 13) - means[band] >> 7 - is_leaf
        recent += (magnitude << 7) - recent >> (3 - (index < 6) - (index < 2) if is_leaf else 4)
        activity, lasting = logarithm(nearby + 40 * magnitude) << 8, before >> 16
        maps[(own >> 8) + down * width + along] = lasting + (activity - lasting >> fading) << 16 | activity
    means[RECENT], means[UNEVENNESS] = recent, unevenness
    return found


@subkernel
@compact
def code_signs(coder: Coder, memory: Memory, run: Run, found: int, levels: Pointer) -> None:
    """Edges and ramps leave patterns in the signs of neighbouring scores. Sets `levels`."""
    seen, signs, nonzeros, maps, _, scan, _, width, kind, _ = memory
    start, _, _, first, origin, stride, own, above, beside, earlier = run
    is_leaf, network = kind < DIRECT, kind * QUESTIONS + SIGN
    # Signs carry over only from a patch whose cosines are the same.
    from_earlier, from_above, from_beside = (
        earlier & 255 == own & 255,
        above & 15 == own & 15,
        beside & 240 == own & 240,
    )
    for place in range(found):
        index = nonzeros[place]
        entry = first + FIELDS * index
        at, down, along = origin + scan[entry + OFFSET], scan[entry + DOWN] * width, scan[entry + ALONG]
        up, two_up, below, then = (
            at - stride,
            at - 2 * stride,
            at + stride,
            (earlier >> 8) + (down + along) * from_earlier,
        )
        north, west, two_north, two_west, magnitude = signs[up], signs[at - 1], signs[two_up], signs[at - 2], seen[at]
        across = 3 * (maps[(above >> 8) + along * from_above] & 3) * from_above
        across += (maps[(beside >> 8) + down * from_beside] & 3) * from_beside
        features = (
            9 * north + 3 * west + signs[up - 1],
            9 * two_north + 3 * west + signs[two_up - 1],
            9 * two_west + 3 * north + signs[up - 2],
            9 * north + 3 * signs[up + 1] + signs[two_up + 1],
            9 * west + 3 * signs[below - 1] + signs[below - 2],
            9 * two_north + 3 * two_west + signs[two_up - 2],
            (9 * (maps[then] & 3) + 3 * north + (maps[then - width] & 3)) * from_earlier,
            (9 * (maps[then] & 3) + 3 * west + (maps[then - 1] & 3)) * from_earlier,
            3 * across + signs[origin] * is_leaf,
            scan[entry + PLACE] + 0,
            5 * least(bit_length(magnitude >> 1), 5) + least(bit_length(seen[up] + seen[at - 1]), 4),
        )
        output = evaluate(coder.networks, network, features)
        is_negative = code_symbol(coder, network, int64(0), output, int64(levels[start + index] < 0)) & 1
        levels[start + index], signs[at] = (1 - 2 * is_negative) * (magnitude >> (kind >= PLAIN)), 1 + is_negative
        maps[(own >> 8) + down + along] += 1 + is_negative
    for place in range(found * is_leaf):
        at = origin + scan[first + FIELDS * nonzeros[place] + OFFSET]
        seen[at], signs[at] = 0, 0
