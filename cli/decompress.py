"""`pcadenoise decompress`."""

from pathlib import Path

import click

import pcadenoise as pca

from . import options
from .batch import Batch
from .compress import EXTENSION, loss_in
from .paths import Output
from .reader import how_read
from .terminal import Outcome

EXAMPLES = """\b
Examples:
  pcadenoise decompress photo.pcaz
  pcadenoise decompress archive/ --format tif -o restored/
"""


@click.command(epilog=EXAMPLES)
@click.option("--format", "format_name", metavar="NAME", help="The format to write, such as png, tif, npy or wav.")
@options.jpeg_quality
@options.strip
@options.cluster_batch
def decompress(batch: Batch, format_name: str | None, jpeg_quality: int | None, strip: bool) -> None:
    """Restore the data of a .pcaz file.

    By default in the source's format if that holds the decoded samples exactly, and otherwise in one that does.
    """
    from pcadenoise import io
    from pcadenoise.jobs.decompress import noting_loss, open_encoded

    def extension(source: Path) -> str:
        data = open_encoded(source).record()
        return io.extension_for(format_name, data) if format_name else io.exact_extension(data)

    def work(source: Path, target: Path) -> Outcome:
        encoded = open_encoded(source).checked()
        data = noting_loss(encoded, encoded.record())
        if format_name and io.extension_for(target.suffix, data) != io.extension_for(format_name, data):
            raise pca.OptionError(f"--format {format_name} and -o {target} name different formats; give one of them")
        io.write(target, io.strip_personal(data) if strip else data, force=batch.force, jpeg_quality=jpeg_quality)
        figures = {"output": target, "shape": data.shape, "axes": data.axes, "dtype": data.dtype.name}
        return Outcome(figures, f"{source} → {target}{loss_in(target, data)}", {"data": how_read(data)})

    batch.run(work, Output(batch.output, ".restored", extension), accepts=has_extension)


def has_extension(path: Path) -> bool:
    return path.suffix.lower() == EXTENSION and not path.name.startswith(".")
