"""Arrays that carry labels or a mask: they are unwrapped at the door, and the result is wrapped as they were.

Each kind has a module with the same four functions: `unwrap`, `wrap`, `pack` (its labels as JSON values and bytes)
and `unpack`. pandas and xarray are imported only once one of their objects is met.
"""

import importlib
from types import ModuleType
from typing import Any

import numpy as np

from pcadenoise.core.arrays import comes_from
from pcadenoise.core.data import ChannelAxis, Data
from pcadenoise.core.errors import PcaDenoiseError

KINDS = {"pandas": "frames", "xarray": "dimensions", "masked": "masked"}
METADATA_KEY = "container"


def unwrapped(value: Any, channel_axis: ChannelAxis) -> Data | None:
    """The record of a DataFrame, Series, DataArray or masked array; None for anything else."""
    kind = _kind_of(value)
    return _module(kind).unwrap(value, channel_axis) if kind else None


def wrapped(given: Any, samples: Any, source: Data) -> Any:
    """`samples`, which are shaped like those of `source`, in the form of `given`, which that was unwrapped from."""
    kind = _kind_of(given)
    return _module(kind).wrap(given, samples, source) if kind else samples


def stored_form(given: Any, source: Data) -> Data:
    """`source` with the labels of `given` in its metadata, for a compressed file."""
    kind = _kind_of(given)
    if not kind:
        return source
    labels = {"kind": kind, **_module(kind).pack(given, source)}
    return source.replace(metadata={**source.metadata, METADATA_KEY: labels})


def restored(record: Data) -> Any:
    """The samples of a decoded record, in the form that `stored_form` noted, if any."""
    labels, samples = record.metadata.get(METADATA_KEY), np.asarray(record.samples)
    if labels is None:
        return samples
    try:
        return _module(labels["kind"]).unpack(labels, samples, record)
    except ImportError as error:
        raise PcaDenoiseError(
            f"this file holds labelled data: install {error.name}, or take its samples with open_compressed"
        ) from None
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise PcaDenoiseError(f"the file's labels are damaged: {error}") from None


def _kind_of(value: Any) -> str | None:
    if isinstance(value, np.ma.MaskedArray) or isinstance(getattr(value, "_meta", None), np.ma.MaskedArray):
        return "masked"
    if comes_from("pandas", value) and hasattr(value, "iloc"):
        return "pandas"
    return "xarray" if comes_from("xarray", value) else None


def _module(kind: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{KINDS[kind]}")
