"""Curves in lanes, one above another, with their axes: on matplotlib's axes, or as paths for a page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pcadenoise.core.arrays import Array
from pcadenoise.report.page import number
from pcadenoise.report.style import BLUE, MUTED, plain

LANE_HEIGHT = 1000  # in a path's units, which are whole numbers
FILLED = 0.8  # the share of a lane's height that lies between `low` and `high`
TICKS = 4  # at most; a phone has room for no more
FINE_TICKS = 4  # times as many, for a view that is zoomed in


@dataclass(frozen=True, eq=False)
class Traces:
    """Shows each channel from `low` to `high` in a lane of its own, along `positions`, whose axis is named `label`."""

    low: Array
    high: Array
    names: Sequence[str]
    positions: Array
    label: str

    kind: ClassVar[str] = "traces"

    def draw(self, ax: Axes, block: Array, colour: str = BLUE) -> None:
        ax.plot(self.positions, self._depths(block), color=colour, linewidth=0.8)
        lanes = np.arange(len(self.names)) + 0.5
        ax.set_yticks(lanes, [plain(name, 16) for name in self.names])
        ends = [(lane + side * FILLED / 2) for lane in lanes for side in (-1, 1)]
        ax.set_yticks(ends, [end for _, *both in self.lanes for end in both], minor=True, size=7, color=MUTED)
        ax.set(xlabel=plain(self.label), ylim=(len(lanes), 0))
        ax.margins(x=0)
        ax.grid(axis="y", visible=False)

    def embed(self, block: Array) -> str:
        """(samples, lanes) as the data of an SVG path, a unit to a sample. It breaks at gaps."""
        steps = []
        for depths in np.rint(LANE_HEIGHT * self._depths(block)).T:
            present = np.isfinite(depths)
            starts = present & ~np.append(False, present[:-1])
            steps += [f"{'M' if starts[at] else ' '}{at},{depths[at]:.0f}" for at in np.flatnonzero(present)]
        return "".join(steps)

    def about_zero(self, reach: Array | float) -> "Traces":
        """The same lanes, each from −`reach` to `reach`."""
        high = np.broadcast_to(np.where(reach, reach, 1.0), self.high.shape)
        return replace(self, low=-high, high=high)

    @property
    def lanes(self) -> list[tuple[str, str, str]]:
        """Each lane's name, and the values at its top and bottom, with digits enough to tell them apart."""
        digits = 3 + np.log10(np.maximum(1, np.abs(self.high) / (self.high - self.low))).astype(int)
        ends = zip(self.names, self.high.tolist(), self.low.tolist(), digits.tolist(), strict=True)
        return [(name, number(high, count), number(low, count)) for name, high, low, count in ends]

    def ticks(self, is_fine: bool = False) -> list[tuple[float, str]]:
        """Round positions, each as its share of the width and its text."""
        order = np.argsort(self.positions)
        first, last = self.positions[order[[0, -1]]]
        is_whole = self.positions.dtype.kind == "i"
        locator = MaxNLocator(TICKS * FINE_TICKS**is_fine, steps=[1, 2, 5, 10], integer=is_whole)
        values = [value for value in locator.tick_values(first, last) if first <= value <= last]
        shares = np.interp(values, self.positions[order], order) / max(1, len(order) - 1)
        return [(share, f"{value + 0:,.12g}") for share, value in zip(shares, values, strict=True)]

    def _depths(self, block: Array) -> Array:
        """How far below the top each sample lies, in lanes. A stray one stays in its own lane."""
        shares = (np.where(np.isfinite(block), block, np.nan) - self.low) / (self.high - self.low)
        return np.arange(block.shape[-1]) + (0.5 - FILLED * (shares - 0.5)).clip(0, 1)
