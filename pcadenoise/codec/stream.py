"""One arithmetic-coded stream: a series of planes and small tables that share an adaptive model."""

import numpy as np

from pcadenoise.codec.arithmetic import DECODING, FEATURES, HIGH, LOW, POSITION, VALUE, Coder
from pcadenoise.codec.contexts import BANDS, GROUPS, MARGIN, ROWS, SIDE, Maps, Model
from pcadenoise.codec.geometry import Geometry
from pcadenoise.codec.priors import first_weights
from pcadenoise.codec.walks import code_plane
from pcadenoise.core.arrays import Array

NO_TREE, NO_COUNTS = np.zeros((0, 5), np.int32), np.zeros(0, np.int32)
MOST_BYTES_PER_LEVEL = 48  # every question answered against the longest odds, and then the longest escape


class Stream:
    """Writes, or reads if given `content`. Either way the same calls are made, and a reader's fill their arrays."""

    def __init__(self, content: bytes | None = None) -> None:
        registers = np.zeros(5, np.int64)
        registers[HIGH], registers[DECODING] = 2**32 - 1, content is not None
        if content is not None:
            registers[VALUE], registers[POSITION] = int.from_bytes(content[:4].ljust(4, b"\0")), 4
        room = np.frombuffer(bytearray(content or b""), np.uint8)
        self._coder = Coder(registers, room, first_weights().copy(), np.zeros(FEATURES, np.int32))
        self._written: list[bytes] = []
        self._earlier: dict[int, tuple[Maps, Array]] = {}

    def plane(
        self, geometry: Geometry, group: int, levels: Array, tree: Array = NO_TREE, counts: Array = NO_COUNTS
    ) -> int:
        """Code a plane of levels. Returns the number of nodes in its tree."""
        coder, maps = self._coder, _blank_maps(geometry)
        is_first = group == SIDE or group not in self._earlier
        earlier, typical = (_blank_maps(geometry), np.zeros(BANDS + 1, np.int64)) if is_first else self._earlier[group]
        self._earlier[group] = maps, typical
        if not coder.registers[DECODING]:
            coder = coder._replace(content=np.empty(MOST_BYTES_PER_LEVEL * levels.size + 8, np.uint8))
        model = Model(coder, geometry, levels, maps, earlier, typical, 0 if is_first else GROUPS * ROWS)
        nodes = code_plane(model, group, tree, counts)
        if not coder.registers[DECODING]:
            self._written.append(coder.content[: coder.registers[POSITION]].tobytes())
            coder.registers[POSITION] = 0
        return nodes

    def write_table(self, table: Array) -> None:
        """A small (rows, columns) array of integers."""
        if table.size:
            self.plane(Geometry.of(*table.shape), SIDE, table.astype(np.int32, order="C"))

    def read_table(self, rows: int, columns: int) -> Array:
        table = np.zeros((rows, columns), np.int32)
        if table.size:
            self.plane(Geometry.of(rows, columns), SIDE, table)
        return table

    def finish(self) -> bytes:
        """All that was written. One more byte puts the value inside the final range, and zeros go without saying."""
        return (b"".join(self._written) + bytes([-(-int(self._coder.registers[LOW]) >> 24)])).rstrip(b"\0")


def _blank_maps(geometry: Geometry) -> Maps:
    height, width = geometry.padded
    seen, spread, memory = np.zeros((3, height + 2 * MARGIN, width + 2 * MARGIN), np.int32)
    return Maps(seen, spread, memory, *np.zeros((2, height, width), np.uint8))
