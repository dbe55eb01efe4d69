"""One arithmetic-coded stream of version 1: a series of planes and small tables that share an adaptive model."""

from typing import NamedTuple

import numpy as np

from pcadenoise.codec.entropy import features as kinds
from pcadenoise.codec.entropy.version1.arithmetic import FEATURES, Coder
from pcadenoise.codec.entropy.version1.contexts import (
    BANDS,
    DIRECT,
    GROUPS,
    MARGIN,
    MEAN,
    PLAIN,
    ROWS,
    SIDE,
    Maps,
    Model,
)
from pcadenoise.codec.entropy.version1.priors import first_weights
from pcadenoise.codec.entropy.version1.walks import read_plane
from pcadenoise.codec.transform.geometry import Geometry, Leaves
from pcadenoise.codec.wire import require
from pcadenoise.core.arrays import Array

SLOWEST_FADING = 5  # the lasting mean follows about 2⁵ planes
GROUP_OF_KIND = {kinds.DIRECT: DIRECT, kinds.PLAIN: PLAIN, kinds.TABLE: SIDE}


class History(NamedTuple):
    """What a plane inherits from the earlier ones of its group."""

    maps: Maps
    typical: Array
    lasting: Array
    planes: int

    @classmethod
    def blank(cls, geometry: Geometry) -> "History":
        return cls(_blank_maps(geometry), np.zeros(BANDS + 1, np.int64), np.zeros(geometry.shape, np.int32), 0)


class FirstStream:
    def __init__(self, content: bytes) -> None:
        registers = np.array([0, 2**32 - 1, int.from_bytes(content[:4].ljust(4, b"\0")), 4])
        stored = np.frombuffer(bytearray(content), np.uint8)
        self._coder = Coder(registers, stored, first_weights().copy(), np.zeros(FEATURES, np.int32))
        self._histories: dict[int, History] = {}

    def read_leaves(self, geometry: Geometry) -> Leaves:
        return self._read(geometry, MEAN)

    def read_plane(self, rows: int, columns: int, kind: int) -> Array:
        if not rows * columns:
            return np.zeros((rows, columns), np.int32)
        levels = self._read(Geometry.of(rows, columns), GROUP_OF_KIND[kind]).levels
        return levels[: rows * columns].reshape(rows, columns)

    def read_table(self, rows: int, columns: int) -> Array:
        return self.read_plane(rows, columns, kinds.TABLE)

    def _read(self, geometry: Geometry, group: int) -> Leaves:
        coder, maps, leaves = self._coder, _blank_maps(geometry), Leaves.blank(geometry)
        earlier, typical, lasting, planes = self._histories.get(group) or History.blank(geometry)
        if group != SIDE:
            self._histories[group] = History(maps, typical, lasting, planes + 1)
        fading, first_row = min(planes.bit_length(), SLOWEST_FADING), GROUPS * ROWS * (planes > 0)
        model = Model(coder, geometry, leaves.levels, maps, earlier, typical, lasting, fading, first_row)
        nodes = read_plane(model, group, leaves.tree, leaves.counts)
        require(coder.registers[-1] <= len(coder.content) + 3, "a stream runs past its end")
        return leaves.first(nodes)


def _blank_maps(geometry: Geometry) -> Maps:
    height, width = geometry.padded
    seen, spread, memory = np.zeros((3, height + 2 * MARGIN, width + 2 * MARGIN), np.int32)
    return Maps(seen, spread, memory, *np.zeros((2, height, width), np.uint8))
