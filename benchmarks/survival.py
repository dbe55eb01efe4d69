"""How much of a faint spot or flash survives denoising, and what `check` says of known cases.

python benchmarks/survival.py
"""

import numpy as np
import skimage.data
from harness import print_table
from scipy.ndimage import gaussian_filter

import pcadenoise as pca

HEIGHTS = (1, 2, 3, 5, 10)  # of a spot's peak, in standard deviations of the noise
BACKGROUND = 20  # photons a pixel
WIDTH = 1.5  # the spot's sigma in pixels: 3.5 pixels across at half height, as under a microscope
CELL = 32  # pixels; each spot lies at random in a square of its own


def places(side: int, random: np.random.Generator) -> np.ndarray:
    corners = CELL * np.indices((side // CELL,) * 2).reshape(2, -1)
    return corners + random.integers(CELL // 4, 3 * CELL // 4, corners.shape)


def kept(shape: tuple[int, ...], peaks: tuple[np.ndarray, ...], frames: int, axes: str) -> list[str]:
    """The mean share of its peak that a spot keeps, by height. A flash is measured in the first of its `frames`."""
    random = np.random.default_rng(0)
    heights = random.permutation(np.resize(HEIGHTS, len(peaks[0])))
    spots = np.zeros(shape)
    for frame in range(frames):
        spots[(peaks[0] + frame, *peaks[1:])] = heights * np.sqrt(BACKGROUND) * 2 * np.pi * WIDTH**2
    spots = gaussian_filter(spots, WIDTH, axes=(-2, -1))
    noisy = random.poisson(BACKGROUND + spots).astype(np.float32)
    shares = (pca.denoise(pca.Data(noisy, axes)).samples[peaks] - BACKGROUND) / spots[peaks]
    return [f"{max(0, shares[heights == height].mean()):.0%}" for height in HEIGHTS]


def survival() -> list[list[str]]:
    random = np.random.default_rng(1)
    rows = [["Spot in a picture", *kept((768, 768), tuple(places(768, random)), 1, "YX")]]
    starts = np.arange(5, 190, 20)
    where = np.hstack([places(128, random) for _ in starts])
    when = starts.repeat(where.shape[1] // len(starts)) + random.integers(0, 5, where.shape[1])
    for frames in (1, 5):
        name = f"Flash of {frames} frame{'s' * (frames > 1)} in a movie"
        rows.append([name, *kept((200, 128, 128), (when, *where), frames, "TYX")])
    return rows


def known_cases() -> list[list[str]]:
    clean = skimage.data.camera().astype(np.float32)
    noisy = clean + np.random.default_rng(0).normal(0, 15, clean.shape).astype(np.float32)
    results = {
        "The clean picture": clean,
        "`denoise`": pca.denoise(noisy),
        "`strength=0.5`": pca.denoise(noisy, strength=0.5),
        "`sigma` at half the truth": pca.denoise(noisy, sigma=7.5),
        "`k=40`": pca.denoise(noisy, k=40),
        "`strength=3`": pca.denoise(noisy, strength=3),
        "`k=2`": pca.denoise(noisy, k=2),
        "A Gaussian blur of 2 pixels": gaussian_filter(noisy, 2),
    }
    rows = []
    for name, result in results.items():
        found, error = pca.check(noisy, result), np.sqrt(np.mean((result - clean) ** 2))
        rows.append([name, f"{error:.1f}", f"{found.excess:.2f}", f"{found.left:.2f}", found.verdict])
    return rows


if __name__ == "__main__":
    print_table(["Result", "True error, RMS", "`excess`", "`left`", "Verdict"], known_cases())
    print_table(["Peak ÷ noise", *map(str, HEIGHTS)], survival())
