"""One arithmetic-coded stream: a series of planes and small tables that share an adaptive model."""

from typing import NamedTuple

import numpy as np

from pcadenoise.codec.entropy.arithmetic import DECODING, FEATURES, HIGH, LOW, POSITION, VALUE, Coder
from pcadenoise.codec.entropy.contexts import BANDS, GROUPS, MARGIN, ROWS, SIDE, Maps, Model
from pcadenoise.codec.entropy.priors import first_weights
from pcadenoise.codec.entropy.walks import code_plane
from pcadenoise.codec.transform.geometry import Geometry
from pcadenoise.codec.wire import require
from pcadenoise.core.arrays import Array

NO_TREE, NO_COUNTS = np.zeros((0, 5), np.int32), np.zeros(0, np.int32)
SLOWEST_FADING = 5  # the lasting mean follows about 2⁵ planes
MOST_BYTES_PER_LEVEL = 64  # every question answered against the longest odds, and then the longest escape


class History(NamedTuple):
    """What a plane inherits from the earlier ones of its group."""

    maps: Maps
    typical: Array
    lasting: Array
    planes: int

    @classmethod
    def blank(cls, geometry: Geometry) -> "History":
        return cls(_blank_maps(geometry), np.zeros(BANDS + 1, np.int64), np.zeros(geometry.shape, np.int32), 0)


class Stream:
    """Writes, or reads if given `content`. Planes of one group must have one shape, but for tables."""

    def __init__(self, content: bytes | None = None) -> None:
        registers = np.zeros(5, np.int64)
        registers[HIGH], registers[DECODING] = 2**32 - 1, content is not None
        if content is not None:
            registers[VALUE], registers[POSITION] = int.from_bytes(content[:4].ljust(4, b"\0")), 4
        room = np.frombuffer(bytearray(content or b""), np.uint8)
        self._coder = Coder(registers, room, first_weights().copy(), np.zeros(FEATURES, np.int32))
        self._written: list[bytes] = []
        self._histories: dict[int, History] = {}

    def plane(
        self, geometry: Geometry, group: int, levels: Array, tree: Array = NO_TREE, counts: Array = NO_COUNTS
    ) -> int:
        """Write the arrays or, when reading, fill them. Returns the number of nodes in the tree."""
        coder, maps = self._coder, _blank_maps(geometry)
        earlier, typical, lasting, planes = self._histories.get(group) or History.blank(geometry)
        if group != SIDE:
            self._histories[group] = History(maps, typical, lasting, planes + 1)
        if not coder.registers[DECODING]:
            coder = coder._replace(content=np.empty(MOST_BYTES_PER_LEVEL * levels.size + 8, np.uint8))
        fading, first_row = min(planes.bit_length(), SLOWEST_FADING), GROUPS * ROWS * (planes > 0)
        model = Model(coder, geometry, levels, maps, earlier, typical, lasting, fading, first_row)
        nodes = code_plane(model, group, tree, counts)
        if coder.registers[DECODING]:
            require(coder.registers[POSITION] <= len(coder.content) + 3, "a stream runs past its end")
        else:
            self._written.append(coder.content[: coder.registers[POSITION]].tobytes())
            coder.registers[POSITION] = 0
        return nodes

    def write_plane(self, levels: Array, group: int) -> None:
        """An untransformed (rows, columns) array of integers."""
        if levels.size:
            self.plane(Geometry.of(*levels.shape), group, levels.astype(np.int32, order="C"))

    def read_plane(self, rows: int, columns: int, group: int) -> Array:
        levels = np.zeros((rows, columns), np.int32)
        if levels.size:
            self.plane(Geometry.of(rows, columns), group, levels)
        return levels

    def write_table(self, table: Array) -> None:
        """A small array, with no bearing on the others."""
        self.write_plane(table, SIDE)

    def read_table(self, rows: int, columns: int) -> Array:
        return self.read_plane(rows, columns, SIDE)

    def finish(self) -> bytes:
        """All that was written. One more byte, with zeros after it, puts the value inside the final range."""
        return b"".join(self._written) + bytes([-(-int(self._coder.registers[LOW]) >> 24)])


def _blank_maps(geometry: Geometry) -> Maps:
    height, width = geometry.padded
    seen, spread, memory = np.zeros((3, height + 2 * MARGIN, width + 2 * MARGIN), np.int32)
    return Maps(seen, spread, memory, *np.zeros((2, height, width), np.uint8))
