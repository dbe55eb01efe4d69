"""Masked arrays, NumPy's and Dask's. The masked samples become gaps."""

from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array, comes_from
from pcadenoise.core.data import ChannelAxis, Data, name_axes
from pcadenoise.core.samples import find_gaps


def unwrap(value: Any, channel_axis: ChannelAxis) -> Data:
    axes = name_axes(value.shape, channel_axis)
    if not comes_from("dask", value) and not np.ma.is_masked(value):
        return Data(np.asarray(value), axes)
    if value.dtype.kind == "f":
        return Data(_tools(value).filled(value, np.nan), axes)
    # A wider type has a value to spare. One of 64 bits gives up its end, which float64 could not tell apart anyway.
    dtype = value.dtype if value.dtype.itemsize == 8 else np.dtype(f"i{2 * value.dtype.itemsize}")
    marker = 2**63 if dtype.kind == "u" else np.iinfo(dtype).min
    return Data(_tools(value).filled(value.astype(dtype), marker), axes, {"no_data": marker})


def wrap(given: Any, samples: Any, source: Data) -> Any:
    tools = _tools(given)
    mask = tools.getmaskarray(given)
    samples = np.where(mask, tools.getdata(given), samples)
    if samples.dtype.kind != "f":
        samples = _narrowed(samples, given.dtype)
    fill_value = getattr(given, "fill_value", None) if samples.dtype == given.dtype else None
    return tools.masked_array(samples, mask.copy(), fill_value=fill_value)


def pack(given: Any, source: Data) -> dict[str, Any]:
    return {"dtype": given.dtype.str}


def unpack(labels: dict[str, Any], samples: Array, record: Data) -> Any:
    mask = np.isnan(samples) if samples.dtype.kind == "f" else find_gaps(samples, record.no_data)
    return np.ma.masked_array(_narrowed(samples, np.dtype(labels["dtype"])), mask)


def _narrowed(samples: Any, dtype: np.dtype[Any]) -> Any:
    if dtype.kind in "iu" and dtype.itemsize < samples.dtype.itemsize:
        samples = samples.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return samples.astype(dtype)


def _tools(value: Any) -> Any:
    if not comes_from("dask", value):
        return np.ma
    import dask.array

    return dask.array.ma
