"""PCA of two columns in four steps. Each function takes `analysis.pair(first, second)`."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from pcadenoise.core.arrays import Array
from pcadenoise.jobs.table import TableAnalysis
from pcadenoise.report.style import BLUE, MUTED, RED
from pcadenoise.report.table.labels import short

DRAWN_ROWS = 300  # of a longer table, a seeded sample is drawn; the direction comes from all


def plot_points(ax: Axes, pair: TableAnalysis) -> None:
    """The rows as points, centred and, if the analysis is, standardised.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    pair : TableAnalysis
        Of two columns, from `analysis.pair`.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> plot_points(Figure().add_subplot(), pca.analyse_table(np.eye(4)).pair(0, 1))
    """
    _scatter(ax, pair, _scores(pair) @ pair.components)
    across, up = map(short, pair.columns)
    ax.set(xlabel=across, ylabel=up)


def plot_first_direction(ax: Axes, pair: TableAnalysis) -> None:
    """The points, the line along which they vary most, and their distances from it.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    pair : TableAnalysis
        Of two columns, from `analysis.pair`.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> plot_first_direction(Figure().add_subplot(), pca.analyse_table(np.eye(4)).pair(0, 1))
    """
    plot_points(ax, pair)
    scores = _scores(pair)
    ends = np.outer(pair.components[0], [-2, 2]) * _reach(pair)
    ax.plot(ends[0], ends[1], color=RED, linewidth=1.3, zorder=1)
    _join(ax, scores @ pair.components, scores[:, :1] @ pair.components[:1])


def plot_rotated(ax: Axes, pair: TableAnalysis) -> None:
    """The points turned so that their first direction lies along the horizontal axis.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    pair : TableAnalysis
        Of two columns, from `analysis.pair`.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> plot_rotated(Figure().add_subplot(), pca.analyse_table(np.eye(4)).pair(0, 1))
    """
    scores = _scores(pair)
    _scatter(ax, pair, scores)
    _join(ax, scores, scores * (1, 0))
    _component_axes(ax)


def plot_projected(ax: Axes, pair: TableAnalysis) -> None:
    """The points with their second score dropped, and faintly where they were.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    pair : TableAnalysis
        Of two columns, from `analysis.pair`.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> plot_projected(Figure().add_subplot(), pca.analyse_table(np.eye(4)).pair(0, 1))
    """
    scores = _scores(pair)
    ax.scatter(scores[:, 0], scores[:, 1], s=9, facecolors="none", edgecolors=MUTED, linewidths=0.5, alpha=0.4)
    _scatter(ax, pair, scores * (1, 0))
    _component_axes(ax)


def _scores(pair: TableAnalysis) -> Array:
    if len(pair.scores) <= DRAWN_ROWS:
        return pair.scores
    return np.random.default_rng(0).choice(pair.scores, DRAWN_ROWS, replace=False)


def _reach(pair: TableAnalysis) -> float:
    """One scale for all four steps, so that the turn is seen to keep every distance."""
    return 1.08 * float(np.hypot(*_scores(pair).T).max()) or 1.0


def _scatter(ax: Axes, pair: TableAnalysis, points: Array) -> None:
    ax.scatter(points[:, 0], points[:, 1], s=10, color=BLUE, alpha=0.75, linewidths=0, zorder=3)
    limits = (-_reach(pair), _reach(pair))
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    ax.locator_params(nbins=4)


def _join(ax: Axes, points: Array, feet: Array) -> None:
    segments = list(np.stack([points, feet], axis=1))
    ax.add_collection(LineCollection(segments, colors=MUTED, linewidths=0.6, alpha=0.7))


def _component_axes(ax: Axes) -> None:
    ax.axhline(0, color=RED, linewidth=1.3, zorder=1)
    ax.set(xlabel="Score 1", ylabel="Score 2")
