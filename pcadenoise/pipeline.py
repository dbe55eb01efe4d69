"""Stage, Run and Pipeline: the one orchestration behind every job."""

import dataclasses
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from pcadenoise.core.arrays import Array, comes_from
from pcadenoise.core.basis import Basis
from pcadenoise.core.data import ChannelAxis, Data, as_data
from pcadenoise.core.errors import OptionError
from pcadenoise.core.layout import Layout, LazySamples
from pcadenoise.core.patches import Grid
from pcadenoise.core.samples import Summary
from pcadenoise.core.tasks import Scheduler, scheduler, setting
from pcadenoise.core.threads import serial_blas
from pcadenoise.core.tiles import Tiled

if TYPE_CHECKING:
    from pcadenoise.noise.model import NoiseModel

# The built-in stage that provides each part, for the message when a stage comes too early.
PROVIDERS = {
    "grid": "patches",
    "patches": "patches",
    "basis": "fit",
    "noise": "estimate-noise",
    "encoded": "encode",
    "result": "reconstruct",
}


class MissingPartError(OptionError, AttributeError):
    """A part of a run was asked for before any stage had provided it."""


@dataclass(frozen=True, eq=False)
class Run:
    """What a pipeline knows so far. Large parts are lazy `Tiled` values in the layout (*batch, *space, channels).

    A stage may add parts of its own with `replace`; they read as attributes, like the built-in ones.
    """

    source: Data
    layout: Layout
    data: Tiled  # the samples in their own dtype, without alpha
    alpha: Tiled | None
    measures: Mapping[str, Any] = field(default_factory=dict)
    parts: Mapping[str, Any] = field(default_factory=dict)
    given: Any = field(default=None, repr=False)  # the input as it came, whose form the output takes

    @classmethod
    def of(cls, given: Any, channel_axis: ChannelAxis = "auto") -> "Run":
        """The run before its first stage."""
        source = as_data(given, channel_axis)
        layout = Layout.of(source.shape, source.axes)
        data, alpha = layout.tiled(source.samples), None
        if source.alpha:
            alpha = data.map(lambda block: block[..., -1:], channels=1)
            data = data.map(lambda block: block[..., :-1], channels=data.channels - 1)
        return cls(source, layout, dataclasses.replace(data, no_data=source.no_data), alpha, given=given)

    @property
    def summary(self) -> Summary:
        """The range and the gaps of `data`."""
        return self.data.summary

    @property
    def reference(self) -> Tiled:
        """What results are measured against: `data`, unless a stage has set clean data here."""
        return self.parts.get("reference", self.data)

    @property
    def grid(self) -> Grid:
        return self._part("grid")

    @property
    def patches(self) -> Tiled:
        """(*batch, *grid, length), in float64 and without gaps."""
        return self._part("patches")

    @property
    def basis(self) -> Basis:
        return self._part("basis")

    @property
    def scores(self) -> Tiled:
        """(*batch, *grid, k): the patches' coordinates in the basis; all of them until a stage truncates."""
        return self.parts["scores"] if self.has("scores") else self.projected(len(self.basis.components))

    @property
    def noise(self) -> "NoiseModel":
        return self._part("noise")

    @property
    def result(self) -> Tiled:
        """The samples that the user gets back, shaped like `data`."""
        return self._part("result")

    def has(self, part: str) -> bool:
        return part in self.parts

    def projected(self, k: int) -> Tiled:
        """The scores of the patches on the top `k` components."""
        return self.patches.map(partial(self.basis.project, k=k), channels=k)

    def replace(self, **changes: Any) -> "Run":
        """A run with other values for some fields or parts."""
        fields = {name: changes.pop(name) for name in list(changes) if name in self.__dataclass_fields__}
        return dataclasses.replace(self, **{"parts": {**self.parts, **changes}, **fields})

    def measured(self, **figures: Any) -> "Run":
        """A run with more measures."""
        return self.replace(measures={**self.measures, **figures})

    def record(self, value: Tiled | None = None) -> Data:
        """`value` (by default the result) with the input's axes, alpha and metadata. Its samples stay lazy."""
        value = self.result if value is None else value
        dtype = self.source.dtype if value.dtype == self.source.dtype.newbyteorder("=") else value.dtype
        if self.alpha is not None:
            value = value.map(_with_alpha, self.alpha, channels=value.channels + 1)
        return self.source.replace(samples=LazySamples(value, self.layout, dtype))

    def output(self) -> Any:
        """The result in the input's form: an array for an array, a `Data` for a `Data`, and lazy for a Dask array."""
        record = self.record()
        if comes_from("dask", self.source.samples):
            from pcadenoise.core.dask_arrays import as_dask_array

            samples = as_dask_array(cast(LazySamples, record.samples))
        else:
            samples = np.asarray(record.samples)
        return record.replace(samples=samples) if isinstance(self.given, Data) else samples

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "parts":
            raise AttributeError(name)
        return self._part("basis" if name == "scores" else name)

    def _part(self, name: str) -> Any:
        if name not in self.parts:
            advice = f"put '{PROVIDERS[name]}' before it" if name in PROVIDERS else "no earlier stage provides it"
            raise MissingPartError(f"run.{name} is not there yet: {advice}")
        return self.parts[name]


class Stage(ABC):
    """One step: a frozen dataclass whose fields are its options, called with a `Run` and returning a new one."""

    @abstractmethod
    def __call__(self, run: Run) -> Run: ...

    @classmethod
    def stage_name(cls) -> str:
        """The name in pipeline files and messages: `VarianceLost` is `variance-lost`."""
        return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()


class Pipeline:
    """Stages, run in order."""

    def __init__(self, stages: Iterable[Stage]) -> None:
        self.stages = tuple(stages)
        for stage in self.stages:
            if not isinstance(stage, Stage):
                raise OptionError(f"{stage!r} is not a stage: a pipeline takes instances of Stage, such as Fit()")

    def __repr__(self) -> str:
        return f"Pipeline({list(self.stages)})"

    def run(self, data: Any, *, channel_axis: ChannelAxis = "auto") -> Run:
        """Run the stages on an array or a `Data`."""
        return self(Run.of(data, channel_axis))

    def __call__(self, run: Run) -> Run:
        """Carry on from a run that is under way."""
        for stage in self.stages:
            try:
                with serial_blas(), setting(scheduler, _scheduler_for(run.source)):
                    run = stage(run)
            except MissingPartError as error:
                raise OptionError(f"stage '{stage.stage_name()}' is out of order; {error}") from None
            if not isinstance(run, Run):
                raise OptionError(f"stage '{stage.stage_name()}' must return a Run, such as run.replace(...)")
        return run


def _scheduler_for(source: Data) -> Scheduler:
    if not comes_from("dask", source.samples):
        return scheduler.get()
    from pcadenoise.core.dask_arrays import on_dask

    return on_dask


def _with_alpha(colours: Array, alpha: Array) -> Array:
    return np.concatenate([colours, alpha], axis=-1)
