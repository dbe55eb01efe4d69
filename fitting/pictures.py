"""The pictures that weights are fitted on, split into those for fitting and those held out to choose settings on.

A data folder holds clean photos in `photos/`, and pairs named NAME_noisy.png and NAME_clean.png in `phones/`.
"""

import re
import zlib
from functools import partial
from pathlib import Path

import made_up
import numpy as np
import skimage.data
from fields import log_uniform
from numpy.random import Generator
from PIL import Image, ImageFilter

HELD_OUT = 6  # one scene in this many
SAMPLES = ("astronaut", "chelsea", "coffee", "immunohistochemistry", "rocket", "coins", "page")
TEXTURES = ("gravel", "grass", "brick")
FILTERS = (Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BOX, Image.Resampling.NEAREST)


def load_photos(folder: Path, held_out: bool = False) -> list[np.ndarray]:
    """Clean 8-bit RGB photos. Those for fitting include some of scikit-image's samples."""
    photos = [_read(path) for path in _split(folder, "photos/*.png", held_out)]
    return photos if held_out else photos + [_sample(name) for name in SAMPLES]


def load_phones(folder: Path, held_out: bool = False) -> list[tuple[np.ndarray, np.ndarray]]:
    """Real (clean, noisy) pairs in 8-bit RGB."""
    paths = _split(folder, "phones/*_noisy.png", held_out)
    return [(_read(path.with_name(path.name.replace("_noisy", "_clean"))), _read(path)) for path in paths]


class Scenes:
    """Draws clean crops: photos at many scales, fine textures that could pass for noise, and what is `made_up`."""

    def __init__(self, photos: list[np.ndarray]) -> None:
        self._photos = [Image.fromarray(photo) for photo in photos]
        self._textures = [Image.fromarray(_sample(name)) for name in TEXTURES]

    def draw(self, random: Generator, side: int) -> np.ndarray:
        """(side, side, 3) float32 from 0 to 255."""
        kinds = [self.photo, self.texture, made_up.drawing, partial(made_up.blocks, self.photo), made_up.chart]
        kind = random.choice(kinds, p=[0.75, 0.15, 0.06, 0.025, 0.015])
        return kind(random, side)

    def photo(self, random: Generator, side: int) -> np.ndarray:
        shrink = 1 if random.random() < 0.35 else log_uniform(random, 0.6, max(4, 640 / side))
        return _crop(self._photos[random.integers(len(self._photos))], random, side, shrink)

    def detailed(self, random: Generator, side: int) -> np.ndarray:
        return max((self.photo(random, side) for _ in range(3)), key=detail)

    def texture(self, random: Generator, side: int) -> np.ndarray:
        if random.random() < 0.55:  # the part of a photo with the most detail everywhere
            return max((self.photo(random, side) for _ in range(5)), key=_least_detail)
        if random.random() < 0.5:
            is_fur = random.random() < 0.4
            return made_up.fur(random, side) if is_fur else made_up.pattern(self.photo(random, side), random)
        source = self._textures[random.choice(len(TEXTURES), p=[0.45, 0.45, 0.1])]
        tiled = Image.fromarray(np.pad(np.asarray(source), ((0, 256), (0, 256), (0, 0)), "symmetric"))
        light, colour = (_crop(tiled, random, side, max(1, log_uniform(random, 0.4, 16))) - 128 for _ in range(2))
        tint = random.uniform(0.5, 1.1, 3)
        varied = light * random.uniform(0.3, 1.3) + colour * random.normal(0, 0.1, 3)
        return np.clip((varied + random.uniform(70, 160)) * tint, 0, 255).astype(np.float32)


def detail(scene: np.ndarray) -> float:
    """It counts up to the point where a photo is full of it, so that made-up textures do not always win."""
    return min(float(np.abs(np.diff(scene[::4, :, 1])).mean()), 6)


def _split(folder: Path, pattern: str, held_out: bool) -> list[Path]:
    """Crops and sizes of one scene stay on one side."""
    paths = sorted(Path(folder).glob(pattern))
    if not paths:
        raise SystemExit(f"{folder} holds no {pattern}")
    scenes = [re.sub(r"_half$|b\d+_noisy$", "", path.stem) for path in paths]
    aside = sorted(set(scenes), key=lambda scene: zlib.crc32(scene.encode()))[::HELD_OUT]
    return [path for path, scene in zip(paths, scenes, strict=True) if (scene in aside) == held_out]


def _read(path: Path) -> np.ndarray:
    return np.asarray(Image.open(path).convert("RGB"))


def _sample(name: str) -> np.ndarray:
    return np.asarray(Image.fromarray(getattr(skimage.data, name)()).convert("RGB"))


def _crop(picture: Image.Image, random: Generator, side: int, shrink: float) -> np.ndarray:
    extent = min(round(side * shrink), *picture.size)
    left, top = (int(random.integers(length - extent + 1)) for length in picture.size)
    crop = picture.crop((left, top, left + extent, top + extent))
    if extent != side:
        crop = crop.resize((side, side), FILTERS[random.choice(4, p=[0.45, 0.28, 0.15, 0.12]) if extent > side else 0])
    if random.random() < 0.15:
        crop = crop.filter(ImageFilter.UnsharpMask(random.uniform(0.5, 1.2), int(random.uniform(30, 120)), 0))
    turned = np.rot90(np.asarray(crop, np.float32), random.integers(4))
    return np.ascontiguousarray(turned[:, :: random.choice([-1, 1])])


def _least_detail(crop: np.ndarray) -> float:
    steps = np.abs(np.diff(crop[::2, :, 1]))
    return float(np.quantile(steps[::2, ::2], 0.3))
