"""The entropy coder's sums on sixteen integers at once. numba would unroll such short loops into scalar code.

LLVM maps the vectors to whatever the processor has; the results are the same integers everywhere.
"""

import functools
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types

from pcadenoise.codec.pointers import intrinsic, repeated, shuffled, vector_at

SYMBOLS = 16  # in a table
TOTAL_BITS = 15  # a symbol's share of the range is in units of 2⁻¹⁵
FRACTION_BITS = 15  # a table keeps so many more, to learn slowly
FULL = (1 << TOTAL_BITS) - SYMBOLS << FRACTION_BITS  # every symbol has one unit beside what its table gives it

HIDDEN = 16  # units of a network
VALUES = 32  # that a feature can take
MOST_FEATURES = 16
NETWORK_ROWS = 1 + MOST_FEATURES * VALUES  # the output's weights, then a row for each value of each feature

_INT32 = ir.IntType(32)
_TABLE = ir.VectorType(_INT32, SYMBOLS)


@intrinsic
def evaluate(_: Any, networks: Any, network: Any, features: Any) -> Any:
    """A network's output: the sum of its features' rows, less what is negative, times the output's weights."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start, chosen, values = arguments
        first = builder.mul(chosen, chosen.type(NETWORK_ROWS * HIDDEN))

        def row(offset: Any, skipped: int) -> Any:
            index = builder.add(builder.add(first, offset), chosen.type(skipped * HIDDEN))
            return builder.load(vector_at(context, builder, networks, start, index, HIDDEN), align=2)

        offsets = (builder.mul(builder.extract_value(values, at), chosen.type(HIDDEN)) for at in range(len(features)))
        hidden = functools.reduce(builder.add, (row(offset, 1 + at * VALUES) for at, offset in enumerate(offsets)))
        hidden = builder.select(builder.icmp_signed(">", hidden, hidden.type(None)), hidden, hidden.type(None))
        wide = ir.VectorType(_INT32, HIDDEN)
        terms = builder.mul(builder.sext(hidden, wide), builder.sext(row(chosen.type(0), 0), wide))
        terms = builder.add(*(shuffled(builder, terms, range(parity, HIDDEN, 2)) for parity in (0, 1)))
        while (half := terms.type.count // 2) >= 1:
            terms = builder.add(*(shuffled(builder, terms, range(at, at + half)) for at in (0, half)))
        return builder.sext(builder.extract_element(terms, _INT32(0)), chosen.type)

    return types.int64(networks, types.int64, types.UniTuple(types.int64, len(features))), emit


def _corrections(context: Any, builder: Any, signature: Any, arguments: Any) -> Iterator[Any]:
    start, network, features = arguments[:3]
    for at in range(len(signature.args[2])):
        first = builder.add(builder.mul(network, network.type(NETWORK_ROWS)), network.type(1 + at * VALUES))
        yield vector_at(
            context, builder, signature.args[0], start, builder.add(first, builder.extract_value(features, at)), 1
        )


@intrinsic
def correction(_: Any, corrections: Any, network: Any, features: Any) -> Any:
    """The sum of the features' entries, in 32 bits."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        entries = (builder.load(each, align=4) for each in _corrections(context, builder, signature, arguments))
        return builder.extract_element(functools.reduce(builder.add, entries), _INT32(0))

    return types.int32(corrections, types.int64, features), emit


@intrinsic
def correct(_: Any, corrections: Any, network: Any, features: Any, change: Any) -> Any:
    """Add `change` to each of the features' entries."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for each in _corrections(context, builder, signature, arguments):
            builder.store(builder.add(builder.load(each, align=4), repeated(builder, arguments[3], 1)), each, align=4)

    return types.none(corrections, types.int64, features, types.int32), emit


@intrinsic
def find_symbol(_: Any, tables: Any, first: Any, slot: Any) -> Any:
    """The last symbol that starts at or before `slot`, in the table at `first`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table = builder.load(vector_at(context, builder, tables, arguments[0], arguments[1], SYMBOLS), align=4)
        starts = builder.add(builder.ashr(table, _TABLE([FRACTION_BITS] * SYMBOLS)), _TABLE([*range(SYMBOLS)]))
        reached = builder.icmp_signed("<=", starts, repeated(builder, builder.trunc(arguments[2], _INT32), SYMBOLS))
        count = builder.ctpop(builder.zext(builder.bitcast(reached, ir.IntType(SYMBOLS)), arguments[2].type))
        return builder.sub(count, count.type(1))

    return types.int64(tables, types.int64, types.int64), emit


@intrinsic
def favour(_: Any, tables: Any, first: Any, symbol: Any, shift: Any) -> Any:
    """Move a table 2^−shift of the way towards certainty of `symbol`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = vector_at(context, builder, tables, arguments[0], arguments[1], SYMBOLS)
        chosen, slowness = (repeated(builder, builder.trunc(each, _INT32), SYMBOLS) for each in arguments[2:])
        is_later = builder.icmp_signed(">", _TABLE([*range(SYMBOLS)]), chosen)
        table, aim = builder.load(address, align=4), builder.select(is_later, _TABLE([FULL] * SYMBOLS), _TABLE(None))
        builder.store(builder.add(table, builder.ashr(builder.sub(aim, table), slowness)), address, align=4)

    return types.none(tables, types.int64, types.int64, types.int64), emit
