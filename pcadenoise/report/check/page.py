"""The page that shows whether denoising worked."""

from functools import partial

import numpy as np

from pcadenoise.core.excerpt import Excerpt
from pcadenoise.core.layout import describe
from pcadenoise.jobs.check.verdict import MOST_EXCESS, MOST_LEFT, Check
from pcadenoise.report.charts import Chart
from pcadenoise.report.check import figures
from pcadenoise.report.display import View, describe_excerpt, display_for, embed_overview
from pcadenoise.report.page import render_page

CROP_SIDE = 512  # three lossless pictures of pure noise then come to 3.2 MB


def check_page(check: Check, name: str = "Array") -> str:
    """A check as one self-contained HTML page.

    Parameters
    ----------
    check : Check
        What `pcadenoise.check` returned.
    name : str
        The page's heading.

    Returns
    -------
    str

    Examples
    --------
    >>> noisy = np.random.default_rng(0).normal(size=(64, 64))
    >>> "still there" in pca.report.check_page(pca.check(noisy, noisy / 2))
    True
    """
    run, place, metadata = check.run, figures.worst_place(check), check.run.source.metadata
    is_at_worst = check.excess > MOST_EXCESS
    excerpt = Excerpt.around(run.data, CROP_SIDE, place) if is_at_worst else Excerpt.of(run.data, CROP_SIDE)
    before, after = excerpt.shown(run.data), excerpt.shown(run.result)
    display = display_for(before, excerpt, metadata)
    variances = run.noise.variance(np.nan_to_num(excerpt.read(run.result), posinf=0, neginf=0).astype(float))
    sigmas = np.sqrt(variances.reshape(-1, run.data.channels).mean(axis=0))[list(excerpt.channels)]
    return render_page(
        "check.html",
        check_charts(check),
        name=name,
        read_as=describe(run.source),
        check=check,
        limits=(MOST_EXCESS, MOST_LEFT),
        views=[View.of("Before", display, before), View.of("After", display, after)],
        residual=View.of_residual("Removed", display, before, after, sigmas),
        shape=before.shape,
        shown=describe_excerpt(excerpt, run.data.shape, metadata),
        is_at_worst=is_at_worst,
        overview=embed_overview(run.data, excerpt, display),
        plane=place[: -min(2, len(check.block))],
    )


def check_charts(check: Check) -> list[Chart]:
    """Every figure of the page."""
    return [
        map_chart(check),
        Chart("spectrum", "Its spectrum", partial(figures.plot_residual_spectrum, check=check)),
        Chart("level", "Its level against brightness", partial(figures.plot_residual_level, check=check)),
    ]


def map_chart(check: Check) -> Chart:
    return Chart("excess", "Where more than noise was removed", partial(figures.plot_excess_map, check=check))
