"""The figures of a check, and what they say."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.data import ChannelAxis
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.excerpt import shown_channels
from pcadenoise.core.layout import Layout
from pcadenoise.core.notebook import ShownInNotebooks
from pcadenoise.core.regions import Region, plan_tile
from pcadenoise.core.tiles import Window
from pcadenoise.jobs.analyse import matching_samples
from pcadenoise.jobs.check.cells import beyond_chance
from pcadenoise.jobs.check.powers import BLOCKS, PowerMeter, Powers
from pcadenoise.pipeline import Pipeline, Run, Stage
from pcadenoise.stages.noise import EstimateNoise

# The clean data themselves score about 0 on both. A good result errs by a tenth to a fifth of the noise's power, so
# this much excess adds about as much again.
MOST_EXCESS = 0.1
MOST_LEFT = 1 / 3  # of the noise's amplitude, which is as much of its power
TILE_VALUES = 2**18  # a tile has a dozen float copies


@dataclass(frozen=True, eq=False, repr=False)
class Check(ShownInNotebooks):
    """What `check` found. In a notebook it shows where more than noise was removed.

    Attributes
    ----------
    excess : float
        The power removed beyond the noise's, as a share of the noise's.
    left : float
        The share of the noise's amplitude that is still there, where no detail hides it.
    verdict : {"good", "too much", "too little", "both"}
        Whether `excess` is over 0.1, and whether `left` is over a third.
    advice : str
        One sentence on what to change.
    excess_map : ndarray
        The excess in each block of samples, whose shape is `block`.

    Examples
    --------
    >>> noisy = np.random.default_rng(0).normal(size=(128, 128))
    >>> pca.check(noisy, noisy / 2, sigma=1)
    <Check: too little; excess 0.00, left 0.48>
    """

    run: Run
    setting: Literal["strength", "sigma", "k"] = "strength"  # the one that the advice names

    main_chart = "pcadenoise.report.check.page:map_chart"

    @cached_property
    def excess(self) -> float:
        residual, noise, chance, local = self.run.powers.bands
        # Detail may go from a few places in plain sight, or from everywhere so thinly that only the sum shows it.
        beyond = float(np.maximum(local, beyond_chance(residual, noise, chance, self.run.meter.margin)).sum())
        return beyond / float(noise.sum()) if noise.any() else math.inf if beyond else 0.0

    @property
    def left(self) -> float:
        left, before = self.run.powers.quiet
        return float(left.clip(0, before).sum() / before.sum()) if before.any() else 0.0

    @property
    def excess_map(self) -> Array:
        return self.run.excess_map

    @property
    def block(self) -> Shape:
        return self.run.meter.block

    @property
    def verdict(self) -> Literal["good", "too much", "too little", "both"]:
        if self.excess > MOST_EXCESS:
            return "both" if self.left > MOST_LEFT else "too much"
        return "too little" if self.left > MOST_LEFT else "good"

    @property
    def advice(self) -> str:
        if self.run.noise.is_silent and self.excess:
            return "No noise was found, so what was removed is signal: keep the input."
        weaker, stronger = (
            ("raise k", "lower k")
            if self.setting == "k"
            else (f"lower the {self.setting}", f"raise the {self.setting}")
        )
        return {
            "good": "What was removed matches the noise, so there is nothing to change.",
            "too much": f"Detail was removed with the noise: {weaker}.",
            "too little": f"About {self.left:.0%} of the noise is still there: {stronger}.",
            "both": "Detail was removed and noise was left: use the defaults, with a sample of the noise alone.",
        }[self.verdict]

    def as_dict(self) -> dict[str, Any]:
        """The figures and the words."""
        return {"excess": self.excess, "left": self.left, "verdict": self.verdict, "advice": self.advice}

    def __repr__(self) -> str:
        return f"<Check: {self.verdict}; excess {self.excess:.2f}, left {self.left:.2f}>"


@dataclass(frozen=True)
class MeasurePowers(Stage):
    """Compare `run.data` − `run.result` with `run.noise`. Sets `run.meter`, `run.powers` and `run.excess_map`."""

    def __call__(self, run: Run) -> Run:
        data, result = run.visible, run.result
        block = tuple(map(min, BLOCKS[len(data.space)], data.space))
        meter = PowerMeter(run.noise, data.summary, block, shown_channels(data), (result.dtype.kind != "f") / 12)
        excess_map = np.zeros((*data.batch, *np.floor_divide(data.space, block)), np.float32)

        def measure(window: Window, noisy: Array, denoised: Array) -> tuple[Window, Powers, Array] | None:
            return (window, *meter(noisy, denoised)) if np.greater_equal(window.region.shape, block).all() else None

        total = None
        tiles = data.retiled(plan_tile(data.space, data.channels, TILE_VALUES, block))
        for window, powers, by_block in filter(None, tiles.each(measure, result)):
            first = np.floor_divide(window.region.start, block)
            excess_map[Region(window.region.item, tuple(first), tuple(first + by_block.shape)).key] = by_block
            total = total.merge(powers) if total else powers
        if not (total and total.levels.any()):
            raise PcaDenoiseError(f"there is nothing to check: every block of {'×'.join(map(str, block))} has a gap")
        return run.replace(meter=meter, powers=total, excess_map=excess_map)


def check(
    noisy: Any,
    denoised: Any,
    *,
    sigma: float | Sequence[float] | None = None,
    noise: Any = None,
    channel_axis: ChannelAxis = "auto",
) -> Check:
    """Judge any denoiser's result without clean data, by comparing what it removed with the input's noise.

    Parameters
    ----------
    noisy, denoised : array or Data
        Before and after, in the same shape and units.
    sigma : float or sequence of float, optional
        The true level of white noise. By default the noise is estimated from `noisy`.
    noise : NoiseModel, path or array, optional
        The true noise, as for `denoise`.
    channel_axis : int, None or "auto"

    Returns
    -------
    Check
        Its `excess` and `left` are both small for a good result.

    Examples
    --------
    >>> clean = 10 * np.sin(np.indices((128, 128)).sum(axis=0) / 9)
    >>> noisy = clean + np.random.default_rng(0).normal(size=clean.shape)
    >>> [pca.check(noisy, result).verdict for result in (clean, clean / 2, noisy)]
    ['good', 'too much', 'too little']
    """
    run = Run.of(noisy, channel_axis, Layout.for_denoising)
    result = matching_samples(run, denoised, channel_axis, "denoised result")
    return check_run(Pipeline([EstimateNoise(sigma, noise)])(run).replace(result=result))


def check_run(run: Run, *, is_sigma_given: bool = False) -> Check:
    """The check of a finished run. A sigma that was given is what is in doubt, so a new estimate judges instead."""
    is_projection = run.has("basis")
    if is_sigma_given:
        run = Pipeline([EstimateNoise()])(run).replace(result=run.result)
    return Check(Pipeline([MeasurePowers()])(run), "k" if is_projection else "sigma" if is_sigma_given else "strength")
