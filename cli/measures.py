"""Extra stages in, and a run's measures out as the lines of a summary."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .terminal import number

if TYPE_CHECKING:
    from pcadenoise import Stage


def allow_modules_from(folder: Path) -> None:
    """Let `module:Class` name a file in `folder`. It is searched last, so it can shadow nothing that is installed."""
    sys.path.append(str(folder.absolute()))


def named_stages(names: Iterable[str]) -> list["Stage"]:
    stages = []
    for name in names:
        from pcadenoise.stages.discovery import load_stage

        if ":" in name:
            allow_modules_from(Path.cwd())
        stages.append(load_stage(name))
    return stages


def defect_lines(defects: Sequence[str]) -> dict[str, str]:
    advice = f"{' and '.join(defects)} seen; denoise --remove {','.join(defects)} repairs that"
    return {"defects": advice} if defects else {}


def summary_lines(measures: Mapping[str, Any]) -> dict[str, Any]:
    """The built-in measures in words, followed by any others under their own names."""
    rest, lines = dict(measures), {}
    for repair in [name for name in rest if f"{name}_changed" in rest and f"{name}_rms" in rest]:
        lines[repair], _, _ = (rest.pop(repair + ending) for ending in ("", "_changed", "_rms"))
    if "noise" in rest:
        lines["noise"] = rest.pop("noise")
        rest.pop("sigma", None)
    if "k" in rest:
        lines["k"] = rest.pop("k")
    if "variance_lost" in rest and "variance_total" in rest:
        lost, total = rest.pop("variance_lost"), rest.pop("variance_total")
        lines["variance kept"] = f"{1 - lost / total if total else 1:.3%} of {number(total)}"
        lines["variance lost"] = f"{number(lost)} (the sum of the discarded eigenvalues)"
    if "projection_error" in rest:
        lines["projection error"] = f"{number(rest.pop('projection_error'))} (measured)"
    if rest.keys() >= {"psnr", "mse", "max_error"}:
        psnr, _, largest = rest.pop("psnr"), rest.pop("mse"), rest.pop("max_error")
        level = "" if psnr is None else f"{psnr:.2f} dB, "
        lines["PSNR"] = f"{level}largest error {number(largest)}" if largest else "exact"
    if "bytes" in rest and "ratio" in rest:
        lines["size"] = f"{rest.pop('bytes'):,} bytes, ratio {rest.pop('ratio'):.1f} to the raw samples"
    return lines | {str(name).replace("_", " "): value for name, value in rest.items()}
