"""Stages, and the pipeline that runs them in order."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array, comes_from
from pcadenoise.core.data import ChannelAxis, Data
from pcadenoise.core.errors import OptionError
from pcadenoise.core.tasks import Scheduler, scheduler, setting
from pcadenoise.core.threads import serial_blas
from pcadenoise.core.tiles import Tiled
from pcadenoise.pipeline.run import MissingPartError, Run


class Stage(ABC):
    """One step of a pipeline: a frozen dataclass whose fields are its options.

    It is called with a `Run` and returns a new one, or an array shaped like the data, which becomes the result.

    Examples
    --------
    >>> class Halve(pca.Stage):
    ...     def __call__(self, run):
    ...         return np.asarray(run.data) / 2
    >>> pca.Pipeline([Halve()]).run(np.array([2, 4, 6])).output()
    array([1, 2, 3])
    """

    @abstractmethod
    def __call__(self, run: Run) -> Run | Tiled | Array: ...

    @classmethod
    def stage_name(cls) -> str:
        """The name in pipeline files and messages: `VarianceLost` is `variance-lost`."""
        return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()


class Pipeline:
    """Stages, run in order.

    Parameters
    ----------
    stages : iterable of Stage

    Examples
    --------
    >>> from pcadenoise.stages import Fit, Patches, Truncate, VarianceLost
    >>> pipeline = pca.Pipeline([Patches(4), Fit(), Truncate(3), VarianceLost()])
    >>> sorted(pipeline.run(np.eye(32)).measures)
    ['k', 'variance_lost', 'variance_total']
    """

    def __init__(self, stages: Iterable[Stage]) -> None:
        self.stages = tuple(stages)
        for stage in self.stages:
            if not isinstance(stage, Stage):
                raise OptionError(f"{stage!r} is not a stage: a pipeline takes instances of Stage, such as Fit()")

    def __repr__(self) -> str:
        return f"Pipeline({list(self.stages)})"

    def run(self, data: Any, *, channel_axis: ChannelAxis = "auto") -> Run:
        """Run the stages on an array or a `Data`, and return the finished `Run`."""
        return self(Run.of(data, channel_axis))

    def __call__(self, run: Run) -> Run:
        """Carry on from a run that is under way."""
        for stage in self.stages:
            with serial_blas(), setting(scheduler, scheduler_for(run.source)):
                run = _after(stage, run)
        return run


def scheduler_for(source: Data) -> Scheduler:
    """Dask for a Dask array, and otherwise the scheduler in use."""
    if not comes_from("dask", source.samples):
        return scheduler.get()
    from pcadenoise.core.dask_arrays import on_dask

    return on_dask


def _after(stage: Stage, run: Run) -> Run:
    try:
        outcome = stage(run)
    except MissingPartError as error:
        raise OptionError(f"stage '{stage.stage_name()}' is out of order; {error}") from None
    if isinstance(outcome, np.ndarray | Tiled):
        return run.replace(result=outcome)
    if not isinstance(outcome, Run):
        raise OptionError(f"stage '{stage.stage_name()}' must return a Run, such as run.replace(...), or an array")
    return outcome
