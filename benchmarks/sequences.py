"""Movies and sound beside another release, through the command line. Nothing was tuned on these inputs.

python benchmarks/sequences.py quality OLD          # OLD is the pcadenoise command of release 0.1.0
python benchmarks/sequences.py speed OLD
python benchmarks/sequences.py speech OLD FOLDER    # NAME_clean.wav and NAME_noisy.wav; needs pystoi
python benchmarks/sequences.py channels
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import skimage.data
import tifffile
from harness import COMMAND, cost, print_table, timed
from scipy import ndimage, signal

import pcadenoise as pca

Row = list[object]


def flashing_cells(frames: int, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The light (about 1 in the background), the cells' footprints (cells, pixels), and when each fires."""
    random, count = np.random.default_rng(7), side**2 // 256
    rows, columns = np.indices((side, side))[..., None] - random.uniform(3, side - 3, (2, 1, 1, count))
    footprints = np.exp(-((np.hypot(rows, columns) / random.uniform(2.5, 4.5, count)) ** 3)).reshape(-1, count).T
    fires = random.random((frames, count)) < 0.012
    traces = signal.lfilter([1], [1, -0.87], fires * random.uniform(0.6, 1.8, fires.shape), axis=0)
    background = 0.7 + skimage.data.gravel()[:side, :side].ravel() / 400
    light = background.astype(np.float32) + (0.6 + traces).astype(np.float32) @ footprints.astype(np.float32)
    return light.reshape(frames, side, side), footprints, fires


def moving_scenes() -> Iterator[tuple[str, np.ndarray]]:
    def pan(picture: np.ndarray, speed: tuple[float, float], frames: int) -> np.ndarray:
        part = picture[100:400, 100:400].astype(float)
        return np.array([ndimage.shift(part, np.multiply(speed, -frame))[:128, :128] for frame in range(frames)])

    yield "a slow pan", pan(skimage.data.camera(), (0.3, 0.8), 20)
    yield "a fast pan", pan(skimage.data.grass(), (1.2, 4.6), 20)
    scene = pan(skimage.data.camera(), (0, 0), 48)
    scene[:, 80:] = pan(skimage.data.brick(), (0.2, 1.7), 48)[:, 80:]
    yield "a fixed scene with a moving part", scene


def denoised_by(command: str, source: Path, folder: Path) -> np.ndarray:
    result = folder / f"result{source.suffix}"
    subprocess.run([command, "denoise", source, "-o", result, "--force"], check=True, capture_output=True)
    return np.asarray(pca.read(result).samples, float)


def quality_rows(commands: list[str], folder: Path) -> Iterator[Row]:
    def both(noisy: np.ndarray) -> list[np.ndarray]:
        tifffile.imwrite(folder / "movie.tif", noisy.astype(np.float32), imagej=True, metadata={"axes": "TYX"})
        return [denoised_by(command, folder / "movie.tif", folder) for command in commands]

    def psnr(clean: np.ndarray, result: np.ndarray) -> str:
        return f"{10 * np.log10(np.ptp(clean) ** 2 / np.mean(np.square(result - clean))):.2f}"

    random, (light, footprints, fires) = np.random.default_rng(0), flashing_cells(500, 64)
    for photons in (4, 20):
        clean = photons * light
        results = both(random.poisson(clean))
        steps = (np.diff(each, axis=0).reshape(len(each) - 1, -1) for each in (clean, *results))
        true, *kept = ((each @ np.linalg.pinv(footprints))[fires[1:]].sum() for each in steps)
        yield [f"flashing cells, {photons} photons", *map(partial(psnr, clean), results)]
        yield ["the share of their rises that is kept", *(f"{each / true:.0%}" for each in kept)]
    for name, clean in moving_scenes():
        yield [f"{name}, sigma 25", *map(partial(psnr, clean), both(random.normal(clean, 25)))]


def speed_rows(commands: list[str], folder: Path) -> Iterator[Row]:
    """The old release is timed on the shorter movie alone."""
    counts = np.random.default_rng(0).poisson(10 * flashing_cells(1500, 128)[0]).astype(np.uint16)
    for repeats, timed_commands in ((1, commands), (8, commands[:1])):
        tifffile.imwrite(folder / "movie.tif", np.tile(counts, (repeats, 1, 1)), imagej=True, metadata={"axes": "TYX"})
        arguments = ("denoise", folder / "movie.tif", "-o", folder / "result.tif", "--force")
        costs = [cost(*arguments, command=command) for command in timed_commands]
        yield [f"{repeats * len(counts)} frames", *(f"{seconds:.1f} s, {peak:.0f} MB" for seconds, peak in costs)]


def speech_rows(commands: list[str], folder: Path, recordings: Path) -> Iterator[Row]:
    from pystoi import stoi

    def si_sdr(clean: np.ndarray, other: np.ndarray) -> float:
        target = clean * (other @ clean) / (clean @ clean)
        return float(10 * np.log10(target @ target / np.sum(np.square(other - target))))

    figures = []
    for path in sorted(recordings.glob("*_noisy.wav")):
        reference = pca.read(path.with_name(path.name.replace("_noisy", "_clean")))
        clean, noisy = (np.ravel(each.samples).astype(float) for each in (reference, pca.read(path)))
        versions = [noisy, *(denoised_by(command, path, folder).ravel() for command in commands)]
        figures.append(
            [(si_sdr(clean, each), stoi(clean, each, reference.metadata["sample_rate"])) for each in versions]
        )
    before, *after = np.mean(figures, axis=0)
    yield ["SI-SDR gained (dB)", *(f"{each[0] - before[0]:+.2f}" for each in after)]
    yield ["change in STOI", *(f"{each[1] - before[1]:+.3f}" for each in after)]


def channel_rows() -> Iterator[Row]:
    random = np.random.default_rng(0)
    sources = 10 * ndimage.gaussian_filter1d(random.standard_normal((4000, 8), np.float32), 5, axis=0)
    for channels in (512, 4096):
        noisy = random.normal(sources @ random.standard_normal((8, channels)), 1).astype(np.float32)
        yield [channels, f"{timed(partial(pca.denoise, noisy, channel_axis=-1), repeats=3)[1]:.2f}"]


def main() -> None:
    part, *rest = sys.argv[1:] or [""]
    commands, releases = [COMMAND, *rest[:1]], ["this release", "the old one"]
    with tempfile.TemporaryDirectory() as name:
        match part, rest:
            case "quality", [_]:
                print_table(["PSNR (dB), noise not given", *releases], quality_rows(commands, Path(name)))
            case "speed", [_]:
                print_table(["A fixed scene of 128×128", *releases], speed_rows(commands, Path(name)))
            case "speech", [_, recordings]:
                print_table(["Speech, noise not given", *releases], speech_rows(commands, Path(name), Path(recordings)))
            case "channels", []:
                print_table(["Channels, of 4,000 samples", "Seconds"], channel_rows())
            case _:
                sys.exit(__doc__)


if __name__ == "__main__":
    main()
