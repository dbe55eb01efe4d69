"""The pictures that the report's slider steps through."""

from dataclasses import dataclass
from io import BytesIO

import numpy as np
from matplotlib.colors import to_hex
from PIL import Image, ImageDraw

from pcadenoise.core.threads import thread_map
from pcadenoise.jobs.analyse import Analysis
from pcadenoise.report.analysis.figures import display_of
from pcadenoise.report.display import ERROR_COLOURS, Picture, describe_excerpt, embed_pixels
from pcadenoise.report.page import data_uri
from pcadenoise.report.style import ORANGE
from pcadenoise.stages.analysis import Step

FRAME_BYTES = 3_800_000  # for all the frames together, which keeps any page under 5 MB
OVERVIEW_SIDE = 480


@dataclass(frozen=True)
class Frame:
    step: Step
    reconstruction: str
    error: str


@dataclass(frozen=True)
class Slider:
    """Pictures are data URIs. Error maps share one scale, whose `error_colours` run from 0 to `error_top`."""

    original: str
    frames: list[Frame]
    start: int
    place: str
    overview: str | None
    error_top: float | None
    error_colours = ", ".join(f"{to_hex(ERROR_COLOURS(root))} {root**2:.1%}" for root in np.linspace(0, 1, 16))

    @classmethod
    def of(cls, analysis: Analysis) -> "Slider":
        run, display, steps = analysis.run, display_of(analysis), analysis.steps
        original, overview, top = run.excerpt.shown(run.data), None, None
        if isinstance(display, Picture):
            top = scale = float(np.percentile(steps[len(steps) // 8].error, 99.5)) or 1.0
            overview = _overview(analysis, display)
            frames = list(thread_map(lambda step: _picture_frame(step, display, scale), steps))
        else:
            frames = [
                Frame(step, display.embed(step.shown), display.embed_residual(original, step.shown)) for step in steps
            ]
        frames = _within_budget(frames, analysis.k)
        start = [frame.step.k for frame in frames].index(analysis.k)
        place = describe_excerpt(run.excerpt, run.data.shape, run.source.metadata.get("channel_names", ()))
        return cls(display.embed(original), frames, start, place, overview, top)


def _picture_frame(step: Step, display: Picture, top: float) -> Frame:
    # The square root lets one scale show both the large errors of a low k and the small ones of a high k.
    error_map = ERROR_COLOURS(np.sqrt(step.error / top), bytes=True)[..., :3]
    return Frame(step, display.embed(step.shown), embed_pixels(error_map))


def _within_budget(frames: list[Frame], chosen: int) -> list[Frame]:
    """Drop the frames that are most like their neighbours until the rest fit. Only very noisy pictures lose any."""
    frames = list(frames)
    while sum(len(frame.reconstruction) + len(frame.error) for frame in frames) > FRAME_BYTES:
        spare = [index for index in range(1, len(frames) - 1) if frames[index].step.k != chosen]
        del frames[min(spare, key=lambda index: frames[index + 1].step.k / frames[index - 1].step.k)]
    return frames


def _overview(analysis: Analysis, display: Picture) -> str | None:
    """A thumbnail with the excerpt outlined; None if the excerpt is the whole picture."""
    data, excerpt = analysis.run.data, analysis.run.excerpt
    if excerpt.region.shape[-2:] == data.space[-2:]:
        return None
    thumbnail = Image.fromarray(display.pixels(excerpt.surroundings(data, 2 * OVERVIEW_SIDE)))
    thumbnail.thumbnail((OVERVIEW_SIDE, OVERVIEW_SIDE))
    corners = np.array([excerpt.region.start[:-3:-1], excerpt.region.stop[:-3:-1]]) / data.space[:-3:-1]
    ImageDraw.Draw(thumbnail).rectangle((corners * thumbnail.size).ravel().tolist(), outline=ORANGE, width=5)
    file = BytesIO()
    thumbnail.save(file, "JPEG", quality=85, subsampling=0)
    return data_uri(file.getvalue(), "image/jpeg")
