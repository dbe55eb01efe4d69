"""The names and units that a file gives its channels and its time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.data import Data
from pcadenoise.io.tabular.packing import unpack


def channel_names(metadata: Mapping[str, Any], channels: Sequence[int]) -> list[str]:
    """The file's names and units for some channels, or else their numbers."""
    names, units = (dict(enumerate(metadata.get(key) or ())) for key in ("channel_names", "units"))
    named = {channel: str(names.get(channel) or f"Channel {channel}") for channel in channels}
    return [f"{name} ({units[at]})" if units.get(at) else name for at, name in named.items()]


def plane_names(source: Data, channels: Sequence[int]) -> list[str]:
    """Names without units, which for a colour picture are those of its colours."""
    is_rgb = "S" in source.axes and source.shape[source.axes.index("S")] - source.alpha == 3
    colours = {"channel_names": ("Red", "Green", "Blue")} if is_rgb else {}
    return channel_names({**colours, **source.metadata, "units": ()}, channels)


def time_axis(samples: Array, metadata: Mapping[str, Any]) -> tuple[Array, str]:
    """Samples' numbers as times, if the file gives a rate or a column of them, and the label of their axis."""
    rate = metadata.get("sample_rate")
    if not rate and (times := _time_column(metadata)) is not None:
        return times[samples.clip(0, len(times) - 1)], str(metadata["passed_through"][0])
    if not rate:
        return samples, "Sample"
    return (1000 * samples / rate, "Time (ms)") if samples[-1] < rate else (samples / rate, "Time (s)")


def _time_column(metadata: Mapping[str, Any]) -> Array | None:
    """The first column that a CSV file of signals passes through, if it holds rising numbers."""
    columns = metadata.get("csv", {}).get("columns", ())
    others = [column for column in columns if "style" not in column]
    if not others or len(columns) - len(others) != len(metadata["channel_names"]):  # its rows may be the channels
        return None
    try:
        times = np.array([cell.replace(",", ".") for cell in unpack(others[0])], float)
    except ValueError:
        return None
    return times if (np.diff(times) > 0).all() else None
