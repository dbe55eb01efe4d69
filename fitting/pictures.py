"""The pictures that weights are fitted on, split into those for fitting and those held out to choose settings on.

A data folder holds clean photos in `photos/`, and pairs named NAME_noisy.png and NAME_clean.png in `phones/`.
"""

import re
import zlib
from pathlib import Path

import matplotlib
import numpy as np
import skimage.data
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scipy.ndimage import gaussian_filter

HELD_OUT = 6  # one scene in this many
SAMPLES = ("astronaut", "chelsea", "coffee", "immunohistochemistry", "rocket", "coins", "page")
TEXTURES = ("gravel", "grass", "brick")
FONTS = ("DejaVuSans", "DejaVuSans-Bold", "STIXGeneral", "STIXGeneralItalic", "cmr10", "cmtt10")  # matplotlib's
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
    """Draws clean crops: photos at many scales, fine textures that could pass for noise, and text and line art."""

    def __init__(self, photos: list[np.ndarray]) -> None:
        self._photos = [Image.fromarray(photo) for photo in photos]
        self._textures = [Image.fromarray(_sample(name)) for name in TEXTURES]

    def draw(self, random: Generator, side: int) -> np.ndarray:
        """(side, side, 3) float32 from 0 to 255."""
        kind = random.choice([self.photo, self.texture, self.drawing], p=[0.79, 0.15, 0.06])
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
            return _fur(random, side) if random.random() < 0.4 else _pattern(self.photo(random, side), random)
        source = self._textures[random.choice(len(TEXTURES), p=[0.45, 0.45, 0.1])]
        tiled = Image.fromarray(np.pad(np.asarray(source), ((0, 256), (0, 256), (0, 0)), "symmetric"))
        light, colour = (_crop(tiled, random, side, max(1, log_uniform(random, 0.4, 16))) - 128 for _ in range(2))
        tint = random.uniform(0.5, 1.1, 3)
        varied = light * random.uniform(0.3, 1.3) + colour * random.normal(0, 0.1, 3)
        return np.clip((varied + random.uniform(70, 160)) * tint, 0, 255).astype(np.float32)

    def drawing(self, random: Generator, side: int) -> np.ndarray:
        paper, ink = random.permutation([random.integers(200, 256, 3), random.integers(0, 90, 3)]).tolist()
        page = Image.new("RGB", (side, side), tuple(paper))
        pen, size = ImageDraw.Draw(page), int(log_uniform(random, 8, random.choice([16, 36])))
        font = ImageFont.truetype(Path(matplotlib.get_data_path(), f"fonts/ttf/{random.choice(FONTS)}.ttf"), size)
        pen.fontmode = random.choice(["L", "L", "1"])
        for _ in range(random.integers(12) * random.integers(2)):
            colour = tuple(random.integers(0, 256, 3).tolist())
            pen.line(random.integers(0, side, 4).tolist(), colour, int(log_uniform(random, 1, 12)))
        for top in range(0, side * (random.random() < 0.75), int(size * random.uniform(1, 2))):
            words = "".join(random.choice(list("etaoinshrdlucmfwypgb   TAE.,1250"), 3 * side // size + 4))
            pen.text((-random.integers(size), top), words, tuple(ink), font)
        return np.asarray(page, np.float32)

    def things(self, random: Generator, side: int) -> np.ndarray:
        """Plain, softly lit surfaces with clean edges and a few marks, as indoors. Published photos have few."""
        large, colours = 3 * side, self.photo(random, side).astype(int).reshape(-1, 3)
        picture = Image.new("RGB", (large, large), tuple(random.choice(colours)))
        pen = ImageDraw.Draw(picture)
        for _ in range(int(log_uniform(random, 1, 16))):
            colour, size = tuple(random.choice(colours) // random.choice([1, 1, 4])), log_uniform(random, 15, large)
            centre, style = random.uniform(0, large, 2), random.integers(3)
            box = [*(centre - size * random.uniform(0.3, 1, 2)), *(centre + size)]
            if style == 0:
                pen.polygon((centre + random.normal(0, size, (4, 2))).ravel().tolist(), colour)
            elif style == 1:
                pen.ellipse(box, colour)
            else:
                pen.arc(box, *random.uniform(0, 360, 2), colour, int(log_uniform(random, 3, 30)))
        light = np.exp(np.indices((side, side)).T @ random.normal(0, 0.25 / side, 2))[..., None]
        return np.clip(np.asarray(picture.reduce(3)) * light / light.mean(), 0, 255).astype(np.float32)


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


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


def _pattern(photo: np.ndarray, random: Generator) -> np.ndarray:
    """A weave, a grating, a chessboard or a halftone, on a photo or on its own."""
    places, waves = np.indices(photo.shape[:2]).T, []
    for _ in range(random.integers(1, 4)):
        is_regular = random.random() < 0.4
        step = np.pi / random.integers(1, 6) * random.integers(0, 2, 2) if is_regular else random.uniform(-3, 3, 2)
        bend = random.choice([0, random.uniform(0, 2)]) * np.sin(places @ random.normal(0, 0.1, 2))
        waves.append(np.cos(places @ step + bend + 0.1))
    weave = (np.prod(waves, axis=0) if random.random() < 0.5 else np.mean(waves, axis=0))[..., None]
    if random.random() < 0.4:  # a second weave across the first
        weave = weave + random.random() * np.cos(places @ random.uniform(-3, 3, 2))[..., None]
    shading = (gaussian_filter(photo, (8, 8, 0), truncate=2) - 128) * random.choice([0, random.random()])
    ground = photo if random.random() < 0.4 else 128 + shading
    if random.random() < 0.3:
        ground, weave = np.full_like(photo, 128), np.sign(weave + ground / 128 - 1)
    return np.clip(ground + weave * log_uniform(random, 8, 140), 0, 255).astype(np.float32)


def _fur(random: Generator, side: int) -> np.ndarray:
    """Overlapping hairs whose direction and shade drift across the picture."""
    large, length, coat = 2 * side, log_uniform(random, 6, 40), random.uniform(0.5, 1, 3)
    picture = Image.new("L", (large, large), 50)
    starts = random.uniform(-length, large + length, (int(large**2 / length / 3), 2))
    angles = random.uniform(0, 7) + starts @ random.normal(0, 0.006, 2) + random.normal(0, 0.3, len(starts))
    shades = random.uniform(50, 230, len(starts)) * (0.75 + 0.25 * np.sin(starts @ random.normal(0, 0.03, 2)))
    hairs, pen = np.c_[starts, starts + length * np.c_[np.cos(angles), np.sin(angles)]], ImageDraw.Draw(picture)
    for hair, shade in zip(hairs.tolist(), shades.astype(int).tolist(), strict=True):
        pen.line(hair, shade, 2)
    return (np.asarray(picture.resize((side, side), Image.Resampling.LANCZOS))[..., None] * coat).astype(np.float32)
