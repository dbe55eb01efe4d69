"""Figure functions bound to their data, ready for a page or a file."""

import base64
import html
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from pcadenoise import io
from pcadenoise.report.style import FIGURE_SIZE, SETTINGS

DOTS_PER_INCH = 200  # of PNG files, and of what is rasterised inside an SVG

_settings_lock = threading.Lock()  # matplotlib's settings are global, and a batch's files run side by side


@dataclass(frozen=True)
class Chart:
    """One figure: `name` is its file's stem and its key in a template, `title` its alt text."""

    name: str
    title: str
    draw: Callable[[Axes], object]
    size: tuple[float, float] = FIGURE_SIZE

    @cached_property
    def figure(self) -> Figure:
        """Drawn and laid out once, whatever the user's matplotlib settings."""
        with _own_style():
            figure = Figure(figsize=self.size, dpi=DOTS_PER_INCH, layout="constrained")
            self.draw(figure.add_subplot())
            # A figure that keeps its layout engine is drawn twice each time that it is saved.
            ConstrainedLayoutEngine().execute(figure)
            figure.set_layout_engine(None)
        return figure

    @property
    def plot_area(self) -> dict[str, object]:
        """Where the axes lie, as shares of the figure, and what they span: for a page to draw on them."""
        ax = self.figure.axes[0]
        return {"box": ax.get_position().bounds, "span": ax.get_xlim(), "isLog": ax.get_xscale() == "log"}

    def render(self, image_format: str) -> bytes:
        """The figure as an "svg" or "png" file."""
        buffer, figure = BytesIO(), self.figure
        with _own_style():
            figure.savefig(buffer, format=image_format, metadata={"Date": None})
        return buffer.getvalue()

    def as_html(self, caption: str) -> str:
        """The figure under a line of text, for a notebook."""
        source = f"data:image/svg+xml;base64,{base64.b64encode(self.render('svg')).decode()}"
        return f'<p><code>{html.escape(caption)}</code></p><img src="{source}" alt="{html.escape(self.title)}">'

    def path_in(self, folder: Path) -> Path:
        """Where `save_figures` puts this figure."""
        return folder / f"{self.name}.png"


@contextmanager
def _own_style() -> Iterator[None]:
    with _settings_lock, matplotlib.style.context(["default", SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def save_figures(charts: Iterable[Chart], folder: Path) -> None:
    """Write each chart to `folder` as a PNG, replacing any of the same name."""
    folder.mkdir(parents=True, exist_ok=True)
    for chart in charts:
        with io.whole_or_nothing(chart.path_in(folder)) as temporary:
            temporary.write_bytes(chart.render("png"))
