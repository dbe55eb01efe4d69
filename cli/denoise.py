"""`pcadenoise denoise`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pcadenoise as pca

from . import options
from .batch import Batch
from .checking import check_page_name, write_check
from .measures import defect_lines, named_stages, summary_lines
from .paths import Output, is_folder
from .reader import Reader, how_read
from .terminal import Outcome

if TYPE_CHECKING:
    from pcadenoise import Run

EXAMPLES = """\b
Examples:
  pcadenoise denoise photo.jpg --report
  pcadenoise denoise photo.jpg --strength 0.7 --residual removed.png
  pcadenoise denoise scan.tif --remove spikes,stripes --dtype float32
  pcadenoise denoise stacks/ --noise dark-frame.tif -o clean/
"""
COARSE_STEPS = 2  # a result errs by about a quarter of sigma; under this sigma, rounding adds a third to its square


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """In `--report photo.png`, the photo is an input and not the page."""
        followers = [*args[1:], ""]
        is_bare = [word == "--report" and _is_input(after) for word, after in zip(args, followers, strict=False)]
        return super().parse_args(ctx, [word + "=" * bare for word, bare in zip(args, is_bare, strict=True)])


def _is_input(name: str) -> bool:
    return Path(name).is_file() and not name.lower().endswith((".html", ".htm"))


@click.command(cls=_Command, epilog=EXAMPLES)
@click.option("--sigma", type=options.LEVELS, help="The level of white noise in the data's units, or one per channel.")
@click.option("--noise", type=options.PATH, metavar="FILE", help="A saved noise model, or a sample of noise alone.")
@click.option("--preset", type=click.Choice(["fast", "default", "best"]), help="Speed against quality.")
@click.option("--strength", type=float, metavar="X", help="1 by default; less keeps some grain, 0 changes nothing.")
@click.option("--colour-strength", type=float, metavar="X", help="The same for colour noise alone.")
@click.option(
    "--remove",
    multiple=True,
    metavar="NAMES",
    callback=lambda _, __, names: ",".join(names).split(",") if names else None,
    help="Repair first: spikes, stripes, hum, drift.",
)
@click.option("--channels", type=click.Choice(["joint", "separate"]), help="Whether channels may inform each other.")
@click.option("--dtype", type=click.Choice(["float32", "float64"]), help="Write the unrounded result in this type.")
@click.option("-k", type=options.RANK, help="The textbook method: project overlapping patches on the top k components.")
@click.option("--residual", type=click.Path(), metavar="FILE", help="Also write what was removed.")
@click.option(
    "--save-noise", type=click.Path(), metavar="FILE", help="Also write the noise model (.json), for --noise."
)
@click.option(
    "--report",
    type=click.Path(),
    is_flag=False,
    flag_value="",
    metavar="[FILE]",
    help="Also write a page that shows whether it worked.",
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
    report: str | None,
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
    from pcadenoise.stages.repairs import seen_defects

    also_read = [settings[name] for name in ("noise", "basis") if settings[name]]
    if settings["noise"] and io.readable(settings["noise"]):
        settings["noise"] = reader(settings["noise"])
    if settings["basis"]:
        settings["basis"] = pca.Basis.load(settings["basis"])
    given = {name: value for name, value in settings.items() if value is not None}
    denoising_pipeline(**given)  # wrong options are refused before any file is read
    extra_stages = pca.Pipeline(named_stages(stage_names))

    def work(
        source: Path, target: Path, residual_target: Path | None, model_target: Path | None, page_target: Path | None
    ) -> Outcome:
        if page_target:
            check_page_name(page_target)
        data = reader(source, strip=strip)
        run = extra_stages(denoising_run(data, **given))
        for path in filter(None, (target, residual_target)):
            io.check_writable(path, run.record())
        if model_target:
            with io.whole_or_nothing(model_target) as temporary:
                run.noise.save(temporary)
        if residual_target or page_target:
            run = run.replace(result=run.result.persist())
        if residual_target:
            _write_residual(run, residual_target, batch.force)
        io.write(target, run.record(), force=batch.force, jpeg_quality=jpeg_quality)
        defects = [name for name in seen_defects(run, skip_thumbnails=True) if name not in run.measures]
        lines = {"input": how_read(data), **summary_lines(run.measures), **defect_lines(defects), **_advice(run)}
        figures = {"output": target, **run.measures, "defects": defects}
        if page_target:
            figures |= write_check(run, page_target, source.name, is_sigma_given="sigma" in given)
            lines |= {"did it work": figures["advice"], "report": page_target}
        return Outcome(figures, f"{source} → {target}", lines)

    residuals = Output(residual, ".residual") if residual else None
    models = Output(save_noise, ".noise", ".json") if save_noise else None
    pages = None if report is None else Output(report or _page_beside(batch), ".denoised", ".html")
    batch.run(
        work, Output(batch.output, ".denoised"), residuals, models, pages, also_read=also_read, own_tags=[".residual"]
    )


def _page_beside(batch: Batch) -> str | Path | None:
    if not batch.output or batch.has_several or is_folder(Path(batch.output)) or batch.output[-1] in "/" + os.sep:
        return batch.output
    return Path(batch.output).with_suffix(".html")


def _advice(run: "Run") -> dict[str, str]:
    is_photo = "S" in run.source.axes and run.source.dtype.itemsize == 1
    if run.result.dtype.kind not in "iu" or is_photo or not 0 < run.noise.sigma < COARSE_STEPS:
        return {}
    return {"rounding": "whole numbers are coarse beside this noise; --dtype float32 keeps the fractions"}


def _write_residual(run: "Run", path: Path, force: bool) -> None:
    from pcadenoise import io
    from pcadenoise.jobs.residual import residual

    removed = residual(run)
    try:
        io.check_writable(path, removed)
    except pca.PcaDenoiseError:  # the format holds no negative values
        removed = residual(run, centred=True)
    io.write(path, removed, force=force)
