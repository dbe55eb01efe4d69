"""`--figures`: saving a page's charts as pictures."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from .paths import Guard

if TYPE_CHECKING:
    from pcadenoise.report.charts import Chart


def save_guarded(charts: Sequence["Chart"], folder: Path, guard: Guard) -> None:
    """Save all the charts, or none if one would replace a file that it may not."""
    from pcadenoise.report.charts import save_figures

    for chart in charts:
        guard.check(chart.path_in(folder))
    save_figures(charts, folder)
