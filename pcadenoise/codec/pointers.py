"""Raw addresses for kernels. They compile in a third of the time that arrays take, and need no reference counts.

With NUMBA_BOUNDSCHECK=1 a pointer stays a flat array, so that the tests can check every index.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from pcadenoise.core.compiled import CHECKS_BOUNDS

Pointer: TypeAlias = Any  # in annotations
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic  # callers leave out the first argument


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """To the start of a contiguous array, which the caller must keep alive."""
    return _flat(array)(array), lambda context, builder, _, arguments: _start(context, builder, array, arguments[0])


@intrinsic
def pointers(_: Any, arrays: Any) -> Any:
    """The same for each of a tuple."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        starts = [
            _start(context, builder, kind, builder.extract_value(arguments[0], at)) for at, kind in enumerate(arrays)
        ]
        return context.make_tuple(builder, signature.return_type, starts)

    return types.Tuple([*map(_flat, arrays)])(arrays), emit


def _flat(array: Any) -> Any:
    assert array.layout == "C"
    return array.copy(ndim=1) if CHECKS_BOUNDS else types.CPointer(array.dtype)


def _start(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    whole = context.make_array(kind)(context, builder, array)
    if not CHECKS_BOUNDS:
        return whole.data
    flat = context.make_array(_flat(kind))(context, builder)
    flat.data, flat.nitems, flat.itemsize = whole.data, whole.nitems, whole.itemsize
    flat.shape, flat.strides = (cgutils.pack_array(builder, [each]) for each in (whole.nitems, whole.itemsize))
    return flat._getvalue()


def _chooser(comparison: str) -> Callable[..., Any]:
    """`min` or `max` of two integers, or in float32. numba compiles its own anew for each type and literal."""

    def choose(_: Any, one: Any, other: Any) -> Any:
        kind = types.float32 if isinstance(one, types.Float) else types.int64

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            compare = builder.icmp_signed if kind is types.int64 else builder.fcmp_ordered
            return builder.select(compare(comparison, *arguments), *arguments)

        return kind(kind, kind), emit

    return intrinsic(choose)


least, greatest = _chooser("<"), _chooser(">")


@intrinsic
def bit_length(_: Any, number: Any) -> Any:
    """Of an integer that is not negative."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(arguments[0].type(64), builder.ctlz(arguments[0], ir.IntType(1)(0)))

    return types.int64(types.int64), emit


def vector_at(context: Any, builder: Any, kind: Any, start: Any, index: Any, length: int) -> Any:
    """In an intrinsic: the address of `length` entries from `index` on, of a pointer `start` of numba type `kind`."""
    if CHECKS_BOUNDS:
        last = builder.add(index, index.type(length - 1))
        context.get_function(operator.getitem, kind.dtype(kind, types.int64))(builder, (start, last))
        start = context.make_array(kind)(context, builder, start).data
    vector = ir.VectorType(context.get_value_type(kind.dtype), length)
    return builder.bitcast(builder.gep(start, [index]), vector.as_pointer())


def shuffled(builder: Any, vector: Any, order: Iterable[int]) -> Any:
    places = list(order)
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(places))(places))


def repeated(builder: Any, value: Any, length: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, length)(None), value, ir.IntType(32)(0))
    return shuffled(builder, first, [0] * length)
