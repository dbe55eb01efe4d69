"""`pcadenoise run`."""

from pathlib import Path

import click

import pcadenoise as pca

from . import options
from .batch import Batch
from .compress import write_encoded
from .decompress import has_extension
from .measures import allow_modules_from, summary_lines
from .paths import Output
from .reader import Reader, how_read
from .terminal import Outcome

EXAMPLES = """\b
Examples:
  pcadenoise run pipeline.toml photo.png --json
  pcadenoise run pipeline.toml photo.png -o result.png
\b
A pipeline file has a table like this for each stage:
  [[stage]]
  name = "patches"
  size = 8
"""
TAG = ".result"


@click.command(epilog=EXAMPLES)
@click.argument("pipeline_file", metavar="PIPELINE.toml", type=options.PATH)
@options.reader
@options.cluster_batch
def run(pipeline_file: Path, batch: Batch, reader: Reader) -> None:
    """Run the stages of a TOML file and print their measures.

    With -o, also write the result or, to a .pcaz file, what was encoded.
    """
    from pcadenoise import io

    allow_modules_from(pipeline_file.parent)
    allow_modules_from(Path.cwd())
    pipeline = pca.load_pipeline(pipeline_file)

    def work(source: Path, target: Path | None) -> Outcome:
        data = reader(source)
        done = pipeline.run(data)
        if target and has_extension(target):
            with io.whole_or_nothing(target) as temporary:
                write_encoded(done, temporary)
        elif target:
            io.write(target, done.record(), force=batch.force)
        headline = f"{source} → {target}" if target else str(source)
        return Outcome(done.measures, headline, {"input": how_read(data), **summary_lines(done.measures)})

    batch.run(work, Output(batch.output, TAG) if batch.output else None, also_read=[pipeline_file], own_tags=[TAG])
