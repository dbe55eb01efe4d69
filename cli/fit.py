"""`pcadenoise fit`."""

from pathlib import Path
from typing import Any

import click

from . import options, terminal
from .batch import Batch
from .paths import Guard, expand
from .reader import Reader
from .terminal import Outcome, number

EXAMPLES = """\b
Examples:
  pcadenoise fit scans/ -o scans.npz
  pcadenoise fit faces/ --patch whole -o faces.npz
  pcadenoise denoise new.png -k 20 --basis scans.npz
"""
DEFAULT_OUTPUT = "basis.npz"
SHARES = (0.9, 0.95, 0.99)


@click.command(epilog=EXAMPLES)
@options.patch
@options.reader
@options.cluster_batch
def fit(batch: Batch, reader: Reader, patch: Any) -> None:
    """Fit one basis to all the inputs, for --basis.

    They are read one at a time. The output is basis.npz unless -o names another.
    """
    from pcadenoise import io
    from pcadenoise.core.rank import rank_for_variance
    from pcadenoise.jobs.fit import fit_named

    sources = list({path.resolve(): path for path in expand(batch.inputs, io.readable, ())}.values())
    target = Path(batch.output or DEFAULT_OUTPUT)
    target = target / DEFAULT_OUTPUT if target.is_dir() else target
    Guard(sources, batch.force).check(target)
    with batch.resources(), io.whole_or_nothing(target) as temporary:
        basis = fit_named(((str(source), reader(source)) for source in sources), patch)
        basis.save(temporary)

    ranks = {f"{share:.0%}": rank_for_variance(basis, share) for share in SHARES}
    figures = {"inputs": sources, "output": target, "patches": basis.count, "components": len(basis.components)}
    figures |= {"variance_total": basis.variance_total, "k_for_variance": ranks}
    lines = {
        "fitted": f"{basis.count:,} {basis.origin}",
        "variance": f"{number(basis.variance_total)} in {len(basis.components)} components",
        "k to keep": ", ".join(f"{share}: {k}" for share, k in ranks.items()),
    }
    if batch.as_json:
        terminal.show_json(figures)
    else:
        terminal.show(
            Outcome(figures, f"{sources[0] if len(sources) == 1 else f'{len(sources)} inputs'} → {target}", lines)
        )
