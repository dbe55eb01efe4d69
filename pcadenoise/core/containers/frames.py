"""pandas' DataFrame and Series: signals, whose index and whose columns of text, times and codes pass through."""

from typing import Any

import numpy as np
import pandas as pd

from pcadenoise.core.arrays import Array
from pcadenoise.core.columns import is_whole, measured_columns, spectrum_columns
from pcadenoise.core.containers.values import packed, unpacked
from pcadenoise.core.data import ChannelAxis, Data, name_axes
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.samples import cast_like

EXACT_IN_FLOAT = 2**53


def unwrap(value: Any, channel_axis: ChannelAxis) -> Data:
    frame = _as_frame(value)
    columns = {place: _numbers(frame.iloc[:, place]) for place, dtype in enumerate(frame.dtypes) if dtype.kind in "iuf"}
    if len({column.dtype for column in columns.values()}) > 1:  # they will be floats, which wide integers do not fit
        columns = {place: column for place, column in columns.items() if _fits_float(column)}
    if not columns:
        raise PcaDenoiseError("the table has no column of numbers")
    headings = [str(name) for name in frame.columns]
    spectra = spectrum_columns(headings, columns)
    places = spectra or measured_columns(headings, columns)
    samples = np.stack([columns[place] for place in places], axis=1)
    axes = ("CT" if spectra else "TC") if channel_axis == "auto" else name_axes(samples.shape, channel_axis)
    names = {"channel_names": [headings[place] for place in places]} if axes == "TC" and value.ndim == 2 else {}
    return Data(samples, axes, {"places": places, **names})


def wrap(given: Any, samples: Array, source: Data) -> Any:
    frame, measured = _as_frame(given), dict(zip(source.metadata["places"], samples.T, strict=True))
    columns = [frame.iloc[:, place].array for place in range(frame.shape[1])]
    for place, values in measured.items():
        columns[place] = _like(values, frame.iloc[:, place]) if samples.dtype == source.dtype else values
    result = _assembled(columns, frame.index, frame.columns, given.attrs)
    return result if given.ndim == 2 else result.iloc[:, 0].rename(given.name)


def pack(given: Any, source: Data) -> dict[str, Any]:
    frame, places = _as_frame(given), set(source.metadata["places"])
    columns = [
        {"dtype": str(dtype)} if place in places else _packed_column(frame.iloc[:, place].array)
        for place, dtype in enumerate(frame.dtypes)
    ]
    labels = {"columns": columns, "index": _packed_index(frame.index), "headings": _packed_index(frame.columns)}
    return labels | {"attrs": packed(given.attrs), "series": packed([given.name] if given.ndim == 1 else [])}


def unpack(labels: dict[str, Any], samples: Array, record: Data) -> Any:
    measured = dict(zip(record.metadata["places"], samples.T, strict=True))
    columns = [
        _decoded(measured[place], column["dtype"]) if place in measured else _unpacked_column(column)
        for place, column in enumerate(labels["columns"])
    ]
    index, headings = _unpacked_index(labels["index"]), _unpacked_index(labels["headings"])
    frame, names = _assembled(columns, index, headings, unpacked(labels["attrs"])), unpacked(labels["series"])
    return frame.iloc[:, 0].rename(names[0]) if names else frame


def _as_frame(value: Any) -> Any:
    return value if value.ndim == 2 else value.to_frame("")


def _numbers(column: Any) -> Array:
    return column.to_numpy(float, na_value=np.nan) if column.hasnans else np.asarray(column)


def _fits_float(column: Array) -> bool:
    return column.dtype.kind == "f" or max(int(column.max(initial=0)), -int(column.min(initial=0))) < EXACT_IN_FLOAT


def _like(values: Array, column: Any) -> Any:
    """Denoised values in a column's own dtype."""
    if column.dtype.kind != "f" and values.dtype.kind == "f":
        original, gaps = np.asarray(column.fillna(0)), np.isnan(values)
        whole = cast_like(values[:, None], original[:, None], keep_means=True)[:, 0]
        return pd.Series(whole, dtype=column.dtype).mask(gaps).array
    return (
        pd.array(values).astype(column.dtype) if not isinstance(column.dtype, np.dtype) else values.astype(column.dtype)
    )


def _decoded(values: Array, dtype: str) -> Any:
    """Lossy values of an integer column that stood among floats stay floats: rounding could break an error bound."""
    stays = pd.api.types.pandas_dtype(dtype).kind != "f" and not is_whole(values)
    return values if stays else pd.Series(values).astype(dtype).array


def _assembled(columns: list[Any], index: Any, headings: Any, attrs: dict[Any, Any]) -> Any:
    # By place, since headings may repeat; and as Series, so that no dtype is inferred anew.
    series = {place: pd.Series(column, dtype=_dtype(column)) for place, column in enumerate(columns)}
    frame = pd.DataFrame(series).set_axis(index, axis=0).set_axis(headings, axis=1)
    frame.attrs = dict(attrs)
    return frame


def _dtype(column: Any) -> Any:
    return (
        column.dtype.numpy_dtype
        if isinstance(column, pd.arrays.NumpyExtensionArray) and not isinstance(column.dtype, pd.StringDtype)
        else column.dtype
    )


def _packed_column(column: Any) -> dict[str, Any]:
    dtype = _dtype(column)
    if isinstance(dtype, pd.CategoricalDtype):
        return {"codes": packed(column.codes), "categories": _packed_index(dtype.categories), "ordered": dtype.ordered}
    if isinstance(dtype, pd.DatetimeTZDtype):
        return {"values": packed(np.asarray(column.tz_convert(None))), "zone": str(dtype.tz)}
    values = np.asarray(
        column.astype(str) if isinstance(dtype, pd.PeriodDtype) else column,
        None if isinstance(dtype, np.dtype) else object,
    )
    return {"values": packed(values), "dtype": str(dtype)}


def _unpacked_column(column: dict[str, Any]) -> Any:
    if "codes" in column:
        categories = _unpacked_index(column["categories"])
        return pd.Categorical.from_codes(unpacked(column["codes"]), categories, column["ordered"])
    values = unpacked(column["values"])
    if "zone" in column:
        return pd.DatetimeIndex(values, tz="UTC").tz_convert(column["zone"]).array
    return pd.Series(values, dtype=column["dtype"]).array


def _packed_index(index: Any) -> dict[str, Any]:
    names = {"names": packed(list(index.names))}
    if isinstance(index, pd.RangeIndex):
        return names | {"range": [index.start, index.stop, index.step]}
    levels = [_packed_column(index.get_level_values(level).array) for level in range(index.nlevels)]
    return names | {"levels": levels, "step": index.freqstr if isinstance(index, pd.DatetimeIndex) else None}


def _unpacked_index(index: dict[str, Any]) -> Any:
    names = unpacked(index["names"])
    if "range" in index:
        return pd.RangeIndex(*index["range"], name=names[0])
    levels = [pd.Index(column, _dtype(column)) for column in map(_unpacked_column, index["levels"])]
    if len(levels) > 1:
        return pd.MultiIndex.from_arrays(levels, names=names)
    return (pd.DatetimeIndex(levels[0], freq=index["step"]) if index["step"] else levels[0]).rename(names[0])
