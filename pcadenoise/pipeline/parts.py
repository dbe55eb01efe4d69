"""The built-in parts and measures of a run: what each is made from, and which stage provides it."""

from collections.abc import Set

# A part stands after those that it is made from.
PARTS_MADE_FROM = {
    "noise": {"data"},
    "grid": {"data"},
    "whole_patches": {"grid"},
    "scaling": {"grid"},
    "patches": {"grid"},
    "basis": {"patches"},
    "k": {"basis"},
    "scores": {"k"},
    "quantised": {"scores"},
    "encoded": {"data", "scores"},
    "result": {"data", "scores"},
}
MEASURES_MADE_FROM = {
    "variance_total": {"basis"},
    **{name: {"k"} for name in ("k", "variance_lost")},
    "projection_error": {"scores"},
    **{name: {"encoded"} for name in ("bytes", "ratio")},
    **{name: {"result", "reference"} for name in ("mse", "psnr", "max_error", "ssim")},
}
PROVIDERS = {
    "noise": "estimate-noise",
    "grid": "patches",
    "patches": "patches",
    "basis": "fit",
    "encoded": "encode",
    "result": "reconstruct",
}


def outdated_by(changed: Set[str]) -> tuple[set[str], set[str]]:
    """The parts and the measures that no longer hold once the parts named in `changed` have new values."""
    parts = set(changed)
    for part, sources in PARTS_MADE_FROM.items():
        if sources & parts:
            parts.add(part)
    return parts, {measure for measure, sources in MEASURES_MADE_FROM.items() if sources & parts}
