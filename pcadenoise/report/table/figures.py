"""Figures of a table's PCA. Each draws on a matplotlib `ax`; components are counted from 1."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import OptionError
from pcadenoise.jobs.table import TableAnalysis
from pcadenoise.report.spectrum import plot_scree
from pcadenoise.report.style import BLUE, INK, MARKERS, MUTED, PALETTE, RED, SKY
from pcadenoise.report.table.heatmaps import colour_bar, plot_correlations, plot_loadings
from pcadenoise.report.table.labels import SMALL_TYPE, PointNames, short

__all__ = ["plot_correlation_circle", "plot_correlations", "plot_eigenvalues", "plot_loadings", "plot_scores"]

# How much a figure shows before it stops being legible on a phone.
ARROWS = 12
NAMED_ROWS = 30  # a table of more rows has only its outermost named
NAMED_OUTLIERS = 14
NAMED_EXTRAS = 12  # of supplementary columns, of categories and of new rows
SINGLE_POINTS = 3000  # more rows are drawn as a density
LETTER_WIDTH = 0.052  # of small type, in radii of the correlation circle


def plot_eigenvalues(ax: Axes, analysis: TableAnalysis) -> None:
    """The scree plot, with Kaiser's rule: keep what exceeds the average eigenvalue.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    analysis : TableAnalysis

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> plot_eigenvalues(Figure().add_subplot(), pca.analyse_table(np.eye(4)))
    """
    average = float(analysis.eigenvalues.mean())
    plot_scree(ax, analysis.eigenvalues, floor=average, floor_label="average", log=False)


def plot_correlation_circle(ax: Axes, analysis: TableAnalysis, components: tuple[int, int] = (1, 2)) -> None:
    """Each column's loadings on two components. Its cos² there is its length squared.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    analysis : TableAnalysis
    components : pair of int
        Counted from 1.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> plot_correlation_circle(Figure().add_subplot(), pca.analyse_table(np.eye(4)))
    """
    plane = _plane(ax, analysis, components)
    tips = analysis.loadings[:, plane]
    ax.add_patch(Circle((0, 0), 1, fill=False, color=MUTED, linewidth=0.8))
    named = analysis.leading_columns(ARROWS, plane)
    if len(tips) > ARROWS:
        size = 9 if len(tips) < SINGLE_POINTS else 1.5
        ax.scatter(tips[:, 0], tips[:, 1], s=size, color=SKY, alpha=0.5, linewidths=0, rasterized=True)
    extras = np.flatnonzero(np.isfinite(analysis.supplementary_loadings[:, 0]))[:NAMED_EXTRAS]
    tips = np.vstack([tips[named], analysis.supplementary_loadings[extras][:, plane]])
    names = [analysis.columns[column] for column in named] + [analysis.supplementary_columns[each] for each in extras]
    names = list(map(short, names))
    for index, tip in enumerate(tips):
        look = {"color": BLUE} if index < len(named) else {"color": RED, "linestyle": (0, (3, 2))}
        arrow = {"arrowstyle": "-|>", "shrinkA": 0, "shrinkB": 0, "linewidth": 1, **look}
        ax.annotate("", tuple(tip), (0, 0), arrowprops=arrow)
    shafts, angles = np.linspace(0, tips, 30).reshape(-1, 2), np.linspace(0, 2 * np.pi, 240)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    ax.add_artist(
        PointNames(tips, names, SMALL_TYPE, avoid=np.vstack([shafts, circle]), stressed=range(len(named), len(tips)))
    )
    # A name that would cross the circle goes outside it.
    ends = np.sign(tips[:, 0]) * (np.abs(tips[:, 0]) + 0.3 + LETTER_WIDTH * np.strings.str_len(names))
    ticks = np.linspace(-1, 1, 5)
    ax.set(
        xlim=(min(-1.2, ends.min()), max(1.2, ends.max())), ylim=(-1.2, 1.2), xticks=ticks, yticks=ticks, aspect="equal"
    )


def plot_scores(ax: Axes, analysis: TableAnalysis, components: tuple[int, int] = (1, 2)) -> None:
    """The rows on two components, coloured by their group if they have one, else by cos².

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    analysis : TableAnalysis
    components : pair of int
        Counted from 1.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> plot_scores(Figure().add_subplot(), pca.analyse_table(np.eye(4)))
    """
    plane = _plane(ax, analysis, components)
    points = analysis.scores[:, plane]
    named = analysis.leading_rows(NAMED_ROWS if len(points) <= NAMED_ROWS else NAMED_OUTLIERS, plane)
    if len(points) > SINGLE_POINTS:
        density = ax.hexbin(
            *points.T, gridsize=60, bins="log", mincnt=1, cmap="viridis_r", linewidths=0.1, rasterized=True
        )
        colour_bar(ax, density, "Rows")
        ax.scatter(points[named, 0], points[named, 1], s=8, color=INK, linewidths=0)
    elif analysis.groups is not None:
        _scatter_groups(ax, points, analysis.groups)
    else:
        quality = analysis.row_cos2[:, plane].sum(axis=1)
        dots = ax.scatter(
            points[:, 0],
            points[:, 1],
            s=_dot_size(points),
            c=quality,
            cmap="YlGnBu",
            vmin=0,
            vmax=1,
            edgecolors=MUTED,
            linewidths=0.4,
        )
        colour_bar(ax, dots, "cos²")
    extras, extra_names = _scatter_extras(ax, analysis, plane)
    if handles := len(ax.get_legend_handles_labels()[0]):
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=min(3, handles), handletextpad=0.1)
    names = list(map(short, extra_names + [analysis.row_name(row) for row in named]))
    avoid = np.vstack([extras, points if len(points) <= NAMED_ROWS else points[named]])
    ax.add_artist(PointNames(np.vstack([extras, points[named]]), names, SMALL_TYPE, avoid, range(len(extras))))
    ax.margins(0.14)
    ax.locator_params(nbins=6)


def _plane(ax: Axes, analysis: TableAnalysis, components: tuple[int, int]) -> list[int]:
    """Draw and name the axes of two components, and give their indices."""
    count = len(analysis.eigenvalues)
    if not all(1 <= number <= count for number in components):
        raise OptionError(f"components are numbered from 1 to {count}; got {components}")
    across, up = (f"Component {n} ({analysis.explained[n - 1]:.1%})" for n in components)
    ax.set(xlabel=across, ylabel=up)
    ax.grid(visible=False)
    ax.axhline(0, color=MUTED, linewidth=0.5, linestyle=":", zorder=0)
    ax.axvline(0, color=MUTED, linewidth=0.5, linestyle=":", zorder=0)
    return [number - 1 for number in components]


def _scatter_groups(ax: Axes, points: Array, groups: list[str]) -> None:
    cells = np.array(groups)
    for group, colour, marker in zip(dict.fromkeys(groups), PALETTE, MARKERS, strict=False):
        ax.scatter(
            points[cells == group, 0],
            points[cells == group, 1],
            s=_dot_size(points),
            color=colour,
            marker=marker,
            alpha=0.8,
            linewidths=0,
            label=short(group or "(empty)"),
        )


def _scatter_extras(ax: Axes, analysis: TableAnalysis, plane: list[int]) -> tuple[Array, list[str]]:
    """Draw the new rows and the centres of categories, and give the places and names of the first few of each."""
    new, centres = analysis.new_scores[:, plane], analysis.category_centres[:, plane]
    for points, marker, label in ((new, "o", "new row"), (centres, "s", "category centre")):
        if len(points):
            look: dict[str, Any] = {"facecolors": "white", "edgecolors": INK, "linewidths": 1.1, "zorder": 4}
            size, is_dense = 1.4 * _dot_size(points), len(points) > SINGLE_POINTS
            ax.scatter(points[:, 0], points[:, 1], s=size, marker=marker, label=label, rasterized=is_dense, **look)
    largest = np.argsort(-analysis.category_counts, kind="stable")[:NAMED_EXTRAS]
    names = [analysis.new_rows.row_name(row) for row in range(len(new[:NAMED_EXTRAS]))] if analysis.new_rows else []
    return np.vstack([new[:NAMED_EXTRAS], centres[largest]]), names + [analysis.categories[each][1] for each in largest]


def _dot_size(points: Array) -> float:
    return float(np.clip(300 / np.sqrt(len(points)), 6, 24))
