"""Which files a command reads, and where its outputs go."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pcadenoise import OptionError, PcaDenoiseError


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
        stem, own = split_name(source)
        extension = self.extension(source) if callable(self.extension) else self.extension or own
        return Path(self.chosen or source.parent, f"{stem}{self.tag}{extension}")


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
        found = [
            path for path in sorted(given.iterdir()) if accepts(path) and not split_name(path)[0].endswith(own_tags)
        ]
        if not found:
            raise PcaDenoiseError(f"the folder {given} holds no file that this command reads")
        yield from found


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
    """Keeps outputs from replacing an input, ever, or another file without `--force`."""

    def __init__(self, inputs: Iterable[Path], force: bool) -> None:
        self._inputs = {_identity(path) for path in inputs if path.exists()}
        self._force = force

    def check(self, target: Path) -> None:
        if target.exists() and _identity(target) in self._inputs:
            raise PcaDenoiseError(f"{target} is an input, and inputs are never replaced; give the output another name")
        if target.exists() and not self._force:
            raise PcaDenoiseError(f"{target} exists; replace it with --force, or give the output another name")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
