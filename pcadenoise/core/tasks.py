"""Units of work, and who carries them out: the thread pool, unless a cluster has been put in its place."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

import numpy as np

from pcadenoise.core.arrays import Array, Key, Samples, is_shared
from pcadenoise.core.threads import serial_blas, thread_map, use_threads

Value = TypeVar("Value")


class Task:
    """A call to make later, here or on another machine. Inputs that are tasks are replaced by their values."""

    def __init__(self, function: Callable[..., Any], *inputs: Any) -> None:
        self.function, self.inputs = function, inputs

    def __call__(self) -> Any:
        return self.function(*(value() if isinstance(value, Task) else value for value in self.inputs))

    def with_reads(self, replace: Callable[[Any, Key], "Task | Array"]) -> "Task":
        """This task with `replace(samples, key)`, a task or a block, wherever it reads stored samples."""
        if self.function is read_block:
            other = replace(*self.inputs)
            return other if isinstance(other, Task) else Task(np.asarray, other)
        inputs = (value.with_reads(replace) if isinstance(value, Task) else value for value in self.inputs)
        return Task(self.function, *inputs)


def read_block(samples: Samples, key: Key) -> Array:
    """The leaf of every task: a block of stored samples, in native byte order and safe from being written to."""
    block = np.asarray(samples[key])
    block = block.astype(block.dtype.newbyteorder("="), copy=False).view()
    block.flags.writeable = False
    return block


def shipped(samples: Samples, key: Key) -> Task | Array:
    """A read as it goes to another machine: that reads a shared store itself, and is sent any other block."""
    return Task(read_block, samples, key) if is_shared(samples) else read_block(samples, key)


Scheduler: TypeAlias = Callable[[Iterable[Task]], Iterator[Any]]


def on_threads(tasks: Iterable[Task]) -> Iterator[Any]:
    return thread_map(_unwatched, tasks)


scheduler: ContextVar[Scheduler] = ContextVar("scheduler", default=on_threads)
progress: ContextVar[Callable[[int, int], None] | None] = ContextVar("progress", default=None)


@contextmanager
def setting(variable: ContextVar[Value], value: Value) -> Iterator[None]:
    """Give `scheduler` or `progress` another value inside the block."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def run_tasks(tasks: Iterable[Task], total: int) -> Iterator[Any]:
    """The tasks' values, in order."""
    report = progress.get()
    for done, value in enumerate(scheduler.get()(tasks), 1):
        if report:
            report(done, total)
        yield value


def run_alone(task: Task) -> Any:
    """The value of a task that is one of many: it keeps to one thread, and its own passes show no progress."""
    with use_threads(1), serial_blas(), setting(scheduler, on_threads):
        return _unwatched(task)


def _unwatched(task: Task) -> Any:
    with setting(progress, None):
        return task()
