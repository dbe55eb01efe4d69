"""The figures of an experiment. Each draws on a matplotlib axes; by default, for the experiment's first noise."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.jobs.experiment import Experiment
from pcadenoise.jobs.experiment.ranking import Standing, best_of_each_method, rankings
from pcadenoise.report.spectrum import component_axis
from pcadenoise.report.style import MARKERS, MUTED, PALETTE, log_axis, plain

DASHES = ("-", "--", "-.", ":")
MOST_SERIES = 8  # more would leave no room beside their legend


def plot_ranking(ax: Axes, experiment: Experiment, noise: str | None = None) -> None:
    """Each method's gain over the noisy input, at its best setting."""
    leaders = _leaders(experiment, noise)
    gains = [standing.gain if math.isfinite(standing.gain) else 0 for standing in leaders]
    bars = ax.barh(range(len(leaders)), gains, 0.62, color=[_look(experiment, each)["color"] for each in leaders])
    for bar, standing in zip(bars, leaders, strict=True):
        end = (max(0, bar.get_width()), bar.get_center()[1])
        ax.annotate(f"{standing.gain:+.2f}", end, (3, 0), textcoords="offset points", va="center")
    ax.set_yticks(range(len(leaders)), [plain(each.variant, 40).replace(", patch", ",\npatch") for each in leaders])
    low, high = min(0, *gains), max(0, *gains)
    ax.set(xlabel="Gain in PSNR (dB)", xlim=(1.05 * low, high + 0.22 * (high - low or 1)))
    ax.set_ylim(max(len(leaders), 3) - 0.5, -0.5)
    ax.grid(axis="y", visible=False)


def plot_psnr_against_k(ax: Axes, experiment: Experiment, noise: str | None = None) -> None:
    """A curve for each projection and patch size, against level lines for the best other method and the input."""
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
    _legend_above(ax)


def plot_psnr_against_time(ax: Axes, experiment: Experiment, noise: str | None = None) -> None:
    """Each method at its best setting: higher and further left is better."""
    for standing in _leaders(experiment, noise):
        look = _look(experiment, standing)
        ax.plot(standing.mean("seconds") or 0, standing.psnr, ls="", ms=8, label=plain(standing.method, 22), **look)
    log_axis(ax, "x")
    ax.set(xlabel="Seconds per input", ylabel="PSNR (dB)")
    ax.margins(0.12)
    _legend_above(ax)


def plot_gain_by_noise(ax: Axes, experiment: Experiment) -> None:
    """Each method's gain under each noise, at its best setting for that noise."""
    noises, points = list(rankings(experiment)), defaultdict(list)
    for row, noise in enumerate(noises):
        for standing in best_of_each_method(_ranking(experiment, noise)):
            points[standing.method].append((standing, row))
    shown = list(points.items())[:MOST_SERIES]
    for index, (method, entries) in enumerate(shown):
        gains, rows = zip(*((standing.gain, row) for standing, row in entries), strict=True)
        nudged = np.add(rows, 0.5 * ((index + 0.5) / len(shown) - 0.5))  # so that equal gains do not hide each other
        ax.plot(gains, nudged, ls="", ms=6, label=plain(method, 22), **_look(experiment, entries[0][0]))
    ax.set_yticks(range(len(noises)), [plain(noise, 24) for noise in noises])
    ax.set(xlabel="Gain in PSNR (dB)", ylim=(len(noises) - 0.5, -0.5))
    _legend_above(ax)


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


def _legend_above(ax: Axes) -> None:
    longest = max(map(len, ax.get_legend_handles_labels()[1]))
    spacing: dict[str, Any] = {"columnspacing": 1, "handletextpad": 0.4, "handlelength": 1.6, "borderaxespad": 0.2}
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3 if longest <= 15 else 2, **spacing)
