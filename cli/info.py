"""`pcadenoise info`."""

import math
from functools import partial, reduce
from pathlib import Path

import click

import pcadenoise as pca

from . import options
from .batch import Batch
from .decompress import has_extension
from .measures import defect_lines
from .reader import Reader, how_read
from .terminal import Outcome, number

EXAMPLES = """\b
Examples:
  pcadenoise info photo.pcaz
  pcadenoise info cube.npy --channel-axis -1 --json
"""
MOST_SCANNED = 2**29  # samples, a few seconds of reading; the range of more is taken from a sample
SAMPLED_TILES = 32


@click.command(epilog=EXAMPLES)
@options.reader
@options.bundle("batch", Batch, options.inputs, options.as_json, options.threads)
def info(batch: Batch, reader: Reader) -> None:
    """Show a .pcaz header, or any input's shape, axes and noise."""
    from pcadenoise.io import readable

    def work(source: Path) -> Outcome:
        return _of_compressed(source) if has_extension(source) else _of_data(source, reader)

    batch.run(work, accepts=lambda path: has_extension(path) or readable(path))


def _of_compressed(source: Path) -> Outcome:
    header = pca.describe_compressed(source)
    lines = {name: value for name, value in header.items() if value not in (None, False, [])}
    lines |= {name: "×".join(map(str, lines[name])) for name in lines.keys() & {"shape", "patch", "tile"}}
    lines |= {"ratio": f"{header['ratio']:.1f}", "metadata": ", ".join(header["metadata"]) or "none"}
    return Outcome(header, str(source), lines)


def _of_data(source: Path, reader: Reader) -> Outcome:
    from pcadenoise.core.layout import Layout
    from pcadenoise.core.samples import Summary
    from pcadenoise.stages.repairs import seen_defects

    data = reader(source)
    run = pca.Pipeline([pca.stages.EstimateNoise()])(pca.Run.of(data, lay_out=Layout.for_denoising))
    visible, is_sampled = run.visible, math.prod(data.shape) > MOST_SCANNED
    summaries = visible.some(partial(Summary.of, no_data=visible.no_data), SAMPLED_TILES) if is_sampled else None
    summary = reduce(Summary.merge, summaries) if summaries else visible.summary
    low, high, scope = float(summary.low.min()), float(summary.high.max()), " in a sample" * is_sampled
    metadata = sorted(data.metadata.keys() - {"format"})
    figures = {"format": data.metadata["format"], "kind": run.layout.kind, "shape": data.shape, "axes": data.axes}
    figures |= {"dtype": data.dtype.name, "alpha": data.alpha, "min": low, "max": high, "gaps": summary.gaps}
    figures |= {"sampled": is_sampled, "defects": (defects := seen_defects(run))}
    lines = {
        "input": how_read(data),
        "axes": f"{data.axes}, {'×'.join(map(str, data.shape))}",
        "range": f"{number(low)} to {number(high)}{scope}" if low <= high else f"no finite sample{scope}",
        **({"gaps": f"{summary.gaps:,} missing or transparent samples{scope}"} if summary.gaps else {}),
        "noise": run.noise,
        **defect_lines(defects),
        "metadata": ", ".join(metadata) or "none",
    }
    return Outcome({**figures, "metadata": metadata, **run.measures}, str(source), lines)
