"""What the top k components keep and lose, at every k."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal

from pcadenoise.core.arrays import Array
from pcadenoise.core.data import ChannelAxis, Data, as_data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.layout import Layout, describe
from pcadenoise.core.notebook import ShownInNotebooks
from pcadenoise.core.rank import NEGLIGIBLE, thresholds
from pcadenoise.core.tiles import Tiled
from pcadenoise.jobs.rates import MeasureRates, Rate
from pcadenoise.pipeline import Pipeline, Run, Stage
from pcadenoise.stages.analysis import CleanError, MeasureErrors, SplitError, Step, Sweep
from pcadenoise.stages.component_noise import component_noise
from pcadenoise.stages.noise import EstimateNoise
from pcadenoise.stages.patches import PatchSize
from pcadenoise.stages.projection import BasisChoice, Truncate, as_basis, fitting_stages

FEWEST_PATCHES = 16  # with fewer, a table of a hundred or so rows would pass for a signal that a few components rebuild


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(ShownInNotebooks):
    """What `analyse` found. In a notebook it shows the scree plot.

    Attributes
    ----------
    eigenvalues, thresholds : ndarray
        The variance along each component, and that above which it holds more signal than noise.
    suggested_k, k : int
        How many eigenvalues are above their thresholds, and the k that was asked for, or else that one.
    projection_errors : ndarray
        The measured mean squared distance between a patch and its projection, for k = 1, 2, ...
    steps : list of Step
        The reconstructions that were made and measured in full.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> cube = 10 * random.normal(size=(40, 40, 3)) @ random.normal(size=(3, 30)) + random.normal(size=(40, 40, 30))
    >>> pca.analyse(cube, channel_axis=-1, rates=False)
    <Analysis: 1,600 patches of 30 values; suggested k = 3; k = 3 keeps 99.7% of the variance>
    """

    run: Run
    is_basis_given: bool = False  # rather than fitted to these data

    main_chart = "pcadenoise.report.analysis.page:scree_chart"

    @property
    def patch_count(self) -> int:
        return math.prod(self.run.patches.shape[:-1])

    @property
    def eigenvalues(self) -> Array:
        return self.run.basis.eigenvalues

    @property
    def noise_floor(self) -> float:
        """The estimated variance of the noise, which is its mean share of an eigenvalue."""
        return self.run.noise.sigma**2

    @property
    def suggested_k(self) -> int:
        """How many components stand clear of the noise."""
        return self.run.named_ranks["suggested"]

    @cached_property
    def thresholds(self) -> Array:
        return thresholds(self.run.basis, component_noise(self.run))

    @property
    def projection_errors(self) -> Array:
        return self.run.errors

    @property
    def k(self) -> int:
        """The k that was asked for, or else the suggested one."""
        return self.run.measures["k"]

    @property
    def steps(self) -> list[Step]:
        """The reconstructions that were made and measured, by rising k."""
        return self.run.steps

    @property
    def rates(self) -> list[Rate]:
        return self.run.parts.get("rates", [])

    @property
    def quantised(self) -> dict[int, Rate]:
        """What `compress -k` makes of all the data, at each k where that was tried."""
        return self.run.parts.get("rates_by_k", {})

    @property
    def clean_error(self) -> CleanError | None:
        """The error against the reference at every k, if there is a reference."""
        return self.run.parts.get("clean_error")

    @property
    def largest_difference(self) -> float:
        """Between the variance lost and the measured projection error, over the steps."""
        return max(abs(step.measures["variance_lost"] - step.measures["projection_error"]) for step in self.steps)

    def step(self, k: int | None = None) -> Step:
        """The step at `k`; by default, at the chosen k."""
        steps = {step.k: step for step in self.steps}
        if k is not None and k not in steps:
            raise PcaDenoiseError(f"k = {k} was not measured; choose from {list(steps)}, or analyse with k={k}")
        return steps[k or self.k]

    def by_k(self) -> list[dict[str, Any]]:
        """A record for every k. Those that are steps have their measures too."""
        basis, measured = self.run.basis, {step.k: step.measures for step in self.steps}
        records, round_off = [], NEGLIGIBLE * basis.variance_total
        for k, eigenvalue in enumerate(self.eigenvalues.tolist(), 1):
            lost = basis.variance_lost(k)
            record = {"k": k, "eigenvalue": eigenvalue, "variance_lost": lost}
            record["variance_kept"] = 1 - lost / basis.variance_total if lost else 1.0
            record |= {"threshold": float(self.thresholds[k - 1]), "projection_error": float(self.run.errors[k - 1])}
            if self.is_basis_given:
                record["error_ratio"] = record["projection_error"] / lost if lost > round_off else None
            if clean := self.clean_error:
                record |= {"signal_lost": float(clean.signal_lost[k - 1]), "noise_kept": float(clean.noise_kept[k - 1])}
            records.append({**record, **measured.get(k, {})})
        return records

    def as_dict(self) -> dict[str, Any]:
        """The numbers behind the report."""
        return {
            "read_as": describe(self.run.source),
            "patch": list(self.run.grid.size),
            **self.run.measures,
            "suggested_k": self.suggested_k,
            "best_k": self.clean_error.best_k if self.clean_error else None,
            "noise_floor": self.noise_floor,
            "largest_difference": self.largest_difference,
            "eigenvalues": self.eigenvalues.tolist(),
            "thresholds": self.thresholds.tolist(),
            "projection_errors": self.projection_errors.tolist(),
            "steps": [dict(step.measures) for step in self.steps],
            "rates": [asdict(rate) for rate in self.rates],
        }

    def __repr__(self) -> str:
        kept = self.by_k()[self.k - 1]["variance_kept"]
        patches = f"{self.patch_count:,} patches of {self.run.patches.channels:,} values"
        return f"<Analysis: {patches}; suggested k = {self.suggested_k}; k = {self.k} keeps {kept:.1%} of the variance>"


def analyse(
    data: Any,
    *,
    k: int | Literal["auto"] = "auto",
    patch: PatchSize = None,
    basis: BasisChoice = None,
    reference: Any = None,
    stages: Sequence[Stage] = (),
    rates: bool = True,
    channel_axis: ChannelAxis = "auto",
) -> Analysis:
    """Measure what the top k components of the data's patches keep and lose, from k = 1 to full rank.

    Parameters
    ----------
    data : array or Data
    k : int or "auto"
        The one to feature; by default, the suggested one.
    patch : int, sequence of int or "whole", optional
        The patches' size. "whole" takes each picture of a stack as one patch.
    basis : Basis or path, optional
        One that `fit` made from other data. The measured error then exceeds the variance lost.
    reference : array or Data, optional
        The same data without noise.
    stages : sequence of Stage
        They run on each reconstruction, and their measures join its own.
    rates : bool
        Whether to compress the data too, and measure the files.
    channel_axis : int, None or "auto"

    Returns
    -------
    Analysis

    Examples
    --------
    >>> measures = pca.analyse(np.random.default_rng(0).normal(size=(96, 96)), k=10, rates=False).step(10).measures
    >>> round(measures["projection_error"] / measures["variance_lost"], 6)
    1.0
    """
    Truncate(k)  # a wrong k is refused before the work starts
    basis = None if basis is None else as_basis(basis)
    run = Pipeline(fitting_stages(patch, basis)).run(data, channel_axis=channel_axis)
    if basis is None:
        _check_patch_count(run, fewest=2 if run.grid.is_whole else FEWEST_PATCHES)
    steps: list[Stage] = [EstimateNoise(), MeasureErrors()]
    if reference is not None:
        run = run.replace(clean=matching_samples(run, reference, channel_axis))
        steps.append(SplitError())
    steps.append(Sweep(k, tuple(stages)))
    if rates:
        steps.append(MeasureRates(basis))
    return Analysis(Pipeline(steps)(run), basis is not None)


def _check_patch_count(run: Run, fewest: int) -> None:
    count, length = math.prod(run.patches.shape[:-1]), run.patches.channels
    if count < fewest and count <= length:
        raise PcaDenoiseError(
            f"the input ({describe(run.source)}) makes only {count} patch{'es' * (count > 1)} of {length:,} values, "
            "too few to learn components from. If its rows are separate observations, use `pcadenoise table` "
            "(analyse_table); otherwise give a smaller patch"
        )


def matching_samples(run: Run, other: Any, channel_axis: ChannelAxis, role: str = "reference") -> Tiled:
    """The samples of `other`, which must be a version of the run's input. `role` names it in the refusal."""
    record = as_data(other, channel_axis)
    if record.shape == run.source.shape and not isinstance(other, Data):  # a bare array has the input's axes
        record = run.source.replace(samples=record.samples)
    is_alike = (record.shape, record.axes) == (run.source.shape, run.source.axes)
    clean = Run.of(record, lay_out=(lambda *_: run.layout) if is_alike else Layout.of)
    dtypes = {clean.data.dtype, run.data.dtype}
    is_rescaled = len(dtypes) == 2 and all(dtype.kind != "f" for dtype in dtypes)
    if is_rescaled or (clean.data.shape, clean.data.space) != (run.data.shape, run.data.space):
        raise PcaDenoiseError(
            f"the {role} ({describe(clean.source)}) must match the input ({describe(run.source)}) in shape and depth"
        )
    return clean.data
