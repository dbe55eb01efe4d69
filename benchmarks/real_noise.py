"""Blind denoising: its quality on real noise and on none, its bias on counts, and its cost over being told sigma.

    python benchmarks/real_noise.py [FOLDER...] [--rescale NAME...] [--peers]

Each FOLDER holds a set of pairs named NAME_noisy.EXT and NAME_clean.EXT. Without any, noise is simulated on
scikit-image's samples. In the folders that `--rescale` names, the two pictures of a pair were exposed differently, so
each result is first fitted to the clean one by a straight line. `--peers` adds BM3D at the best of three sigmas for
each picture, if it is installed; that takes minutes for every megapixel.
"""

import argparse
import io
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import skimage.data
from harness import installed, print_table, timed
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.metrics import peak_signal_noise_ratio
from skimage.restoration import denoise_nl_means, estimate_sigma

import pcadenoise as pca
from pcadenoise.noise.simulate import add_noise

Pair = tuple[np.ndarray, np.ndarray]  # clean, noisy
BM3D_SIGMAS = (1.5, 2.5, 4)  # times the true one: correlated noise needs more than its own


def psnr(clean: np.ndarray, other: np.ndarray) -> float:
    with np.errstate(divide="ignore"):
        return float(peak_signal_noise_ratio(clean.astype(float), np.clip(other, 0, 255).astype(float), data_range=255))


def pairs_by_set(folders: list[Path]) -> dict[str, list[Pair]]:
    if not folders:
        cleans = [skimage.data.camera(), skimage.data.stereo_motorcycle()[0][:, :512]]  # nothing was fitted on these
        return {recipe: [(x, add_noise(x, recipe)) for x in cleans] for recipe in ("poisson:30", "correlated:12")}
    sets = defaultdict(list)
    for path in (path for folder in folders for path in sorted(folder.glob("*_noisy.*"))):
        clean = path.with_name(path.name.replace("_noisy", "_clean"))
        sets[path.parent.name].append((np.array(Image.open(clean)), np.array(Image.open(path))))
    return sets


def blind_non_local_means(noisy: np.ndarray) -> np.ndarray:
    axis = -1 if noisy.ndim == 3 else None
    sigma = estimate_sigma(noisy, average_sigmas=True, channel_axis=axis)
    return denoise_nl_means(noisy.astype(float), 5, 6, 0.8 * sigma, sigma=sigma, channel_axis=axis)


def tuned_bm3d(clean: np.ndarray, noisy: np.ndarray) -> float:
    import bm3d

    run, sigma = bm3d.bm3d_rgb if noisy.ndim == 3 else bm3d.bm3d, np.std(noisy - clean.astype(float))
    return max(psnr(clean, 255 * run(noisy / 255, factor * sigma / 255)) for factor in BM3D_SIGMAS)


def rescaled(result: np.ndarray, clean: np.ndarray) -> np.ndarray:
    result = result.astype(float)
    return np.polyval(np.polyfit(result.ravel(), clean.ravel().astype(float), 1), result)


def quality(sets: dict[str, list[Pair]], to_rescale: list[str], with_bm3d: bool) -> Iterator[list[str]]:
    for name, pairs in sets.items():
        scores = []
        for clean, noisy in pairs:
            results = [
                noisy,
                blind_non_local_means(noisy),
                *(pca.denoise(noisy, preset=p) for p in ("fast", "default", "best")),
            ]
            if name in to_rescale:
                results = [rescaled(result, clean) for result in results]
            scores.append(
                [psnr(clean, result) for result in results] + ([tuned_bm3d(clean, noisy)] if with_bm3d else [])
            )
        yield [f"{name} ({len(pairs)})", *(f"{mean:.2f}" for mean in np.mean(scores, axis=0))]


def clean_pictures() -> Iterator[list[str]]:
    """Samples that no weights were fitted on, as they are and saved as JPEG."""
    for name in ("camera", "moon", "text", "stereo_motorcycle"):
        clean = getattr(skimage.data, name)()
        clean = clean[0] if isinstance(clean, tuple) else clean
        row = [name, f"{min(99, psnr(clean, pca.denoise(clean))):.1f}"]
        for quality in (30, 75, 92):
            Image.fromarray(clean).save(file := io.BytesIO(), "jpeg", quality=quality)
            saved = np.array(Image.open(file))
            row.append(f"{psnr(clean, pca.denoise(saved)) - psnr(clean, saved):+.2f}")
        yield row


