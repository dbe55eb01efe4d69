"""How the codec's inner functions are compiled.

None of them uses `fastmath`, BLAS or fused multiply-add, so a file decodes to the same bits on every processor.
They call each other across files, which numba's cache does not follow: after an edit, delete `__pycache__` here.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Functions that only kernels call and that allocate nothing need no wrappers and no reference counts.
_INNER = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


def subkernel(function: Function) -> Function:
    """Compile a function that kernels call."""
    return cast(Function, numba.njit(**_INNER)(function))


def inlined(function: Function) -> Function:
    """The same for one that runs per sample: a call would copy every field of every array that it is given."""
    return cast(Function, numba.njit(forceinline=True, **_INNER)(function))
