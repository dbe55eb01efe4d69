"""`pcadenoise table`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pcadenoise as pca

from . import options
from .batch import Batch
from .figures import save_guarded
from .paths import Guard, Output
from .terminal import Outcome

if TYPE_CHECKING:
    from pcadenoise.jobs.table import TableAnalysis

EXAMPLES = """\b
Examples:
  pcadenoise table cars.csv
  pcadenoise table cars.csv -k 2 --exclude price --pair weight speed
  pcadenoise table cars.csv --supplementary price,maker --new-rows models.csv
  pcadenoise table spectra.xlsx --no-standardise --figures figures/
"""
SHOWN_COMPONENTS = 5


@click.command(epilog=EXAMPLES)
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False, readable=False))
@click.option("-k", type=click.IntRange(1), metavar="N", help="Also write N scores a row, and the table they rebuild.")
@click.option("--standardise/--no-standardise", default=True, help="Scale columns to unit variance (the default).")
@click.option("--label", "labels", multiple=True, metavar="COLUMN", help="Name the rows by this column; repeatable.")
@click.option(
    "--supplementary", multiple=True, metavar="COLUMN", help="Place this column without analysing it; repeatable."
)
@click.option("--new-rows", type=options.PATH, metavar="FILE", help="Place these rows without analysing them.")
@click.option("--correlations", is_flag=True, help="Also write r and its p-value for every pair of columns.")
@click.option("--pair", nargs=2, metavar="FIRST SECOND", help="The two columns whose geometry is drawn.")
@click.option("--sheet", metavar="NAME", help="xlsx: the sheet; by default the first with a table of numbers.")
@options.figures
@options.exclude
@options.columns
@options.encoding
@options.header
@options.decimal
@options.separator
@options.output
@options.force
@options.as_json
def table(
    file: Path,
    k: int | None,
    correlations: bool,
    pair: tuple[str, str] | None,
    figures: Path | None,
    output: str | None,
    force: bool,
    as_json: bool,
    **reading: Any,
) -> None:
    """PCA of a CSV, TSV or xlsx table, as a page of figures.

    Rows are observations and numeric columns are variables. Text columns name the rows.
    """
    page = Output(output, ".report", ".html")
    page_path = page.path_for(file)
    if page_path.suffix.lower() not in (".html", ".htm"):
        raise pca.OptionError(f"-o names the page, so it must end in .html or be a folder, not {output}")
    stem = page_path.stem.removesuffix(".report")
    also_read = [reading["new_rows"]] if reading["new_rows"] else []
    wanted = {"scores": k, "reconstructed": k, "new-scores": k and also_read, "correlations": correlations}
    sheets = {tag: Output(page_path.with_name(f"{stem}.{tag}.csv")) for tag, is_wanted in wanted.items() if is_wanted}

    def work(source: Path, target: Path, *sheet_targets: Path) -> Outcome:
        from pcadenoise.report.page import write_page
        from pcadenoise.report.table import results
        from pcadenoise.report.table.page import table_charts, table_page

        analysis = pca.analyse_table(source, **reading)
        if k:
            analysis.check_k(k)
        chosen = analysis.pair(*pair) if pair else None
        if figures:
            save_guarded(table_charts(analysis, k=k, pair=chosen), figures, Guard([source, *also_read], force))
        write_page(target, table_page(analysis, source.name, k=k, pair=chosen))
        for tag, path in zip(sheets, sheet_targets, strict=True):
            if tag == "correlations":
                results.write_correlations(path, analysis)
            elif k:
                results.SHEETS_AT_K[tag](path, analysis, k)
        record = {"output": target, **results.table_record(analysis, k)} if as_json else {}
        written = ", ".join(map(str, filter(None, [target, *sheet_targets, figures])))
        return Outcome(record, f"{source} → {written}", _summary(analysis, k))

    Batch([file], output, force, as_json).run(work, page, *sheets.values(), also_read=also_read)


def _summary(analysis: "TableAnalysis", k: int | None) -> dict[str, str]:
    scaling = "standardised" if analysis.standardised else "centred"
    more = ", …" if len(analysis.eigenvalues) > SHOWN_COMPONENTS else ""
    kept = k or analysis.suggested_k
    lines = {
        "table": f"{len(analysis.scores):,} rows × {len(analysis.columns):,} columns, {scaling}",
        "eigenvalues": ", ".join(f"{value:.4g}" for value in analysis.eigenvalues[:SHOWN_COMPONENTS]) + more,
        "explained": ", ".join(f"{share:.1%}" for share in analysis.explained[:SHOWN_COMPONENTS]) + more,
        "k" if k else "suggested k": f"{kept}, keeping {analysis.explained[:kept].sum():.1%} of the variance",
    }
    return lines | ({"notes": " ".join(analysis.notes)} if analysis.notes else {})
