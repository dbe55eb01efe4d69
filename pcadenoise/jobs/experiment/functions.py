"""A user's plain function as an experiment's method."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.pipeline import Run, Stage


@dataclass(frozen=True)
class Function(Stage):
    """Call `function(noisy, **options)` once, with an array of the input's shape, and take what it returns."""

    function: Callable[..., Any]
    options: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, run: Run) -> Run:
        noisy = np.asarray(run.record(run.data).samples)  # a new array, which the function may write to
        try:
            returned = np.asarray(self.function(noisy, **self.options))
        except Exception as error:  # one broken method must not stop the others
            raise PcaDenoiseError(f"it raised {type(error).__name__}: {error}") from error
        if returned.shape != noisy.shape:
            raise PcaDenoiseError(f"it must return an array of the shape {noisy.shape}, not {returned.shape}")
        result = Run.of(run.source.replace(samples=returned)).data
        if result.summary.gaps > run.summary.gaps:  # no measure counts gaps, so they would pass for perfect
            raise PcaDenoiseError("it returned NaN or infinite values where the input has none")
        return run.replace(result=result)


def find_function(name: str) -> Callable[..., Any] | None:
    """The function that `module:function` names. None for anything else, which is then looked up as a stage."""
    try:
        found = pkgutil.resolve_name(name) if ":" in name else None
    except Exception:  # the look-up as a stage says why
        return None
    return found if callable(found) and not inspect.isclass(found) else None


def name_of(function: Callable[..., Any]) -> str:
    """Its own name or, for a partial, that of the function inside."""
    return getattr(getattr(function, "func", function), "__name__", type(function).__name__).strip("<>")
