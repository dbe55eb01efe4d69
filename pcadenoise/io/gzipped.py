"""Files that may be gzipped whole, as .nii.gz is. Each is worked on as a plain copy, so its samples can be streamed."""

import gzip
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MAGIC = b"\x1f\x8b"
LEVEL = 1  # noisy samples gain little from more, at several times the time


class _TemporaryPath(type(Path())):  # type: ignore[misc]
    """A path that, unlike a plain one, can be watched for its last use."""


def unzipped(path: Path) -> Path:
    """The file itself or, if it is gzipped, a temporary copy that lasts as long as the returned path."""
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            return path
    handle, name = tempfile.mkstemp(prefix="pcadenoise-")
    copy: Path = _TemporaryPath(name)
    weakref.finalize(copy, os.unlink, name)
    with os.fdopen(handle, "wb") as plain, gzip.open(path) as packed:
        shutil.copyfileobj(packed, plain)
    return copy


@contextmanager
def zipped_if_named(path: Path) -> Iterator[Path]:
    """Give the path at which to write the plain file. If the name ends in .gz, it is gzipped afterwards."""
    if path.suffix.lower() != ".gz":
        yield path
        return
    copy = path.with_suffix("")
    yield copy
    # The gzip header gets neither a name nor a time.
    with copy.open("rb") as plain, path.open("wb") as file, gzip.GzipFile("", "wb", LEVEL, file, mtime=0) as packed:
        shutil.copyfileobj(plain, packed)
    copy.unlink()
