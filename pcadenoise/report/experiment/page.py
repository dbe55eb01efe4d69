"""An experiment's files: its page, its results and the settings that reproduce it."""

import dataclasses
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pcadenoise.core.arrays import Array
from pcadenoise.jobs.experiment import Settings
from pcadenoise.jobs.experiment.cases import Case
from pcadenoise.jobs.experiment.ranking import Standing, best_of_each_method, rankings
from pcadenoise.jobs.experiment.runner import COLUMNS, Experiment, Trial
from pcadenoise.report.charts import Chart
from pcadenoise.report.display import Picture, display_for
from pcadenoise.report.experiment import figures
from pcadenoise.report.page import render_page, write_page
from pcadenoise.report.sheets import write_records

PAGE, RESULTS, SETTINGS = FILES = ("report.html", "results.csv", "settings.toml")
MOST_NOISES = 12  # with a section of their own on the page
MOST_CROPS = 30  # denoised ones, each with its residual, which keeps the page under 5 MB
UNRANKED = (*COLUMNS, "mse", "max_error")  # any other measure is a user's own


@dataclass(frozen=True)
class Crop:
    """Pictures are data URIs."""

    label: str
    psnr: float | None
    picture: str
    residual: str | None


def write_experiment(experiment: Experiment, folder: str | Path) -> None:
    """Write report.html, results.csv and settings.toml into `folder`, replacing any that are there."""
    folder, page = Path(folder), experiment_page(experiment)
    folder.mkdir(parents=True, exist_ok=True)
    records = {"versions": experiment.versions, "checksums": experiment.checksums}
    write_records(folder / RESULTS, experiment.records)
    write_page(folder / SETTINGS, experiment.settings.to_toml(folder, **records))
    write_page(folder / PAGE, page)


def experiment_page(experiment: Experiment) -> str:
    """The experiment as one self-contained HTML page."""
    ranked = rankings(experiment)
    cases = list(dict.fromkeys(trial.case for trial in experiment.trials))
    own = list(dict.fromkeys(key for trial in experiment.trials for key in trial.measures if key not in UNRANKED))
    return render_page(
        "experiment.html",
        experiment_charts(experiment),
        experiment=experiment,
        inputs=list(dict.fromkeys(case.input for case in cases)),
        methods=list(dict.fromkeys(trial.method for trial in experiment.trials)),
        noise_count=len(ranked),
        rankings=dict(list(ranked.items())[:MOST_NOISES]),
        header=["Method", "PSNR (dB)", "Gain (dB)", "SSIM", "Seconds", "Variance lost", *own],
        rows={
            noise: [_row(each, len(ranking[0].trials), own) for each in ranking] for noise, ranking in ranked.items()
        },
        cases=cases,
        crops=_crops(ranked),
        settings=_without_folders(experiment.settings).to_toml(None, versions=experiment.versions),
    )


def experiment_charts(experiment: Experiment) -> list[Chart]:
    """Every figure of the page. Those of the first noise are named ranking-1, k-1 and time-1, and so on."""
    ranked, charts = rankings(experiment), []
    for number, (noise, ranking) in enumerate(list(ranked.items())[:MOST_NOISES], 1):
        drawings = [
            ("ranking", "Ranking", figures.plot_ranking),
            ("time", "Quality against time", figures.plot_psnr_against_time),
        ]
        if any(standing.mean("k") for standing in ranking):
            drawings.append(("k", "Quality against k", figures.plot_psnr_against_k))
        for name, title, draw in drawings:
            charts.append(Chart(f"{name}-{number}", title, partial(draw, experiment=experiment, noise=noise)))
    if 1 < len(ranked) <= MOST_NOISES:
        draw_gains = partial(figures.plot_gain_by_noise, experiment=experiment)
        charts.append(Chart("noises", "Gain under each noise", draw_gains, (4.8, max(3.3, 1.2 + 0.4 * len(ranked)))))
    return charts


def _without_folders(settings: Settings) -> Settings:
    inputs = [Path(path).name for path in settings.inputs]
    references = [Path(path).name for path in settings.references]
    if set(references) & set(inputs):
        references = [f"clean/{name}" for name in references]
    return dataclasses.replace(settings, inputs=inputs, references=references)


def _row(standing: Standing, inputs: int, own: list[str]) -> list[object]:
    count = len(standing.trials)
    label = standing.variant if count == inputs else f"{standing.variant} ({count} of {inputs} inputs)"
    ssim, seconds = standing.mean("ssim"), standing.mean("seconds")
    scores = [f"{standing.psnr:.2f}", f"{standing.gain:+.2f}", ssim and f"{ssim:.4f}", f"{seconds:.3f}"]
    return [label, *scores, *map(standing.mean, ["variance_lost", *own])]


def _crops(ranked: dict[str, list[Standing]]) -> dict[Case, list[Crop]]:
    """The best variant of each method on the first cases. Every noise is shown on one input before any on a second."""
    leaders: dict[Case, list[Trial]] = defaultdict(list)
    turns: dict[Case, int] = {}
    for ranking in ranked.values():
        for standing in best_of_each_method(ranking):
            for turn, trial in enumerate(standing.trials):
                leaders[trial.case].append(trial)
                turns.setdefault(trial.case, turn)
    count = max(1, MOST_CROPS // max((len(trials) + 1 for trials in leaders.values()), default=1))
    return {case: _crops_of(case, leaders[case]) for case in sorted(turns, key=turns.__getitem__)[:count]}


def _crops_of(case: Case, trials: list[Trial]) -> list[Crop]:
    clean = display_for(case.clean, case.colour_model)
    display = clean if isinstance(clean, Picture) else display_for(case.noisy)  # traces must not leave their lanes

    def removed(result: Array) -> str:
        return display.embed_residual(case.noisy, result, case.figures["true_sigma"] or 0)

    return [
        Crop("noisy", case.figures["noisy_psnr"], display.embed(case.noisy), None),
        Crop("clean", None, display.embed(case.clean), removed(case.clean)),
        *(Crop(each.variant, each.measures["psnr"], display.embed(each.crop), removed(each.crop)) for each in trials),
    ]
