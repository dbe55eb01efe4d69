"""`pcadenoise report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pcadenoise as pca

from . import options
from .batch import Batch
from .checking import check_page_name
from .figures import save_guarded
from .measures import named_stages, summary_lines
from .paths import Guard, Output
from .reader import Reader, how_read
from .terminal import Outcome

if TYPE_CHECKING:
    from pcadenoise.jobs.analyse import Analysis

EXAMPLES = """\b
Examples:
  pcadenoise report photo.png -k 20
  pcadenoise report noisy.tif --reference clean.tif
  pcadenoise report new-faces.tif --basis faces.npz
  pcadenoise report cube.npy --channel-axis -1 --csv numbers.csv --figures figures/
"""


@click.command(epilog=EXAMPLES)
@click.option("-k", type=options.RANK, default="auto", help="The k to feature; by default, the suggested one.")
@click.option(
    "--reference", type=options.PATH, metavar="CLEAN", help="The same data without noise, to measure against."
)
@click.option("--rates/--no-rates", default=True, help="Whether to compress the data and plot bytes against PSNR.")
@click.option("--csv", "sheet", type=click.Path(), metavar="FILE", help="Also write the numbers for every k.")
@options.figures
@options.patch
@options.basis
@options.stage
@options.reader
@options.batch
def report(
    batch: Batch,
    reader: Reader,
    reference: Path | None,
    sheet: str | None,
    figures: Path | None,
    stage_names: tuple[str, ...],
    **settings: Any,
) -> None:
    """Write an HTML page on what the top k components keep and lose."""
    from pcadenoise.jobs.analyse import analyse
    from pcadenoise.report.analysis.page import report_charts, report_page
    from pcadenoise.report.page import write_page
    from pcadenoise.report.sheets import write_records

    stages, also_read = named_stages(stage_names), [path for path in (reference, settings["basis"]) if path]
    if settings["basis"]:
        settings["basis"] = pca.Basis.load(settings["basis"])
    if reference and batch.has_several:
        raise pca.OptionError("--reference is the clean version of one input; give one input")

    def work(source: Path, target: Path, sheet_target: Path | None) -> Outcome:
        check_page_name(target)
        data = reader(source)
        analysis = analyse(data, reference=reader(reference) if reference else None, stages=stages, **settings)
        charts = report_charts(analysis)
        page = report_page(analysis, source.name, charts)
        if figures:
            folder = figures / target.stem if batch.has_several else figures
            save_guarded(charts, folder, Guard([source, *also_read], batch.force))
        if sheet_target:
            write_records(sheet_target, analysis.by_k())
        write_page(target, page)
        lines = {"input": how_read(data), **_summary(analysis)}
        return Outcome({"output": target, **analysis.as_dict()}, f"{source} → {target}", lines)

    sheets = Output(sheet, ".report", ".csv") if sheet else None
    batch.run(work, Output(batch.output, ".report", ".html"), sheets, also_read=also_read)


def _summary(analysis: "Analysis") -> dict[str, Any]:
    measures = {name: value for name, value in analysis.run.measures.items() if not name.startswith("reference_")}
    lines: dict[str, Any] = {"suggested k": analysis.suggested_k}
    if analysis.clean_error:
        best = analysis.step(analysis.clean_error.best_k)
        psnr = best.measures["reference_psnr"]
        lines["best k"] = f"{best.k}, {'exact' if psnr is None else f'{psnr:.2f} dB'} against the reference"
    lines |= summary_lines(measures)
    lines["PSNR"] += " (before quantising)"
    for k, rate in analysis.quantised.items():
        if k == analysis.k and rate.psnr:
            lines[f"compress -k {k}"] = f"{rate.psnr:.2f} dB in {rate.bytes:,} bytes"
    if ratio := analysis.by_k()[analysis.k - 1].get("error_ratio"):
        lines["projection error"] += f", {ratio:.3g} times the basis's variance lost"
    if not analysis.is_basis_given and analysis.patch_count <= analysis.run.patches.channels:
        count = analysis.patch_count
        lines["note"] = f"there are only {count} patches, so {count - 1} components rebuild them whatever they hold"
    return lines
