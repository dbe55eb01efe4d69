"""What a defect costs with and without its repair, beside the usual filter; and the repairs' speed and memory.

python benchmarks/repairs.py [quality] [speed]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import skimage.data
from harness import cost, print_table, timed
from inputs import scene
from scipy import ndimage, signal

import pcadenoise as pca
from pcadenoise.stages.repairs import repair_stages, seen_defects

RATE = 500
random = np.random.default_rng(1)


def pulses(count: int) -> np.ndarray:
    """Two leads of sharp beats and slow waves, at an uneven pace."""
    beats = np.zeros(count)
    beats[(random.normal(0.8, 0.05, count // RATE).cumsum() * RATE).astype(int)] = 1
    sharp, slow = ndimage.gaussian_filter1d(beats, 5) * 12, np.roll(ndimage.gaussian_filter1d(beats, 25), 130) * 18
    return np.stack([sharp + slow, 0.6 * sharp - slow], axis=1)


def hum(count: int) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(50.05 + 0.03 * np.sin(np.arange(count) / 3000)) / RATE
    return np.outer(np.sin(phase) + 0.4 * np.sin(3 * phase), [0.2, 0.1])


def with_spikes(values: np.ndarray, height: float) -> np.ndarray:
    return np.where(random.random(values.shape) < 0.002, height, values)


def median(values: np.ndarray) -> np.ndarray:
    return ndimage.median_filter(values, (3, 1) if values.shape[1] == 2 else 3)


def level_columns(picture: np.ndarray) -> np.ndarray:
    profile = np.median(picture, axis=0)
    return picture - (profile - ndimage.gaussian_filter1d(profile, 5))


def notch(values: np.ndarray) -> np.ndarray:
    for frequency in (50, 150):
        values = signal.filtfilt(*signal.iirnotch(frequency, 30, RATE), values, axis=0)
    return values


def high_pass(values: np.ndarray) -> np.ndarray:
    filtered = signal.sosfiltfilt(signal.butter(2, 0.5, "highpass", fs=RATE, output="sos"), values, axis=0)
    return filtered + values.mean(axis=0)


def losses(clean: np.ndarray, noisy: np.ndarray, spoilt: np.ndarray, name: str, usual_filter) -> list[float]:
    """Decibels lost against denoising without the defect."""
    results = [
        pca.denoise(spoilt),
        pca.denoise(usual_filter(spoilt)),
        pca.denoise(spoilt, remove=[name]),
        pca.denoise(noisy, remove=[name]),
    ]
    plain = np.mean((pca.denoise(noisy) - clean) ** 2)
    return [10 * np.log10(np.mean((result - clean) ** 2) / plain) for result in results]


def quality() -> None:
    pictures = [skimage.data.coins(), skimage.data.moon()[:384, :384], skimage.data.chelsea()[..., 1]]
    pairs = [(clean, clean + random.normal(0, 10, clean.shape)) for clean in pictures]
    clean = pulses(60 * RATE)
    noisy, seconds = clean + random.normal(0, 0.04, clean.shape), np.arange(len(clean))[:, None] / RATE
    wander = 0.3 * np.sin(1.3 * seconds) + 0.6 * np.sin(0.25 * seconds + [0, 2])
    rows = {
        "Hot pixels, 0.2%; 3×3 median": [losses(x, y, with_spikes(y, 255), "spikes", median) for x, y in pairs],
        "Column offsets of half the noise; column medians": [
            losses(x, y, y + random.normal(0, 5, y.shape[1]), "stripes", level_columns) for x, y in pairs
        ],
        "Clicks, 0.2%; median of 3": [losses(clean, noisy, with_spikes(noisy, 3), "spikes", median)],
        "Hum; notch filters": [losses(clean, noisy, noisy + hum(len(clean)), "hum", notch)],
        "Drift; 0.5 Hz high-pass": [losses(clean, noisy, noisy + wander - wander.mean(axis=0), "drift", high_pass)],
    }
    print_table(
        ["Defect; usual filter", "Left in", "Usual filter", "Repaired", "Repair without the defect"],
        ([name, *(f"{loss:z.2f}" for loss in np.mean(each, axis=0))] for name, each in rows.items()),
    )


def speed() -> None:
    rows = []
    for scale in (1, 10):
        picture = scene(1000, 1000 * scale)[..., 1] + random.normal(0, 4, 1000 * scale).astype(np.float32)
        count = 500_000 * scale
        trace = (
            pulses(count) + hum(count) + np.sin(np.arange(count) / 900)[:, None] + random.normal(0, 0.04, (count, 2))
        )
        for kind, data, names in (("picture", picture, "spikes stripes"), ("signal", trace, "spikes hum drift")):
            data = with_spikes(data, 3 * data.max())
            jobs = {
                name: lambda data=data, name=name: pca.Pipeline(repair_stages(name)).run(data) for name in names.split()
            }
            jobs["hints"] = lambda data=data: seen_defects(pca.Run.of(data))
            times = {name: timed(job, 3 if scale == 1 else 1)[1] for name, job in jobs.items()}
            cells = (
                f"{times[name]:.3f}" if name in times else "" for name in ("spikes", "stripes", "hum", "drift", "hints")
            )
            rows.append([f"{kind}, {scale} million samples", *cells])
    print_table(["Seconds", "spikes", "stripes", "hum", "drift", "hints"], rows)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.npy")
        np.save(path, np.tile(with_spikes(picture, 999).clip(0).astype(np.uint16), (10, 1)))
        seconds, peak = cost("denoise", path, "--remove", "spikes,stripes", "--sigma", 0)
        print(f"\n100 MP, spikes and stripes alone, by the command: {seconds:.1f} s, {peak:.0f} MB")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["quality", "speed"]:
        {"quality": quality, "speed": speed}[part]()
