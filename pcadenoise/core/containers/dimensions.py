"""xarray's DataArray, whose dimension names give the axes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.columns import holds_codes
from pcadenoise.core.containers.values import packed, unpacked
from pcadenoise.core.data import ChannelAxis, Data, as_data
from pcadenoise.core.dimensions import axes_from_names
from pcadenoise.core.errors import PcaDenoiseError

PROBED = 128  # samples along each axis, which show whether a variable holds codes
FILL_ATTRIBUTES = ("_FillValue", "missing_value", "nodata")  # as left on an array that was opened without masking


def unwrap(value: Any, channel_axis: ChannelAxis) -> Data:
    if hasattr(value, "data_vars"):
        raise PcaDenoiseError(f"a Dataset holds several arrays; choose one of {', '.join(map(str, value.data_vars))}")
    record = as_data(value.data, channel_axis)
    axes = axes_from_names([str(name) for name in value.dims]) if channel_axis == "auto" else None
    markers = [np.ravel(value.attrs[name])[0].item() for name in FILL_ATTRIBUTES if name in value.attrs]
    return record.replace(axes=axes or record.axes, metadata={"no_data": markers[0]} if markers else {})


def map_variables(function: Callable[[Any], Any], dataset: Any) -> Any:
    """A Dataset with `function` applied to each variable of measurements. Flags, codes and bounds stay as they are."""
    bounds = {coordinate.attrs.get("bounds") for coordinate in dataset.coords.values()}
    chosen = {name: each for name, each in dataset.data_vars.items() if name not in bounds and _is_measured(each)}
    return dataset.assign({name: function(variable) for name, variable in chosen.items()})


def _is_measured(variable: Any) -> bool:
    if variable.dtype.kind not in "iuf" or not variable.size > 1 or "flag_meanings" in variable.attrs:
        return False
    return not holds_codes(np.ravel(variable[(slice(PROBED),) * variable.ndim]))


def wrap(given: Any, samples: Any, source: Data) -> Any:
    result = given.copy(data=samples)
    if samples.dtype != given.dtype:  # saved with the old packing, it would be rounded again
        result.encoding.pop("dtype", None)
    return result


def pack(given: Any, source: Data) -> dict[str, Any]:
    coordinates = {name: (each.dims, each.to_numpy(), each.attrs) for name, each in given.coords.items()}
    return {"labels": packed({"dims": given.dims, "coords": coordinates, "name": given.name, "attrs": given.attrs})}


def unpack(labels: dict[str, Any], samples: Array, record: Data) -> Any:
    import xarray

    return xarray.DataArray(samples, **unpacked(labels["labels"]))
