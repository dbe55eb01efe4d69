"""The fields of a noise model as JSON, and the checks that they must pass on the way back."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np

from pcadenoise.noise import network
from pcadenoise.noise.local import Survey
from pcadenoise.noise.means import Shift, shift_tables

KINDS = ("pcadenoise noise model 1", "pcadenoise noise model 2")
ARRAYS = ("brightness", "levels", "sigmas", "mixing", "spectrum", "balance")
Fields = dict[str, Any]


def write_models(path: Path, models: list[Fields]) -> None:
    """Write one model, or one for each channel."""
    first, *others = (
        {name: _plain(fields[name]) for name in (*ARRAYS, "peak", "shift", "survey")} for fields in models
    )
    document = {"kind": KINDS[-1], "network": network.checksum(), **({"parts": [first, *others]} if others else first)}
    path.write_text(json.dumps(document) + "\n", encoding="utf-8")


def read_models(path: Path) -> list[Fields]:
    """The fields of each model in a file of any version."""
    document = json.loads(path.read_bytes())
    if document.pop("kind", None) not in KINDS:
        raise ValueError("it is of another kind or version")
    document.pop("unevenness", None)  # version 1's allowance for noise that varies with place
    # A survey means something only to the weights that made it. Without it, the typical noise serves everywhere.
    is_current = document.pop("network", None) == network.checksum()
    models = [_parsed(fields, is_current) for fields in document.get("parts", [document])]
    if len(models) != 1 and {len(fields["sigmas"]) for fields in models} != {1}:
        raise ValueError("its parts are not single channels")
    return models


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return np.asarray(value).tolist()


def _parsed(fields: Fields, with_survey: bool) -> Fields:
    peak, shift, survey = float(fields.pop("peak")), fields.pop("shift", None), fields.pop("survey", None)
    parsed: Fields = {name: np.array(values, float) for name, values in fields.items() if values is not None}
    _check_arrays(**parsed)
    if shift:
        parsed["shift"] = Shift(shift["cause"], float(shift["black"]), float(shift["white"]))
        if shift["cause"] not in shift_tables() or not -np.inf < shift["black"] < shift["white"] < np.inf:
            raise ValueError("its shift is of no known kind")
    if survey and with_survey:
        arrays = {name: np.array(values, float) for name, values in survey.items() if isinstance(values, list)}
        parsed["survey"] = Survey(**survey | arrays)
        trial = parsed["survey"].noise_in(np.full((16, 16, len(parsed["sigmas"])), parsed["brightness"][0]), 16)
        if not np.isfinite(trial[0]).all():
            raise ValueError("its survey gives no noise")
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
