"""The figures of a check. Each draws a `Check` on a matplotlib axes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.excerpt import Excerpt
from pcadenoise.jobs.check import Check
from pcadenoise.report.display import OVERVIEW_SIDE, Picture, display_for
from pcadenoise.report.naming import plane_names, time_axis
from pcadenoise.report.style import BLUE, GREEN, INK, MUTED, RED, legend_above, log_axis, plain

MAP_TOP = 1.0  # the excess that is drawn at full strength: as much detail removed as there was noise
MAP_POINTS = 400  # along an axis at most; each shows the worst of the blocks that it stands for
EXCESS_COLOURS = LinearSegmentedColormap.from_list("excess", [to_rgba(RED, 0), to_rgba(RED, 0.9)])
SPECTRUM_POINTS = 64  # at most
LEVEL_POINTS = 16
CHANNEL_COLOURS = (RED, GREEN, BLUE, INK)


def plot_residual_spectrum(ax: Axes, check: Check) -> None:
    """The power of the input, of what was removed and of the noise model, against frequency.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    check : Check

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> noisy = np.random.default_rng(0).normal(size=(64, 64))
    >>> pca.report.plot_residual_spectrum(Figure().add_subplot(), pca.check(noisy, noisy / 9, sigma=1))
    """
    frequencies, count = check.run.meter.frequencies, min(max(check.block), SPECTRUM_POINTS)
    rings = np.where(frequencies > 0, np.ceil(frequencies * count - 0.5).clip(1), 0).astype(int)
    members = np.bincount(rings)
    shown = np.flatnonzero(members[1 : count + 1]) + 1
    noisy, removed, noise = (np.bincount(rings, power)[shown] / members[shown] for power in check.run.powers.spectra)
    unit = (check.run.powers.spectra[2, 1:].sum() or check.run.powers.spectra[0].sum() or 1) / len(rings)
    rate = check.run.source.metadata.get("sample_rate") if len(check.block) == 1 else None
    cycles = shown / count / 2 * (rate or 1)
    ax.plot(cycles, noisy / unit, color=MUTED, linewidth=1, label="input")
    ax.plot(cycles, removed / unit, color=BLUE, label="removed")
    ax.plot(cycles, noise / unit, "--", color=RED, label="noise model")
    if noisy.any():
        log_axis(ax, "y")
    ax.set(xlabel="Frequency (Hz)" if rate else "Frequency (cycles a sample)", ylabel="Power ÷ the noise's mean")
    ax.set_xlim(left=0)
    legend_above(ax)


def plot_residual_level(ax: Axes, check: Check) -> None:
    """The standard deviation of what was removed against brightness, beside the noise model's.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    check : Check

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> noisy = np.random.default_rng(0).normal(size=(64, 64))
    >>> pca.report.plot_residual_level(Figure().add_subplot(), pca.check(noisy, noisy / 9, sigma=1))
    """
    channels = check.run.meter.shown
    names = plane_names(check.run.source, channels)
    colours = CHANNEL_COLOURS if len(channels) > 1 else (BLUE,)
    for sums, name, colour in zip(check.run.powers.levels.swapaxes(0, 1), names, colours, strict=False):
        # Neighbouring bins are joined into groups of about equal counts.
        groups = ((sums[0].cumsum() - sums[0] / 2) * LEVEL_POINTS / max(1, sums[0].sum())).astype(int)
        count, *totals = (np.bincount(groups, each) for each in sums)
        brightness, removed, noise = (total[count > 0] / count[count > 0] for total in totals)
        ax.plot(brightness, np.sqrt(removed), "o", color=colour, label=plain(name, 14) if len(names) > 1 else "removed")
        ax.plot(brightness, np.sqrt(noise), "--", color=colour, linewidth=1.2)
    ax.plot([], [], "--", color=MUTED if len(names) > 1 else BLUE, label="noise model")
    ax.set(xlabel="Value of the result" if len(check.block) == 1 else "Brightness", ylabel="Standard deviation")
    ax.set_ylim(0, 1.1 * max(ax.dataLim.ymax, 0) or 1)
    ax.locator_params(axis="x", nbins=5)
    legend_above(ax)


def plot_excess_map(ax: Axes, check: Check) -> None:
    """Where more than noise was removed: over the picture or a stack's worst slice, or along a signal.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
    check : Check

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> noisy = np.random.default_rng(0).normal(size=(64, 64))
    >>> pca.report.plot_excess_map(Figure().add_subplot(), pca.check(noisy, noisy / 9, sigma=1))
    """
    run, place, label = check.run, worst_place(check), "Excess ÷ noise"
    dimensions = min(2, len(check.block))
    excess, step = _thinned(check.excess_map[place[:-dimensions]])
    if dimensions == 1:
        times, time_label = time_axis(np.arange(len(excess) + 1) * step * check.block[0], run.source.metadata)
        ax.stairs(excess, times, color=RED, fill=True)
        ax.set(xlabel=time_label, ylabel=label, ylim=(0, max(MAP_TOP, 1.05 * excess.max())))
        ax.margins(x=0)
        return
    excerpt, (height, width) = Excerpt.around(run.data, 1, place), run.data.space[-2:]
    whole = excerpt.surroundings(run.data, OVERVIEW_SIDE)
    display = display_for(whole, excerpt, run.source.metadata)
    assert isinstance(display, Picture)
    ax.imshow(
        display.pixels(whole).mean(axis=-1),
        "gray",
        vmin=-120,
        vmax=290,
        extent=(0, width, height, 0),
        interpolation="none",
    )
    bottom, right = np.multiply(excess.shape, check.block[-2:]) * step
    overlay = ax.imshow(
        excess, EXCESS_COLOURS, Normalize(0, MAP_TOP), extent=(0, right, bottom, 0), interpolation="none"
    )
    ax.figure.colorbar(overlay, label=label, extend="max", shrink=0.8)
    ax.set(xlim=(0, width), ylim=(height, 0), xlabel="Column", ylabel="Row")
    ax.grid(visible=False)


def worst_place(check: Check) -> Shape:
    """The index (*batch, *space) of the middle of the worst block, in the slice where the most detail was removed."""
    excess, dimensions = check.excess_map, min(2, len(check.block))
    totals = excess.sum(axis=tuple(range(-dimensions, 0)))
    plane = np.unravel_index(totals.argmax(), totals.shape) if totals.any() else np.array(totals.shape, int) // 2
    block = np.unravel_index(excess[*plane].argmax(), excess.shape[-dimensions:])
    middle = (side * index + side // 2 for side, index in zip(check.block[-dimensions:], block, strict=True))
    return tuple(map(int, (*plane, *middle)))


def _thinned(excess: Array) -> tuple[Array, int]:
    """The greatest value in each run of `step` along every axis, and that step."""
    step = -(-max(excess.shape) // MAP_POINTS)
    for axis, extent in enumerate(excess.shape):
        excess = np.maximum.reduceat(excess, np.arange(0, extent, step), axis)
    return excess, step
