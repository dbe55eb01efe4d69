"""Random fields and the small steps of processing that the simulators share. Pictures are (rows, columns, channels)."""

import copy
import io

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import fft, ndimage

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
OTHER_GRIDS = ((1, 3), (2, 6), (3, 1), (4, 4), (5, 7), (6, 2), (7, 5))  # offsets, one in each other row and column


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def normal(random: Generator, shape: tuple[int, ...]) -> np.ndarray:
    return random.standard_normal(shape, np.float32)


def blur(picture: np.ndarray, width: float | tuple[float, float]) -> np.ndarray:
    return ndimage.gaussian_filter(picture, width, axes=(0, 1), truncate=3)


def grey(picture: np.ndarray) -> np.ndarray:
    return picture if picture.shape[-1] == 1 else (picture @ LUMA)[..., None]


def frequencies(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Down and across, in cycles a pixel, laid out as `filtered` needs them."""
    return fft.fftfreq(shape[0]).astype("f4")[:, None, None], fft.rfftfreq(shape[1]).astype("f4")[:, None]


def filtered(field: np.ndarray, response: np.ndarray) -> np.ndarray:
    return fft.irfft2(fft.rfft2(field, axes=(0, 1)) * response.astype("f4"), field.shape[:2], axes=(0, 1))


def smooth_field(random: Generator, shape: tuple[int, ...], width: float) -> np.ndarray:
    """(rows, columns, 1) of about unit variance, alike over `width` pixels."""
    coarse = Image.fromarray(normal(random, tuple(int(length / width) + 2 for length in shape[:2])))
    return np.asarray(coarse.resize(shape[1::-1], Image.Resampling.BICUBIC))[..., None]


def coloured_noise(random: Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Gaussian noise of variance 1 with a random spectrum: blurred, smeared in any direction, or band-pass."""
    if random.random() < 0.15:  # each pixel leaks into one neighbour
        noise, step = normal(random, shape), random.choice([(0, 1), (1, 0), (1, 1), (1, -1)])
        noise += np.roll(noise, step, (0, 1)) * log_uniform(random, 0.15, 1)
        return noise / noise.std()
    down, across = frequencies(shape)
    angle = random.choice([0, np.pi / 2, random.uniform(0, np.pi)], p=[0.25, 0.15, 0.6])
    along, athwart = down * np.cos(angle) + across * np.sin(angle), across * np.cos(angle) - down * np.sin(angle)
    width = log_uniform(random, 0.4, 1.8)
    widths = (width, width) if random.random() < 0.55 else (width * random.uniform(1, 2.5), width * random.random())
    squared = (2 * np.pi) ** 2 * ((widths[0] * along) ** 2 + (widths[1] * athwart) ** 2)
    response = np.exp(-squared / 2) if random.random() < 0.7 else (1 + squared) ** -random.uniform(0.5, 1.5)
    if random.random() < 0.2:
        response = response * (np.hypot(down, across) + 0.02) ** random.uniform(0.3, 1.2)
    if random.random() < 0.3:
        response = np.hypot(response, response.max() * log_uniform(random, 0.03, 0.5))
    noise = filtered(normal(random, shape), response)
    return noise / noise.std()


def woven(scene: np.ndarray, random: Generator) -> np.ndarray:
    """Stripes or a weave, folded like cloth, over a part of the scene."""
    places, pattern = np.moveaxis(np.indices(scene.shape[:2]), 0, -1), 0
    for _ in range(random.integers(1, 3)):
        angle, folds = random.uniform(0, np.pi), random.uniform(0, 8) * smooth_field(random, scene.shape, 50)[..., 0]
        phase = (places @ [np.cos(angle), np.sin(angle)] + folds) * 2 * np.pi / log_uniform(random, 2.8, 14)
        pattern = pattern + np.tanh(random.uniform(0.5, 2) * np.sin(phase))[..., None]
    covered = np.clip(8 * smooth_field(random, scene.shape, 50) + 2, 0, 1)
    return scene * (1 + log_uniform(random, 0.05, 0.5) * covered * pattern)


def to_bytes(picture: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(picture), 0, 255)


def through_jpeg(picture: np.ndarray, random: Generator, quality: float) -> np.ndarray:
    """Compressed and opened again; a third of the time on a shifted grid, as after cropping."""
    top, left = random.integers(0, 16, 2) * (random.random() < 0.33)
    padded = np.pad(to_bytes(picture).astype(np.uint8), ((top, 0), (left, 0), (0, 0)), "symmetric")
    file, subsampling = io.BytesIO(), int(random.choice(3, p=[0.2, 0.25, 0.55]))
    Image.fromarray(padded.squeeze()).save(file, "jpeg", quality=int(quality), subsampling=subsampling)
    return np.atleast_3d(np.asarray(Image.open(file), np.float32))[top:, left:]


def pair_as_jpeg(
    clean: np.ndarray, noisy: np.ndarray, random: Generator, quality: float
) -> tuple[np.ndarray, np.ndarray]:
    """The clean picture loses what JPEG takes, or a denoiser would be fitted to sharpen.

    It is the mean over other grids than the noisy one's, and so has no blocks.
    """
    margins = ((top, left, np.pad(clean, ((top, 0), (left, 0), (0, 0)), "symmetric")) for top, left in OTHER_GRIDS)
    softened = [through_jpeg(each, copy.deepcopy(random), quality)[top:, left:] for top, left, each in margins]
    return np.mean(softened, axis=0), through_jpeg(noisy, random, quality)
