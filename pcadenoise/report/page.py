"""Self-contained HTML pages: templates are autoescaped, and every picture is inside the file."""

import base64
import math
from collections.abc import Iterable
from importlib.metadata import version
from numbers import Integral, Real
from pathlib import Path
from typing import TypeGuard

import jinja2

from pcadenoise import io
from pcadenoise.report.charts import Chart


def render_page(template: str, charts: Iterable[Chart], **context: object) -> str:
    """Fill a template that extends base.html; it finds each chart by name in `charts`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pcadenoise.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, percent=percent, data_uri=data_uri)
    return environment.get_template(template).render(
        charts={chart.name: chart for chart in charts}, version=version("pcadenoise"), **context
    )


def write_page(path: str | Path, page: str) -> None:
    """Write a page whole or not at all.

    Parameters
    ----------
    path : path
        A file that is there is replaced.
    page : str

    Examples
    --------
    >>> pca.report.write_page("empty.html", "<!doctype html>")
    """
    with io.whole_or_nothing(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def data_uri(content: bytes, media_type: str) -> str:
    """A file's bytes as an address that needs no network."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def number(value: object, digits: int = 4) -> str:
    """A value for reading: `digits` significant figures, and a dash where there is none."""
    if value is None or (is_number(value) and math.isnan(value)):
        return "\N{EN DASH}"
    if not is_number(value):
        return str(value)
    if isinstance(value, Integral) or 10 ** (digits - 1) <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:.{digits}g}".replace("inf", "∞")


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool)


def percent(share: float, decimals: int = 1) -> str:
    """A share of one as a percentage."""
    return f"{share:.{decimals}%}"
