"""Palette pictures are worked on as colours, and get their indices back, which may be classes."""

import itertools
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array

ENTRIES = 256


def expand(indices: Array, entries: Array, metadata: dict[str, Any]) -> Array:
    """The colours of a picture held whole."""
    return np.asarray(describe(entries, used_in(indices), metadata).take(indices, axis=0))


def used_in(indices: Array) -> Array:
    """Which of the 256 indices occur."""
    used = np.zeros(ENTRIES, bool)
    used[indices] = True
    return used


def describe(entries: Array, used: Array, metadata: dict[str, Any]) -> Array:
    """Record the (entries, 3 or 4) table, and return the one in which to look colours up.

    Two classes of one colour would merge, so the later one is shown in the nearest free colour.
    """
    lacking = max(0, np.flatnonzero(used)[-1] + 1 - len(entries))
    black = np.array([0, 0, 0, 255], np.uint8)[: entries.shape[1]]  # as viewers show an index beyond the table
    entries = np.concatenate([entries[:ENTRIES], np.tile(black, (lacking, 1))])
    _, firsts = np.unique(_keys(entries), return_index=True)
    if used[firsts].sum() < used.sum():
        metadata["stored_palette"] = entries.tobytes()
        entries = _made_distinct(entries, used[: len(entries)])
    metadata["palette"] = entries.tobytes()
    return entries


def indices_of(picture: Array, metadata: dict[str, Any]) -> Array | None:
    """Each pixel's place in the palette, or None if there is none or the picture has a colour outside it."""
    channels, palette = picture.shape[-1], metadata.get("palette", b"")
    if picture.dtype != np.uint8 or channels not in (3, 4) or not palette or len(palette) % channels:
        return None
    known, first = np.unique(_keys(_table(palette, channels)[:ENTRIES]), return_index=True)
    pixels = _keys(picture)
    places = np.searchsorted(known, pixels).clip(max=len(known) - 1)
    return first.astype(np.uint8)[places] if np.array_equal(known[places], pixels) else None


def stored(metadata: dict[str, Any], channels: int) -> Array:
    """The table to write with the indices."""
    return _table(metadata.get("stored_palette", metadata["palette"]), channels)[:ENTRIES]


def _table(palette: bytes, channels: int) -> Array:
    return np.frombuffer(palette, np.uint8).reshape(-1, channels)


def _keys(colours: Array) -> Array:
    return np.asarray(colours @ 256 ** np.arange(colours.shape[-1], dtype=np.uint32))


def _made_distinct(entries: Array, used: Array) -> Array:
    changes = sorted(itertools.product(range(8), repeat=3), key=max)  # of the low bits; more than there are entries
    distinct, taken = entries.copy(), set()
    for index in np.argsort(~used, kind="stable"):
        red, green, blue, *alpha = entries[index].tolist()
        candidates = ((red ^ r, green ^ g, blue ^ b, *alpha) for r, g, b in changes)
        distinct[index] = colour = next(each for each in candidates if each not in taken)
        taken.add(colour)
    return distinct
