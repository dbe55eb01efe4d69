"""What a user is told of a table: why it is refused, or what was left out and filled in."""

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io.tabular.sheet import listed
from pcadenoise.io.tabular.table import Table
from pcadenoise.jobs.table.gaps import GapModel

FEWEST_ROWS = 3  # for two components, and for a p-value
MOST_COMPONENTS = 10_000  # the eigen-solver's time grows as the cube of this


def check_size(rows: int, columns: int, notes: list[str]) -> None:
    if rows < FEWEST_ROWS or columns < 2:
        raise PcaDenoiseError(
            f"PCA needs at least {FEWEST_ROWS} rows and 2 numeric columns that vary; "
            f"this table has {rows} and {columns}. {' '.join(notes)}".strip()
        )
    if min(rows, columns) > MOST_COMPONENTS:
        raise PcaDenoiseError(f"the table has over {MOST_COMPONENTS:,} of both rows and columns. Analyse a part of it")


def fitting_notes(table: Table, varying: Array, gap_model: GapModel | None) -> list[str]:
    notes, names = [], np.array(table.columns, dtype=object)
    if constant := np.delete(names, varying).tolist():
        notes.append(f"Constant or empty, and left out: {listed(constant)}.")
    if gap_model:
        gaps, rank = np.isnan(table.values).sum(axis=0)[varying], len(gap_model.shares)
        how = f"by iterative PCA of rank {rank}" if rank else "by column means, which no component improves on"
        cells = f"{gaps.sum():,} missing or infinite cell{'s' * int(gaps.sum() > 1)}"
        notes.append(f"Filled {cells} {how}, in: {listed(names[varying][gaps > 0].tolist())}.")
        notes.append("Each correlation uses the rows that have both values.")
    return notes
