"""Names beside the points of a plot, placed so that none covers another."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Bbox, IdentityTransform

from pcadenoise.core.arrays import Array
from pcadenoise.report.style import INK, MUTED, plain

LONGEST_NAME = 18
SMALL_TYPE = 8
# Distances are in points.
GAPS = (3.5, 9, 16, 24, 34, 46)  # from a point to its name; beyond the first, a line joins them
CLEARANCE = 1.2  # around a name; browsers set type a little wider than matplotlib does
MARKER_RADIUS = 2
TURNS = np.radians(sorted(range(-160, 181, 20), key=abs))


def short(name: str) -> str:
    """A user's name as a label. A long one loses its middle, as such names often differ at the end."""
    return plain(name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 8]}…{name[-7:]}")


class PointNames(Artist):
    """Names for points, the most important first. A name that finds no room is left out.

    No name covers a point of `avoid`. Those indexed by `stressed` are bold, on white.
    They are placed when the figure is drawn, so they follow any later change of its size.
    """

    zorder = 5

    def __init__(self, points: Array, names: Sequence[str], size: float, avoid: Array, stressed: range) -> None:
        super().__init__()
        self.points = points
        self.avoid = avoid
        self.texts = [Text(text=name, fontsize=size, color=INK, ha="center", va="center") for name in names]
        for index in stressed:
            self.texts[index].set(fontweight="bold", bbox={"color": "white", "alpha": 0.8, "pad": 0.5})
        self.boxes: list[Bbox] = []
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        """Give each name the nearest free place, preferring the side away from the origin."""
        assert isinstance(self.axes, Axes)
        unit = float(np.asarray(renderer.points_to_pixels(1.0)))
        anchors = self.axes.transData.transform(self.points)
        avoid = self.axes.transData.transform(self.avoid)
        frame = self.axes.bbox
        self.boxes = []
        for text, anchor, (x, y) in zip(self.texts, anchors, self.points, strict=True):
            text.set(figure=self.axes.figure, transform=IdentityTransform())
            half = np.array(text.get_window_extent(renderer).size) / 2 + CLEARANCE * unit
            for box, end in _places(anchor, half, np.arctan2(y, x), unit):
                is_inside = frame.contains(*box.min) and frame.contains(*box.max)
                if is_inside and not (
                    box.count_overlaps(self.boxes) or box.padded(MARKER_RADIUS * unit).count_contains(avoid)
                ):
                    self.boxes.append(box)
                    text.set_position((box.x0 + half[0], box.y0 + half[1]))
                    text.draw(renderer)
                    if np.hypot(*(end - anchor)) > GAPS[1] * unit - 1:
                        _leader(anchor, end).draw(renderer)
                    break


def _places(anchor: Array, half: Array, outward: float, unit: float) -> Iterator[tuple[Bbox, Array]]:
    """Boxes around the anchor, nearest first, each with the spot where it faces the anchor."""
    for gap in GAPS:
        for turn in outward + TURNS:
            direction = np.array([np.cos(turn), np.sin(turn)])
            end = anchor + gap * unit * direction
            centre = end + half * direction / np.abs(direction).max()
            yield Bbox([centre - half, centre + half]), end


def _leader(start: Array, end: Array) -> Line2D:
    xs, ys = np.transpose([start, end])
    return Line2D(xs, ys, color=MUTED, linewidth=0.6, transform=IdentityTransform())
