"""What the page's script looks things up in: every point's name and place, and every correlation."""

import base64
import json
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.jobs.table import TableAnalysis
from pcadenoise.jobs.table.statistics import correlate, standardised
from pcadenoise.report.charts import Chart
from pcadenoise.report.table.results import row_names

# These keep a page under 5 MB.
POINT_BYTES = {"scores": 1_500_000, "circle": 400_000}
BYTES_PER_PLACE = 11  # two floats, in base 64
CORRELATION_NUMBERS = 320_000
MOST_CORRELATED = 10_000  # columns
LONGEST_NAME = 60


def point_lookups(analysis: TableAnalysis, charts: Mapping[str, Chart]) -> dict[str, dict[str, Any]]:
    """For the score plot and the correlation circle, by their charts' names."""
    extra_rows = [f"{name} (new)" for name in row_names(analysis.new_rows)] + list(map(": ".join, analysis.categories))
    columns = analysis.supplementary_columns + analysis.columns

    def row_name(index: int) -> str:
        if index < len(extra_rows):
            return extra_rows[index]
        row = index - len(extra_rows)
        return analysis.row_name(row) + (f" ({analysis.groups[row]})" if analysis.groups else "")

    rows = [analysis.new_scores, analysis.category_centres, analysis.scores]
    loadings = [analysis.supplementary_loadings, analysis.loadings]
    return {
        "scores": _points(charts["scores"], rows, row_name),
        "circle": _points(charts["circle"], loadings, columns.__getitem__),
    }


def _points(chart: Chart, parts: list[Array], name: Callable[[int], str]) -> dict[str, Any]:
    """As many points as fit, the outermost first, and where the chart's axes lie in its picture."""
    places = np.vstack([part[:, :2] for part in parts])
    unit = float(np.nanmax(np.abs(places)))  # so that any unit fits in single precision
    names, bytes_left = [], POINT_BYTES[chart.name]
    order = np.argsort(-np.hypot(*places.T), kind="stable")
    for index in order.tolist():
        shown = name(index)[:LONGEST_NAME]
        if (bytes_left := bytes_left - _bytes(shown) - BYTES_PER_PLACE) < 0:
            break
        names.append(shown)
    ax = chart.figure.axes[0]
    return {
        "names": names,
        "places": _floats(places[order[: len(names)]] / unit),
        "unit": unit,
        "omitted": len(places) - len(names),
        "box": ax.get_position().bounds,
        "limits": [ax.get_xlim(), ax.get_ylim()],
    }


def correlation_lookup(analysis: TableAnalysis) -> dict[str, Any]:
    """The correlations and their counts of rows or, where that is smaller, the values to work them out from."""
    rows, has_gaps = len(analysis.scores), analysis.gap_model is not None
    by_values, by_pairs = CORRELATION_NUMBERS // rows, math.isqrt(CORRELATION_NUMBERS * (1 if has_gaps else 2))
    shown = analysis.leading_columns(min(max(by_values, by_pairs), MOST_CORRELATED))
    values = analysis.table.values[:, analysis.varying[shown]]
    lookup = {"names": [analysis.columns[column][:LONGEST_NAME] for column in shown], "rows": rows}
    if len(shown) > by_pairs:
        return lookup | {"values": _floats(np.where(np.isnan(values), np.nan, standardised(values)[2]).T)}
    below = np.tril_indices(len(shown), -1)
    correlations, counts = correlate(values)
    return lookup | {"pairs": _floats(correlations[below]), "counts": _floats(counts[below]) if has_gaps else None}


def _bytes(name: str) -> int:
    """Its length in the page, where the marks of HTML are escaped."""
    return len(json.dumps(name)) + 2 + 5 * sum(map(name.count, "<>&'"))


def _floats(values: Array) -> str:
    return base64.b64encode(np.ascontiguousarray(values, "<f4").tobytes()).decode()
