"""An experiment's files: its page, its results and the settings that reproduce it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pcadenoise.jobs.experiment.methods import chosen_methods
from pcadenoise.jobs.experiment.ranking import Standing, rankings
from pcadenoise.jobs.experiment.runner import COLUMNS, Experiment
from pcadenoise.jobs.experiment.settings_file import fits_a_file, python_call, settings_text
from pcadenoise.report.charts import Chart
from pcadenoise.report.experiment import figures
from pcadenoise.report.experiment.crops import crops
from pcadenoise.report.page import render_page, write_page
from pcadenoise.report.sheets import write_records
from pcadenoise.stages.baselines import Baseline

PAGE, RESULTS, SETTINGS = FILES = ("report.html", "results.csv", "settings.toml")
MOST_NOISES = 12  # with a section of their own on the page
MOST_ROWS = 100  # in each one's table
UNRANKED = (*COLUMNS, "mse", "max_error", "other_half_mse")  # any other measure is a user's own


def write_experiment(experiment: Experiment, folder: str | Path, charts: Sequence[Chart] = ()) -> None:
    """Write report.html, results.csv and settings.toml into a folder, replacing any that are there.

    Parameters
    ----------
    experiment : Experiment
        What `run_experiment` returned.
    folder : path
        It is made if need be.
    charts : sequence of Chart, optional
        As for `experiment_page`.

    Examples
    --------
    >>> pca.report.write_experiment(pca.run_experiment([np.sin(np.arange(2000) / 20)], methods=["wavelet"]), "sine")
    """
    folder, page = Path(folder), experiment_page(experiment, charts)
    folder.mkdir(parents=True, exist_ok=True)
    records = {"versions": experiment.versions, "checksums": experiment.checksums}
    write_records(folder / RESULTS, experiment.records)
    write_page(folder / SETTINGS, settings_text(experiment.settings, folder, **records))
    write_page(folder / PAGE, page)


def experiment_page(experiment: Experiment, charts: Sequence[Chart] = ()) -> str:
    """The experiment as one self-contained HTML page.

    Parameters
    ----------
    experiment : Experiment
    charts : sequence of Chart, optional
        Those of `experiment_charts`, if they are saved too, so that each is drawn once.

    Returns
    -------
    str

    Examples
    --------
    >>> "Ranking" in pca.report.experiment_page(pca.run_experiment([np.sin(np.arange(2000) / 20)], methods=["wavelet"]))
    True
    """
    settings, trials, ranked = experiment.settings, experiment.trials, rankings(experiment)
    shown = dict(list(ranked.items())[:MOST_NOISES])
    cases, tried = list(dict.fromkeys(trial.case for trial in trials)), {trial.method for trial in trials}
    own = list(dict.fromkeys(key for trial in trials for key in trial.measures if key not in UNRANKED))
    methods = [method for method in chosen_methods(settings.methods) if method.name in tried]
    return render_page(
        "experiment.html",
        charts or experiment_charts(experiment),
        experiment=experiment,
        inputs=list(dict.fromkeys(case.input for case in cases)),
        methods=methods,
        told=[method.name for method in methods if isinstance(method.stage, Baseline)],
        noise_count=len(ranked),
        rankings=shown,
        tables={noise: _table(ranking, own) for noise, ranking in shown.items()},
        cases=cases,
        crops=crops(shown),
        call=None if fits_a_file(settings) else python_call(settings),
        settings=settings_text(settings, None, versions=experiment.versions),
    )


def main_chart(experiment: Experiment) -> Chart:
    """The ranking under the first noise, for a notebook."""
    return Chart("ranking", "Ranking", partial(figures.plot_ranking, experiment=experiment))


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


def _table(ranking: list[Standing], own: list[str]) -> tuple[list[str], list[list[object]]]:
    """The header and the rows, less any column that is empty."""
    rows = [_row(standing, len(ranking[0].trials), own) for standing in ranking[:MOST_ROWS]]
    header = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    return header, [[row[name] for name in header] for row in rows]


def _row(standing: Standing, inputs: int, own: list[str]) -> dict[str, object]:
    count, ssim, gains = len(standing.trials), standing.mean("ssim"), standing.gains
    return {
        "Method": standing.variant if count == inputs else f"{standing.variant} ({count} of {inputs} inputs)",
        "PSNR (dB)": f"{standing.psnr:.2f}",
        "Gain (dB)": standing.gain_text,
        "Least and most": f"{min(gains):+.2f} to {max(gains):+.2f}" if count > 1 else None,
        "SSIM": ssim and f"{ssim:.4f}",
        "Seconds": f"{standing.mean('seconds'):.3f}",
        "Variance lost": standing.mean("variance_lost"),
        **{name: standing.mean(name) for name in own},
    }
