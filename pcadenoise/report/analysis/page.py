"""The report on one input: its charts and its page."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from pcadenoise.core.layout import describe
from pcadenoise.core.rank import NEGLIGIBLE
from pcadenoise.jobs.analyse import Analysis
from pcadenoise.report.analysis import figures
from pcadenoise.report.analysis.components import component_view, components_are, plot_components
from pcadenoise.report.analysis.readouts import component_captions, readouts, remarks
from pcadenoise.report.analysis.slider import Slider
from pcadenoise.report.charts import Chart
from pcadenoise.report.display import ERROR_COLOURS, describe_excerpt, embed_overview, embed_pixels
from pcadenoise.report.page import is_number, render_page
from pcadenoise.report.spectrum import plot_cumulative_variance, plot_scree

# The measures of every step, and the headings of those that the page tabulates. Any other is a user's own.
HEADINGS = {
    "k": "k",
    "variance_lost": "Variance lost",
    "projection_error": "Measured error",
    "psnr": "PSNR before quantising (dB)",
    "quantised_psnr": "PSNR of compress -k (dB)",
    "ssim": "SSIM",
    "max_error": "Largest error",
    "reference_psnr": "PSNR to clean (dB)",
}
BUILT_IN = {*HEADINGS, "variance_total", "mse", "reference_mse"}
AGAINST_K = ("scree", "cumulative-variance", "error", "reference")  # the charts on which the slider's k is marked
COINCIDENT = 1e-6  # of the total variance


def report_page(analysis: Analysis, name: str = "Array", charts: Sequence[Chart] = ()) -> str:
    """The report as one self-contained HTML page.

    Parameters
    ----------
    analysis : Analysis
        What `analyse` returned.
    name : str
        The page's heading.
    charts : sequence of Chart, optional
        Those of `report_charts`, if they are saved too, so that each is drawn once.

    Returns
    -------
    str

    Examples
    --------
    >>> pca.report.report_page(pca.analyse(np.sin(np.arange(2000) / 9), rates=False), "Sine")[:15]
    '<!doctype html>'
    """
    run, slider, charts = analysis.run, Slider.of(analysis), charts or report_charts(analysis)
    cards = readouts(analysis, slider.ranks)
    script_data = slider.script_data() | {
        "cards": list(cards.values()),
        "remarks": remarks(analysis),
        "captions": component_captions(analysis, slider.components),
        "plotAreas": {chart.name: chart.plot_area for chart in charts if chart.name in AGAINST_K},
    }
    return render_page(
        "report.html",
        charts,
        name=name,
        read_as=describe(run.source),
        analysis=analysis,
        patch="×".join(map(str, run.grid.size)),
        records={record["k"]: record for record in analysis.by_k()},
        coincide=analysis.largest_difference <= COINCIDENT * run.basis.variance_total,
        components_are=components_are(analysis),
        component_view=component_view(analysis),
        slider=slider,
        cards=cards,
        script_data=script_data,
        shown=describe_excerpt(slider.excerpt, run.data.shape, run.source.metadata),
        overview=embed_overview(run.data, slider.excerpt, slider.display),
        error_colours=", ".join(f"{to_hex(ERROR_COLOURS(root))} {root**2:.1%}" for root in np.linspace(0, 1, 16)),
        blank=embed_pixels(np.zeros((1, 1, 3), np.uint8)),
        rate_sample=_rate_sample(analysis),
        numbers=_numbers(analysis),
    )


def report_charts(analysis: Analysis) -> list[Chart]:
    """Every figure of the report, with the slider's three at the chosen k. None is drawn until it is rendered."""
    marks = {name: k for name, k in analysis.run.named_ranks.items() if name.endswith("%")}
    cumulative = partial(
        plot_cumulative_variance, eigenvalues=analysis.eigenvalues, k=analysis.suggested_k, marks=marks
    )
    drawings = [
        ("components", "The leading components", plot_components),
        ("error", "Variance lost and measured error", figures.plot_error_identity),
        ("original", "Original", figures.plot_original),
        ("reconstruction", "Reconstruction", figures.plot_reconstruction),
        ("error-map", "Error map", figures.plot_error_map),
    ]
    if analysis.clean_error:
        drawings.append(("reference", "Error against the clean data", figures.plot_clean_error))
    if any(rate.psnr for rate in analysis.rates):
        drawings.append(("rates", "Bytes against PSNR", figures.plot_rates))
    for index, name in enumerate(own_measures(analysis), 1):
        if all(is_number(step.measures.get(name)) for step in analysis.steps):
            drawings.append((f"measure-{index}", name, partial(figures.plot_measure, name=name)))
    return [
        scree_chart(analysis),
        Chart("cumulative-variance", "Cumulative variance", cumulative),
        *(Chart(name, title, partial(draw, analysis=analysis)) for name, title, draw in drawings),
    ]


def scree_chart(analysis: Analysis) -> Chart:
    """The eigenvalues, with the thresholds that decide the suggested k."""
    thresholds = analysis.thresholds if analysis.noise_floor else None
    draw = partial(plot_scree, eigenvalues=analysis.eigenvalues, thresholds=thresholds, k=analysis.suggested_k)
    return Chart("scree", "Scree plot", draw)


def own_measures(analysis: Analysis) -> list[str]:
    """The names of the measures that a user's stages added."""
    return list(dict.fromkeys(key for step in analysis.steps for key in step.measures if key not in BUILT_IN))


def _numbers(analysis: Analysis) -> tuple[list[str], list[list[object]]]:
    """The header and the rows of the table of steps."""
    quantised = {k: {"quantised_psnr": rate.psnr} for k, rate in analysis.quantised.items()}
    steps = [{**step.measures, **quantised.get(step.k, {})} for step in analysis.steps]
    columns = {key: heading for key, heading in HEADINGS.items() if any(key in step for step in steps)}
    columns |= {key: key for key in own_measures(analysis)}
    round_off = NEGLIGIBLE * analysis.run.basis.variance_total
    rows = [[_cell(key, step[key], round_off) if key in step else None for key in columns] for step in steps]
    return list(columns.values()), rows


def _rate_sample(analysis: Analysis) -> str | None:
    """The size of what was compressed, if that was not everything."""
    shape = analysis.run.parts.get("rate_sample")
    is_part = shape and math.prod(shape) < math.prod(analysis.run.data.shape)
    return "×".join(map(str, shape[:-1])) if shape and is_part else None


def _cell(key: str, value: Any, round_off: float) -> object:
    if key in ("variance_lost", "projection_error") and value < round_off:
        return 0
    if key in ("psnr", "quantised_psnr", "reference_psnr"):
        return "exact" if value is None else f"{value:.2f}"
    return f"{value:.4f}" if key == "ssim" and value is not None else value
