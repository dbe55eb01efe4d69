"""Where tiles' bytes wait until they are needed: an opened file, memory, or a temporary file."""

import io
import os
import tempfile
import threading
import weakref
import zlib
from pathlib import Path
from typing import IO, Any, NamedTuple

from pcadenoise.codec.wire import require
from pcadenoise.core.spool import MEMORY_BYTES

CHECKSUM_BYTES = 4


class Span(NamedTuple):
    """Where a tile lies in a store; its checksum follows it."""

    start: int
    length: int


class TileStore:
    """Tiles with their checksums in a file, which it closes. A new one is in memory while it is small."""

    def __init__(self, file: IO[bytes] | None = None) -> None:
        self._lock = threading.Lock()
        self._take_over(file or io.BytesIO())
        self._path = Path(file.name).absolute() if isinstance(file, io.BufferedReader) else None

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the same file or, if that has no name, is sent its bytes."""
        if self._path:
            return _reopened, (self._path,)
        with self._lock:
            self._file.seek(0)
            return TileStore, (io.BytesIO(self._file.read()),)

    def put(self, content: bytes) -> Span:
        with self._lock:
            start = self._file.seek(0, io.SEEK_END)
            if isinstance(memory := self._file, io.BytesIO) and start > MEMORY_BYTES:
                self._take_over(tempfile.TemporaryFile())  # noqa: SIM115
                self._file.write(memory.getbuffer())
                memory.close()
            self._file.write(with_checksum(content))
            self._file.flush()
        return Span(start, len(content))

    def get(self, span: Span) -> bytes:
        with self._lock:
            # Forked processes share a file's position, so it is not used where they can exist.
            if isinstance(self._file, io.BytesIO) or not hasattr(os, "pread"):
                self._file.seek(span.start)
                stored = self._file.read(span.length + CHECKSUM_BYTES)
            else:
                stored = os.pread(self._file.fileno(), span.length + CHECKSUM_BYTES, span.start)
        require(stored == with_checksum(stored[: span.length]), "a checksum does not match")
        return stored[: span.length]

    def _take_over(self, file: IO[bytes]) -> None:
        self._file = file
        weakref.finalize(self, file.close)


def _reopened(path: Path) -> TileStore:
    return TileStore(path.open("rb"))


def with_checksum(content: bytes) -> bytes:
    return content + zlib.crc32(content).to_bytes(CHECKSUM_BYTES, "little")
