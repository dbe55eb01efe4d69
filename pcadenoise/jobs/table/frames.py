"""A table's results as labelled pandas DataFrames."""

from typing import TYPE_CHECKING, Any

from pcadenoise.core.errors import OptionError, PcaDenoiseError
from pcadenoise.io.tabular.table import Table

if TYPE_CHECKING:
    from pcadenoise.jobs.table.analysis import TableAnalysis


def labelled(analysis: "TableAnalysis", name: str) -> Any:
    try:
        import pandas as pd
    except ImportError:
        raise PcaDenoiseError("labelled results need pandas: pip install pandas") from None

    indices = {
        ("scores", "row_cos2", "row_contributions"): lambda: _row_index(analysis.table),
        ("loadings", "column_cos2", "column_contributions", "correlations", "p_values"): lambda: analysis.columns,
        ("supplementary_loadings",): lambda: analysis.supplementary_columns,
        ("category_centres", "category_v_tests"): lambda: pd.MultiIndex.from_tuples(
            analysis.categories, names=["column", "category"]
        ),
    }
    for names, index in indices.items():
        if name in names:
            components = [f"PC{number + 1}" for number in range(len(analysis.eigenvalues))]
            columns = analysis.columns if name in ("correlations", "p_values") else components
            return pd.DataFrame(getattr(analysis, name), index(), columns, copy=True)
    raise OptionError(f"there is no frame {name!r}; choose from {', '.join(sum(indices, ()))}")


def _row_index(table: Table) -> Any:
    if table.index is not None or not table.labels:
        return table.index
    return [table.row_name(row) for row in range(len(table.values))]
