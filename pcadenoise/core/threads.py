"""The one thread pool. BLAS is held to a single thread under it, so results never depend on the thread count."""

import functools
import itertools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from pcadenoise.core.errors import check_count

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_is_worker = ContextVar("is_worker", default=False)
_blas_lock = threading.Lock()
_blas_limits = ExitStack()
_blas_holders = 0


def thread_count() -> int:
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _threads.get() or available or 1


@contextmanager
def use_threads(count: int | None) -> Iterator[None]:
    """Work on `count` threads inside the block. The result is the same for any number.

    Parameters
    ----------
    count : int or None
        None means one per core.

    Examples
    --------
    >>> with pca.use_threads(1):
    ...     basis = pca.fit(np.eye(32))
    """
    if count is not None:
        check_count("threads", count)
    token = _threads.set(count)
    try:
        yield
    finally:
        _threads.reset(token)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold every loaded BLAS to one thread. The limit is process-wide, so the last holder to leave lifts it."""
    global _blas_holders
    with _blas_lock:
        _blas_holders += 1
        blas = _loaded_blas(len(sys.modules))
        if any(library.num_threads != 1 for library in blas.lib_controllers):
            _blas_limits.enter_context(blas.limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            _blas_holders -= 1
            if not _blas_holders:
                _blas_limits.close()


def thread_map(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """`map` across the pool: lazy, in order, and only a few items ahead of the consumer.

    Inside a worker it runs inline. A lone item runs on the caller's thread, and so has the pool to itself.
    """
    count, remaining = 1 if _is_worker.get() else thread_count(), iter(items)
    first = list(itertools.islice(remaining, 2 * count))
    with serial_blas():
        if count == 1 or len(first) < 2:
            yield from map(function, itertools.chain(first, remaining))
            return
        pool = _pool(count, os.getpid())
        pending = deque(pool.submit(function, item) for item in first)
        first.clear()
        try:
            while pending:
                wait([pending[0]])  # it stays pending until done, so that an interrupt still waits for it below
                pending.extend(pool.submit(function, item) for item in itertools.islice(remaining, 1))
                yield pending.popleft().result()
        finally:
            wait([future for future in pending if not future.cancel()])


@functools.lru_cache(maxsize=1)
def _pool(count: int, process: int) -> ThreadPoolExecutor:
    # Kept, since a small job makes many short passes. A forked process has lost its threads, and gets its own.
    return ThreadPoolExecutor(count, "pcadenoise", initializer=_is_worker.set, initargs=(True,))


@functools.lru_cache(maxsize=1)
def _loaded_blas(module_count: int) -> ThreadpoolController:
    # The scan takes milliseconds, and only an import can load another BLAS.
    return ThreadpoolController().select(user_api="blas")
