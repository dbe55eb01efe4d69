"""The figures of an experiment. Each draws on a matplotlib axes; by default, for the experiment's first noise."""

from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.jobs.experiment import Experiment
from pcadenoise.jobs.experiment.ranking import Standing, best_of_each_method, rankings
from pcadenoise.report.spectrum import component_axis
from pcadenoise.report.style import INK, MARKERS, MUTED, PALETTE, legend_above, plain

DASHES = ("-", "--", "-.", ":")
MOST_SERIES = 8  # more would leave no room beside their legend
MOST_DOTS = 30  # for one method; of more inputs, evenly ranked ones are drawn


def plot_ranking(ax: Axes, experiment: Experiment, noise: str | None = None) -> None:
    """Each method's mean gain over the noisy input, at its best setting, with a dot for each input.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    experiment : Experiment
    noise : str, optional
        One of its noises; by default, the first.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> experiment = pca.run_experiment([np.sin(np.arange(2000) / 9)], methods=["top-k"], k=[2, 5])
    >>> pca.report.plot_ranking(Figure().add_subplot(), experiment)
    """
    leaders, low, high = _leaders(experiment, noise), 0.0, 0.0
    for row, standing in enumerate(leaders):
        gains = np.nan_to_num(standing.gains, posinf=0)
        ax.barh(row, gains.mean(), 0.62, color=_look(experiment, standing)["color"])
        if len(gains) > 1:
            dots = np.quantile(gains, np.linspace(0, 1, min(len(gains), MOST_DOTS)), method="nearest")
            ax.plot(dots, np.full(len(dots), row), "o", color=INK, markeredgecolor="white", markeredgewidth=0.5)
        ax.annotate(standing.gain_text, (max(0, *gains), row), (5, 0), textcoords="offset points", va="center")
        low, high = min(low, *gains), max(high, *gains)
    ax.set_yticks(range(len(leaders)), [plain(each.variant, 40).replace(", patch", ",\npatch") for each in leaders])
    label_share = 0.055 * max(len(each.gain_text) for each in leaders)
    ax.set(xlabel="Gain in PSNR (dB)", xlim=(1.05 * low, high + label_share * (high - low or 1)))
    ax.set_ylim(max(len(leaders), 3) - 0.5, -0.5)
    ax.grid(axis="y", visible=False)


def plot_psnr_against_k(ax: Axes, experiment: Experiment, noise: str | None = None) -> None:
    """A curve for each projection and patch size, against level lines for the best other method and the input.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    experiment : Experiment
    noise : str, optional
        One of its noises; by default, the first.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> experiment = pca.run_experiment([np.sin(np.arange(2000) / 9)], methods=["top-k"], k=[2, 5])
    >>> pca.report.plot_psnr_against_k(Figure().add_subplot(), experiment)
    """
    ranking, curves = _ranking(experiment, noise), defaultdict(list)
    for standing in ranking:
        if standing.mean("k") and len(standing.trials) == len(ranking[0].trials):
            curves[standing.method, standing.variant.partition(", patch ")[2]].append(standing)
    for index, ((method, patch), points) in enumerate(sorted(list(curves.items())[: MOST_SERIES - 2])):
        look = _look(experiment, points[0])
        look.update(marker=MARKERS[index], linestyle=DASHES[index % len(DASHES)])
        line = sorted((each.mean("k") or 0, each.psnr) for each in points)
        ax.plot(*np.transpose(line), label=plain(f"{method} {patch}".strip(), 22), **look)
    for standing in [each for each in ranking if not each.mean("k")][:1]:
        ax.axhline(standing.psnr, color=_look(experiment, standing)["color"], label=plain(standing.method, 22))
    ax.axhline(ranking[0].noisy_psnr, color=MUTED, linestyle=":", label="noisy input")
    component_axis(ax, round(max(each.mean("k") or 1 for each in ranking)))
    ax.set(xlabel="Components kept, k", ylabel="PSNR (dB)")
    legend_above(ax)


def plot_psnr_against_time(ax: Axes, experiment: Experiment, noise: str | None = None) -> None:
    """Each method at its best setting: higher and further left is better.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    experiment : Experiment
    noise : str, optional
        One of its noises; by default, the first.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> experiment = pca.run_experiment([np.sin(np.arange(2000) / 9)], methods=["top-k"], k=[2, 5])
    >>> pca.report.plot_psnr_against_time(Figure().add_subplot(), experiment)
    """
    for standing in _leaders(experiment, noise):
        look = _look(experiment, standing)
        ax.plot(
            standing.mean("seconds") or 0,
            standing.psnr,
            ls="",
            ms=8,
            clip_on=False,
            label=plain(standing.method, 22),
            **look,
        )
    ax.margins(0.12)
    ax.set_xlim(0, 1.1 * ax.dataLim.xmax)
    ax.locator_params(axis="x", nbins=5)
    ax.set(xlabel="Seconds per input", ylabel="PSNR (dB)")
    legend_above(ax)


def plot_gain_by_noise(ax: Axes, experiment: Experiment) -> None:
    """Each method's gain under each noise, at its best setting for that noise.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    experiment : Experiment

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> experiment = pca.run_experiment([np.sin(np.arange(2000) / 9)], methods=["top-k"], k=[2, 5])
    >>> pca.report.plot_gain_by_noise(Figure().add_subplot(), experiment)
    """
    noises, points = list(rankings(experiment)), defaultdict(list)
    for row, noise in enumerate(noises):
        for standing in best_of_each_method(_ranking(experiment, noise)):
            points[standing.method].append((standing, row))
    shown = list(points.items())[:MOST_SERIES]
    for index, (method, entries) in enumerate(shown):
        gains, rows = zip(*((standing.gain, row) for standing, row in entries), strict=True)
        nudged = np.add(rows, 0.5 * ((index + 0.5) / len(shown) - 0.5))  # so that equal gains do not hide each other
        spreads = [standing.gain_spread or 0 for standing, _ in entries]
        ax.errorbar(gains, nudged, xerr=spreads, ls="", color=_look(experiment, entries[0][0])["color"], lw=1)
        ax.plot(gains, nudged, ls="", ms=6, label=plain(method, 22), **_look(experiment, entries[0][0]))
    ax.set_yticks(range(len(noises)), [plain(noise, 24) for noise in noises])
    ax.set(xlabel="Gain in PSNR (dB)", ylim=(len(noises) - 0.5, -0.5))
    legend_above(ax)


def _ranking(experiment: Experiment, noise: str | None) -> list[Standing]:
    ranked = rankings(experiment)
    if not (ranking := ranked.get(noise or next(iter(ranked), ""))):
        raise PcaDenoiseError(f"the experiment has no trial with the noise {noise!r}; it has {list(ranked)}")
    return ranking


def _leaders(experiment: Experiment, noise: str | None) -> list[Standing]:
    return best_of_each_method(_ranking(experiment, noise))[:MOST_SERIES]


def _look(experiment: Experiment, standing: Standing) -> dict[str, Any]:
    """A method has the same colour and marker in every figure."""
    index = list(dict.fromkeys(trial.method for trial in experiment.trials)).index(standing.method)
    turn, place = divmod(index, len(PALETTE))
    return {"color": PALETTE[place], "marker": MARKERS[(place + turn) % len(MARKERS)]}
