"""Which files a command reads, and where its outputs go."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pcadenoise import OptionError, PcaDenoiseError

from . import terminal

MOST_NAMED = 10  # skipped files of one kind; more would bury the lines that matter


@dataclass(frozen=True)
class Output:
    """One output of every input: where the user sent it, if anywhere, and its name in a folder.

    That name is the input's stem, the `tag` and the `extension` (by default the input's): photo.denoised.png.
    """

    chosen: str | Path | None
    tag: str = ""
    extension: str | Callable[[Path], str] | None = None

    def path_for(self, source: Path, *, is_one_of_several: bool = False) -> Path:
        from pcadenoise.io import split_name

        if self.chosen and not (
            is_one_of_several or is_folder(Path(self.chosen)) or str(self.chosen)[-1] in "/" + os.sep
        ):
            return Path(self.chosen)
        place = _outside_store(source)
        stem, own = split_name(place)
        extension = self.extension(source) if callable(self.extension) else self.extension or own
        return Path(self.chosen or place.parent, f"{stem}{self.tag}{extension}")


def _outside_store(source: Path) -> Path:
    """The name from which outputs take theirs: the array plate.zarr/A/1 counts as plate.A.1.zarr, beside its store."""
    from pcadenoise.io import enclosing_store, output_like, split_name

    if (store := enclosing_store(source.absolute())) is None:
        return output_like(source)
    stem, extension = split_name(store)
    name = ".".join([stem, *source.absolute().relative_to(store).parts]) + (extension or ".zarr")
    return Path(store.parent if source.is_absolute() else os.path.relpath(store.parent), name)


def is_folder(path: Path) -> bool:
    """Whether it is a folder of files, which a Zarr store is not."""
    from pcadenoise.io import readable

    return path.is_dir() and not readable(path)


def expand(inputs: Iterable[Path], accepts: Callable[[Path], bool], own_tags: tuple[str, ...]) -> Iterator[Path]:
    """The inputs, with each folder replaced by the files in it that the command reads, less its own outputs."""
    from pcadenoise.io import split_name

    for given in inputs:
        if not is_folder(given):
            yield given
            continue
        entries = sorted(given.iterdir())
        found = [path for path in entries if accepts(path) and not split_name(path)[0].endswith(own_tags)]
        if not found:
            raise PcaDenoiseError(f"the folder {given} holds no file that this command reads")
        _name_skipped(given, set(entries) - set(found), found, accepts)
        yield from found


def _name_skipped(folder: Path, others: set[Path], found: list[Path], accepts: Callable[[Path], bool]) -> None:
    from pcadenoise.io import split_name, stored_in

    stems = {split_name(path)[0] for path in others} | {path.name for path in others}
    in_use = {part for path in found if path.stem in stems for part in stored_in(path)}  # such as ENVI's samples
    by_reason: dict[str, list[str]] = {}
    for path in sorted(others - in_use):
        if not path.name.startswith("."):
            reason = "earlier outputs" if accepts(path) else "folders" if is_folder(path) else "other kinds of file"
            by_reason.setdefault(reason, []).append(path.name)
    for reason, names in by_reason.items():
        rest = f" and {len(names) - MOST_NAMED:,} more" * (len(names) > MOST_NAMED)
        terminal.remark(f"Skipped in {folder} ({reason}): {', '.join(names[:MOST_NAMED])}{rest}")


def check_distinct(targets: Iterable[tuple[Path, Path]]) -> None:
    """Refuse (input, output) pairs of which two share an output."""
    claimed: dict[str, Path] = {}
    for source, target in targets:
        # Names that differ only in case are one file on macOS and Windows.
        place = os.path.realpath(target).casefold()
        if place in claimed:
            rivals = f"two outputs of {source}" if claimed[place] == source else f"{claimed[place]} and {source}"
            raise OptionError(f"{rivals} would both write {target}; give each a name of its own")
        claimed[place] = source


class Guard:
    """Keeps outputs from replacing anything that an input is stored in, ever, or another file without `--force`."""

    def __init__(self, inputs: Iterable[Path], force: bool) -> None:
        from pcadenoise.io import container

        self._inputs = list(map(container, inputs))
        self._force = force

    def check(self, target: Path) -> None:
        from pcadenoise.io import written_to

        for path in filter(Path.exists, written_to(target)):
            if clash := self._clash(path):
                raise PcaDenoiseError(f"{path} {clash}, and inputs are never replaced; give the output another name")
            if not self._force:
                raise PcaDenoiseError(f"{path} exists; replace it with --force, or give the output another name")

    def _clash(self, path: Path) -> str | None:
        if self._stored.get(_identity(path)):
            return "is an input"
        if not self._stored.keys().isdisjoint(map(_identity, [path, *path.resolve().parents])):
            return "is stored with an input"
        if path.is_dir() and any(each.resolve().is_relative_to(path.resolve()) for each in self._inputs):
            return "holds an input"
        return None

    @cached_property
    def _stored(self) -> dict[tuple[int, int], bool]:
        """All that the inputs are stored in, and for each whether it was named as an input itself."""
        from pcadenoise.io import stored_in

        inputs = list(filter(Path.exists, self._inputs))
        parts = {_identity(part): False for path in inputs for part in stored_in(path)}
        return parts | {_identity(path): True for path in inputs}


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
