"""The figures of a report. Each draws an `Analysis` on a matplotlib axes."""

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.excerpt import Excerpt
from pcadenoise.core.rank import NEGLIGIBLE
from pcadenoise.jobs.analyse import Analysis
from pcadenoise.report.display import ERROR_COLOURS, Display, display_for
from pcadenoise.report.naming import time_axis
from pcadenoise.report.spectrum import component_axis, mark_k
from pcadenoise.report.style import BLUE, INK, MARKERS, MUTED, ORANGE, RED, SKY, log_axis, plain

CODEC_COLOURS = {"compress --psnr": BLUE, "compress -k": SKY, "AVIF": RED, "WebP": ORANGE, "JPEG": MUTED}


def plot_error_identity(ax: Axes, analysis: Analysis) -> None:
    """The variance lost as a line, and the measured projection error as rings on it.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    analysis : Analysis

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> analysis = pca.analyse(np.sin(np.arange(2000) / 9), rates=False)
    >>> pca.report.plot_error_identity(Figure().add_subplot(), analysis)
    """
    basis = analysis.run.basis
    ranks = np.arange(1, len(basis.eigenvalues) + 1)
    lost = np.array([basis.variance_lost(k) for k in ranks.tolist()])
    measured_at, errors = np.transpose([(step.k, step.measures["projection_error"]) for step in analysis.steps])
    least = NEGLIGIBLE * basis.variance_total if lost[0] > NEGLIGIBLE * basis.variance_total else -1
    ax.plot(ranks[lost > least], lost[lost > least], color=BLUE, label="variance lost")
    rings = {"color": RED, "markersize": 7, "markerfacecolor": "none", "label": "measured error"}
    ax.plot(measured_at[errors > least], errors[errors > least], "o", **rings)  # type: ignore[arg-type]
    if analysis.is_basis_given:
        ax.plot(
            ranks, np.where(analysis.projection_errors > least, analysis.projection_errors, np.nan), color=RED, lw=1
        )
    component_axis(ax, len(ranks))
    if least > 0:
        log_axis(ax, "y")
    ax.set(xlabel="Components kept, k", ylabel="Squared error per patch")
    ax.legend(loc="lower left")


def plot_measure(ax: Axes, analysis: Analysis, name: str) -> None:
    """One measure of the steps against k, such as "psnr" or a user's own.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    analysis : Analysis
    name : str

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> analysis = pca.analyse(np.sin(np.arange(2000) / 9), rates=False)
    >>> pca.report.plot_measure(Figure().add_subplot(), analysis, "psnr")
    """
    values = np.array([step.measures.get(name) for step in analysis.steps], dtype=float)
    ax.plot([step.k for step in analysis.steps], values, "o-", color=BLUE)
    component_axis(ax, len(analysis.eigenvalues))
    ax.set(xlabel="Components kept, k", ylabel={"psnr": "PSNR (dB)", "ssim": "SSIM"}.get(name, plain(name)))


def plot_clean_error(ax: Axes, analysis: Analysis) -> None:
    """The error against the reference, as the signal that is lost plus the noise that is kept.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    analysis : Analysis
        One that was given a reference.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> analysis = pca.analyse(np.sin(np.arange(2000) / 9), reference=np.zeros(2000), rates=False)
    >>> pca.report.plot_clean_error(Figure().add_subplot(), analysis)
    """
    error = analysis.clean_error
    if error is None:
        raise PcaDenoiseError("this figure needs clean data: give analyse a reference")
    ranks = np.arange(1, len(error.total) + 1)
    ax.plot(ranks, error.total, color=INK, linewidth=2.2, marker="o" * (len(ranks) == 1), label="total error")
    ax.plot(ranks, error.signal_lost, "--", color=BLUE, label="signal lost")
    ax.plot(ranks, error.noise_kept, "-.", color=RED, label="noise kept")
    mark_k(ax, error.best_k, "best k")
    component_axis(ax, len(ranks))
    # Room for the whole rise of the noise, and above it for the legend.
    top = 1.45 * max(error.total[-1], min(error.total[0], 2.5 * error.total.min()))
    ax.set(xlabel="Components kept, k", ylabel="Mean squared error", ylim=(0, top or 1))
    ax.legend(loc="upper right", ncols=2, columnspacing=1)


def plot_rates(ax: Axes, analysis: Analysis) -> None:
    """The PSNR of real compressed files against their size. Exact files have no PSNR and are left out.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    analysis : Analysis

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> analysis = pca.analyse(np.sin(np.arange(2000) / 9), k=2)
    >>> pca.report.plot_rates(Figure().add_subplot(), analysis)
    """
    for marker, (codec, colour) in zip(itertools.cycle(MARKERS), CODEC_COLOURS.items()):
        points = sorted((rate.bytes, rate.psnr) for rate in analysis.rates if rate.codec == codec and rate.psnr)
        if points:
            ax.plot(*np.transpose(points), color=colour, marker=marker, label=codec, zorder=2 + (colour == BLUE))
    if ax.lines:
        log_axis(ax, "x")
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))
        ax.legend(loc="best")
    ax.set(xlabel="File size (bytes)", ylabel="PSNR (dB)")


def plot_original(ax: Axes, analysis: Analysis) -> None:
    """The excerpt of the input.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    analysis : Analysis

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> analysis = pca.analyse(np.sin(np.arange(2000) / 9), rates=False)
    >>> pca.report.plot_original(Figure().add_subplot(), analysis)
    """
    display_of(analysis).draw(ax, analysis.run.excerpt.shown(analysis.run.data))


def plot_reconstruction(ax: Axes, analysis: Analysis, k: int | None = None) -> None:
    """The excerpt as rebuilt from `k` components.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    analysis : Analysis
    k : int, optional
        One of the steps; by default, the chosen k.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> analysis = pca.analyse(np.sin(np.arange(2000) / 9), rates=False)
    >>> pca.report.plot_reconstruction(Figure().add_subplot(), analysis, k=1)
    """
    display_of(analysis).draw(ax, analysis.step(k).shown)


def plot_error_map(ax: Axes, analysis: Analysis, k: int | None = None) -> None:
    """Where in the excerpt the reconstruction from `k` components misses.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    analysis : Analysis
    k : int, optional
        One of the steps; by default, the chosen k.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> analysis = pca.analyse(np.sin(np.arange(2000) / 9), rates=False)
    >>> pca.report.plot_error_map(Figure().add_subplot(), analysis, k=1)
    """
    error, label = analysis.step(k).error, "Error (RMS over channels)"
    if error.ndim == 1:
        samples = analysis.run.excerpt.region.start[0] + np.arange(len(error))
        times, time_label = time_axis(samples, analysis.run.source.metadata)
        ax.plot(times, error, color=RED, linewidth=0.8)
        ax.set(xlabel=time_label, ylabel=label)
    else:
        ax.figure.colorbar(ax.imshow(error, cmap=ERROR_COLOURS, vmin=0, interpolation="nearest"), label=label)
        ax.set_axis_off()


def display_of(analysis: Analysis, excerpt: Excerpt | None = None) -> Display:
    run = analysis.run
    excerpt = excerpt or run.excerpt
    return display_for(excerpt.shown(run.data), excerpt, run.source.metadata)
