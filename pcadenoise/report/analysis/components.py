"""The components, drawn as what they are: patches, waveforms or spectra."""

import math

import numpy as np
from matplotlib.axes import Axes

from pcadenoise.core.arrays import Array
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS
from pcadenoise.jobs.analyse import Analysis
from pcadenoise.report.style import BLUE, MUTED, plain

PATCHES_SHOWN = 32
CURVES_SHOWN = 8
WHITE = 1.25  # times the largest entry, so that a flat component shows against the page
MOST_LINES = 16  # overlaid in one component's lane


def components_are(analysis: Analysis) -> str:
    """What the components look like: "patches", "waveforms" or "spectra"."""
    size, channels = analysis.run.grid.size, analysis.run.data.channels
    if len(size) == 1 and (size[0] > 1 or channels == 1):
        return "waveforms"
    return "spectra" if len(size) == 1 or channels > MAX_PICTURE_CHANNELS else "patches"


def plot_components(ax: Axes, analysis: Analysis) -> None:
    """The leading components, each scaled to its own largest entry."""
    size, channels = analysis.run.grid.size, analysis.run.data.channels
    leading = analysis.run.basis.components[:PATCHES_SHOWN]
    boxes = (leading / np.abs(leading).max(axis=1, keepdims=True)).reshape(-1, *size, channels)
    match components_are(analysis):
        case "patches":
            _plot_patches(ax, boxes)
        case "waveforms":
            _plot_curves(ax, boxes, np.arange(size[0]), "Sample in the patch")
        case _:
            _plot_curves(ax, boxes.reshape(len(boxes), -1, channels).swapaxes(1, 2), *_bands(analysis))


def _plot_patches(ax: Axes, boxes: Array) -> None:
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
        ax.text(left + 0.5, top + aspect + 0.1 * label_room, str(index + 1), ha="center", va="top", size=8, c=MUTED)
    ax.set(xlim=(0, 1.15 * columns - 0.15), ylim=(rows * (aspect + label_room), 0))
    ax.set_axis_off()


def _plot_curves(ax: Axes, curves: Array, positions: Array, label: str) -> None:
    """`curves` (component, position, line), each component in a lane of its own."""
    curves = curves[:CURVES_SHOWN, :, :: math.ceil(curves.shape[-1] / MOST_LINES)]
    alpha = max(0.35, 1 / math.sqrt(curves.shape[-1]))
    for lane, lines in enumerate(curves):
        ax.plot(positions, lane - 0.45 * lines, color=BLUE, linewidth=1.1, alpha=alpha)
    ax.set_yticks(range(len(curves)), [str(lane + 1) for lane in range(len(curves))])
    ax.set(xlabel=label, ylabel="Component", ylim=(len(curves) - 0.4, -0.6))
    ax.grid(axis="x", visible=False)


def _bands(analysis: Analysis) -> tuple[Array, str]:
    """The wavelengths, if the file gives them, and a label for their axis."""
    header, channels = analysis.run.source.metadata.get("envi", {}), analysis.run.data.channels
    try:
        wavelengths = np.array(header["wavelength"], dtype=float).reshape(channels)
    except (KeyError, ValueError):
        return np.arange(channels), "Band" if analysis.run.layout.kind == "cube" else "Channel"
    units = header.get("wavelength units")
    return wavelengths, f"Wavelength ({plain(units)})" if units else "Wavelength"
