"""`denoise --report`: the page that shows whether it worked."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pcadenoise as pca

if TYPE_CHECKING:
    from pcadenoise import Run


def check_page_name(path: str | Path) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise pca.OptionError(f"a report is an HTML page, so {path} must end in .html")


def write_check(run: "Run", path: Path, name: str, *, is_sigma_given: bool) -> dict[str, Any]:
    """Write the page, and return its figures."""
    from pcadenoise.jobs.check import check_run
    from pcadenoise.report.check.page import check_page
    from pcadenoise.report.page import write_page

    found = check_run(run, is_sigma_given=is_sigma_given)
    write_page(path, check_page(found, name))
    return {"report": path, **found.as_dict()}
