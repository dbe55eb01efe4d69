"""The page on a table's PCA."""

from functools import partial

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.jobs.table import TableAnalysis
from pcadenoise.report.charts import Chart
from pcadenoise.report.page import percent, render_page
from pcadenoise.report.spectrum import plot_cumulative_variance
from pcadenoise.report.table import figures, geometry, heatmaps
from pcadenoise.report.table.lookups import correlation_lookup, point_lookups

LISTED_COMPONENTS = 12
LISTED_CORRELATIONS = 10  # columns
LISTED_ROWS = 30
SQUARE = (4.8, 4.2)
PANEL = (2.4, 2.3)
TELLING_CORRELATION = 0.85  # a pair with this shows both a direction, and what projecting loses

Rows = list[list[object]]


def table_charts(analysis: TableAnalysis, *, k: int | None = None, pair: TableAnalysis | None = None) -> list[Chart]:
    """Every figure of the page. `pair` is the one whose geometry is drawn."""
    pair = pair or telling_pair(analysis)
    cumulative = partial(
        plot_cumulative_variance,
        eigenvalues=analysis.eigenvalues,
        k=k or analysis.suggested_k,
        k_label="k" if k else "suggested k",
    )
    whole = [
        ("correlations", "Correlation matrix", figures.plot_correlations),
        ("loadings", "Loadings", figures.plot_loadings),
        ("circle", "Correlation circle", figures.plot_correlation_circle),
        ("scores", "Score plot", figures.plot_scores),
    ]
    steps = [
        ("points", "1. The points", geometry.plot_points),
        ("direction", "2. First direction", geometry.plot_first_direction),
        ("rotated", "3. Rotated onto it", geometry.plot_rotated),
        ("projected", "4. Projected", geometry.plot_projected),
    ]
    return [
        Chart("scree", "Scree plot", partial(figures.plot_eigenvalues, analysis=analysis)),
        Chart("cumulative", "Cumulative variance", cumulative),
        *(Chart(name, title, partial(draw, analysis=analysis), SQUARE) for name, title, draw in whole),
        *(Chart(name, title, partial(draw, pair=pair), PANEL) for name, title, draw in steps),
    ]


def main_chart(analysis: TableAnalysis) -> Chart:
    """The figure that a notebook shows."""
    return Chart("scores", "Score plot", partial(figures.plot_scores, analysis=analysis), SQUARE)


def table_page(analysis: TableAnalysis, title: str, *, k: int | None = None, pair: TableAnalysis | None = None) -> str:
    """The report as one self-contained HTML page."""
    pair = pair or telling_pair(analysis)
    charts = table_charts(analysis, k=k, pair=pair)
    return render_page(
        "table.html",
        charts,
        points=point_lookups(analysis, {chart.name: chart for chart in charts}),
        correlations=correlation_lookup(analysis),
        title=title,
        analysis=analysis,
        pair=pair,
        k=k or analysis.suggested_k,
        is_k_chosen=k is not None,
        heatmap_columns=heatmaps.HEATMAP_COLUMNS,
        drawn_rows=geometry.DRAWN_ROWS,
        eigenvalue_rows=_eigenvalue_rows(analysis),
        arrows=figures.ARROWS,
        p_value_rows=_p_value_rows(analysis) if len(analysis.columns) <= LISTED_CORRELATIONS else [],
        supplementary_rows=_supplementary_rows(analysis),
        category_rows=_category_rows(analysis),
        new_rows=_new_rows(analysis),
        column_rows=_column_rows(analysis),
        row_rows=_row_rows(analysis),
    )


def telling_pair(analysis: TableAnalysis) -> TableAnalysis:
    """Two leading columns that are well correlated, but do not lie on one line."""
    shown = analysis.leading_columns(heatmaps.HEATMAP_COLUMNS)
    firsts, seconds = np.triu_indices(len(shown), 1)
    strengths = np.abs(analysis.correlate(shown)[0][firsts, seconds])
    best = np.abs(np.nan_to_num(strengths) - TELLING_CORRELATION).argmin()
    return analysis.pair(shown[firsts[best]], shown[seconds[best]])


def _eigenvalue_rows(analysis: TableAnalysis) -> Rows:
    shares = analysis.explained[:LISTED_COMPONENTS]
    return [
        [index + 1, analysis.eigenvalues[index], percent(share), percent(kept)]
        for index, (share, kept) in enumerate(zip(shares, shares.cumsum(), strict=True))
    ]


def _p_value_rows(analysis: TableAnalysis) -> Rows:
    names = analysis.columns
    return [
        [names[row], *map(_p_value, analysis.p_values[row, :row]), *[""] * (len(names) - 1 - row)]
        for row in range(1, len(names))
    ]


def _p_value(p: float) -> str | None:
    if np.isnan(p):
        return None
    return "< 0.0001" if p < 1e-4 else f"{p:.4f}"


def _column_rows(analysis: TableAnalysis) -> Rows:
    shown = analysis.leading_columns(heatmaps.HEATMAP_COLUMNS)
    names = [analysis.columns[column] for column in shown]
    arrays = (analysis.loadings, analysis.column_cos2, analysis.column_contributions)
    return _plane_rows(names, *(array[shown, :2] for array in arrays))


def _row_rows(analysis: TableAnalysis) -> Rows:
    shown = analysis.leading_rows(LISTED_ROWS)
    arrays = (analysis.scores, analysis.row_cos2, analysis.row_contributions)
    return _plane_rows(list(map(analysis.row_name, shown)), *(array[shown, :2] for array in arrays))


def _supplementary_rows(analysis: TableAnalysis) -> Rows:
    pairs = zip(analysis.supplementary_columns[:LISTED_ROWS], analysis.supplementary_loadings, strict=False)
    return [[name, *_fixed([first, first**2, second, second**2])] for name, (first, second, *_) in pairs]


def _category_rows(analysis: TableAnalysis) -> Rows:
    counts, centres, tests = analysis.category_counts, analysis.category_centres, analysis.category_v_tests
    return [
        [": ".join(analysis.categories[each]), counts[each], centres[each, 0], f"{tests[each, 0]:z.2f}",
         centres[each, 1], f"{tests[each, 1]:z.2f}"]
        for each in np.sort(np.argsort(-counts, kind="stable")[:LISTED_ROWS])
    ]  # fmt: skip


def _new_rows(analysis: TableAnalysis) -> Rows:
    table, scores = analysis.new_rows, analysis.new_scores[:LISTED_ROWS]
    return [[table.row_name(row), *scores[row, :2]] for row in range(len(scores))] if table else []


def _fixed(values: list[float]) -> list[str | None]:
    return [None if np.isnan(value) else f"{value:z.3f}" for value in values]


def _plane_rows(names: list[str], places: Array, cos2: Array, contributions: Array) -> Rows:
    """For each name its place, cos² and contribution on component 1, then on component 2."""
    decimals = 1 if contributions.max() >= 0.01 else 4
    rows: Rows = [[name] for name in names]
    for (row, component), place in np.ndenumerate(places):
        rows[row] += [
            f"{place:z,.3f}" if 0.1 < np.abs(places).max() < 1e6 else place,
            f"{cos2[row, component]:.3f}",
            percent(contributions.item(row, component), decimals),
        ]
    return rows
