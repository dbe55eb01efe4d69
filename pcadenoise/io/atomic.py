"""Outputs that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pcadenoise.core.errors import PcaDenoiseError


@contextmanager
def whole_or_nothing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a temporary path of the same name, and move what is made there into place on success.

    It may become a file or a folder, and files made beside it (ENVI's samples) move with it.
    What stood at the destination is replaced, so the caller settles first whether it may be.
    """
    target = Path(path)
    try:
        new = Path(tempfile.mkdtemp(prefix=".pcadenoise-", dir=target.parent), "new")
        try:
            new.mkdir()
            yield new / target.name
            _move_all(sorted(new.iterdir(), key=lambda entry: entry.name == target.name), target.parent)
        finally:
            _remove(new)
    except OSError as error:
        is_homeless = not target.parent.is_dir()
        reason = f"there is no folder {target.parent}" if is_homeless else error.strerror or error
        raise PcaDenoiseError(f"cannot write {target.name}: {reason}") from error


def _remove(new: Path) -> None:
    """Remove the folder and its parent. Mostly they are empty, and a folder of thumbnails would feel a search."""
    try:
        new.rmdir()
        new.parent.rmdir()
    except OSError:
        shutil.rmtree(new.parent, ignore_errors=True)


def _move_all(entries: list[Path], folder: Path) -> None:
    """Move the entries into the folder, or put everything back if one of them fails."""
    for entry in entries:
        _prepare(entry, folder / entry.name)
    if len(entries) == 1 and entries[0].is_file():
        entries[0].replace(folder / entries[0].name)
        return
    replaced = [folder / entry.name for entry in entries if (folder / entry.name).exists()]
    moves = [(old, entries[0].parent.with_name(f"old {old.name}")) for old in replaced]
    moves += [(entry, folder / entry.name) for entry in entries]
    done = []
    try:
        for source, destination in moves:
            source.replace(destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            destination.replace(source)
        raise


def _prepare(entry: Path, destination: Path) -> None:
    """Only like replaces like, and a private file stays private."""
    if not destination.exists():
        return
    if not (destination.is_dir() if entry.is_dir() else destination.is_file()):
        kind = "a folder" if entry.is_dir() else "an ordinary file"
        raise PcaDenoiseError(f"{destination} exists and is not {kind}; choose another name")
    shutil.copymode(destination, entry)
