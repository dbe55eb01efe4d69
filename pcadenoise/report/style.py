"""The look that all figures share."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

INK = "#1c2430"
MUTED = "#5b6675"
RULE = "#dfe3e8"

# Okabe and Ito's hues, which stay apart for colour-blind readers.
BLUE = "#0072b2"
RED = "#d55e00"
GREEN = "#009e73"
ORANGE = "#e69f00"
PURPLE = "#cc79a7"
SKY = "#56b4e9"
PALETTE = (BLUE, RED, GREEN, ORANGE, PURPLE, SKY, INK, MUTED)
MARKERS = "os^DvPX*"  # tell series apart on a black-and-white print

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
FIGURE_SIZE = (4.8, 3.3)  # inches; at a phone's width the text is still about 10 px

SETTINGS: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 9.5,
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
    "legend.fontsize": 9,
    "legend.edgecolor": "none",
    "legend.framealpha": 0.85,
    "svg.fonttype": "none",  # text stays text, so the browser supplies any script's glyphs
    "svg.hashsalt": "pcadenoise",  # the same figure gives the same bytes
}


def plain(text: object, limit: int = 32) -> str:
    """A user's text as a label: one line of at most `limit` characters, never a formula."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    if len(line) > limit:
        tail = limit // 4  # names often differ only at the end
        line = f"{line[: limit - 1 - tail]}…{line[len(line) - tail :]}"
    if line.startswith("_"):  # legends leave out labels that start so
        line = f" {line}"
    return line.replace("$", r"\$")


def log_axis(ax: Axes, which: str) -> None:
    """Make the "x" or "y" axis logarithmic, with plain numbers. Call it after plotting."""
    ax.set(**{f"{which}scale": "log"})
    axis = ax.xaxis if which == "x" else ax.yaxis
    low, high = sorted(axis.get_view_interval())
    steps = (1, 2, 5) if high < 500 * low else (1,)
    axis.set_major_locator(LogLocator(subs=steps, numticks=8))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _short(value)))
    axis.set_minor_formatter(NullFormatter())
    axis.set_minor_locator(LogLocator(subs=()))


def legend_above(ax: Axes) -> None:
    """Put the legend over the axes, where it hides nothing."""
    longest = max(map(len, ax.get_legend_handles_labels()[1]))
    spacing: dict[str, Any] = {"columnspacing": 1, "handletextpad": 0.4, "handlelength": 1.6, "borderaxespad": 0.2}
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3 if longest <= 15 else 2, **spacing)


def _short(value: float) -> str:
    if 1e-3 <= value < 1e5:
        return f"{value:,g}"
    digits, exponent = f"{value:.2e}".split("e")
    return f"{float(digits):g}×10{str(int(exponent)).translate(SUPERSCRIPTS)}".removeprefix("1×")
