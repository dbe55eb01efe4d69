"""The components, drawn as what they are: patches, waveforms or spectra."""

import itertools
import math

import numpy as np
from matplotlib.axes import Axes

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import check_number
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.core.spread import spread
from pcadenoise.jobs.analyse import Analysis
from pcadenoise.report.naming import plane_names, time_axis
from pcadenoise.report.style import MUTED, PALETTE, legend_above, plain
from pcadenoise.report.traces import Traces

PATCHES_SHOWN = 32
CURVES_SHOWN = 8
WHITE = 1.25  # times the largest entry, so that a flat component shows against the page
MOST_LINES = 4  # overlaid in one component's lane
MOST_LANES = 128  # a signal with more channels has spectra for components
DRAWN_VALUES = 4096  # of one component; beyond that a patch is thinned and curves are pixels, to keep the page small


def components_are(analysis: Analysis) -> str:
    """What the components look like: "patches", "waveforms" or "spectra"."""
    size, channels = analysis.run.grid.size, analysis.run.data.channels
    if len(size) == 1 and (size[0] > 1 or channels == 1) and channels <= MOST_LANES:
        return "waveforms"
    return "spectra" if len(size) == 1 or channels > MAX_PICTURE_CHANNELS else "patches"


def plot_components(ax: Axes, analysis: Analysis, first: int = 1) -> None:
    """The components from number `first` on, each scaled to its own largest entry.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    analysis : Analysis
    first : int
        Counted from 1.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> analysis = pca.analyse(np.sin(np.arange(2000) / 9), rates=False)
    >>> pca.report.plot_components(Figure().add_subplot(), analysis, first=9)
    """
    run, view = analysis.run, component_view(analysis)
    check_number("first, a component's number,", first, 1, len(analysis.eigenvalues))
    rows = run.basis.components[first - 1 :][:PATCHES_SHOWN]
    boxes = (rows / np.abs(rows).max(axis=1, keepdims=True)).reshape(-1, *run.grid.size, run.data.channels)
    if not isinstance(view, Traces):
        step = math.ceil(math.sqrt(rows.shape[1] / DRAWN_VALUES))
        _plot_patches(ax, boxes[..., ::step, ::step, :], first)
    elif components_are(analysis) == "waveforms":
        _plot_curves(ax, boxes, view, first)
    else:
        _plot_curves(ax, boxes.reshape(len(boxes), -1, run.data.channels).swapaxes(1, 2), view, first)


def component_view(analysis: Analysis) -> Traces | list[tuple[str, list[int]]]:
    """How one component is shown with its channels apart: lanes, or named pictures with their red, green and blue."""
    size, channels, metadata = analysis.run.grid.size, analysis.run.data.channels, analysis.run.source.metadata
    names = plane_names(analysis.run.source, range(channels))
    match components_are(analysis):
        case "waveforms":
            times, label = time_axis(np.arange(size[0]), metadata)
            return Traces(-np.ones(channels), np.ones(channels), names, times - times[0], f"{label} in the patch")
        case "spectra":
            return Traces(-np.ones(1), np.ones(1), ["Weight"], *_bands(analysis))
    apart = [(name if channels > 1 else "", [channel] * 3) for channel, name in enumerate(names)]
    return [("Together", [0, 1, 2]), *apart] if channels == 3 else apart


def _plot_patches(ax: Axes, boxes: Array, first: int) -> None:
    """A numbered mosaic about mid-grey. A volume's slices, or channels that are not colours, lie side by side."""
    is_colour = boxes.shape[-1] == 3
    planes = boxes[..., None, :] if is_colour else boxes[..., None].repeat(3, axis=-1)
    planes = planes if planes.ndim == 6 else planes[:, None]  # (component, slice, row, column, plane, RGB)
    count, slices, height, _, channels, _ = planes.shape
    spaced = np.pad(planes, [(0, 0), (0, 0), (0, 1), (0, 1), (0, 0), (0, 0)], constant_values=WHITE)
    if slices == 1:
        tiles = spaced[:, 0].transpose(0, 1, 3, 2, 4).reshape(count, height + 1, -1, 3)
    else:
        tiles = spaced.transpose(0, 4, 2, 1, 3, 5).reshape(count, channels * (height + 1), -1, 3)
    tiles = tiles[:, :-1, :-1]
    columns = min(count, max(1, min(8, round(12 * tiles.shape[1] / tiles.shape[2]))))
    aspect, label_room = tiles.shape[1] / tiles.shape[2], 0.06 * columns
    rows = min(math.ceil(count / columns), max(1, int(0.8 * columns / (aspect + label_room))))
    for index, tile in enumerate(tiles[: rows * columns]):
        left, top = 1.15 * (index % columns), (aspect + label_room) * (index // columns)
        ax.imshow((0.5 + tile / WHITE / 2).clip(0, 1), extent=(left, left + 1, top + aspect, top), interpolation="none")
        ax.text(left + 0.5, top + aspect + 0.1 * label_room, str(first + index), ha="center", va="top", size=8, c=MUTED)
    ax.set(xlim=(0, 1.15 * columns - 0.15), ylim=(rows * (aspect + label_room), 0))
    ax.set_axis_off()


def _plot_curves(ax: Axes, curves: Array, view: Traces, first: int) -> None:
    """`curves` (component, position, line), each component in a lane of its own and each line in a colour."""
    lanes, lines = range(min(len(curves), CURVES_SHOWN)), spread(curves.shape[-1], MOST_LINES)
    for lane, (line, colour) in itertools.product(lanes, zip(lines, PALETTE, strict=False)):
        label = plain(view.names[line], 14) if lane == 0 and len(view.names) > 1 else None
        ax.plot(view.positions, lane - 0.45 * curves[lane, :, line], color=colour, linewidth=1.1, label=label)
    for drawn in ax.lines:
        drawn.set_rasterized(len(ax.lines) * len(view.positions) > 2 * DRAWN_VALUES)
    ax.set_yticks(lanes, [str(first + lane) for lane in lanes])
    ax.set(xlabel=plain(view.label), ylabel="Component", ylim=(len(lanes) - 0.4, -0.6))
    ax.grid(axis="x", visible=False)
    if len(view.names) > 1:
        legend_above(ax)


def _bands(analysis: Analysis) -> tuple[Array, str]:
    """The wavelengths, if the file gives them, and a label for their axis."""
    header, channels = analysis.run.source.metadata.get("envi", {}), analysis.run.data.channels
    try:
        wavelengths = np.array(header["wavelength"], dtype=float).reshape(channels)
    except (KeyError, ValueError):
        return np.arange(channels), "Band" if analysis.run.layout.kind == "cube" else "Channel"
    units = header.get("wavelength units")
    return wavelengths, f"Wavelength ({units})" if units else "Wavelength"
