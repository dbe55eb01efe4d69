"""The file: a magic number, a version, the header with the tiles' lengths, and the tiles; each part has a checksum."""

import io
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np

from pcadenoise.codec.container.header import Header
from pcadenoise.codec.container.store import CHECKSUM_BYTES, Span, TileStore, with_checksum
from pcadenoise.codec.tiles.decoding import decode_tile
from pcadenoise.codec.wire import LONGEST_NUMBER, VERSION, Reader, numbers, require, string
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.layout import LazySamples
from pcadenoise.core.regions import Region
from pcadenoise.core.tasks import Task
from pcadenoise.core.tiles import Tiled

MAGIC = b"PCAZ"
CHECKED_AT_ONCE = 2**29  # bytes; the tiles of a larger file are checked only as they are decoded


@dataclass(frozen=True, eq=False)
class Encoded:
    """A whole .pcaz file, just made or opened. Its tiles stay in their store until they are needed."""

    header: Header
    store: TileStore
    spans: Sequence[Span]

    @classmethod
    def open(cls, file: IO[bytes]) -> "Encoded":
        """Takes over `file`, and refuses it unless its header is sound and its length right."""
        store, size = TileStore(file), file.seek(0, io.SEEK_END)
        file.seek(0)
        reader = Reader(start := file.read(len(MAGIC) + 1 + LONGEST_NUMBER))
        if not start.startswith(MAGIC):
            raise PcaDenoiseError("this is not a .pcaz file" + ("; it is empty" if not size else ""))
        if not 1 <= (version := reader.take(len(MAGIC) + 1)[-1]) <= VERSION:
            raise PcaDenoiseError(
                f"the .pcaz file has version {version}, and this reads 1 to {VERSION}; upgrade pcadenoise"
            )
        length = reader.number()
        require(reader.position + length + CHECKSUM_BYTES <= size, "it is cut short")
        front = Reader(store.get(Span(0, reader.position + length)), version)
        front.take(reader.position)
        header = Header.read(front)
        lengths = [front.number() for _ in range(math.prod(header.tile_counts))]
        *starts, end = itertools.accumulate(
            (CHECKSUM_BYTES + each for each in lengths), initial=front.position + CHECKSUM_BYTES
        )
        require(end <= size, "it is cut short")
        require(end == size and not front.rest(), "it is longer than its header says")
        return cls(header, store, list(map(Span, starts, lengths)))

    def checked(self) -> "Encoded":
        """Itself, unless a tile is damaged: better known now than halfway through a job."""
        for span in self.spans if self.size <= CHECKED_AT_ONCE else ():
            self.store.get(span)
        return self

    @property
    def size(self) -> int:
        """In bytes, on disk."""
        return file_size(self.header, [span.length for span in self.spans])

    def write_to(self, file: IO[bytes]) -> None:
        file.writelines(self._parts())

    def to_bytes(self) -> bytes:
        return b"".join(self._parts())

    def decoded(self) -> Tiled:
        """The samples in the inner layout, with alpha; a tile is decoded whenever it is read."""
        header, layout = self.header, self.header.layout

        def make(region: Region) -> Task:
            place = (*region.item, *(start // side for start, side in zip(region.start, header.tile, strict=True)))
            content = self.store.get(self.spans[int(np.ravel_multi_index(place, header.tile_counts))])
            return Task(decode_tile, header.shared, region.shape, content)

        return Tiled.from_tiles((*layout.batch, *layout.space, layout.channels), header.shared.dtype, header.tile, make)

    def record(self) -> Data:
        """What went in, with lazy samples."""
        header = self.header
        samples = LazySamples(self.decoded(), header.layout, header.dtype)
        return Data(samples, header.axes, header.metadata, header.shared.alpha)

    def _parts(self) -> Iterator[bytes]:
        yield with_checksum(_front(self.header, (span.length for span in self.spans)))
        yield from (with_checksum(self.store.get(span)) for span in self.spans)


def file_size(header: Header, lengths: Sequence[int]) -> int:
    return len(_front(header, lengths)) + sum(lengths) + CHECKSUM_BYTES * (len(lengths) + 1)


def _front(header: Header, lengths: Iterable[int]) -> bytes:
    return MAGIC + bytes([header.shared.version]) + string(header.content + numbers(*lengths))
