"""Stages that repair an instrument's defects. Each sets the result, from which later stages carry on."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.errors import OptionError, check_number
from pcadenoise.core.samples import find_gaps
from pcadenoise.core.tiles import Tiled
from pcadenoise.pipeline import Run, Stage
from pcadenoise.repairs.blocks import transposed
from pcadenoise.repairs.clicks import widest_run, without_clicks
from pcadenoise.repairs.drift import find_valley, without_drift
from pcadenoise.repairs.hum import without_hum
from pcadenoise.repairs.mains import find_mains
from pcadenoise.repairs.pixels import without_bad_pixels
from pcadenoise.repairs.stripes import without_stripes
from pcadenoise.repairs.survey import picture_defects, signal_defects

ONLY_SIGNALS = "not sought, since only signals have it"
THUMBNAIL = 128**2  # pixels


@dataclass(frozen=True)
class RemoveSpikes(Stage):
    """Replace hot and dead pixels, cosmic rays and clicks by what their neighbours predict.

    Measures `spikes`, a sentence; `spikes_changed`, a count of samples; and `spikes_rms`, the change in those.

    Examples
    --------
    >>> picture = np.random.default_rng(0).poisson(20, (64, 64))
    >>> picture[10, 20] = 4095
    >>> pca.Pipeline([pca.stages.RemoveSpikes()]).run(picture).measures["spikes_changed"]
    1
    """

    def __call__(self, run: Run) -> Run:
        run = run.continued()
        if run.layout.kind == "signal":
            repaired = without_clicks(run.visible, widest_run(_sample_rate(run)), _holds_spectra(run))
        else:
            repaired = _from_frames(run, without_bad_pixels(_as_frames(run)))
        return _finished(run, "spikes", repaired, "replaced", keep_means=False)


@dataclass(frozen=True)
class RemoveStripes(Stage):
    """Level the rows and columns of pictures, stacks and cubes that are offset, or have another gain.

    Measures `stripes`, a sentence; `stripes_changed`, a count of samples; and `stripes_rms`, the change in those.

    Examples
    --------
    >>> picture = np.random.default_rng(0).normal(size=(64, 64))
    >>> picture[:, 20] += 10
    >>> pca.Pipeline([pca.stages.RemoveStripes()]).run(picture).measures["stripes_changed"]
    64
    """

    def __call__(self, run: Run) -> Run:
        run = run.continued()
        if run.layout.kind == "signal":
            return _unchanged(run, "stripes", "not sought, since a signal has none")
        repaired, found = without_stripes(_as_frames(run))
        what = f"levelled the {' and '.join(found)} in"
        return _finished(run, "stripes", _from_frames(run, repaired) if found else None, what)


@dataclass(frozen=True)
class RemoveHum(Stage):
    """Subtract mains hum and its harmonics from a signal, following their amplitude and phase.

    Measures `hum`, a sentence; `hum_changed`, a count of samples; and `hum_rms`, the change in those.

    Parameters
    ----------
    frequency : float, optional
        The fundamental in Hz or, if the data have no sample rate, in cycles a sample. By default it is 50 or 60 Hz
        or, without a rate, the clearest steady line in the spectrum.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=5000)
    >>> run = pca.Pipeline([pca.stages.RemoveHum()]).run(noise + 3 * np.sin(0.2 * np.pi * np.arange(5000)))
    >>> bool(np.std(run.output() - noise) < 0.1)
    True
    """

    frequency: float | None = None

    def __post_init__(self) -> None:
        _check_frequency(self.frequency)

    def __call__(self, run: Run) -> Run:
        run, rate = run.continued(), _sample_rate(run)
        if run.layout.kind != "signal":
            return _unchanged(run, "hum", ONLY_SIGNALS)
        repaired, lines = run.visible, []
        for hum in find_mains(run.visible, rate, _checked_against(rate, self.frequency)):
            more = len(hum.harmonics) - (1 in hum.harmonics)
            lines.append(_in_words(hum.frequency, rate) + f" with {more} harmonic{'s' * (more > 1)}" * (more > 0))
            repaired = without_hum(repaired, hum)
        return _finished(run, "hum", repaired if lines else None, f"subtracted {' and '.join(lines)} from")


@dataclass(frozen=True)
class RemoveDrift(Stage):
    """Flatten the baseline of a signal or a spectrum, keeping its mean level and the peaks on it.

    Measures `drift`, a sentence; `drift_changed`, a count of samples; and `drift_rms`, the change in those.

    Parameters
    ----------
    frequency : float, optional
        What is slower than this is drift: in Hz or, if the data have no sample rate, in cycles a sample. By default
        it is where the spectrum is weakest below the signal.

    Examples
    --------
    >>> wave = np.sin(np.arange(4000) / 5)
    >>> run = pca.Pipeline([pca.stages.RemoveDrift()]).run(wave + np.linspace(-5, 5, 4000))
    >>> bool(np.std(run.output() - wave) < 0.1)
    True
    """

    frequency: float | None = None

    def __post_init__(self) -> None:
        _check_frequency(self.frequency)

    def __call__(self, run: Run) -> Run:
        run, rate = run.continued(), _sample_rate(run)
        if run.layout.kind != "signal":
            return _unchanged(run, "drift", ONLY_SIGNALS)
        if given := _checked_against(rate, self.frequency):
            frequency = given / (rate or 1)
        elif valley := find_valley(run.visible, rate):
            frequency = valley.frequency
        else:
            return _unchanged(run, "drift")
        what = f"subtracted a baseline below {_in_words(frequency, rate)} from"
        return _finished(run, "drift", without_drift(run.visible, frequency, _holds_spectra(run)), what)


# In the order in which they run. Stripes and hum are measured robustly, and spikes show best once they are gone.
REPAIRS: dict[str, type[Stage]] = {
    "stripes": RemoveStripes,
    "hum": RemoveHum,
    "spikes": RemoveSpikes,
    "drift": RemoveDrift,
}


def repair_stages(names: str | Iterable[str] | None) -> list[Stage]:
    """The stages for `remove=`: names, singly or with commas between them, in any order."""
    entries = [names] if isinstance(names, str) else names or []
    wanted = {part.strip().lower() for entry in entries for part in str(entry).split(",")} - {""}
    if unknown := sorted(wanted - REPAIRS.keys()):
        raise OptionError(f"there is no repair {unknown[0]!r}; choose from spikes, stripes, hum and drift")
    return [stage() for name, stage in REPAIRS.items() if name in wanted]


def seen_defects(run: Run, *, skip_thumbnails: bool = False) -> list[str]:
    """The names of the repairs that `run.data` clearly need, judged on a small sample."""
    if run.layout.kind == "signal":
        return signal_defects(run.data, _sample_rate(run), _holds_spectra(run))
    if skip_thumbnails and run.data.dtype == np.uint8 and np.prod(run.data.space) < THUMBNAIL:
        return []
    return picture_defects(transposed(run.data, _frame_order(run)))


def _finished(run: Run, name: str, repaired: Tiled | None, what: str, keep_means: bool = True) -> Run:
    """The run with the repaired floats as its result, and the measures of what that changed."""
    if repaired is None:
        return _unchanged(run, name)
    result = run.with_result(repaired, keep_means=keep_means).result.persist().retiled(run.data.tile)
    changed, length = run.data.reduce(partial(_change, run.data.no_data), _merged_changes, result)
    if not changed:
        return _unchanged(run, name)
    share, rms = changed / np.prod(run.data.shape, dtype=float), length / changed**0.5
    what = f"{what} {changed:,} sample{'s' * (changed > 1)} ({100 * share:.3g}%), by {rms:.4g} rms"
    return run.replace(result=result).measured(**{name: what, f"{name}_changed": changed, f"{name}_rms": rms})


def _unchanged(run: Run, name: str, why: str = "none found") -> Run:
    return run.replace(result=run.data).measured(**{name: why, f"{name}_changed": 0, f"{name}_rms": 0.0})


def _change(no_data: float | None, before: Array, after: Array) -> tuple[int, float]:
    """How many samples differ, and the length of the vector of their differences."""
    from scipy.linalg import norm

    differs = (before != after) & ~find_gaps(before, no_data)
    return int(np.count_nonzero(differs)), float(norm(before[differs].astype(float) - after[differs]))


def _merged_changes(first: tuple[int, float], second: tuple[int, float]) -> tuple[int, float]:
    return first[0] + second[0], float(np.hypot(first[1], second[1]))


def _frame_order(run: Run) -> Shape:
    """The axes of space, with the picture's rows and columns last."""
    letters = [run.source.axes[axis] for axis in run.layout.space_axes]
    return tuple(sorted(range(len(letters)), key=lambda axis: letters[axis] in "YX"))


def _as_frames(run: Run) -> Tiled:
    return transposed(run.visible, _frame_order(run))


def _from_frames(run: Run, frames: Tiled) -> Tiled:
    return transposed(frames, tuple(np.argsort(_frame_order(run)).tolist()))


def _sample_rate(run: Run) -> float | None:
    rate: Any = run.source.metadata.get("sample_rate")
    return float(rate) if isinstance(rate, int | float) and rate > 0 else None


def _holds_spectra(run: Run) -> bool:
    """Whether each row is a spectrum. Recordings are stored so too, but they have a rate."""
    return run.layout.channel_axis == 0 and _sample_rate(run) is None


def _in_words(frequency: float, rate: float | None) -> str:
    return f"{frequency * rate:.4g} Hz" if rate else f"{frequency:.4g} cycles a sample"


def _check_frequency(frequency: float | None) -> None:
    if frequency is not None:
        check_number("the frequency", frequency, least=1e-12)


def _checked_against(rate: float | None, frequency: float | None) -> float | None:
    if frequency and not rate and frequency > 0.5:
        raise OptionError(f"the data have no sample rate, so give the frequency over that rate, not {frequency:g}")
    return frequency
