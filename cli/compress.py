"""`pcadenoise compress`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pcadenoise as pca

from . import options
from .batch import Batch
from .measures import named_stages, summary_lines
from .paths import Output
from .reader import Reader, how_read
from .terminal import Outcome

if TYPE_CHECKING:
    from pcadenoise import Data, Run

EXAMPLES = """\b
Examples:
  pcadenoise compress photo.png -k 20
  pcadenoise compress photo.png --quality 80
  pcadenoise compress photo.png --size 20k --preview check.png
  pcadenoise compress stacks/ -o archive/
  pcadenoise compress stack.tif --within-noise 0.5 -o stack.zarr
"""
EXTENSION = ".pcaz"
RATES = ("k", "variance", "quality", "psnr", "size", "max_error", "within_noise")
PREVIEW_JPEG_QUALITY = 98  # at the source's quality, a preview would show JPEG's loss rather than ours


@click.command(epilog=EXAMPLES)
@click.option(
    "-k", type=options.RANK, help="Keep this many components of the patches; auto keeps those above the noise."
)
@click.option("--variance", type=float, metavar="SHARE", help="Keep enough components for this share, such as 0.99.")
@click.option("--quality", type=float, metavar="Q", help="For photos, from 0 to 100; at 80 the loss is hard to see.")
@click.option("--psnr", type=float, metavar="DB", help="The least PSNR of the decoded samples.")
@click.option("--size", metavar="BYTES", help="The largest file size, such as 20000 or 200k.")
@click.option("--max-error", type=float, metavar="E", help="The largest error of any sample; 0 is lossless.")
@click.option(
    "--within-noise", type=float, metavar="SHARE", help="The error as a share of the noise, everywhere, such as 0.5."
)
@click.option("--denoise", is_flag=True, help="Remove the noise first.")
@click.option("--preview", type=click.Path(), metavar="FILE", help="Also write what the file decodes to.")
@options.patch
@options.basis
@options.jpeg_quality
@options.stage
@options.strip
@options.reader
@options.cluster_batch
def compress(
    batch: Batch,
    reader: Reader,
    preview: str | None,
    jpeg_quality: int | None,
    stage_names: tuple[str, ...],
    strip: bool,
    **rate: Any,
) -> None:
    """Write a compressed .pcaz file or, with -o NAME.zarr, a compressed Zarr store.

    Give at most one of -k, --variance, --quality, --psnr, --size, --max-error and --within-noise. With none, an
    8-bit colour photo gets 40 dB, and everything else is lossless.
    """
    from pcadenoise import io
    from pcadenoise.jobs.compress import compression_pipeline
    from pcadenoise.jobs.decompress import noting_loss

    to_zarr = bool(batch.output) and io.split_name(str(batch.output))[1].lower().endswith(".zarr")
    if batch.output and io.readable(batch.output) and not to_zarr:
        raise pca.OptionError(f"compress writes {EXTENSION} files; for the decoded data, use --preview {batch.output}")
    if to_zarr and (stage_names or batch.has_several):
        raise pca.OptionError(f"a Zarr store holds one input, and takes no --stage; write {EXTENSION} files instead")
    pipeline = compression_pipeline(**rate, stages=named_stages(stage_names))

    def write_preview(target: Path | None, decoded: "Data") -> dict[str, str]:
        if not target:
            return {}
        io.write(target, decoded, force=batch.force, jpeg_quality=jpeg_quality or PREVIEW_JPEG_QUALITY)
        return {"preview": f"{target}{loss_in(target, decoded)}"}

    def work(source: Path, target: Path, preview_target: Path | None) -> Outcome:
        data = reader(source, strip=strip)
        if preview_target:
            io.check_writable(preview_target, data)
        if to_zarr:
            measures = _write_zarr(target, data, batch.force, rate)
            shown = write_preview(preview_target, pca.read(target, lazy=True))
        else:
            run = pipeline.run(data)
            with io.whole_or_nothing(target) as temporary:
                write_encoded(run, temporary)
                measures, shown = (
                    dict(run.measures),
                    write_preview(preview_target, noting_loss(run.encoded, run.record())),
                )
        lines = summary_lines(measures)
        if source.is_file() and data.metadata["format"] != "envi":  # whose samples are in a second file
            lines["size"] += _against_input(measures["bytes"], source.stat().st_size)
        if not measures.get("max_error") and all(rate[name] is None for name in RATES):
            lines["smaller"] = "with some loss: --within-noise 0.5, --max-error E, --psnr DB or --size BYTES"
        return Outcome(
            {"output": target, **measures}, f"{source} → {target}", {"input": how_read(data), **lines, **shown}
        )

    previews = Output(preview, ".preview") if preview else None
    batch.run(work, Output(batch.output, extension=EXTENSION), previews, own_tags=[".preview"])


def write_encoded(run: "Run", path: Path) -> None:
    with path.open("wb") as file:
        run.encoded.write_to(file)


def loss_in(path: Path, data: "Data") -> str:
    """A remark, if the format that the user chose changes the decoded samples."""
    from pcadenoise.io import is_exact

    return "" if is_exact(path, data) else f" ({path.suffix} adds a loss of its own)"


def _write_zarr(target: Path, data: "Data", force: bool, rate: dict[str, Any]) -> dict[str, Any]:
    from pcadenoise.io.formats import FORMATS

    FORMATS["zarr"].load()  # which names the extra, if it is missing
    from pcadenoise.zarr import write_compressed

    return write_compressed(target, data, force=force, **rate)


def _against_input(size: int, before: int) -> str:
    return (
        f"; {size / before:.1%} of the input file" if size <= before else f"; larger than the input's {before:,} bytes"
    )
