"""The report on one input: its charts and its page."""

import math
from functools import partial
from typing import Any

from pcadenoise.core.layout import describe
from pcadenoise.core.rank import rank_for_variance
from pcadenoise.jobs.analyse import Analysis
from pcadenoise.report.analysis import figures
from pcadenoise.report.analysis.components import components_are, plot_components
from pcadenoise.report.analysis.slider import Slider
from pcadenoise.report.charts import Chart
from pcadenoise.report.page import is_number, render_page
from pcadenoise.report.spectrum import plot_cumulative_variance, plot_scree

# The measures of every step, and the headings of those that the page tabulates. Any other is a user's own.
HEADINGS = {
    "k": "k",
    "variance_lost": "Variance lost",
    "projection_error": "Measured error",
    "psnr": "PSNR (dB)",
    "ssim": "SSIM",
    "max_error": "Largest error",
    "reference_psnr": "PSNR to clean (dB)",
}
BUILT_IN = {*HEADINGS, "variance_total", "mse", "reference_mse"}
COINCIDENT = 1e-6  # of the total variance


def report_page(analysis: Analysis, name: str = "Array") -> str:
    """The report as one self-contained HTML page, headed `name`."""
    run, basis = analysis.run, analysis.run.basis
    columns = {key: heading for key, heading in HEADINGS.items() if key in run.measures}
    columns |= {key: key for key in own_measures(analysis)}
    return render_page(
        "report.html",
        _page_charts(analysis),
        name=name,
        read_as=describe(run.source),
        analysis=analysis,
        basis=basis,
        patch="×".join(map(str, run.grid.size)),
        records={record["k"]: record for record in analysis.by_k()},
        k_for_99=rank_for_variance(basis, 0.99),
        coincide=analysis.largest_difference <= COINCIDENT * basis.variance_total,
        components_are=components_are(analysis),
        slider=Slider.of(analysis),
        rate_sample=_rate_sample(analysis),
        header=list(columns.values()),
        rows=[[_cell(key, step.measures.get(key)) for key in columns] for step in analysis.steps],
    )


def report_charts(analysis: Analysis) -> list[Chart]:
    """Every figure of the report, with the slider's three at the chosen k."""
    return [
        *_page_charts(analysis),
        Chart("original", "Original", partial(figures.plot_original, analysis=analysis)),
        Chart("reconstruction", "Reconstruction", partial(figures.plot_reconstruction, analysis=analysis)),
        Chart("error-map", "Error map", partial(figures.plot_error_map, analysis=analysis)),
    ]


def own_measures(analysis: Analysis) -> list[str]:
    """The names of the measures that a user's stages added."""
    return list(dict.fromkeys(key for step in analysis.steps for key in step.measures if key not in BUILT_IN))


def _page_charts(analysis: Analysis) -> list[Chart]:
    spectrum: dict[str, Any] = {"eigenvalues": analysis.eigenvalues, "k": analysis.suggested_k}
    drawings = [
        ("components", "The leading components", plot_components),
        ("error", "Variance lost and measured error", figures.plot_error_identity),
    ]
    if analysis.clean_error:
        drawings.append(("reference", "Error against the clean data", figures.plot_clean_error))
    if any(rate.psnr for rate in analysis.rates):
        drawings.append(("rates", "Bytes against PSNR", figures.plot_rates))
    for index, name in enumerate(own_measures(analysis), 1):
        if all(is_number(step.measures.get(name)) for step in analysis.steps):
            drawings.append((f"measure-{index}", name, partial(figures.plot_measure, name=name)))
    return [
        Chart("scree", "Scree plot", partial(plot_scree, floor=analysis.noise_floor, **spectrum)),
        Chart("cumulative-variance", "Cumulative variance", partial(plot_cumulative_variance, **spectrum)),
        *(Chart(name, title, partial(draw, analysis=analysis)) for name, title, draw in drawings),
    ]


def _rate_sample(analysis: Analysis) -> str | None:
    """The size of what was compressed, if that was not everything."""
    shape = analysis.run.parts.get("rate_sample")
    is_part = shape and math.prod(shape) < math.prod(analysis.run.data.shape)
    return "×".join(map(str, shape[:-1])) if shape and is_part else None


def _cell(key: str, value: object) -> object:
    if key in ("psnr", "reference_psnr"):
        return "exact" if value is None else f"{value:.2f}"
    return f"{value:.4f}" if key == "ssim" and value is not None else value
