"""The `pcadenoise` command. Commands import the library when they run, so that help and completion are instant."""

import atexit
import gc
import os
import signal
import sys
from typing import Any, NoReturn

import click

from pcadenoise import OptionError, PcaDenoiseError

from . import terminal
from .compress import compress
from .decompress import decompress
from .denoise import denoise
from .experiment import experiment
from .fit import fit
from .info import info
from .report import report
from .run import run
from .stages import stages
from .table import table

EXAMPLES = """\b
Examples:
  pcadenoise denoise photo.jpg
  pcadenoise compress photo.png -k 20
\b
Shell completion (for bash; zsh and fish are alike):
  eval "$(_PCADENOISE_COMPLETE=bash_source pcadenoise)"
"""
INTERRUPTED = 130


class OneLineErrors(click.Group):
    """A group that ends every mistake, failure and interruption with one line and the right exit status."""

    def main(self, *args: Any, **options: Any) -> NoReturn:
        options["standalone_mode"] = False
        try:
            sys.exit(super().main(*args, **options) or 0)
        except click.exceptions.NoArgsIsHelpError as request:
            request.show()
            sys.exit(2)
        except click.UsageError as error:
            advice = f" See '{error.ctx.command_path} --help'." if error.ctx else ""
            _fail(error.format_message() + advice, 2)
        except (PcaDenoiseError, OSError, MemoryError) as error:
            _fail(terminal.reason(error), 2 if isinstance(error, OptionError) else 1)
        except click.Abort:
            _fail("interrupted; unfinished outputs were discarded", INTERRUPTED)


@click.group(cls=OneLineErrors, epilog=EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pcadenoise", prog_name="pcadenoise")
def pcadenoise() -> None:
    """Denoise, compress and analyse pictures, stacks, spectral cubes and signals with PCA."""


for command in (compress, decompress, denoise, experiment, fit, info, report, run, stages, table):
    pcadenoise.add_command(command)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that unfinished outputs are removed then too
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its own threads are never used, and spin when they start
    atexit.register(gc.freeze)  # spares a last collection of numba's many objects
    gc.set_threshold(50_000)  # importing numba and matplotlib makes many objects and no garbage
    terminal.set_up()
    pcadenoise()


def _fail(message: str, status: int) -> NoReturn:
    terminal.complain(message)
    sys.exit(status)
