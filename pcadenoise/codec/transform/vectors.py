"""Sums on short vectors of floats. A loop would spend more on its set-up than on a small patch, and compile slowly."""

from typing import Any

from llvmlite import ir
from numba import types

from pcadenoise.codec.pointers import intrinsic, repeated, vector_at

LANES = 16


@intrinsic
def fill(_: Any, target: Any, start: Any, value: Any) -> Any:
    """Set LANES entries of `target` from `start` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = vector_at(context, builder, target, arguments[0], arguments[1], LANES)
        builder.store(repeated(builder, arguments[2], LANES), address, align=4)

    return types.none(target, types.int64, types.float32), emit


@intrinsic
def add_multiple(_: Any, target: Any, start: Any, factor: Any, source: Any, source_start: Any) -> Any:
    """target[start + i] += factor × source[source_start + i], for i below LANES. The product is rounded first."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = vector_at(context, builder, target, arguments[0], arguments[1], LANES)
        values = builder.load(vector_at(context, builder, source, arguments[3], arguments[4], LANES), align=4)
        product = builder.fmul(repeated(builder, arguments[2], LANES), values)
        builder.store(builder.fadd(builder.load(address, align=4), product), address, align=4)

    return types.none(target, types.int64, types.float32, source, types.int64), emit


@intrinsic
def rough_log2(_: Any, value: Any) -> Any:
    """Exact at powers of two and straight between them: the bits of a float, read as an integer, are close to it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], ir.IntType(32))
        above_one = builder.sitofp(builder.sub(bits, bits.type(127 << 23)), arguments[0].type)
        return builder.fmul(above_one, above_one.type(2**-23))

    return types.float32(types.float32), emit
