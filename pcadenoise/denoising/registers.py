"""Transpose and multiply blocks of a matrix that fit in the vector registers.

These are written as LLVM code, since Python's loops can then spell out a variable for each register.
"""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from pcadenoise.denoising.lanes import FLOAT, LANES, VECTOR, intrinsic, repeated, shuffled


@intrinsic
def transpose_square(_: Any, source: Any, corner: Any, target: Any) -> Any:
    """Copy the `LANES`-square of `source` at `corner` to its transposed place in `target`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        top, left = cgutils.unpack_tuple(builder, arguments[1])
        entry, steps = partial(_entry, context, builder, signature, arguments), list(map(top.type, range(LANES)))
        rows = [builder.load(entry(0, builder.add(top, step), left, VECTOR), align=4) for step in steps]
        for bit in (1, 2, 4, 8):  # each bit of the row's index trades places with that of the lane's
            upper = [lane - bit + LANES if lane & bit else lane for lane in range(LANES)]
            lower = [lane + LANES if lane & bit else lane + bit for lane in range(LANES)]
            rows = [
                shuffled(builder, rows[row & ~bit], rows[row | bit], lower if row & bit else upper)
                for row in range(LANES)
            ]
        for step, row in zip(steps, rows, strict=True):
            builder.store(row, entry(2, builder.add(left, step), top, VECTOR), align=4)

    return types.none(source, types.UniTuple(types.intp, 2), target), emit


@intrinsic(prefer_literal=True)
def multiply_block(_: Any, left: Any, right: Any, out: Any, corner: Any, inner: Any, rows: Any, vectors: Any) -> Any:
    """The block of `out = left @ right` at `corner`. Its `rows` by `vectors` sums, constants, stay in registers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        top, first = cgutils.unpack_tuple(builder, arguments[3])
        downs = [builder.add(top, top.type(step)) for step in range(rows.literal_value)]
        acrosses = [builder.add(first, first.type(step * LANES)) for step in range(vectors.literal_value)]
        entry = partial(_entry, context, builder, signature, arguments)
        sums = [[cgutils.alloca_once_value(builder, ir.Constant(VECTOR, None)) for _ in acrosses] for _ in downs]
        with cgutils.for_range(builder, arguments[4]) as loop:
            factors = [builder.load(entry(1, loop.index, across, VECTOR), align=4) for across in acrosses]
            for down, line in zip(downs, sums, strict=True):
                number = repeated(builder, builder.load(entry(0, down, loop.index, FLOAT)))
                for factor, place in zip(factors, line, strict=True):
                    product = builder.fmul(number, factor, flags=["contract"])
                    builder.store(builder.fadd(builder.load(place), product, flags=["contract"]), place)
        for down, line in zip(downs, sums, strict=True):
            for across, place in zip(acrosses, line, strict=True):
                builder.store(builder.load(place), entry(2, down, across, VECTOR), align=4)

    return types.none(left, right, out, types.UniTuple(types.intp, 2), types.intp, rows, vectors), emit


def _entry(context: Any, builder: Any, signature: Any, arguments: Any, which: int, *index_and_type: Any) -> Any:
    """Point at the row and column of the matrix that is argument `which`, as at a value of the type."""
    *index, pointee = index_and_type
    matrix = context.make_array(signature.args[which])(context, builder, arguments[which])
    address = cgutils.get_item_pointer(context, builder, signature.args[which], matrix, index)
    return builder.bitcast(address, pointee.as_pointer())
