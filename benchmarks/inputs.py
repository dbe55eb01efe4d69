"""Made-up inputs of each kind, tiny and large, to take timings on."""

from pathlib import Path

import numpy as np
import pandas as pd
import skimage.data
from scipy.ndimage import gaussian_filter, gaussian_filter1d

import pcadenoise as pca

KINDS = ("picture", "stack", "cube", "signal", "audio", "table", "folder")


def scene(height: int, width: int, sigma: float = 8) -> np.ndarray:
    """An 8-bit colour picture of any size: a sample mirrored over and over, under fresh noise."""
    sample, rng = skimage.data.immunohistochemistry(), np.random.default_rng(0)
    picture = np.pad(sample, ((0, height), (0, width), (0, 0)), "symmetric")[:height, :width].copy()
    for rows in np.array_split(picture, 50):
        rows[:] = np.clip(rows + sigma * rng.standard_normal(rows.shape, np.float32), 0, 255)
    return picture


def make(kind: str, is_large: bool, folder: Path) -> Path:
    """Write an input of that kind into `folder`."""
    rng = np.random.default_rng(0)
    match kind:
        case "picture":
            name, data = "picture.jpg", scene(2000, 3000) if is_large else scene(64, 96)
        case "stack":
            blobs = gaussian_filter(rng.standard_normal((24, 512, 512) if is_large else (5, 32, 32), np.float32), 3)
            counts = rng.poisson(5 + 60 * np.maximum(blobs / blobs.std(), 0))
            name, data = "stack.tif", pca.Data((100 + counts).astype(np.uint16), "ZYX")
        case "cube":
            side, bands = (256, 200) if is_large else (16, 30)
            shares = np.exp(8 * gaussian_filter(rng.standard_normal((side, side, 8)), (3, 3, 0)))
            spectra = 100 * np.exp(3 * gaussian_filter1d(rng.standard_normal((8, bands)), 6))
            name, data = "cube.tif", pca.Data(rng.poisson(shares @ spectra).astype(np.uint16), "YXC")
        case "signal":
            waves = gaussian_filter1d(rng.standard_normal((1_000_000 if is_large else 500, 3)), 8, axis=0)
            mixed = waves @ rng.standard_normal((3, 6))
            name, data = "signal.npy", (mixed + rng.normal(0, 0.05, mixed.shape)).astype(np.float32)
        case "audio":
            time = np.arange(44_100 * 60 if is_large else 4410) / 44_100
            phase = 2 * np.pi * (220 * time + 30 * np.sin(time))
            tone = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 9))
            samples = (8000 * np.outer(tone, [1, 0.7]) + rng.normal(0, 300, (len(time), 2))).astype(np.int16)
            name, data = "audio.wav", pca.Data(samples, "TC", {"sample_rate": 44_100})
        case "table":
            values = rng.standard_normal((1_000_000 if is_large else 20, 8)) @ rng.standard_normal((8, 8))
            pd.DataFrame(values.round(4), columns=list("abcdefgh")).to_csv(folder / "table.csv", index=False)
            return folder / "table.csv"
        case _:
            whole, thumbnails = scene(2000, 2500), folder / "thumbnails"
            thumbnails.mkdir()
            for index in range(500 if is_large else 2):
                pca.write(thumbnails / f"{index}.png", whole[index // 25 * 96 :, index % 25 * 96 :][:96, :96])
            return thumbnails
    pca.write(folder / name, data)
    return folder / name
