"""The decorator for hot loops. Importing this imports numba, which is slow: do so only where a kernel is needed."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_COMMON = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INNER = {**_COMMON, "no_cpython_wrapper": True, "_nrt": False}


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """Compile a serial loop that releases the GIL, and cache it. `options` go to `numba.njit`.

    The cache misses edits to callees in other files, so a kernel's callees stay in its file.
    """

    def compile_lazily(source: Function) -> Function:
        jit = {**_COMMON, "nogil": True, **options}
        try:
            return cast(Function, numba.njit(cache=True, **jit)(source))
        except RuntimeError:  # no folder for the cache can be written
            return cast(Function, numba.njit(**jit)(source))

    return compile_lazily(function) if function else compile_lazily


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call and that allocates nothing: it needs no wrapper or reference counts."""
    return cast(Function, numba.njit(**_INNER)(function))


def inlined(function: Function) -> Function:
    """The same for one that runs per sample, where a call would copy every field of every array that it is given."""
    return cast(Function, numba.njit(forceinline=True, **_INNER)(function))


class _Announcer(event.Listener):
    """Logs, once, that a kernel was not in the cache."""

    announced = False

    def on_start(self, _: event.Event) -> None:
        if not self.announced:
            self.announced = True
            logging.getLogger("pcadenoise").warning("Compiling for this processor, once; later runs start at once.")

    def on_end(self, _: event.Event) -> None:
        """Nothing is said when compiling ends."""


event.register("numba:compile", _Announcer())
