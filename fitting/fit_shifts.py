"""Fit how far clipping and a tone curve shift the mean, and write pcadenoise/noise/shifts.npz.

    python fitting/fit_shifts.py DATA

The tone curve's table comes from the real phone pairs, and clipping's from simulated white noise.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from pictures import Scenes, load_phones, load_photos
from simulators import Pictures, simulate

import pcadenoise as pca
from pcadenoise.noise import means

SIMULATED = 60
SMOOTHNESS = 3e-4  # holds the table together at distances that few samples have


def equations(cause: str, clean: np.ndarray, noisy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some samples' errors, and what each entry of the table would take from them, over the picture's own error."""
    noisy, model = noisy.astype(float), replace(pca.estimate_noise(noisy), shift=None)
    shift = means.Shift.of(cause, noisy, np.array([noisy.min(), noisy.max()]))
    if shift is None:
        return np.zeros((0, 2 * len(means.DISTANCES))), np.zeros(0)
    denoised = pca.denoise(noisy, noise=model, preset="fast")
    curves = replace(model, survey=None).variance(denoised) + 1e-9
    channels = [[each[..., at] for each in (denoised, noisy, curves)] for at in range(noisy.shape[-1])]
    levels = np.dstack([means.measured_levels(*channel) for channel in channels]).ravel()[::13] + 1e-9
    values, errors = denoised.ravel()[::13], (denoised - clean).ravel()[::13]
    columns = [
        levels * np.interp(distances / levels, means.DISTANCES, entry)
        for distances in (values - shift.black, shift.white - values)
        for entry in np.eye(len(means.DISTANCES))
    ]
    return np.transpose(columns) / errors.std(), errors / errors.std()


def fit_table(cause: str, pairs: list[Pictures]) -> np.ndarray:
    """Least squares, with no shift at the furthest distance."""
    columns, errors = map(np.concatenate, zip(*(equations(cause, *pair) for pair in pairs), strict=True))
    count = len(means.DISTANCES)
    steps, free = np.kron(np.eye(2), np.diff(np.eye(count), axis=0)), np.arange(2 * count) % count < count - 1
    normal = columns.T @ columns + SMOOTHNESS * np.sum(columns**2) * steps.T @ steps
    table = np.zeros(2 * count)
    table[free] = np.linalg.solve(normal[np.ix_(free, free)], (columns.T @ errors)[free])
    print(cause, table.reshape(2, count).round(2), sep="\n")
    return table.reshape(2, count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    data, random = parser.parse_args().data, np.random.default_rng(0)
    scenes = Scenes(load_photos(data))
    simulated = (simulate(scenes.photo(random, 192), random, "clipped", is_grey=False) for _ in range(SIMULATED))
    pairs = {"clipping": [(pair.clean, pair.noisy) for pair in simulated], "tone curve": load_phones(data)}
    np.savez(means.TABLES, **{cause: fit_table(cause, each) for cause, each in pairs.items()})


if __name__ == "__main__":
    main()
