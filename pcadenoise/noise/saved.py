"""The fields of a noise model as JSON, and the checks that they must pass on the way back."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from pcadenoise.noise.means import Shift, shift_tables

KINDS = ("pcadenoise noise model 1", "pcadenoise noise model 2")
ARRAYS = ("brightness", "levels", "sigmas", "mixing", "spectrum", "balance")
Fields = dict[str, Any]


def write_models(path: Path, models: list[Fields]) -> None:
    """Write one model, or one for each channel."""
    parts = [
        {name: np.asarray(fields[name]).tolist() for name in (*ARRAYS, "peak")}
        | {"shift": fields["shift"] and vars(fields["shift"])}
        for fields in models
    ]
    document = {"kind": KINDS[-1], **(parts[0] if len(parts) == 1 else {"parts": parts})}
    path.write_text(json.dumps(document) + "\n", encoding="utf-8")


def read_models(path: Path) -> list[Fields]:
    """The fields of each model in a file of any version."""
    document = json.loads(path.read_bytes())
    if document.pop("kind", None) not in KINDS:
        raise ValueError("it is of another kind or version")
    document.pop("unevenness", None)  # version 1's allowance for noise that varies with place
    models = [_parsed(fields) for fields in document.get("parts", [document])]
    if len(models) != 1 and {len(fields["sigmas"]) for fields in models} != {1}:
        raise ValueError("its parts are not single channels")
    return models


def _parsed(fields: Fields) -> Fields:
    peak, shift = float(fields.pop("peak")), fields.pop("shift", None)
    parsed: Fields = {name: np.array(values, float) for name, values in fields.items() if values is not None}
    _check_arrays(**parsed)
    if shift:
        parsed["shift"] = Shift(shift["cause"], float(shift["black"]), float(shift["white"]))
        if shift["cause"] not in shift_tables() or not -np.inf < shift["black"] < shift["white"] < np.inf:
            raise ValueError("its shift is of no known kind")
    return parsed | {"peak": peak}


def _check_arrays(
    brightness: Any, levels: Any, sigmas: Any, mixing: Any = None, spectrum: Any = None, balance: Any = None
) -> None:
    count = len(sigmas)
    parts = [part for part in (brightness, levels, sigmas, mixing, spectrum, balance) if part is not None]
    if not (
        all(part.size and np.isfinite(part).all() and part.shape[-1] == count for part in parts)
        and sigmas.ndim == 1
        and brightness.shape == levels.shape == (len(levels), count)
        and (np.diff(brightness, axis=0) > 0).all()
        and (sigmas >= 0).all()
        and (levels[:, sigmas > 0] > 0).all()
        and (mixing is None or (mixing.shape == (count, count) and np.linalg.matrix_rank(mixing) == count))
        and (spectrum is None or (2 <= spectrum.ndim <= 4 and (spectrum > 0).all()))
        and (balance is None or (balance.shape == np.shape(spectrum) and np.abs(balance).max() <= 1))
    ):
        raise ValueError("its parts do not fit together")
