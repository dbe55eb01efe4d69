"""The files and folders that one input or output takes up."""

from contextlib import suppress
from pathlib import Path

from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import formats
from pcadenoise.io.failures import reading


def stored_in(path: Path) -> list[Path]:
    """An input, the Zarr store around it, and the other files that its format's `parts(path)` names."""
    found = [path, *filter(None, [enclosing_store(path.resolve())])]
    with suppress(PcaDenoiseError), reading(path):  # what cannot be read is reported when its turn comes
        found += getattr(formats.identify(path).load(), "parts", lambda _: [])(path)
    return found


def written_to(path: Path) -> list[Path]:
    """An output, and the files that are written beside it."""
    found = formats.for_extension(formats.split_name(path)[1])
    return [path, *getattr(found and found.load(), "companions", lambda _: [])(path)]


def enclosing_store(path: Path) -> Path | None:
    """The outermost Zarr group of which the path is a member."""
    store = None
    if path.is_dir():
        for parent in path.parents:
            if not formats.is_zarr_store(parent):
                break
            store = parent
    return store
