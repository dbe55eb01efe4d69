"""Clean scenes that are drawn, since collections of photos hold too few like them. Each is RGB, from 0 to 255."""

from collections.abc import Callable
from pathlib import Path

import matplotlib
import numpy as np
from fields import log_uniform
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter

Draw = Callable[[Generator, int], np.ndarray]  # a square scene of the given side
FONTS = ("DejaVuSans", "DejaVuSans-Bold", "STIXGeneral", "STIXGeneralItalic", "cmr10", "cmtt10")  # matplotlib's
BLACK_WHITE = [[0] * 3, [255] * 3]


def drawing(random: Generator, side: int) -> np.ndarray:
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


def blocks(photo: Draw, random: Generator, side: int) -> np.ndarray:
    """A QR code, a bar code or pixel art, as drawn or as photographed."""
    width, style = log_uniform(random, 1.7, 10), random.choice(["code", "bars", "art"], p=[0.5, 0.1, 0.4])
    width, colours = round(width) if random.random() < 0.6 else width, random.integers(0, 256, (16, 3))
    count = int(2 * side / width) + 2
    if style == "art":
        modules = colours[random.integers(random.integers(3, 17), size=(count, count))]
        modules = photo(random, count) if random.random() < 0.4 else modules
    else:
        ink_and_paper = np.array([colours[0] // 4, 255 - colours[1] // 4] if random.random() < 0.6 else BLACK_WHITE)
        modules = ink_and_paper[random.integers(2, size=(count if style == "code" else 1, count))]
    picture = Image.fromarray(modules.astype(np.uint8)).resize((int(count * width),) * 2, Image.Resampling.NEAREST)
    if random.random() < 0.3:
        picture = picture.rotate(random.normal(0, 15), Image.Resampling.BILINEAR)
    start = side // 2 - int(random.integers(4))
    return np.asarray(picture, np.float32)[start : start + side, start : start + side]


def things(photo: Draw, random: Generator, side: int) -> np.ndarray:
    """Plain, softly lit surfaces with clean edges and a few marks, as indoors. Published photos have few."""
    large, colours = 3 * side, photo(random, side).astype(int).reshape(-1, 3)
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


def pattern(photo: np.ndarray, random: Generator) -> np.ndarray:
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


def chart(random: Generator, side: int) -> np.ndarray:
    """Fringes whose spacing changes across the picture: a zone plate, a star target, an interferogram."""
    rows, columns = np.indices((side, side)) - random.uniform(-0.3, 1.3, (2, 1, 1)) * side
    if random.random() < 0.3:
        phase = np.arctan2(rows, columns) * round(side * log_uniform(random, 0.1, 1))
    else:
        phase = (rows**2 + columns**2 * random.choice([1, random.uniform(-1, 1)])) * log_uniform(random, 0.3, 2) / side
    waves = np.cos(phase) if random.random() < 0.7 else np.tanh(3 * np.cos(phase))
    return np.repeat(128 + waves[..., None] * log_uniform(random, 25, 127), 3, axis=-1).astype(np.float32)


def fur(random: Generator, side: int) -> np.ndarray:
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
