"""Running a command's work on each of its inputs. One bad file does not stop the rest."""

import itertools
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NoReturn, TypeAlias

import click

import pcadenoise as pca

from . import forks, terminal
from .paths import Guard, Output, check_distinct, expand, is_folder
from .terminal import Outcome

Work: TypeAlias = Callable[..., Outcome]
Plan: TypeAlias = Sequence[Path | None] | Exception  # an input's outputs, or why it cannot have them

SMALL_FILE_BYTES = 2**18  # such a file is a tile or two, too few to fill the pool, so several run side by side


@dataclass(frozen=True)
class Batch:
    inputs: Sequence[Path]
    output: str | None = None
    force: bool = False
    as_json: bool = False
    threads: int | None = None
    scheduler: str | None = None

    @cached_property
    def has_several(self) -> bool:
        """Whether there may be several inputs, whose outputs then go into folders."""
        return len(self.inputs) > 1 or is_folder(self.inputs[0])

    def run(
        self,
        work: Work,
        *outputs: Output | None,
        accepts: Callable[[Path], bool] | None = None,
        also_read: Sequence[Path] = (),
        own_tags: Sequence[str] = (),
    ) -> None:
        """Call `work(input, *output_paths)` for each input, print the outcomes, and exit with the batch's status.

        `accepts` picks a folder's files, by default those with data. `also_read` are never replaced either.
        """
        from pcadenoise.io import readable

        tags = (*own_tags, *(output.tag for output in outputs if output and output.tag))
        sources = list({path.resolve(): path for path in expand(self.inputs, accepts or readable, tags)}.values())
        plans = self._plan(sources, outputs, Guard([*sources, *also_read], self.force))
        failures = []
        with self.resources():
            for source, outcome in zip(sources, self._outcomes(work, plans), strict=True):
                self._show(source, outcome)
                failures += [outcome] if isinstance(outcome, Exception) else []
        exit_after(failures, any_done=len(failures) < len(sources))

    @contextmanager
    def resources(self) -> Iterator[None]:
        """Use the threads or the cluster that the user asked for."""
        is_for_people = sys.stderr.isatty() or not self.as_json
        logging.getLogger("pcadenoise").setLevel(logging.NOTSET if is_for_people else logging.ERROR)
        with ExitStack() as stack:
            stack.enter_context(pca.use_threads(self.threads))
            if self.scheduler:
                stack.enter_context(pca.use_cluster(self.scheduler))
            yield

    def _plan(self, sources: list[Path], outputs: Sequence[Output | None], guard: Guard) -> dict[Path, Plan]:
        from pcadenoise.io import container

        plans: dict[Path, Plan] = {}
        targets = []
        for source in sources:
            try:
                container(source).stat()
                plans[source] = paths = [
                    output.path_for(source, is_one_of_several=self.has_several) if output else None
                    for output in outputs
                ]
                targets += [(source, path) for path in paths if path]
                for path in filter(None, paths):
                    guard.check(path)
            except (pca.PcaDenoiseError, OSError) as error:
                plans[source] = error
        check_distinct(targets)
        for folder in {Path(output.chosen) for output in outputs if output and output.chosen}:
            if any(path.parent == folder for _, path in targets):
                if folder.is_file():
                    raise pca.OptionError(f"{folder} is a file, but several inputs need a folder for their outputs")
                folder.mkdir(parents=True, exist_ok=True)
        return plans

    def _outcomes(self, work: Work, plans: dict[Path, Plan]) -> Iterator[Outcome | Exception]:
        from pcadenoise.core.tasks import Task, run_tasks, scheduler, setting
        from pcadenoise.core.threads import thread_count

        def is_one_task(source: Path) -> bool:
            return len(plans) > 1 and bool(
                self.scheduler or (source.is_file() and source.stat().st_size < SMALL_FILE_BYTES)
            )

        for side_by_side, group in itertools.groupby(plans, is_one_task):
            sources = list(group)
            if side_by_side:
                attempts = (Task(_attempt, work, *self._as_seen_by_workers(each, plans[each])) for each in sources)
                is_forked = not self.scheduler and forks.is_worthwhile(len(sources), thread_count())
                chosen = partial(forks.on_forks, thread_count()) if is_forked else scheduler.get()
                with terminal.progress_bar(f"{len(sources)} files"), setting(scheduler, chosen):
                    yield from run_tasks(attempts, len(sources))
                continue
            for source in sources:
                with terminal.progress_bar(source.name):
                    outcome = _attempt(work, source, plans[source])
                yield outcome

    def _as_seen_by_workers(self, source: Path, plan: Plan) -> tuple[Path, Plan]:
        if not self.scheduler or isinstance(plan, Exception):
            return source, plan
        return source.absolute(), [path and path.absolute() for path in plan]

    def _show(self, source: Path, outcome: Outcome | Exception) -> None:
        if isinstance(outcome, Exception):
            terminal.show_failure(source, outcome, self.as_json)
        elif self.as_json:
            terminal.show_json({"input": source, **outcome.figures})
        else:
            terminal.show(outcome)


def exit_after(failures: Sequence[Exception], *, any_done: bool) -> NoReturn:
    """Exit with 0 if nothing failed, with 2 if wrong usage kept everything from being done, and otherwise with 1."""
    is_misuse = not any_done and all(isinstance(error, pca.OptionError) for error in failures)
    click.get_current_context().exit(0 if not failures else 2 if is_misuse else 1)


def _attempt(work: Work, source: Path, plan: Plan) -> Outcome | Exception:
    try:
        return plan if isinstance(plan, Exception) else _with_omissions(work, source, plan)
    except Exception as error:  # even a fault in a plugin, or in this program, must not stop the other files
        # Only the message is kept: a traceback would keep the file's data alive.
        return (pca.OptionError if isinstance(error, pca.OptionError) else pca.PcaDenoiseError)(terminal.reason(error))


def _with_omissions(work: Work, source: Path, targets: Sequence[Path | None]) -> Outcome:
    """The work's outcome and, if its main output holds the data, what of the input each output lacks."""
    from pcadenoise import io

    with io.collecting_omissions() as omissions:
        outcome = work(source, *targets)
    main = targets[0] if targets else None
    if not omissions or main is None or not (main.suffix.lower() == ".pcaz" or io.readable(main)):
        return outcome
    names = list(dict.fromkeys(name for name, output in omissions if output in (None, main)))
    lines = {"left out": names}
    for name, output in omissions:
        if output and name not in names:
            lines.setdefault(f"not in {output.name}", []).append(name)
    shown = {label: ", ".join(each) for label, each in lines.items() if each}
    return Outcome({**outcome.figures, "left_out": names}, outcome.headline, {**outcome.lines, **shown})
