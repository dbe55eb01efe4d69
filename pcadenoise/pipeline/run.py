"""The run: what a pipeline knows so far."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import DTypeLike

from pcadenoise.core import containers
from pcadenoise.core.alpha import hiding_transparent, with_alpha, with_transparent_restored, without_alpha
from pcadenoise.core.arrays import Array, Shape, comes_from
from pcadenoise.core.basis import Basis
from pcadenoise.core.data import ChannelAxis, Data, as_data
from pcadenoise.core.errors import OptionError
from pcadenoise.core.layout import Layout, LazySamples
from pcadenoise.core.patches import Grid
from pcadenoise.core.samples import Summary
from pcadenoise.core.tiles import Tiled
from pcadenoise.pipeline.parts import PROVIDERS, outdated_by

if TYPE_CHECKING:
    from pcadenoise.noise.model import NoiseModel


class MissingPartError(OptionError, AttributeError):
    """A part of a run was asked for that no stage has provided, or that was dropped with what it was made from."""


@dataclass(frozen=True, eq=False)
class Run:
    """What a pipeline knows so far. Large parts are lazy `Tiled` values in the layout (*batch, *space, channels).

    A stage may add parts of its own with `replace`; they read as attributes, like the built-in ones.

    Attributes
    ----------
    source : Data
        The input.
    data : Tiled
        The samples in their own dtype, without alpha.
    measures : mapping
        Figures by name.

    Examples
    --------
    >>> run = pca.Pipeline([pca.stages.Patches(4), pca.stages.Fit()]).run(np.eye(32))
    >>> run.patches.shape
    (8, 8, 16)
    >>> run.replace(data=np.ones((32, 32))).has("basis")
    False
    """

    source: Data
    layout: Layout
    data: Tiled
    alpha: Tiled | None
    measures: Mapping[str, Any] = field(default_factory=dict)
    parts: Mapping[str, Any] = field(default_factory=dict)
    given: Any = field(default=None, repr=False)  # the input as it came, whose form the output takes

    @classmethod
    def of(
        cls, given: Any, channel_axis: ChannelAxis = "auto", lay_out: Callable[[Shape, str], Layout] = Layout.of
    ) -> "Run":
        """The run before its first stage."""
        source = as_data(given, channel_axis)
        layout = lay_out(source.shape, source.axes)
        data, alpha = layout.tiled(source.samples), None
        if source.alpha:
            data, alpha = without_alpha(data)
        return cls(source, layout, dataclasses.replace(data, no_data=source.no_data), alpha, given=given)

    def __repr__(self) -> str:
        return f"<Run of {self.source!r}; parts: {', '.join(['data', *self.parts])}; measures: {dict(self.measures)}>"

    @property
    def summary(self) -> Summary:
        """The range and the gaps of `data`."""
        return self.data.summary

    @cached_property
    def visible(self) -> Tiled:
        """What estimates are made from: `data` or, if some pixels are fully transparent, floats with NaN there."""
        return hiding_transparent(self.data, self.alpha)

    @property
    def reference(self) -> Tiled:
        """What results are measured against: `data`, unless a stage has set clean or earlier data here."""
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

    @property
    def is_denoised(self) -> bool:
        """Whether there is a result that is no projection and no decoded file."""
        return self.has("result") and not self.has("basis") and not self.has("encoded")

    def has(self, part: str) -> bool:
        return part in self.parts

    def projected(self, k: int) -> Tiled:
        """The scores of the patches on the top `k` components."""
        return self.patches.map(partial(self.basis.project, k=k), channels=k)

    def replace(self, **changes: Any) -> "Run":
        """A run with other values for some fields or parts, and without whatever was made from the old ones.

        An array serves in place of a `Tiled`.
        """
        changes = {name: self._as_part(name, value) for name, value in changes.items()}
        if "scores" in changes:
            changes["k"] = changes["scores"].channels
        current = {"data": self.data, "reference": self.reference, **self.parts}
        old_parts, old_measures = outdated_by({n for n, value in changes.items() if _differs(current.get(n), value)})
        fields = {name: changes.pop(name) for name in list(changes) if name in self.__dataclass_fields__}
        parts = {name: part for name, part in self.parts.items() if name not in old_parts} | changes
        measures = {name: figure for name, figure in self.measures.items() if name not in old_measures}
        return dataclasses.replace(self, **{"parts": parts, "measures": measures, **fields})

    def measured(self, **figures: Any) -> "Run":
        """A run with more measures."""
        return dataclasses.replace(self, measures={**self.measures, **figures})

    def continued(self) -> "Run":
        """A run whose data are this one's result, if it has one. The result and the reference stay."""
        if not self.has("result") or not _differs(self.data, self.result):
            return self
        result = self.result.persist()
        return self.replace(data=result, result=result, reference=self.reference, noise_stage=None)

    def with_result(self, values: Tiled, dtype: DTypeLike | None = None, *, keep_means: bool = True) -> "Run":
        """A run whose result is these floats, in `dtype` or else the data's, with gaps back in their places.

        Integers are rounded so that local means hold or, without `keep_means`, each to its nearest.
        """
        result = values.cast_like(self.data, dtype, keep_means=keep_means)
        return self.replace(result=with_transparent_restored(result, self.data, self.alpha))

    def record(self, value: Tiled | None = None) -> Data:
        """`value` (by default the result) with the input's axes, alpha and metadata. Its samples stay lazy."""
        value = self.result if value is None else value
        dtype = self.source.dtype if value.dtype == self.source.dtype.newbyteorder("=") else value.dtype
        return self.source.replace(samples=LazySamples(with_alpha(value, self.alpha), self.layout, dtype))

    def output(self) -> Any:
        """The result in the input's form, such as an array, a `Data` or a DataFrame. A Dask array's stays lazy."""
        record = self.record()
        if comes_from("dask", self.source.samples):
            from pcadenoise.core.dask_arrays import as_dask_array

            samples = as_dask_array(cast(LazySamples, record.samples))
        else:
            samples = np.asarray(record.samples)
        if isinstance(self.given, Data):
            return record.replace(samples=samples)
        return containers.wrapped(self.given, samples, self.source)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "parts":
            raise AttributeError(name)
        return self._part("basis" if name == "scores" else name)

    def _part(self, name: str) -> Any:
        if name not in self.parts:
            advice = f"put '{PROVIDERS[name]}' before it" if name in PROVIDERS else "no earlier stage provides it"
            raise MissingPartError(f"run.{name} is not there yet, or was dropped with what it was made from: {advice}")
        return self.parts[name]

    def _as_part(self, name: str, value: Any) -> Any:
        if isinstance(value, np.ndarray) and name in ("patches", "scores"):
            return Tiled.of(value, len(self.data.space))
        if isinstance(value, np.ndarray) and name in ("data", "reference"):
            value = self._laid_out(name, value)
        elif isinstance(value, np.ndarray) and name == "result":
            value = self._laid_out(name, value)
            return value if value.dtype == self.data.dtype else self.with_result(value).result
        if name == "data" and value.no_data is None and self.data.no_data is not None:
            return dataclasses.replace(value, no_data=self.data.no_data)
        return value

    def _laid_out(self, name: str, samples: Array) -> Tiled:
        if samples.shape == self.data.shape:
            return Tiled.of(samples, len(self.data.space))
        if samples.shape != self.source.shape:
            raise OptionError(
                f"an array for run.{name} must have the input's shape {self.source.shape} or run.data's "
                f"{self.data.shape}, not {samples.shape}"
            )
        tiled = self.layout.tiled(samples)
        return tiled if self.alpha is None else without_alpha(tiled)[0]


def _differs(old: Any, new: Any) -> bool:
    if isinstance(old, Tiled) and isinstance(new, Tiled):
        return old.identity is not new.identity
    return old != new if isinstance(old, int) else old is not new
