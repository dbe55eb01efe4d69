"""Which columns of numbers are measurements, in a CSV file and a DataFrame alike.

A measurement taken for a code is only left as it was, while a code taken for a measurement is destroyed. So the
rules lean towards codes. A heading is "" where the table gives none.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from pcadenoise.core.arrays import Array

FEWEST_TICKS = 5  # fewer values can rise in equal steps by chance
FEW_CODES = 10  # so few whole numbers are codes however they are used: states, ratings, single digits
MOST_CODES = 100  # more whole numbers, each next to the last, are a scale
REPEATS = 4  # a code is used this often on average, and a held value lasts this long
FEWEST_WAVELENGTHS = 8

_ROW_NAMES = re.compile(r"unnamed: 0|row[._ ]?names?|\.\.\.1", re.IGNORECASE)  # as pandas and R read a blank heading
_IDENTIFIER = re.compile(r"(.*[_ .-])?(id|code|zip|postcode|label|class|category|flag)s?", re.IGNORECASE)
_STATE = re.compile(
    r"(.*[_ .-])?(event|marker|trigger|status|state|mode|type|group|trial)s?|year|month|day|weekday|hour|minute",
    re.IGNORECASE,
)
_TIME = re.compile(r"(time|timestamp|datetime|date)\s*($|[(\[/]|_[mnu]?s$)", re.IGNORECASE)
_TIME_IF_RISING = re.compile(
    r"time|date|zeit|temps\b|epoch|elapsed|\b(t|m?s|secs?|seconds|millis|index|sample|frame)(\b|_)", re.IGNORECASE
)
# 400, 400.5 nm, 1650 cm-1, and X400 as R reads it; but not ch1.
_WAVELENGTH = re.compile(
    r"(?:x|wl|nm|wavelength|wavenumber)?[_ .]?(-?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)[_ ]?"
    r"(?:[nuµμ]m|cm-1|cm⁻¹|1/cm|k?ev|ppm|[kmgt]?hz)?",
    re.IGNORECASE,
)


def measured_columns(headings: Sequence[str], columns: Mapping[int, Array]) -> list[int]:
    """The places of a signal's channels: the `columns` that are no row names, times, flags or codes.

    `headings` has one entry for every column of the table, and `columns` holds the numeric ones by place, with NaN for
    gaps. Each guess gives way where it would leave no channel at all.
    """
    unnamed = [place for place, values in columns.items() if not is_label(headings, place, values)]
    return [place for place in unnamed if not holds_codes(columns[place])] or unnamed or list(columns)


def spectrum_columns(headings: Sequence[str], columns: Mapping[int, Array]) -> list[int]:
    """The places of the `columns` that wavelengths head, if each row is a spectrum; otherwise none."""
    found = {place: match[1] for place in columns if (match := _WAVELENGTH.fullmatch(headings[place]))}
    scale = np.array([float(text.replace(",", ".")) for text in found.values()])
    if len(scale) < max(FEWEST_WAVELENGTHS, len(columns) / 2) or not is_monotonic(scale):
        return []
    # Columns that are merely numbered may as well be a recording's channels.
    is_numbering = scale[0] in (0, 1) and (np.diff(scale) == 1).all()
    return list(found) if not is_numbering or _runs_across([columns[place] for place in found]) else []


def is_label(headings: Sequence[str], place: int, values: Array) -> bool:
    """Whether a column names, times or groups a signal's rows."""
    heading = headings[place]
    is_state = bool(_STATE.fullmatch(heading)) and is_whole(values)
    return is_state or names_rows(headings, place, values) or _is_time(heading, place, values)


def names_rows(headings: Sequence[str], place: int, values: Array) -> bool:
    """Whether a column holds row names, as R and pandas write them, or is headed as an identifier."""
    heading = headings[place]
    if place == 0 and not heading and any(headings):
        return True
    return bool(_ROW_NAMES.fullmatch(heading) or (_IDENTIFIER.fullmatch(heading) and is_whole(values)))


def holds_codes(values: Array) -> bool:
    """Whether the values are flags, settings, counters or codes, none of which has noise."""
    values = values[np.isfinite(values)]
    changes = np.flatnonzero(values[1:] != values[:-1])
    if len(changes) and np.median(np.diff(changes, prepend=-1, append=len(values) - 1)) >= REPEATS:
        return True
    if is_flag(values):
        return True
    levels, uses = np.unique(values, return_counts=True)
    if len(values) < REPEATS * len(levels) or len(levels) < 2:
        return False
    if not is_whole(levels):
        return len(levels) == 2
    gaps = np.diff(levels.astype(float))
    is_scattered = np.median(gaps) > 2 * gaps.min()  # an instrument's readings lie on a grid, and fill it
    has_no_tails = len(levels) <= MOST_CODES and min(uses[0], uses[-1]) >= uses.mean() / 2
    is_counter = np.mean(values[changes + 1] == values[changes] + 1) > 0.9  # it falls only when it wraps around
    return bool(len(levels) <= FEW_CODES or is_scattered or has_no_tails or is_counter)


def is_flag(values: Array) -> bool:
    """Whether the values are zeros and ones, gaps aside."""
    zeros, ones = values == 0, values == 1
    return bool(zeros.any() and ones.any() and (zeros | ones | np.isnan(values)).all())


def is_whole(values: Array) -> bool:
    return values.dtype.kind != "f" or np.array_equal(values, np.rint(values), equal_nan=True)


def is_monotonic(values: Array) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def is_clock(values: Array) -> bool:
    """Whether the values rise in equal steps, too often for chance."""
    if len(values) < FEWEST_TICKS or not np.isfinite(values).all() or not (values[1:] > values[:-1]).all():
        return False
    steps = np.diff(values)
    return bool(np.ptp(steps) < 0.01 * steps.mean())


def _is_time(heading: str, place: int, values: Array) -> bool:
    if _TIME.match(heading) or is_clock(values):
        return True
    if place > 0 and not _TIME_IF_RISING.search(heading):
        return False
    values = values[np.isfinite(values)]
    return bool(len(values) and values[-1] > values[0] and (values[1:] >= values[:-1]).all())


def _runs_across(columns: list[Array]) -> bool:
    """Whether the table is wider than long, or is smooth across while its rows are in no order."""
    if len(columns) > len(columns[0]):
        return True
    table = np.nan_to_num(np.stack([column[:1000] for column in columns], axis=1).astype(float), posinf=0, neginf=0)
    table -= table.mean(axis=0)
    across, down = (np.abs(np.diff(table, axis=axis)).mean() for axis in (1, 0))
    return bool(across < 0.8 * down and down > 0.7 * np.abs(table - np.roll(table, len(table) // 2, axis=0)).mean())
