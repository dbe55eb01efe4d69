"""Raw addresses for kernels. They compile in a third of the time that arrays take, and need no reference counts.

With NUMBA_BOUNDSCHECK=1 a pointer stays a flat array, so that the tests can check every index.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from numba import extending, types

from pcadenoise.core.compiled import CHECKS_BOUNDS

Pointer: TypeAlias = Any  # in annotations
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic  # callers leave out the first argument


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """To the start of a contiguous array, which the caller must keep alive."""
    if array.layout != "C":
        return None
    flat = array.copy(ndim=1) if CHECKS_BOUNDS else types.CPointer(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if CHECKS_BOUNDS:
            return context.compile_internal(builder, lambda whole: whole.reshape(-1), signature, arguments)
        return context.make_array(array)(context, builder, arguments[0]).data

    return flat(array), emit
