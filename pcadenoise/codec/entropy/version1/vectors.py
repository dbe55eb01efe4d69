"""The two sums of the logistic model, on sixteen integers at once.

numba unrolls so short a loop into scalar code. These are the same
64-bit integer sums as vectors, which LLVM maps to whatever the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types

from pcadenoise.codec.pointers import intrinsic, repeated, shuffled

LENGTH = 16
_NARROW, _WIDE = (ir.VectorType(ir.IntType(bits), LENGTH) for bits in (32, 64))


def _pointers(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """To the start of the first two arguments, which are contiguous int32 arrays."""
    arrays = (context.make_array(signature.args[at])(context, builder, arguments[at]) for at in (0, 1))
    return [builder.bitcast(array.data, _NARROW.as_pointer()) for array in arrays]


def _load(builder: Any, pointer: Any) -> Any:
    return builder.sext(builder.load(pointer, align=4), _WIDE)


@intrinsic
def dot(_: Any, weights: Any, features: Any) -> Any:
    """The sum of weights[i] × features[i]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total = builder.mul(*(_load(builder, each) for each in _pointers(context, builder, signature, arguments)))
        for distance in (8, 4, 2, 1):
            total = builder.add(total, shuffled(builder, total, [lane ^ distance for lane in range(LENGTH)]))
        return builder.extract_element(total, _NARROW.element(0))

    return types.int64(weights, features), emit


@intrinsic
def add_scaled(_: Any, weights: Any, features: Any, factor: Any) -> Any:
    """weights[i] += (factor × features[i] + 2³¹) >> 32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, source = _pointers(context, builder, signature, arguments)
        product = builder.mul(repeated(builder, arguments[2], LENGTH), _load(builder, source))
        rounded = builder.add(product, ir.Constant(_WIDE, [2**31] * LENGTH))
        change = builder.trunc(builder.ashr(rounded, ir.Constant(_WIDE, [32] * LENGTH)), _NARROW)
        builder.store(builder.add(builder.load(target, align=4), change), target, align=4)

    return types.none(weights, features, types.int64), emit
