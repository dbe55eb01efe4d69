"""Many small files on forked processes. Half of such a file's time is Python's own, which threads cannot share."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pcadenoise.core.tasks import Task

FEWEST_TASKS = 32  # fewer do not repay the forking
TASKS_AT_ONCE = 4

_tasks: list["Task"] = []  # a worker's, which it inherits, so that they need not be pickled


def is_worthwhile(count: int, workers: int) -> bool:
    """Only Linux forks safely."""
    return sys.platform == "linux" and workers > 1 and count >= FEWEST_TASKS


def on_forks(workers: int, tasks: Iterable["Task"]) -> Iterator[Any]:
    """A scheduler. The first task runs here, so that the workers inherit the libraries and kernels that it loads."""
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    from pcadenoise import PcaDenoiseError
    from pcadenoise.core.tasks import run_alone

    first, *rest = tasks
    yield run_alone(first)
    count = min(workers, len(rest) // TASKS_AT_ONCE)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _start_worker, (rest,))
    try:
        yield from pool.map(_run, range(len(rest)), chunksize=TASKS_AT_ONCE)
    except BrokenProcessPool:
        raise PcaDenoiseError("a worker was killed, perhaps for lack of memory; try fewer --threads") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(tasks: list["Task"]) -> None:
    _tasks.extend(tasks)
    for interruption in (signal.SIGINT, signal.SIGHUP):  # the parent stops the batch; a file in hand is finished
        signal.signal(interruption, signal.SIG_IGN)
    logging.getLogger("pcadenoise").setLevel(logging.ERROR)  # the terminal is the parent's
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _run(index: int) -> Any:
    from pcadenoise.core.tasks import run_alone

    return run_alone(_tasks[index])
