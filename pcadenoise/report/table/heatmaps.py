"""A table's correlations and loadings as coloured grids."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pcadenoise.core.arrays import Array
from pcadenoise.jobs.table import TableAnalysis
from pcadenoise.report.style import INK
from pcadenoise.report.table.labels import SMALL_TYPE, short

# How much a grid shows before it stops being legible on a phone.
HEATMAP_COLUMNS = 20
HEATMAP_COMPONENTS = 8
NUMBERED_CELLS = 10  # along a side of the correlation matrix


def plot_correlations(ax: Axes, analysis: TableAnalysis) -> None:
    """The correlation matrix of the leading columns, with p above 0.05 in brackets.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    analysis : TableAnalysis

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> plot_correlations(Figure().add_subplot(), pca.analyse_table(np.eye(4)))
    """
    shown = analysis.leading_columns(HEATMAP_COLUMNS)
    correlations, p_values = analysis.correlate(shown)
    names = [short(analysis.columns[column]) for column in shown]
    _heatmap(ax, correlations, names, "Correlation")
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    is_roomy = len(shown) <= NUMBERED_CELLS
    ax.set_xticks(range(len(names)), names, **(slant if is_roomy else {"rotation": 90}))
    if is_roomy:
        _write_cells(ax, correlations, bracketed=p_values > 0.05)


def plot_loadings(ax: Axes, analysis: TableAnalysis) -> None:
    """The correlations between the leading columns and the first components.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    analysis : TableAnalysis

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> plot_loadings(Figure().add_subplot(), pca.analyse_table(np.eye(4)))
    """
    shown = analysis.leading_columns(HEATMAP_COLUMNS)
    loadings = analysis.loadings[shown, :HEATMAP_COMPONENTS]
    _heatmap(ax, loadings, [short(analysis.columns[column]) for column in shown], "Loading")
    ax.set_xticks(range(loadings.shape[1]), [str(n + 1) for n in range(loadings.shape[1])])
    ax.set_xlabel("Component")
    _write_cells(ax, loadings, bracketed=np.zeros(loadings.shape, bool))


def _heatmap(ax: Axes, values: Array, row_names: list[str], meaning: str) -> None:
    image = ax.imshow(values, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    ax.set_yticks(range(len(row_names)), row_names)
    size = SMALL_TYPE if len(row_names) > NUMBERED_CELLS else "medium"
    ax.tick_params(length=0, labelcolor=INK, labelsize=size)
    ax.grid(visible=False)
    ax.spines[:].set_visible(False)
    colour_bar(ax, image, meaning).set_ticks([-1, 0, 1])


def _write_cells(ax: Axes, values: Array, bracketed: Array) -> None:
    size = SMALL_TYPE + 1 if values.shape[1] <= 6 and len(values) <= NUMBERED_CELLS else 6.5
    for (row, column), value in np.ndenumerate(values):
        if np.isfinite(value):
            text = f"{value:z.2f}".replace("0.", ".").replace("-", "\N{MINUS SIGN}")
            ax.text(
                column,
                row,
                f"({text})" if bracketed[row, column] else text,
                color="white" if abs(value) > 0.62 else INK,
                fontsize=size,
                ha="center",
                va="center",
            )


def colour_bar(ax: Axes, colours: Any, meaning: str) -> Any:
    bar = ax.figure.colorbar(colours, ax=ax, label=meaning, shrink=0.6, aspect=22, pad=0.02)
    bar.outline.set_visible(False)
    return bar
