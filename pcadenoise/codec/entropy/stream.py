"""One range-coded stream: a series of planes and small tables that share an adaptive model."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Protocol

import numpy as np

from pcadenoise.codec.entropy.coder import END, FIRST_USES, LOW, POSITION, RANGE_WORDS, WORD_BITS
from pcadenoise.codec.entropy.features import DIRECT, LOOKUP, MARGIN, PATCHES, SIGNAL_PATCHES, TABLE, scan_entries
from pcadenoise.codec.entropy.levels import UNEVENNESS
from pcadenoise.codec.entropy.vectors import FRACTION_BITS
from pcadenoise.codec.entropy.walks import code_plane
from pcadenoise.codec.transform.geometry import LARGEST_PATCH, ORDERS, Geometry, Leaves
from pcadenoise.codec.wire import Reader, require
from pcadenoise.core.arrays import Array

MOST_WORDS_PER_LEVEL = 8  # every symbol against the longest odds, and then the longest escape


class StreamReader(Protocol):
    """What the streams of all versions can do."""

    def read_leaves(self, geometry: Geometry) -> Leaves: ...
    def read_plane(self, rows: int, columns: int, kind: int) -> Array: ...
    def read_table(self, rows: int, columns: int) -> Array: ...


def open_stream(reader: Reader) -> StreamReader:
    """For the rest of the reader's bytes."""
    if reader.version > 1:
        return Stream(reader.rest())
    from pcadenoise.codec.entropy.version1.stream import FirstStream

    return FirstStream(reader.rest())


class Stream:
    """Writes, or reads if given `content`. Planes of one kind must have one shape, but for tables."""

    def __init__(self, content: bytes | None = None) -> None:
        self._networks, first_tables = first_model()
        self._tables, self._uses = _aligned(first_tables), np.full(first_tables.shape[:-1], FIRST_USES, np.int32)
        self._registers = np.array([0, 1 << RANGE_WORDS * WORD_BITS, 0, 0, 0])
        self._corrections = np.zeros(self._networks.shape[:2], np.int32)
        self._words = [np.zeros(0, np.int32)]
        self._histories: dict[int, tuple[int, Array, Array, Array]] = {}
        if content is not None:
            padded = content + bytes(2 * RANGE_WORDS + len(content) % 2)
            self._words = [np.frombuffer(padded, ">u2").astype(np.int32)]
            value = int.from_bytes(padded[: 2 * RANGE_WORDS])
            self._registers[[LOW, POSITION, END]] = value, RANGE_WORDS, len(self._words[0]) - 1

    def write_leaves(self, geometry: Geometry, leaves: Leaves) -> None:
        self._code(geometry, PATCHES if geometry.rows.root else SIGNAL_PATCHES, leaves)

    def read_leaves(self, geometry: Geometry) -> Leaves:
        leaves = Leaves.blank(geometry)
        return leaves.first(self._code(geometry, PATCHES if geometry.rows.root else SIGNAL_PATCHES, leaves))

    def write_plane(self, levels: Array, kind: int) -> None:
        """An untransformed (rows, columns) array of integers."""
        self._code_rows(levels.astype(np.int32, order="C"), kind)

    def read_plane(self, rows: int, columns: int, kind: int) -> Array:
        return self._code_rows(np.zeros((rows, columns), np.int32), kind)

    def write_table(self, table: Array) -> None:
        """A small array, with no bearing on the others."""
        self.write_plane(table, TABLE)

    def read_table(self, rows: int, columns: int) -> Array:
        return self.read_plane(rows, columns, TABLE)

    @contextmanager
    def coder(self, levels: int) -> Iterator[tuple[Array, ...]]:
        """The arrays of a `Coder`, for a kernel that codes up to so many levels."""
        registers = self._registers
        words = self._words[0] if registers[END] else np.empty(MOST_WORDS_PER_LEVEL * (levels + 1), np.int32)
        yield registers, words, self._tables, self._uses, self._corrections, self._networks
        if registers[END]:
            require(registers[POSITION] <= registers[END], "a stream runs past its end")
        else:
            self._words.append(words[: registers[POSITION]].copy())
            registers[POSITION] = 0

    def finish(self) -> bytes:
        """All that was written. One more word, with zeros after it, puts the value inside the final range."""
        words = np.concatenate([*self._words, [-(-self._registers[LOW] >> 2 * WORD_BITS)]])
        digits, carries = (int.from_bytes(part.astype(">u2").tobytes()) for part in (words, words >> WORD_BITS))
        return (digits + (carries << WORD_BITS)).to_bytes(2 * len(words))

    def _code_rows(self, levels: Array, kind: int) -> Array:
        if levels.size:
            self._code(Geometry.in_pieces(*levels.shape), kind, Leaves.untransformed(levels))
        return levels

    def _code(self, geometry: Geometry, kind: int, leaves: Leaves) -> int:
        (rows, columns), (height, width) = geometry.axes, geometry.padded
        planes, maps, cells, means = self._histories.get(kind) or _blank_history(geometry)
        if kind != TABLE:
            self._histories[kind] = planes + 1, maps, cells, means
        if planes > 1:
            maps[planes % 2] = cells[planes % 2] = 0
        seen_rows, seen_columns = (1 << rows.root, 1 << columns.root) if kind < DIRECT else (height, width)
        seen = (seen_rows + 2 * MARGIN) * (seen_columns + 2 * MARGIN)
        scratch = np.zeros(seen, np.int32), np.zeros(seen, np.uint8), np.empty(LARGEST_PATCH + 1, np.int32)
        memory = *scratch, maps, means, scan_entries(rows.root, columns.root, kind < DIRECT), LOOKUP
        walk = geometry.scan_starts, cells, np.empty(2 * ORDERS + 1, np.int64)
        axes = height, rows.finest, rows.root, width, columns.finest, columns.root
        with self.coder(height * width) as coder:
            return code_plane((*coder, *memory, *leaves, *walk), kind, planes, axes)


@functools.cache
def first_model() -> tuple[Array, Array]:
    """The networks, and the tables as a stream starts with them. They are part of the format."""
    with files(__package__).joinpath("model.npz").open("rb") as file, np.load(file) as stored:
        networks, shares = stored["networks"].astype(np.int16), stored["shares"].astype(np.int32)
    return _aligned(networks), (shares.cumsum(axis=-1, dtype=np.int32) - shares) << FRACTION_BITS


def _blank_history(geometry: Geometry) -> tuple[int, Array, Array, Array]:
    """The count of planes so far, and their maps, cells and means."""
    (rows, columns), (height, width) = geometry.axes, geometry.padded
    cells = np.zeros((2, height >> rows.finest, width >> columns.finest), np.int32)
    return 0, np.zeros((2, height + 2, width + 1), np.uint32), cells, np.zeros(UNEVENNESS + 1, np.int64)


def _aligned(values: Array) -> Array:
    """A copy that starts a line of the cache, so that no vector straddles two."""
    scratch = np.empty(values.nbytes + 64, np.uint8)
    copy = scratch[-scratch.ctypes.data % 64 :][: values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy
