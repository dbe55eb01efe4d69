"""The figures that follow the report's slider, as text for every k."""

import math
from collections.abc import Sequence

import numpy as np

from pcadenoise.core.metrics import psnr
from pcadenoise.core.rank import NEGLIGIBLE
from pcadenoise.jobs.analyse import Analysis
from pcadenoise.report.page import number, percent


def readouts(analysis: Analysis, ranks: Sequence[int]) -> dict[str, list[str]]:
    """For each card's label, its text at each of `ranks`."""
    by_k, total = analysis.by_k(), analysis.run.basis.variance_total
    records = [by_k[k - 1] for k in ranks]

    def variances(key: str) -> list[str]:
        values = (record[key] if record[key] > NEGLIGIBLE * total else 0 for record in records)
        return [number(value) if value < 1e7 else f"{value:.3e}" for value in values]  # no wider than a phone's card

    cards = {
        "Variance kept": [_share(record["variance_kept"]) for record in records],
        "Variance lost": variances("variance_lost"),
        "Measured error": variances("projection_error"),
    }
    if analysis.is_basis_given:
        cards["Error ÷ variance lost"] = [number(record["error_ratio"], 3) for record in records]
    mse = analysis.projection_errors / analysis.run.patches.channels
    cards["PSNR before quantising"] = _decibels(analysis, "psnr", mse.tolist(), ranks)
    if analysis.clean_error:
        cards["PSNR to clean"] = _decibels(analysis, "reference_psnr", analysis.clean_error.total.tolist(), ranks)
    return cards


def remarks(analysis: Analysis) -> dict[int, str]:
    """What else is known at the steps: the SSIM, and what `compress -k` gives."""
    found = {}
    for step in analysis.steps:
        ssim, rate = step.measures["ssim"], analysis.quantised.get(step.k)
        parts = [] if ssim is None else [f"SSIM {ssim:.3f}."]
        if rate:
            quality = "exact" if rate.psnr is None else f"{rate.psnr:.2f} dB"
            parts.append(f"After quantising, by compress -k {step.k}: {quality}, in {rate.bytes:,} bytes.")
        found[step.k] = " ".join(parts)
    return found


def component_captions(analysis: Analysis, numbers: Sequence[int]) -> list[str]:
    """Each component's eigenvalue, and how it stands to the threshold."""
    captions, total, thresholds = [], analysis.run.basis.variance_total or 1, analysis.thresholds
    for place in np.array(numbers, int) - 1:
        eigenvalue, threshold = analysis.eigenvalues[place], thresholds[place]
        words = f"Eigenvalue {number(eigenvalue)}, {number(100 * eigenvalue / total, 2)}% of the variance"
        verdict = "above the threshold" if eigenvalue > threshold else "mostly noise, below the threshold"
        captions.append(f"{words}: {verdict} of {number(threshold, 3)}." if analysis.noise_floor else f"{words}.")
    return captions


def _share(kept: float) -> str:
    """With as many decimals as keep it from rounding to 100%."""
    return "100%" if 1 - kept < NEGLIGIBLE else percent(kept, max(2, math.ceil(-math.log10(1 - kept)) - 1))


def _decibels(analysis: Analysis, key: str, mse: list[float], ranks: Sequence[int]) -> list[str]:
    """Measured at the steps. Between them it follows from the patches' `mse`, and is marked as approximate.

    The final samples differ a little from the patches, being rounded and clipped, so the gap is interpolated.
    """
    projected = [psnr(each, analysis.run.summary.peak) for each in mse]
    measured = {step.k: step.measures[key] for step in analysis.steps}
    gaps = {k: level - own for k, level in measured.items() if level and (own := projected[k - 1])}
    first_exact = min((k for k, level in measured.items() if level is None), default=math.inf)
    texts = []
    for k in ranks:
        level = measured.get(k, projected[k - 1])
        if level is None or (k not in measured and k > first_exact):
            texts.append("exact")
        elif k in measured:
            texts.append(f"{level:.2f} dB")
        else:
            texts.append(f"≈ {level + np.interp(k, [*gaps] or [k], [*gaps.values()] or [0]):.1f} dB")
    return texts
