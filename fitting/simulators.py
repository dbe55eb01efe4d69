"""Pairs of a clean and a noisy picture, for every kind of noise that the fitted models must know, and for none."""

from collections.abc import Callable
from dataclasses import dataclass

import cameras
import instruments
import made_up
import numpy as np
from fields import blur, coloured_noise, grey, log_uniform, normal, pair_as_jpeg, smooth_field, to_bytes, woven
from numpy.random import Generator
from pictures import Scenes
from PIL import Image

Pictures = tuple[np.ndarray, np.ndarray]  # clean, noisy
MICROSCOPES = ("wide-field", "counting", "scanning")


@dataclass(frozen=True)
class Pair:
    """Float32 pictures (rows, columns, 1 or 3), on a scale of 0 to 255."""

    clean: np.ndarray
    noisy: np.ndarray
    kind: str


def untouched(scene: np.ndarray, random: Generator) -> Pictures:
    """A finished photo. Grain that nobody would notice is part of it."""
    if random.random() < 0.1:
        scene, _ = _retouched(scene, scene, random)
    if random.random() < 0.25:
        grain = coloured_noise(random, grey(scene).shape) + 0.3 * normal(random, scene.shape)
        scene = np.clip(scene + grain * random.uniform(0.3, 1.5), 0, 255)
    if random.random() < 0.04:  # enlarged by repeating pixels, which no camera does
        scene = scene.repeat(2, 0).repeat(2, 1)[: len(scene), : scene.shape[1]]
    scene = to_bytes(scene) if random.random() < 0.85 else scene
    return scene, scene


def jpeg(scene: np.ndarray, random: Generator) -> Pictures:
    clean, _ = untouched(scene, random)
    return pair_as_jpeg(clean, clean, random, 100 - log_uniform(random, 3, 85))


def white(scene: np.ndarray, random: Generator) -> Pictures:
    if random.random() < 0.2:
        gain = 255 / log_uniform(random, 2, 1000)
        return scene, gain * random.poisson(np.maximum(scene, 0) / gain)
    sigma = log_uniform(random, 2.5, 80)
    if random.random() < 0.15:  # deep data, whose noise is far below a level of 8 bits
        scene, sigma = blur(scene, random.uniform(1.2, 4)), log_uniform(random, 0.02, 3)
    elif random.random() < 0.3:  # a scan's own grain, far under the noise
        scene = scene + coloured_noise(random, grey(scene).shape) * min(3.5, sigma * random.uniform(0, 0.35))
    noise, channels = normal(random, scene.shape), scene.shape[-1]
    if random.random() < 0.25:
        noise = noise @ (np.diag(random.uniform(0.4, 1.4, channels)) + random.choice([0, random.random()]))
    if random.random() < 0.25:
        noise = noise * _by_brightness(scene, random)
    return scene, scene + sigma * noise


def clipped_white(scene: np.ndarray, random: Generator) -> Pictures:
    return scene, to_bytes(scene + log_uniform(random, 4, 70) * normal(random, scene.shape))


def coloured(scene: np.ndarray, random: Generator) -> Pictures:
    """Gaussian noise with any spectrum, which may vary with brightness and place, and be compressed afterwards."""
    is_white = random.random() < 0.22  # then it varies with place, or is compressed
    noise = normal(random, scene.shape) if is_white else coloured_noise(random, scene.shape)
    if random.random() < 0.35:  # film grain is much the same in each channel
        tints = noise if is_white or random.random() < 0.5 else blur(noise, tuple(random.uniform(0.5, 3, 2)))
        noise = noise[..., :1] + tints / tints.std() * random.uniform(0, 0.7)
    if random.random() < 0.25:
        noise = noise * _by_brightness(scene, random)
    varies = random.random() < (0.5 if is_white else 0.15)
    if varies:
        field = smooth_field(random, scene.shape, random.uniform(60, 300))
        noise = noise * np.exp(random.uniform(0.2, 0.65) * (field - field.mean()) / field.std())
    if not is_white and random.random() < 0.08:  # deep data
        scene = blur(scene, random.uniform(1.5, 4))
        return scene, scene + noise / noise.std() * log_uniform(random, 0.05, 3)
    noisy = scene + noise / noise.std() * log_uniform(random, 3, 40)
    if (is_white and not varies) or random.random() < 0.2:
        return pair_as_jpeg(scene, noisy, random, random.uniform(60, 94))
    return scene, to_bytes(noisy) if random.random() < 0.5 else noisy


def edited(scene: np.ndarray, random: Generator) -> Pictures:
    """A noisy photo, a scan or a frame of video that someone has enlarged, sharpened and brightened."""
    if scene.shape[-1] == 3 and random.random() < 0.35:
        clean, noisy = cameras.in_camera_jpeg(scene, random)
    else:
        clean = blur(scene, random.uniform(0, 1.2))
        luma, tints = normal(random, grey(scene).shape), blur(normal(random, scene.shape), random.uniform(0.4, 2.5))
        noise = blur(luma, tuple(random.uniform(0, 0.8, 2))) + tints / tints.std() * random.uniform(0, 0.5)
        noisy = clean + noise / noise.std() * log_uniform(random, 3, 14)
    clean, noisy = _retouched(clean, noisy, random)
    if random.random() < 0.3:
        return pair_as_jpeg(clean, noisy, random, random.uniform(70, 96))
    return clean, to_bytes(noisy)


