"""Denoising quality and speed beside BM3D and non-local means, which are told the noise level.

    python benchmarks/denoising.py [FOLDER] [--whole] [--no-peers]

To time the kernels as a processor with AVX2 runs them, set NUMBA_CPU_NAME=haswell and NUMBA_CPU_FEATURES="".
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from harness import installed, pictures, print_table, timed
from scipy import ndimage, signal
from skimage.restoration import denoise_nl_means

import pcadenoise as pca

SAMPLES = ("camera", "moon", "hubble_deep_field", "retina")  # none of which the blends were fitted on
PRESETS = ("fast", "default", "best")
SIGMA = 25
SIDE = 320  # pictures are cropped to this, or BM3D alone would take many minutes

Method = Callable[[np.ndarray], np.ndarray]


def with_noise(clean: np.ndarray, sigma: float) -> np.ndarray:
    return (clean + sigma * np.random.default_rng(0).standard_normal(clean.shape)).astype(np.float32)


def psnr(clean: np.ndarray, result: np.ndarray, peak: float = 255) -> float:
    return float(10 * np.log10(peak**2 / np.mean(np.square(result - clean.astype(float)))))


def centre(picture: np.ndarray) -> np.ndarray:
    top, left = (max(0, side - SIDE) // 2 for side in picture.shape[:2])
    return picture[top : top + SIDE, left : left + SIDE]


def picture_methods(is_colour: bool, with_peers: bool) -> dict[str, Method]:
    methods: dict[str, Method] = {preset: partial(pca.denoise, sigma=SIGMA, preset=preset) for preset in PRESETS}
    methods["default, sigma not given"] = pca.denoise
    methods["`-k auto`"] = partial(pca.denoise, k="auto")
    if not with_peers:
        return methods
    methods["scikit-image non-local means"] = partial(
        denoise_nl_means,
        patch_size=5,
        patch_distance=6,
        h=0.6 * SIGMA,
        sigma=SIGMA,
        channel_axis=-1 if is_colour else None,
    )
    if installed("cv2"):
        import cv2

        methods["OpenCV non-local means"] = lambda noisy: cv2.fastNlMeansDenoising(
            np.clip(np.rint(noisy), 0, 255).astype(np.uint8), None, SIGMA, 5
        )
    if installed("bm3d"):
        import bm3d

        methods["BM3D"] = lambda noisy: 255 * (bm3d.bm3d_rgb if is_colour else bm3d.bm3d)(noisy / 255, SIGMA / 255)
    return methods


def picture_rows(cleans: list[np.ndarray], with_peers: bool) -> Iterator[list[str]]:
    noisy = [with_noise(clean, SIGMA) for clean in cleans]
    megapixels = sum(clean.shape[0] * clean.shape[1] for clean in cleans) / 1e6
    for name, method in picture_methods(cleans[0].ndim == 3, with_peers).items():
        method(noisy[0][:64, :64])  # compiling and imports are not timed
        results, seconds = timed(lambda method=method: list(map(method, noisy)))
        quality = np.mean([psnr(clean, np.clip(result, 0, 255)) for clean, result in zip(cleans, results, strict=True)])
        yield [name, f"{quality:.2f}", f"{seconds / megapixels:.2f}"]


def slice_by_slice(noisy: np.ndarray) -> list[np.ndarray]:
    return [np.stack([pca.denoise(frame[..., 0]) for frame in noisy])[..., None]]


def spectral_pca(noisy: np.ndarray) -> list[np.ndarray]:
    return [pca.denoise(noisy, k=k, patch=1, sigma=1, channel_axis=-1) for k in range(1, 11)]


def smoothers(noisy: np.ndarray) -> list[np.ndarray]:
    return [signal.savgol_filter(noisy, width, 3, axis=0) for width in (5, 9, 17, 35, 75)]


def other_kinds(picture: np.ndarray) -> Iterator[tuple[str, np.ndarray, str, Callable[[np.ndarray], list[np.ndarray]]]]:
    """Made-up data (*space, channels) of each other kind, with the usual method at each of its settings."""
    random, picture = np.random.default_rng(1), np.atleast_3d(picture).astype(float)
    frames = [ndimage.shift(picture[..., :1], (-0.4 * frame, -0.9 * frame, 0))[:128, :128] for frame in range(32)]
    yield "a slow pan, 32 frames", np.stack(frames), "the default, frame by frame", slice_by_slice
    field = ndimage.gaussian_filter(random.standard_normal((48, 96, 96, 1)), (2, 3, 3, 0))
    yield (
        "a volume of blobs",
        ndimage.gaussian_filter(1.0 * (field > 0.01), 0.7),
        "the default, slice by slice",
        slice_by_slice,
    )
    spectra = ndimage.gaussian_filter1d(random.random((picture.shape[2], 200)), 6)
    yield "a cube of 200 bands", picture[:128, :128] @ spectra, "spectral PCA at its best k", spectral_pca
    beats, time = np.zeros(100_000), np.arange(-60, 120)
    beats[np.cumsum(random.integers(250, 290, 340))] = 1
    pulse = np.exp(-((time / 4) ** 2)) + 0.3 * np.exp(-(((time - 70) / 15) ** 2))
    yield "a train of pulses", np.convolve(beats, pulse, "same")[:, None], "the best Savitzky-Golay", smoothers


def other_rows(picture: np.ndarray) -> Iterator[list[str]]:
    for name, clean, usual, candidates in other_kinds(picture):
        peak = float(np.ptp(clean))
        noisy = with_noise(clean, peak / 10)
        result, seconds = timed(partial(pca.denoise, noisy, channel_axis=-1))
        theirs = max(psnr(clean, candidate, peak) for candidate in candidates(noisy))
        yield [name, f"{psnr(clean, result, peak):.2f}", f"{theirs:.2f}: {usual}", f"{seconds / clean.size * 1e6:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", help="PNG pictures; by default, samples of scikit-image")
    parser.add_argument("--whole", action="store_true", help=f"do not crop the pictures to {SIDE}×{SIDE}")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    options = parser.parse_args()
    cleans = [each if options.whole else centre(each) for each in pictures(options.folder, SAMPLES).values()]
    grey, colour = [one for one in cleans if one.ndim == 2], [one[..., :3] for one in cleans if one.ndim == 3]
    for kind, chosen in (("Grey", grey), ("Colour", colour)):
        if chosen:
            print_table(
                [f"{kind}, sigma {SIGMA}", "PSNR (dB)", "Seconds a megapixel"], picture_rows(chosen, options.peers)
            )
    header = ["Noise a tenth of the range, not given", "PSNR (dB)", "The usual method", "Seconds a million samples"]
    print_table(header, other_rows((colour or grey)[0]))


if __name__ == "__main__":
    main()
