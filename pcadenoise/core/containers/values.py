"""Labels as JSON values and bytes, with no pickle: arrays of any dtype, and attributes."""

import datetime
from collections.abc import Mapping
from typing import Any

import numpy as np

from pcadenoise.core.errors import PcaDenoiseError

TIMES: dict[str, Any] = {"datetime": datetime.datetime, "date": datetime.date, "time": datetime.time}
PLAIN_KINDS = "biufcmMSU"  # NumPy's dtypes whose bytes are their values


def packed(value: Any) -> Any:
    """`value` as JSON. Whatever JSON would blur is a one-entry object whose key names the type."""
    if isinstance(value, np.ndarray) and value.dtype.kind in PLAIN_KINDS:
        return {"array": [value.dtype.str, value.shape, value.tobytes()]}
    if isinstance(value, np.ndarray):
        return {"objects": [value.shape, [packed(each) for each in value.flat]]}
    if isinstance(value, np.generic):
        return {"scalar": packed(np.asarray(value))}
    if isinstance(value, Mapping):
        return {"mapping": [[packed(key), packed(each)] for key, each in value.items()]}
    if isinstance(value, list | tuple):
        return {"list" if isinstance(value, list) else "tuple": [packed(each) for each in value]}
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    for name, kind in TIMES.items():
        if isinstance(value, kind):
            return {name: value.isoformat()}
    if value is None or isinstance(value, str | bytes | int | float):
        return value
    raise PcaDenoiseError(f"labels of type {type(value).__name__} cannot be stored; convert them to text or numbers")


def unpacked(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "array":
        dtype, shape, raw = content
        return np.frombuffer(raw, dtype).reshape(shape).copy()
    if kind == "objects":
        return np.fromiter(map(unpacked, content[1]), object, len(content[1])).reshape(content[0])
    if kind == "scalar":
        return unpacked(content)[()]
    if kind == "mapping":
        return {unpacked(key): unpacked(each) for key, each in content}
    if kind in ("list", "tuple"):
        return (list if kind == "list" else tuple)(map(unpacked, content))
    return TIMES[kind].fromisoformat(content)
