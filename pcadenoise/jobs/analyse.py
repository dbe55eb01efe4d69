"""What the top k components keep and lose, at every k."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from pcadenoise.core.arrays import Array
from pcadenoise.core.data import ChannelAxis
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.layout import describe
from pcadenoise.core.tiles import Tiled
from pcadenoise.jobs.rates import MeasureRates, Rate
from pcadenoise.pipeline import Pipeline, Run, Stage
from pcadenoise.stages.analysis import CleanError, SplitError, Step, Sweep, suggested_k
from pcadenoise.stages.noise import EstimateNoise
from pcadenoise.stages.projection import Fit, Patches, Truncate


@dataclass(frozen=True, eq=False)
class Analysis:
    """The findings of `analyse`, read off its finished run."""

    run: Run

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
        return suggested_k(self.run)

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
        records = []
        for k, eigenvalue in enumerate(self.eigenvalues.tolist(), 1):
            lost = basis.variance_lost(k)
            record = {"k": k, "eigenvalue": eigenvalue, "variance_lost": lost}
            record["variance_kept"] = 1 - lost / basis.variance_total if lost else 1.0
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
            "steps": [dict(step.measures) for step in self.steps],
            "rates": [asdict(rate) for rate in self.rates],
        }


def analyse(
    data: Any,
    *,
    k: int | Literal["auto"] = "auto",
    patch: int | Sequence[int] | None = None,
    reference: Any = None,
    stages: Sequence[Stage] = (),
    rates: bool = True,
    channel_axis: ChannelAxis = "auto",
) -> Analysis:
    """Fit a basis to the patches of an array or a `Data`, and measure its reconstructions from k = 1 to full rank.

    `k` is the one to feature. `reference` is the same data without noise. `stages` run on each reconstruction, and
    their measures join its own. `rates` says whether to compress the data too, and measure the files.
    """
    Truncate(k)  # a wrong k is refused before the work starts
    run = Run.of(data, channel_axis)
    steps: list[Stage] = [Patches(patch), EstimateNoise(), Fit()]
    if reference is not None:
        run = run.replace(clean=clean_twin(run, reference, channel_axis))
        steps.append(SplitError())
    steps.append(Sweep(k, tuple(stages)))
    if rates:
        steps.append(MeasureRates())
    return Analysis(Pipeline(steps)(run))


def clean_twin(run: Run, reference: Any, channel_axis: ChannelAxis) -> Tiled:
    """The samples of `reference`, which must be a clean version of the run's input."""
    clean = Run.of(reference, channel_axis)
    dtypes = {clean.data.dtype, run.data.dtype}
    is_rescaled = len(dtypes) == 2 and all(dtype.kind != "f" for dtype in dtypes)
    if is_rescaled or (clean.data.shape, clean.data.space) != (run.data.shape, run.data.space):
        raise PcaDenoiseError(
            f"the reference ({describe(clean.source)}) must match the input ({describe(run.source)}) in shape and depth"
        )
    return clean.data
