"""`pcadenoise denoise`."""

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
    from pcadenoise import Run

EXAMPLES = """\b
Examples:
  pcadenoise denoise photo.jpg
  pcadenoise denoise photo.jpg --strength 0.7 --residual removed.png
  pcadenoise denoise stacks/ --noise dark-frame.tif -o clean/
"""
COARSE_STEPS = 2  # a result errs by about a quarter of sigma; under this sigma, rounding adds a third to its square


@click.command(epilog=EXAMPLES)
@click.option("--sigma", type=options.LEVELS, help="The level of white noise in the data's units, or one per channel.")
@click.option("--noise", type=options.PATH, metavar="FILE", help="A saved noise model, or a sample of noise alone.")
@click.option("--preset", type=click.Choice(["fast", "default", "best"]), help="Speed against quality.")
@click.option("--strength", type=float, metavar="X", help="1 by default; less keeps some grain, 0 changes nothing.")
@click.option("--colour-strength", type=float, metavar="X", help="The same for colour noise alone.")
@click.option("--channels", type=click.Choice(["joint", "separate"]), help="Whether channels may inform each other.")
@click.option("--dtype", type=click.Choice(["float32", "float64"]), help="Write the unrounded result in this type.")
@click.option("-k", type=options.RANK, help="The textbook method: project overlapping patches on the top k components.")
@click.option("--residual", type=click.Path(), metavar="FILE", help="Also write what was removed.")
@click.option(
    "--save-noise", type=click.Path(), metavar="FILE", help="Also write the noise model (.json), for --noise."
)
@options.patch
@options.basis
@options.jpeg_quality
@options.stage
@options.strip
@options.reader
@options.cluster_batch
def denoise(
    batch: Batch,
    reader: Reader,
    residual: str | None,
    save_noise: str | None,
    stage_names: tuple[str, ...],
    strip: bool,
    jpeg_quality: int | None,
    **settings: Any,
) -> None:
    """Remove noise, keeping the format and metadata.

    With no options, the noise is estimated from the input itself.
    """
    from pcadenoise import io
    from pcadenoise.jobs.denoise import denoising_pipeline, denoising_run

    also_read = [settings[name] for name in ("noise", "basis") if settings[name]]
    if settings["noise"] and io.readable(settings["noise"]):
        settings["noise"] = reader(settings["noise"])
    if settings["basis"]:
        settings["basis"] = pca.Basis.load(settings["basis"])
    given = {name: value for name, value in settings.items() if value is not None}
    denoising_pipeline(**given)  # wrong options are refused before any file is read
    extra_stages = pca.Pipeline(named_stages(stage_names))

    def work(source: Path, target: Path, residual_target: Path | None, model_target: Path | None) -> Outcome:
        data = reader(source, strip=strip)
        run = extra_stages(denoising_run(data, **given))
        for path in filter(None, (target, residual_target)):
            io.check_writable(path, run.record())
        if model_target:
            with io.whole_or_nothing(model_target) as temporary:
                run.noise.save(temporary)
        if residual_target:
            run = run.replace(result=run.result.persist())
            _write_residual(run, residual_target, batch.force)
        io.write(target, run.record(), force=batch.force, jpeg_quality=jpeg_quality)
        lines = {"input": how_read(data), **summary_lines(run.measures), **_advice(run)}
        return Outcome({"output": target, **run.measures}, f"{source} → {target}", lines)

    residuals = Output(residual, ".residual") if residual else None
    models = Output(save_noise, ".noise", ".json") if save_noise else None
    batch.run(work, Output(batch.output, ".denoised"), residuals, models, also_read=also_read, own_tags=[".residual"])


def _advice(run: "Run") -> dict[str, str]:
    is_photo = "S" in run.source.axes and run.source.dtype.itemsize == 1
    if run.result.dtype.kind not in "iu" or is_photo or not 0 < run.noise.sigma < COARSE_STEPS:
        return {}
    return {"rounding": "whole numbers are coarse beside this noise; --dtype float32 keeps more, as TIFF or .npy"}


def _write_residual(run: "Run", path: Path, force: bool) -> None:
    from pcadenoise import io
    from pcadenoise.jobs.residual import residual

    removed = residual(run)
    try:
        io.check_writable(path, removed)
    except pca.PcaDenoiseError:  # the format holds no negative values
        removed = residual(run, centred=True)
    io.write(path, removed, force=force)
