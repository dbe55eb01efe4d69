"""What the entropy model is fitted on: real photos at every kind of rate, and simulated arrays of the other kinds."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data
from PIL import Image
from scipy import fft, ndimage, signal

Job = tuple[np.ndarray, dict[str, Any]]  # samples with their channels last, and the options of `compress`
SAMPLES = ("camera", "coins", "moon", "page", "text", "brick", "grass", "gravel", "cell", "shepp_logan_phantom")
SIMULATIONS = 36  # of each kind


def jobs(photos: list[Path], noisy: list[Path], rng: np.random.Generator) -> Iterator[Job]:
    pictures = [np.asarray(Image.open(path).convert("RGB")) for path in photos]
    for index, picture in enumerate(pictures):
        yield picture, {"quality": rng.uniform(45, 97)}
        yield _crop(picture, 448, rng), {"psnr": rng.uniform(29, 45)}
        yield _crop(picture, 192, rng), {"max_error": 0}
        if index % 2:
            yield _crop(picture, 512, rng), {"k": int(2 ** rng.uniform(2, 6))}
        else:
            yield _crop(picture, 128, rng), {"max_error": int(2 ** rng.uniform(0, 4))}
    greys = [getattr(skimage.data, name)()[..., None] for name in SAMPLES]
    for picture in greys + [np.asarray(Image.open(path)) for path in noisy[::6]]:
        yield picture, {"psnr": rng.uniform(28, 46)}
        yield _crop(picture, 160, rng), {"max_error": 0}
    for _ in range(SIMULATIONS):
        scene = pictures[rng.integers(len(pictures))]
        for samples in (_cube(scene, rng), _field(rng), _movie(scene, rng), _leads(rng), _sound(rng)):
            yield samples, {"psnr": rng.uniform(38, 72)}
            part, share = samples[: len(samples) // 3], 2 ** rng.uniform(-13, -6)
            yield part, {"max_error": float(np.ptp(part)) * share}


def _crop(picture: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    top, left = (rng.integers(max(1, extent - side)) for extent in picture.shape[:2])
    return picture[top : top + side, left : left + side]


def _coloured(shape: tuple[int, ...], slope: float, cut: float, rng: np.random.Generator) -> np.ndarray:
    """Noise of variance 1 whose amplitude falls as a power of frequency, and steeply beyond `cut`."""
    radius = np.sqrt(sum(np.square(each) for each in np.meshgrid(*map(fft.fftfreq, shape), indexing="ij", sparse=True)))
    values = fft.ifftn(fft.fftn(rng.normal(size=shape)) * (radius + 0.01) ** -slope * np.exp(-radius / cut)).real
    return values / values.std()


def _cube(scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Materials with smooth spectra, under shot noise and read noise that differs between bands."""
    bands, shrink = rng.integers(20, 130), rng.integers(1, 4)
    colours = _crop(scene[::shrink, ::shrink], rng.integers(40, 90), rng) / 255
    shares = np.abs(np.sin(colours @ rng.normal(0, 3, (3, 10)))) ** 2 * colours.mean(axis=-1, keepdims=True)
    spectra = np.exp(np.array([_coloured((bands,), 1.5, 0.2, rng) for _ in range(10)]) / 2)
    light = shares * 0.6 ** np.arange(10) @ spectra * 10 ** rng.uniform(2, 4.5)
    read_noise = rng.uniform(1, 10) * np.exp(_coloured((bands,), 1, 0.3, rng) / 2)
    return np.float32(rng.poisson(light) + read_noise * rng.normal(size=light.shape))


def _field(rng: np.random.Generator) -> np.ndarray:
    """The strength of a vector field that comes in bursts, as turbulence does."""
    shape, slope, cut = (rng.integers(20, 40), *rng.integers(48, 90, 2)), rng.uniform(0.5, 2), rng.uniform(0.03, 0.2)
    strength = np.sqrt(sum(_coloured(shape, slope, cut, rng) ** 2 for _ in range(3)))
    return np.float32(strength * np.exp(rng.uniform(0, 1) * _coloured(shape, 2, 0.1, rng)))[..., None]


def _movie(scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    grey, speed = (_crop(scene, 100, rng).mean(axis=-1) / 255) ** rng.uniform(1, 4), rng.normal(0, 0.5, 2)
    frames = np.array([ndimage.shift(grey, time * speed, order=1, mode="mirror") for time in range(12)])
    return rng.poisson(frames / (frames.max() + 1e-9) * 10 ** rng.uniform(1, 5)).astype("f4")[..., None]


def _leads(rng: np.random.Generator) -> np.ndarray:
    """Mixed sources: drifting rhythms and trains of pulses, with mains hum and sensor noise."""
    count = int(2 ** rng.uniform(0, 5))
    length, period = 120_000 // (count + 1), rng.uniform(80, 400)
    sources = np.array([_coloured((length,), rng.uniform(0.5, 1.5), rng.uniform(0.05, 1), rng) for _ in range(count)])
    phase = np.cumsum(1 + 0.05 * _coloured((length,), 2, 0.001, rng)) / period
    pulses = rng.choice([0, 30]) * (np.cos(np.pi * phase) ** 800 + 0.2 * np.cos(np.pi * phase + 1) ** 40)
    hum = rng.uniform(0, 0.2) * np.sin(np.arange(length) * rng.uniform(0.3, 2))
    mixed = np.c_[sources.T * 0.85 ** np.arange(count), pulses, hum] @ rng.normal(size=(count + 2, count))
    return np.float32(mixed + rng.normal(0, 10 ** rng.uniform(-2.5, -1), mixed.shape))


def _sound(rng: np.random.Generator) -> np.ndarray:
    """Fading notes and hisses through changing resonances."""
    parts = []
    for length in rng.integers(1500, 9000, 12):
        time, radius = np.arange(length), rng.uniform(0.85, 0.99)
        tones = sum(np.sin(time * overtone * 2 ** (-3 - length % 24 / 8)) / overtone for overtone in range(1, 12))
        source = tones * rng.choice([0, 1, 1]) + rng.normal(0, 10 ** rng.uniform(-3, -0.5), length)
        shaped = signal.lfilter([1 - radius], [1, -2 * radius * np.cos(rng.uniform(0.05, 0.8)), radius**2], source)
        parts.append(shaped * np.exp(-time / rng.uniform(800, 9000)) * np.minimum(1, time / 100))
    return np.float32(np.concatenate(parts))[:, None]
