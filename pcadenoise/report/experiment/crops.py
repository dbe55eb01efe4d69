"""The crops of an experiment's page: each method's best result, and what it removed."""

from collections import defaultdict

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.jobs.experiment.cases import Case
from pcadenoise.jobs.experiment.ranking import Standing, best_of_each_method
from pcadenoise.jobs.experiment.runner import Trial
from pcadenoise.jobs.experiment.thinning import THINNING
from pcadenoise.report.display import View, difference, display_for
from pcadenoise.report.traces import Traces

CROP_BYTES = 3_000_000  # for all of them, which with the charts keeps any page under 5 MB
FRAME_BYTES = 3000  # of markup around each view, at most
MOST_METHODS = 12  # for one case

Crop = tuple[str, View, View]  # a short name, the result and its residual


def crops(ranked: dict[str, list[Standing]]) -> dict[Case, list[Crop]]:
    """Those of as many cases as fit. Every noise is shown on one input before any on a second."""
    leaders: dict[Case, list[Trial]] = defaultdict(list)
    turns: dict[Case, int] = {}
    for ranking in ranked.values():
        for standing in best_of_each_method(ranking)[:MOST_METHODS]:
            for turn, trial in enumerate(standing.trials):
                leaders[trial.case].append(trial)
                turns.setdefault(trial.case, turn)
    shown, spent = {}, 0
    for case in sorted(turns, key=turns.__getitem__):
        more = _crops_of(case, leaders[case])
        spent += sum(len(view.content) + FRAME_BYTES for _, *views in more for view in views)
        if spent > CROP_BYTES:
            break
        shown[case] = more
    return shown


def _crops_of(case: Case, trials: list[Trial]) -> list[Crop]:
    display = display_for(case.clean, case.excerpt, case.metadata)
    if isinstance(display, Traces):  # their lanes must hold the noise too
        display = display_for(case.noisy, case.excerpt, case.metadata)
    sigma = np.sqrt(np.mean(difference(case.noisy, case.clean) ** 2, axis=tuple(range(case.clean.ndim - 1))))

    def crop(name: str, label: str, psnr: float | None, result: Array) -> Crop:
        residual = View.of_residual(f"noisy − {name}", display, case.noisy, result, sigma)
        return name, View.of(label if psnr is None else f"{label} · {psnr:.2f} dB", display, result), residual

    judge = "other half" if case.noise == THINNING else "clean"
    return [
        crop("noisy", "noisy", case.figures["noisy_psnr"], case.noisy),
        *(crop(trial.method, trial.variant, trial.measures["psnr"], trial.crop) for trial in trials),
        crop(judge, judge, None, case.clean),
    ]
