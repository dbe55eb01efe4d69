"""Figures of an eigenvalue spectrum, for patches and tables alike."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from pcadenoise.core.basis import Basis
from pcadenoise.core.rank import NEGLIGIBLE
from pcadenoise.report.charts import Chart
from pcadenoise.report.style import BLUE, GREEN, INK, MARKERS, RED, log_axis

FEW_COMPONENTS = 24  # up to here each has its own marker, on a linear axis


def plot_scree(
    ax: Axes,
    eigenvalues: ArrayLike,
    *,
    floor: float | None = None,
    floor_label: str = "noise floor",
    thresholds: ArrayLike | None = None,
    k: int | None = None,
    k_label: str = "suggested k",
    log: bool = True,
) -> None:
    """The eigenvalue of each component.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    eigenvalues : array
        In descending order.
    floor : float, optional
        Drawn as a level line.
    floor_label : str
    thresholds : array, optional
        One for each component, drawn as a curve.
    k : int, optional
        Drawn as an upright line.
    k_label : str
    log : bool
        Whether the eigenvalues' axis is logarithmic.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> pca.report.plot_scree(Figure().add_subplot(), [9, 4, 1, 0.9], floor=1, k=2)
    """
    values = np.asarray(eigenvalues, dtype=float)
    log = log and values[0] > 0
    if log:
        values = values[values > NEGLIGIBLE * values[0]]
    plot_by_component(ax, values, label="eigenvalue")
    if floor:
        ax.axhline(floor, color=RED, linestyle="--", linewidth=1.2, label=floor_label)
    if thresholds is not None:
        levels = np.asarray(thresholds)[: len(values)]
        ax.plot(np.arange(1, len(levels) + 1), levels, "--", color=RED, linewidth=1.2, label="threshold for keeping")
    if k is not None:
        mark_k(ax, k, k_label)
    if log:
        log_axis(ax, "y")
    else:
        ax.set_ylim(bottom=0)
    ax.set(xlabel="Component", ylabel="Eigenvalue (variance)")
    ax.legend(loc="best")


def plot_cumulative_variance(
    ax: Axes,
    eigenvalues: ArrayLike,
    *,
    k: int | None = None,
    k_label: str = "suggested k",
    marks: Mapping[str, int] | None = None,
) -> None:
    """The share of the variance that the first k components keep, against k.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    eigenvalues : array
        In descending order.
    k : int, optional
        Drawn as an upright line.
    k_label : str
    marks : mapping, optional
        Values of k to mark, by name.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> pca.report.plot_cumulative_variance(Figure().add_subplot(), [9, 4, 1, 0.9], marks={"90%": 3})
    """
    kept = np.cumsum(np.asarray(eigenvalues, dtype=float))
    shares = kept / kept[-1] if kept[-1] > 0 else np.ones_like(kept)
    plot_by_component(ax, shares)
    for marker, (name, rank) in zip(MARKERS, (marks or {}).items(), strict=False):
        ax.plot(rank, shares[rank - 1], marker, color=INK, ms=6, mfc="none", label=f"{name}: k = {rank}")
    if k is not None:
        mark_k(ax, k, k_label)
    if marks or k is not None:
        ax.legend(loc="lower right")
    ax.yaxis.set_major_formatter(PercentFormatter(xmax=1))
    ax.set(xlabel="Components kept, k", ylabel="Variance kept")


def basis_chart(basis: Basis) -> Chart:
    return Chart("scree", "The eigenvalue of each component", lambda ax: plot_scree(ax, basis.eigenvalues))


def plot_by_component(ax: Axes, values: ArrayLike, label: str | None = None) -> None:
    """One value for each component, counted from 1."""
    count = np.size(values)
    marker = "o" if count <= FEW_COMPONENTS else ""
    ax.plot(np.arange(1, count + 1), values, color=BLUE, marker=marker, label=label)
    component_axis(ax, count)


def component_axis(ax: Axes, count: int) -> None:
    """Scale the x axis for `count` components, so that the first few are always told apart."""
    if count <= FEW_COMPONENTS:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    else:
        log_axis(ax, "x")


def mark_k(ax: Axes, k: int, label: str) -> None:
    """An upright line at k, named in the legend."""
    ax.axvline(k, color=GREEN, linestyle=":", linewidth=1.4, label=f"{label} = {k}")