# Each kind's simulator, how often it is drawn, and how often it is grey.
KINDS: dict[str, tuple[Callable[[np.ndarray, Generator], Pictures], float, float]] = {
    "clean": (untouched, 0.13, 0.45),
    "jpeg": (jpeg, 0.10, 0.25),
    "white": (white, 0.11, 0.5),
    "clipped": (clipped_white, 0.04, 0.4),
    "coloured": (coloured, 0.12, 0.5),
    "edited": (edited, 0.07, 0.25),
    "developed": (cameras.developed, 0.05, 0.12),
    "camera": (cameras.in_camera_jpeg, 0.17, 0.15),
    "wide-field": (instruments.wide_field, 0.045, 0.8),
    "counting": (instruments.counting, 0.025, 0.7),
    "scanning": (instruments.scanning, 0.08, 0.88),
    "ct": (instruments.tomography, 0.06, 1),
}


def draw_kind(random: Generator) -> str:
    return str(random.choice(list(KINDS), p=[share for _, share, _ in KINDS.values()]))


def scene_for(kind: str, scenes: Scenes, random: Generator, side: int) -> np.ndarray:
    """With more of what is hardest: mottle on plain surfaces, a finished photo's grain among detail, and cloth."""
    if kind == "camera" and random.random() < 0.35:
        return made_up.things(scenes.photo, random, side)
    if kind in ("clean", "jpeg") and random.random() < 0.35:
        grain = coloured_noise(random, (side, side, 1)) * random.uniform(0.5, 2.5)
        return np.clip(scenes.detailed(random, side) + grain, 0, 255)
    if random.random() < (0.2 if kind in ("white", "clipped", "coloured") else 0.07):
        return np.clip(woven(scenes.photo(random, side), random), 0, 255)
    return scenes.draw(random, side)


def simulate(scene: np.ndarray, random: Generator, kind: str, is_grey: bool | None = None) -> Pair:
    """A pair of the size of `scene`, an RGB picture from 0 to 255.

    The pair's clean picture is the truth for its noisy one, and may be a softer, darker or grey version of `scene`.
    """
    simulator, _, grey_share = KINDS[kind]
    is_grey = random.random() < grey_share if is_grey is None else is_grey
    scene = np.asarray(scene, np.float32)
    if is_grey and kind in ("developed", "camera"):  # a sensor sees colour, whatever is kept of it
        clean, noisy = map(grey, simulator(scene, random))
    elif not is_grey and kind in MICROSCOPES:  # an exposure for each of three dyes
        views = (np.rot90(scene[..., [dye]], dye * random.integers(2)) for dye in range(3))
        clean, noisy = np.concatenate([simulator(view, random) for view in views], axis=-1)
    else:
        clean, noisy = simulator(grey(scene) if is_grey else scene, random)
    return Pair(clean.astype(np.float32), noisy.astype(np.float32), kind)


def crop_phone(pairs: list[Pictures], random: Generator, side: int) -> Pair:
    """A crop of one of the real `pairs`, turned and mirrored at random, and half the time with red and blue swapped."""
    both = np.array(pairs[random.integers(len(pairs))])
    top, left = (random.integers(length - side + 1) for length in both.shape[1:3])
    both = np.rot90(both[:, top : top + side, left : left + side], random.integers(4), (1, 2))
    clean, noisy = np.ascontiguousarray(both[:, :: random.choice([-1, 1]), :, :: random.choice([-1, 1])], np.float32)
    return Pair(clean, noisy, "phone")


def _retouched(clean: np.ndarray, noisy: np.ndarray, random: Generator) -> Pictures:
    """Both pictures after the same enlargement, unsharp mask, and rise in contrast and saturation."""
    zoom, method = max(1, random.uniform(0.6, 2.3)), Image.Resampling(int(random.integers(1, 4)))
    radius, amount = log_uniform(random, 0.7, 3), max(0, random.uniform(-0.5, 2))
    contrast, saturation, pivot = log_uniform(random, 1, 1.6), log_uniform(random, 1, 1.6), clean.mean()
    size, results = clean.shape[1::-1], []
    for picture in (clean, noisy):
        planes = (Image.fromarray(plane.astype("f4")) for plane in np.moveaxis(picture, -1, 0))
        large = np.dstack([plane.resize(size, method, (0, 0, size[0] / zoom, size[1] / zoom)) for plane in planes])
        luma = grey(large)
        sharp = luma + amount * (luma - blur(luma, radius)) + saturation * (large - luma)
        results.append(np.clip(pivot + contrast * (sharp - pivot), 0, 255))
    return results[0], results[1]


def _by_brightness(scene: np.ndarray, random: Generator) -> np.ndarray:
    share = np.clip(scene / 255, 0, 1)
    if random.random() < 0.7:
        return (2 * share + log_uniform(random, 0.01, 1)) ** random.choice([0.5, 0.5, 1])
    return 0.4 + np.exp(-(((share - random.uniform(0, 0.6)) / 0.35) ** 2))
