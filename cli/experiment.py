"""`pcadenoise experiment`."""

import itertools
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pcadenoise as pca

from . import options, terminal
from .batch import Batch, exit_after
from .figures import save_guarded
from .measures import allow_modules_from
from .paths import Guard, expand, is_folder
from .reader import Reader

if TYPE_CHECKING:
    from pcadenoise.jobs.experiment import Experiment, Settings

EXAMPLES = """\b
Examples:
  pcadenoise experiment photo.png --noise gaussian:25 --noise poisson:30 -k 5,10,20
  pcadenoise experiment noisy/ --reference clean/ --method best --method wavelet
  pcadenoise experiment counts.tif --noise thinning --method default --method filters:my_filter
  pcadenoise experiment settings.toml -o again/
\b
Noise:    gaussian:SIGMA, correlated:SIGMA, poisson:COUNTS, speckle:SHARE, salt-pepper:SHARE,
          or thinning, which scores photon counts against their own other half
Methods:  top-k, fast, default, best, non-local-means, wavelet, total-variation, any stage,
          or a function as module:function
"""
JOURNAL = ".unfinished"
RANKS = options.Parsed("k[,k...]", "whole numbers or auto, such as 5,10,20", lambda text: _each(options.RANK, text))
PATCHES = options.Parsed("size[,size...]", "sizes such as 4,8 or 4x8x8", lambda text: _each(options.PATCH, text))


@click.command(epilog=EXAMPLES)
@click.option("--noise", multiple=True, metavar="KIND:AMOUNT", help="Noise to add; repeatable. Default: gaussian:25.")
@click.option("--seed", type=int, metavar="N", help="The seed of the added noise; 0 by default.")
@click.option(
    "--reference",
    "references",
    type=options.PATH,
    multiple=True,
    metavar="CLEAN",
    help="For inputs that are noisy already: a clean file for each, or a folder of clean files with their names.",
)
@click.option("--method", "methods", multiple=True, help="Repeatable. Default: top-k, default and non-local-means.")
@click.option("-k", type=RANKS, multiple=True, help="The values of k for top-k. Default: 2,5,10,20,40.")
@click.option("--patch", type=PATCHES, multiple=True, help="The patch sizes for top-k, such as 4,8.")
@options.figures
@options.stage
@options.reader
@options.batch
def experiment(batch: Batch, reader: Reader, figures: Path | None, stage_names: tuple[str, ...], **given: Any) -> None:
    """Compare denoising methods, and write results.csv, settings.toml and a page into a folder.

    An INPUT that ends in .toml holds settings, which options override. Repeat an interrupted command to resume it.
    """
    from pcadenoise.jobs.experiment import run_experiment
    from pcadenoise.report.experiment.page import FILES, experiment_charts, write_experiment

    given |= {name: sum(given[name], ()) for name in ("k", "patch")} | {"stages": stage_names, **vars(reader)}
    settings = _settings(batch.inputs, {name: value for name, value in given.items() if _is_given(name, value)})
    folder = Path(batch.output or batch.inputs[0].parent / "experiment")
    guard = Guard(map(Path, [*batch.inputs, *settings.inputs, *settings.references]), batch.force)
    for name in FILES:
        guard.check(folder / name)
    for place in filter(None, (folder, figures)):
        if place.is_file():
            raise pca.OptionError(f"{place} is a file, but an experiment writes into a folder")
    with batch.resources(), terminal.progress_bar("experiment"):
        done = run_experiment(settings, journal=folder / JOURNAL, read=Reader(**settings.reading))
    for name, error in done.failed:
        terminal.show_failure(name, error, batch.as_json)
    if done.trials:
        charts = experiment_charts(done)
        if figures:
            save_guarded(charts, figures, guard)
        write_experiment(done, folder, charts)
        shutil.rmtree(folder / JOURNAL, ignore_errors=True)
        (_show_json if batch.as_json else _show_rankings)(done, folder)
    elif not done.failed:
        raise pca.OptionError(f"no trial could be run; {done.skipped[0]}")
    exit_after([error for _, error in done.failed], any_done=bool(done.trials))


def _each(kind: options.Parsed, text: str) -> tuple[Any, ...]:
    return tuple(kind.parse(part.strip()) for part in text.split(","))


def _is_given(name: str, value: Any) -> bool:
    return value != "auto" if name == "channel_axis" else value not in (None, ())


def _settings(arguments: Sequence[Path], given: dict[str, Any]) -> "Settings":
    """The settings of any TOML file among the arguments, overridden by the other arguments and the options."""
    from pcadenoise.io import readable
    from pcadenoise.jobs.experiment import Settings, read_settings

    files = [path for path in arguments if path.suffix.lower() == ".toml"]
    settings: dict[str, Any] = {}
    for file in files:
        allow_modules_from(file.parent)
        settings |= read_settings(file)
    allow_modules_from(Path.cwd())
    settings |= given
    if len(files) < len(arguments):
        settings.pop("names", None)
    named = [path for path in arguments if path not in files] or settings.get("inputs", ())
    settings["inputs"], references = list(expand(named, readable, ())), settings.get("references", ())
    if len(references) == 1 and is_folder(references[0]):
        settings["references"] = [references[0] / path.name for path in settings["inputs"]]
    return Settings(**settings)


def _show_json(done: "Experiment", folder: Path) -> None:
    for name, records in itertools.groupby(done.records, lambda record: record["input"]):
        terminal.show_json({"input": name, "output": folder, "results": list(records)})


def _show_rankings(done: "Experiment", folder: Path) -> None:
    from pcadenoise.jobs.experiment.ranking import best_of_each_method, rankings

    resumed = f" ({done.resumed} from an interrupted run)" if done.resumed else ""
    skipped = {"skipped": f"{len(done.skipped)}, such as {done.skipped[0]}"} if done.skipped else {}
    terminal.show(terminal.Outcome({}, f"{len(done.trials)} trial(s){resumed} → {folder}", skipped))
    for noise, ranking in rankings(done).items():
        lines = {
            each.variant: f"{each.psnr:6.2f} dB  {each.gain_text:>6} dB  {each.mean('seconds'):7.3f} s"
            for each in best_of_each_method(ranking)
        }
        terminal.show(terminal.Outcome({}, f"noise {noise}, {ranking[0].noisy_psnr:.2f} dB before", lines))