def stacks_and_cubes() -> Iterator[list[str]]:
    """The dB gained on simulated noise of sigma 10."""
    photo, random = skimage.data.stereo_motorcycle()[0][150:310, 250:442].astype(float), np.random.default_rng(0)
    frames = np.stack([photo[:, 2 * frame :][:, :160, 1] for frame in range(16)])
    spectra = photo[:, :160] @ (1 + np.sin(np.outer([1, 2, 3], np.linspace(0, 4, 120)))) / 3
    for name, clean, axes in (("volume", frames, "ZYX"), ("movie", frames, "TYX"), ("cube", spectra, "YXC")):
        white, across = random.standard_normal(clean.shape), axes.index("X")
        noises = {
            "smeared in the picture": gaussian_filter(white, 0.8, axes=(across - 1, across)),
            "uneven in level": np.apply_along_axis(np.multiply, across, white, np.linspace(0.3, 1.7, 160)),
            **({"smeared across bands": gaussian_filter(white, 0.8, axes=2)} if name == "cube" else {}),
        }
        for kind, noise in noises.items():
            noisy = pca.Data(clean + 10 * noise / noise.std(), axes)
            errors = [np.var(np.asarray(pca.denoise(noisy, sigma=sigma)) - clean) for sigma in (None, 10, 14, 20)]
            blind, told, *higher = 10 * np.log10(100 / np.array(errors))
            yield [f"{name}, {kind}", *(f"{gain:+.1f}" for gain in (blind, told, max(told, *higher)))]


def intensity_bias() -> Iterator[list[str]]:
    scene = skimage.data.camera() / skimage.data.camera().mean()
    surroundings = gaussian_filter(scene, 8)
    areas = (scene >= 0, surroundings < 0.3, surroundings > 1.4)
    for counts in (0.5, 2, 5, 50):
        noisy = np.random.default_rng(0).poisson(counts * scene).astype(np.float32)
        result = pca.denoise(noisy)
        yield [f"{counts:g}", *(f"{result[area].mean() / noisy[area].mean() - 1:+.2%}" for area in areas)]


def blind_cost(sets: dict[str, list[Pair]]) -> Iterator[list[str]]:
    spectra = skimage.data.astronaut()[::4, ::4] @ np.sin(np.outer([1, 2, 3], np.linspace(0, 3, 200)))
    inputs = {name: (pairs[-1][1], "auto") for name, pairs in sets.items()} | {
        "white noise, grey": (add_noise(skimage.data.camera(), "gaussian:25"), None),
        "white noise, colour": (add_noise(skimage.data.astronaut(), "gaussian:25"), -1),
        "cube, 200 bands": (add_noise(spectra, "gaussian:25", channel_axis=-1), -1),
        "signal": (add_noise(np.sin(np.arange(500_000) / 40), "gaussian:0.3"), None),
    }
    for name, (noisy, axis) in inputs.items():
        yield [name, *(f"{_blind_over_given(noisy, axis, preset):.2f}" for preset in ("default", "fast"))]


def _blind_over_given(noisy: np.ndarray, axis: int | str | None, preset: str) -> float:
    """From the medians of alternating runs."""
    sigmas = pca.estimate_noise(noisy, channel_axis=axis).sigma, None
    runs = [partial(pca.denoise, noisy, sigma=sigma, preset=preset, channel_axis=axis) for sigma in sigmas]
    given, blind = np.median([[timed(run)[1] for run in runs] for _ in range(7)], axis=0)
    return float(blind / given)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--rescale", nargs="+", default=[], metavar="NAME")
    parser.add_argument("--peers", action="store_true")
    arguments = parser.parse_args()
    sets, with_bm3d = pairs_by_set(arguments.folders), arguments.peers and installed("bm3d")
    header = ["PSNR, blind", "noisy", "scikit-image NL means", "fast", "default", "best"]
    print_table(header + ["BM3D, sigma tuned"] * with_bm3d, quality(sets, arguments.rescale, with_bm3d))
    print_table(["Clean picture", "PSNR to itself", "gain at JPEG quality 30", "75", "92"], clean_pictures())
    print_table(["Gain, dB", "blind", "given the true sigma", "given the best of three"], stacks_and_cubes())
    print_table(["Mean counts", "bias of the mean", "in the shadows", "in the highlights"], intensity_bias())
    print_table(["Time, blind over given sigma", "default", "fast"], blind_cost(sets))


if __name__ == "__main__":
    main()
