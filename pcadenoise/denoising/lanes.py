"""Sixteen floats as one value inside a kernel.

The denoiser multiplies thousands of matrices of 16 to 64 rows. BLAS spends most of such a call
packing, and numba's vectoriser keeps no running sums in registers. With this type a kernel does,
and LLVM maps it to whatever vectors the processor has.

Nothing checks bounds: an array must reach `LANES` entries past the last index that is loaded.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16
Lanes: TypeAlias = Any  # a vector, in annotations

intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic  # callers do not pass the first argument

FLOAT, _INDEX, _MASK = ir.FloatType(), ir.IntType(32), ir.IntType(LANES)
VECTOR = ir.VectorType(FLOAT, LANES)


class LanesType(types.Type):
    """The numba type of `LANES` float32 values."""


lanes = LanesType("lanes")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: LanesType) -> None:
        super().__init__(manager, numba_type, VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Point at `array[index]`, the first two arguments; the index is an integer or a tuple."""
    array_type, index_type = signature.args[:2]
    is_tuple = isinstance(index_type, types.BaseTuple)
    values = cgutils.unpack_tuple(builder, arguments[1]) if is_tuple else [arguments[1]]
    parts = zip(values, signature.args[1] if is_tuple else [index_type], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    array = context.make_array(array_type)(context, builder, arguments[0])
    return cgutils.get_item_pointer(context, builder, array_type, array, index)


def _part(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    """For the arguments (array, index, vector, width): the first lanes, and where they go."""
    part = shuffled(builder, arguments[2], arguments[2], list(range(signature.args[3].literal_value)))
    return part, builder.bitcast(_address(context, builder, signature, arguments), part.type.as_pointer())


def shuffled(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(order)), order))


def repeated(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.Constant(VECTOR, None), number, _INDEX(0))
    return shuffled(builder, first, first, [0] * LANES)


def _lesser(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for distance in (8, 4, 2, 1):
        partners = shuffled(builder, vector, vector, [lane ^ distance for lane in range(LANES)])
        vector = combine(vector, partners)
    return builder.extract_element(vector, _INDEX(0))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The `LANES` entries that start at `array[index]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, VECTOR.as_pointer()), align=4)

    return lanes(array, index), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write the `LANES` entries that start at `array[index]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, VECTOR.as_pointer()), align=4)

    return types.none(array, index, vector), emit


@intrinsic(prefer_literal=True)
def store_part(_: Any, array: Any, index: Any, vector: Any, width: Any) -> Any:
    """Write the first `width` lanes, a constant number, to the entries that start at `array[index]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(*_part(context, builder, signature, arguments), align=4)

    return types.none(array, index, vector, width), emit


@intrinsic(prefer_literal=True)
def add_into(_: Any, array: Any, index: Any, vector: Any, width: Any) -> Any:
    """The same, but add them to those entries."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        part, address = _part(context, builder, signature, arguments)
        builder.store(builder.fadd(builder.load(address, align=4), part), address, align=4)

    return types.none(array, index, vector, width), emit


@intrinsic
def broadcast(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` in every lane, without numba's test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return repeated(builder, builder.load(_address(context, builder, signature, arguments)))

    return lanes(array, index), emit


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """The number in every lane."""
    return lanes(types.float32), lambda _, builder, __, given: repeated(builder, given[0])


@intrinsic
def minimum(_: Any, first: Any, second: Any) -> Any:
    """The lesser of each pair of lanes."""
    return lanes(first, second), lambda _, builder, __, given: _lesser(builder, *given)


@intrinsic
def maximum(_: Any, first: Any, second: Any) -> Any:
    """The greater of each pair of lanes."""
    return lanes(first, second), lambda _, builder, __, given: builder.select(builder.fcmp_ordered(">", *given), *given)


@intrinsic
def least(_: Any, vector: Any) -> Any:
    """The least lane."""

    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return _fold(builder, given[0], lambda first, second: _lesser(builder, first, second))

    return types.float32(vector), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    return types.float32(vector), lambda _, builder, __, given: _fold(builder, given[0], builder.fadd)


@intrinsic
def at_most(_: Any, vector: Any, limit: Any) -> Any:
    """A mask: an integer with a bit set for each lane that does not exceed its limit."""

    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return builder.bitcast(builder.fcmp_ordered("<=", *given), _MASK)

    return types.uint16(vector, limit), emit


@intrinsic
def clear(_: Any, vector: Any, mask: Any) -> Any:
    """The vector with zero in the lanes of the mask."""

    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        chosen = builder.bitcast(given[1], ir.VectorType(ir.IntType(1), LANES))
        return builder.select(chosen, ir.Constant(VECTOR, None), given[0])

    return lanes(vector, types.uint16), emit


@intrinsic
def count_lanes(_: Any, mask: Any) -> Any:
    """How many lanes the mask has."""
    return types.uint16(types.uint16), lambda _, builder, __, given: builder.ctpop(given[0])


@intrinsic
def first_lane(_: Any, mask: Any) -> Any:
    """The first lane of the mask, or `LANES` if it has none."""

    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return builder.cttz(given[0], cgutils.false_bit)

    return types.uint16(types.uint16), emit


def _define_arithmetic(instruction: str, *operators: Callable[[Any, Any], Any]) -> None:
    def emit(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return getattr(builder, instruction)(*given, flags=["contract"])  # allows fused a * b + c

    for symbol in operators:
        lower_builtin(symbol, lanes, lanes)(emit)
        type_callable(symbol)(lambda _: lambda a, b: lanes if a == b == lanes else None)


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul)
_define_arithmetic("fdiv", operator.truediv)
