"""Opening .pcaz files as layers that decode only the tiles on show."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, cast

import dask.array as da
import numpy as np

from pcadenoise.core.data import find_channel_axis
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS, LazySamples
from pcadenoise.jobs.decompress import open_compressed

Layer: TypeAlias = tuple[Any, dict[str, Any], str]

OURS = "pcadenoise"  # the entry of a layer's metadata that has its axes, its gaps' marker and its provenance


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[Layer]]:
    return _read_all


def _read_all(paths: str | list[str]) -> list[Layer]:
    return [_read(Path(path)) for path in ([paths] if isinstance(paths, str) else paths)]


def _read(path: Path) -> Layer:
    """Colours make one layer, a few other channels a layer each, and a spectrum's bands a slider."""
    data = open_compressed(path)
    if not {"Y", "X"} <= set(data.axes):
        raise PcaDenoiseError(f"{path.name} holds a signal, and napari shows only pictures and stacks")
    # Left to itself, Dask would decode a sample to learn its type, and the whole file to name it.
    samples = da.from_array(data.samples, cast(LazySamples, data.samples).chunk, name=False, meta=np.ndarray)
    axes, options = data.axes, dict[str, Any](name=path.stem, rgb=False)
    if (channel := find_channel_axis(axes)) is not None:
        letter, axes, count = axes[channel], axes[:channel] + axes[channel + 1 :], data.shape[channel]
        if letter == "S" and count - data.alpha == 3:
            samples, axes, options["rgb"] = da.moveaxis(samples, channel, -1), axes + letter, True
        elif count <= MAX_PICTURE_CHANNELS:
            options["channel_axis"] = channel
        else:
            samples, axes = da.moveaxis(samples, channel, 0), letter + axes
    metadata = {name: data.metadata[name] for name in ("no_data", "provenance") if name in data.metadata}
    return samples, options | {"metadata": {OURS: metadata | {"axes": axes}}}, "image"
