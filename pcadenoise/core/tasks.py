"""Units of work, and who carries them out: the thread pool, unless a cluster has been put in its place."""

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from pcadenoise.core.arrays import Array, Key, Samples
from pcadenoise.core.threads import thread_map

Value = TypeVar("Value")


class Task:
    """A call to make later, here or on another machine. Inputs that are tasks are replaced by their values."""

    def __init__(self, function: Callable[..., Any], *inputs: Any) -> None:
        self.function, self.inputs = function, inputs

    def __call__(self) -> Any:
        return self.function(*(value() if isinstance(value, Task) else value for value in self.inputs))


def read_block(samples: Samples, key: Key) -> Array:
    """The leaf of every task: a block of stored samples, in native byte order and safe from being written to."""
    block = np.asarray(samples[key])
    block = block.astype(block.dtype.newbyteorder("="), copy=False).view()
    block.flags.writeable = False
    return block


Scheduler: TypeAlias = Callable[[Iterable[Task]], Iterator[Any]]

scheduler: ContextVar[Scheduler] = ContextVar("scheduler", default=partial(thread_map, operator.call))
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
