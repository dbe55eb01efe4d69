"""The decorators for hot loops. Importing this imports numba, which is slow: do so only where a kernel is needed.

Every private name of numba's that the package uses is in this file, and pyproject.toml caps numba's version for them.
Each serves speed alone: no result depends on one.
"""

import functools
import gc
import logging
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType
from typing import Any, TypeVar, cast, overload

import llvmlite.binding
import numba
from numba import extending, types
from numba.core import codegen, compiler, event

Function = TypeVar("Function", bound=Callable[..., Any])

_SETTINGS: Any = numba.config  # from the NUMBA_ environment variables
CHECKS_BOUNDS = bool(_SETTINGS.BOUNDSCHECK)
_COMPACT: set[Callable[..., Any]] = set()
_SIGNATURES: dict[tuple[Any, ...], Any] = {}


class _Library(codegen.JITCodeLibrary):
    """Code without reference counts. numba's first round of optimisation, which prepares to prune those, is spared."""

    is_compact = False

    def _optimize_functions(self: Any, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if self.is_compact and not function.is_declaration:
                function.attributes.add("optsize")
        super().add_ir_module(module)


class _InnerLibrary(_Library):
    """The code of a function that only kernels call. They optimise and assemble it as part of their own."""

    def _optimize_final_module(self: Any) -> None:
        self._shared_module = self._final_module.clone()
        for module, linkage in ((self._shared_module, "linkonce_odr"), (self._final_module, "available_externally")):
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = linkage


@contextmanager
def _remembering_operators(context: Any) -> Iterator[None]:
    """numba types each `a + b` anew, several times, and tries its rules for arrays first."""
    resolve = context.resolve_function_type

    def remembering(function: Any, arguments: Any, keywords: Any) -> Any:
        is_operator = getattr(getattr(function, "typing_key", None), "__module__", None) == "_operator"
        if not is_operator or keywords or not all(isinstance(each, types.Number | types.Boolean) for each in arguments):
            return resolve(function, arguments, keywords)
        if (key := (function, *arguments)) not in _SIGNATURES:
            _SIGNATURES[key] = resolve(function, arguments, keywords)
        return _SIGNATURES[key]

    context.resolve_function_type = remembering
    try:
        yield
    finally:
        context.resolve_function_type = resolve


class _Compiler(compiler.Compiler):
    library_class: Any = _Library

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        self.state.library.is_compact = function in _COMPACT
        self.has_closures = any(isinstance(each, CodeType) for each in function.__code__.co_consts)
        with _remembering_operators(self.state.typingctx):
            return super().compile_extra(function)

    def define_pipelines(self) -> Any:
        """Without the passes for expressions on whole arrays and, if it has none, for inner functions."""
        idle = {"NopythonRewrites"} | (set() if self.has_closures else {"InlineClosureLikes"})
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [entry for entry in manager.passes if entry[0].__name__ not in idle]
        manager.finalize()
        return [manager]


class _InnerCompiler(_Compiler):
    library_class = _InnerLibrary


_COMMON: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_UNCOUNTED: dict[str, Any] = {"_nrt": False, "pipeline_class": _Compiler}
_INNER: dict[str, Any] = {**_COMMON, **_UNCOUNTED, "no_cpython_wrapper": True, "pipeline_class": _InnerCompiler}


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """Compile a serial loop that releases the GIL, and cache it. `options` go to `numba.njit`."""

    def compile_lazily(source: Function) -> Function:
        # numba's cache notices edits to the kernel's own file only. Its name keys it on the callees' files too.
        source.__qualname__ += f"_{_fingerprint(source.__module__.split('.')[1]):08x}"
        jit = {**_COMMON, "nogil": True, **options}
        try:
            return cast(Function, numba.njit(cache=True, **jit)(source))
        except RuntimeError:  # no folder for the cache can be written
            return cast(Function, numba.njit(**jit)(source))

    return compile_lazily(function) if function else compile_lazily


def uncounted_kernel(function: Function) -> Function:
    """A kernel that allocates nothing. It keeps no reference counts, which cost more than the sums on a small array."""
    return kernel(**_UNCOUNTED)(function)


def compact(function: Function) -> Function:
    """Below `uncounted_kernel` or `subkernel`: its loops gain nothing from unrolling, so it is compiled for size."""
    _COMPACT.add(function)
    return function


def has_wide_registers() -> bool:
    """Whether kernels are compiled for AVX-512."""
    features = _SETTINGS.CPU_FEATURES
    if features is None and _SETTINGS.ENABLE_AVX:
        features = llvmlite.binding.get_host_cpu_features().flatten()
    return "+avx512f" in (features or "")


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call and that allocates nothing: it needs no wrapper or reference counts."""
    return cast(Function, numba.njit(**_INNER)(function))


def inlined(function: Function) -> Function:
    """The same for one that runs per sample, where a call would copy every field of every array that it is given."""
    return cast(Function, numba.njit(forceinline=True, **_INNER)(function))


def shared(function: Function) -> Function:
    """The same for one that Python calls too, on whole arrays."""
    return extending.register_jitable(forceinline=True, **_COMMON)(function)


@functools.cache
def _fingerprint(subpackage: str) -> int:
    sources = sorted((Path(__file__).parents[1] / subpackage).rglob("*.py"))
    return zlib.crc32(b"".join(path.read_bytes() for path in sources))


class _Listener(event.Listener):
    """Logs, once, that one of our kernels was not in the cache, and pauses the garbage collector for it."""

    announced = False
    paused_for: object = None  # collecting would take a tenth of the time of compiling

    def on_start(self, started: event.Event) -> None:
        dispatcher = started.data["dispatcher"]
        if not str(dispatcher.py_func.__module__).startswith("pcadenoise."):
            return
        if not self.announced:
            self.announced = True
            logging.getLogger("pcadenoise").warning("Compiling for this processor, once; later runs start at once.")
        if gc.isenabled():
            self.paused_for = dispatcher
            gc.disable()

    def on_end(self, ended: event.Event) -> None:
        if ended.data["dispatcher"] is self.paused_for:
            self.paused_for = None
            gc.enable()


event.register("numba:compile", _Listener())
