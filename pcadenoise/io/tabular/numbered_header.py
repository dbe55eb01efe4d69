"""Whether a first row of numbers names its columns, by years, doses or wavelengths, or is a row of data."""

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.columns import FEWEST_WAVELENGTHS, is_clock, is_monotonic, is_whole
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io.tabular.numbers import JUDGED_CELLS, is_gap, is_number, rough_value

COMPARED_ROWS = 50
FEWEST_FOR_RANGE = 8  # rows; the range of fewer says little of what a column can hold


def names_columns(row: list[str], below: list[list[str]], number: int) -> bool:
    """Whether the row is clearly unlike those `below` it. One that is only somewhat so is asked about."""
    if not below:
        return False
    below = below[:COMPARED_ROWS]
    places = range(min(len(row), len(below[0]), JUDGED_CELLS))
    table = np.array([[rough_value(cells[place]) for place in places] for cells in [row, *below]])
    table = table[:, np.isfinite(table[0]) & np.isfinite(table[1:]).any(axis=0)]
    first, others = table[0], table[1:]
    is_scale = len(first) >= max(2, len(places) // 2) and is_monotonic(first)

    corner, under_corner = row[0].strip(), below[-1][0]
    if is_number(under_corner) and not is_number(corner) and not is_gap(corner):
        verdict = True if (is_scale and len(first) > 2) or is_whole(first) else None
    elif not is_scale:
        verdict = False
    elif not corner and not any(is_gap(cells[0]) for cells in below) and _labels_rows([cells[0] for cells in below]):
        verdict = True
    else:
        verdict = _is_unlike(first, others)
    if verdict is None:
        raise PcaDenoiseError(
            f"row {number} could name the columns or hold data. Say which with --header or --no-header"
        )
    return verdict


def _labels_rows(cells: list[str]) -> bool:
    """Whether the cells are text, or count the rows as pandas and R do."""
    return not is_number(cells[-1]) or is_clock(np.array([rough_value(cell) for cell in cells]))


def _is_unlike(first: Array, others: Array) -> bool | None:
    """Whether a row of rising or falling numbers is unlike the `others`; None if that is in doubt."""
    is_regular = _is_regular(first) and 2 * sum(map(_is_regular, others)) < len(others)
    if len(first) >= FEWEST_WAVELENGTHS and (is_regular or not any(map(is_monotonic, others))):
        return True
    if is_clock(np.append(first[0], others[:, 0])):
        return False
    low, high = np.nanmin(others, axis=0), np.nanmax(others, axis=0)
    margin = high - low if len(others) >= FEWEST_FOR_RANGE else 3 * np.maximum(high, -low)
    is_far = np.mean((first < low - margin) | (first > high + margin)) > 0.5
    is_rounder = is_whole(first) and np.mean(np.abs(others - np.rint(others)) > 0) > 0.5
    is_numbering = len(first) > 2 and np.array_equal(first, np.arange(len(first)))  # as pandas names columns
    if sum([is_regular, is_far, is_rounder and len(first) > 2]) >= 2 and (is_far or is_numbering or _are_years(first)):
        return True
    return None if is_rounder or is_far else False


def _are_years(scale: Array) -> bool:
    return bool(scale.min() > 1800 and scale.max() < 2200)


def _is_regular(scale: Array) -> bool:
    """Whether the numbers go in equal steps, or are two years running."""
    steps = np.diff(scale)
    if len(steps) == 1:
        return bool(steps[0] == 1 and _are_years(scale))
    return bool(steps[0] and np.allclose(steps, steps[0], rtol=0.01, atol=0))
