"""Examples for fitting a blend: what the passes before it make of noisy pictures, and the error that they leave."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from fields import blur, grey, normal, smooth_field
from numpy.random import Generator
from pictures import Scenes, load_phones, load_photos, log_uniform
from simulators import crop_phone, simulate

from pcadenoise.core.tiles import Tiled
from pcadenoise.denoising.channels import detail_components
from pcadenoise.denoising.planes import Planes
from pcadenoise.denoising.tiles import correlations
from pcadenoise.noise.estimate import estimate

SIDE = 160
MEAN_WIDTH = 10  # pixels
JPEG_SHARE = 0.6  # of a clean JPEG's error is aimed at: a finished photo should change no more than it must
REAL_KINDS = {  # and how often each is drawn
    **{"phone": 0.12, "developed": 0.06, "camera": 0.28, "coloured": 0.08},
    **{"wide-field": 0.08, "scanning": 0.13, "ct": 0.07, "clean": 0.08, "jpeg": 0.1},
}


class Example(NamedTuple):
    noisy: Planes
    clean: np.ndarray
    sigmas: np.ndarray  # (planes,) what a unit of each is worth in the picture
    kind: str


def white_examples(folder: Path, random: Generator, held_out: bool = False) -> Iterator[Example]:
    """Grey and colour scenes with white noise, from far below their detail to far above it."""
    scenes = Scenes(load_photos(folder, held_out))
    while True:
        scene = scenes.photo(random, SIDE) if held_out else _any_scene(scenes, random)
        scene = grey(scene) if random.random() < 0.72 else scene
        sigma = log_uniform(random, 9, 65) if held_out or random.random() < 0.8 else log_uniform(random, 1.5, 110)
        if not held_out and random.random() < 0.02:  # deep data
            scene, sigma = blur(scene, random.uniform(1.5, 8)), log_uniform(random, 0.005, 2)
        clean = np.ascontiguousarray(np.moveaxis(scene - scene.mean(axis=(0, 1)), -1, 0) / sigma, np.float32)
        noisy = clean + normal(random, clean.shape)
        components = detail_components(noisy)
        noisy, clean = (np.tensordot(components, each, 1) for each in (noisy, clean))
        yield Example(Planes(noisy), clean, np.ones(len(clean)), "colour" if len(clean) > 1 else "grey")


def real_examples(folder: Path, random: Generator, held_out: bool = False) -> Iterator[Example]:
    """Simulated and real noise that is not white, as the package's own estimate describes it, right or wrong."""
    scenes, phones = Scenes(load_photos(folder, held_out)), load_phones(folder, held_out)
    while True:
        kind = random.choice(list(REAL_KINDS), p=list(REAL_KINDS.values()))
        pair = (
            crop_phone(phones, random, SIDE) if kind == "phone" else simulate(scenes.draw(random, SIDE), random, kind)
        )
        model = estimate(Tiled.of(pair.noisy))
        if model.is_silent or model.is_white:
            continue
        mixing = np.eye(model.channels) if model.mixing is None else model.mixing
        noise = (model.stabilise(pair.noisy) - model.stabilise(pair.clean)) @ mixing
        noise *= JPEG_SHARE if kind == "jpeg" else 1
        noisy = model.whiten(pair.noisy)
        clean = noisy - noise + blur(noise, MEAN_WIDTH)  # the local mean is the noise model's to restore
        noisy, clean = (np.ascontiguousarray(np.moveaxis(each, -1, 0), np.float32) for each in (noisy, clean))
        sigmas = np.linalg.norm(np.linalg.inv(mixing) * model.sigmas, axis=1)
        yield Example(Planes(noisy, **correlations(model, pair.noisy)), clean, sigmas, kind)


def _any_scene(scenes: Scenes, random: Generator) -> np.ndarray:
    """What `Scenes` draws, leaning to detail, where most of the error lies; and some things that photos seldom hold."""
    scene = max((scenes.draw(random, SIDE) for _ in range(random.choice([1, 3]))), key=_detail)
    if random.random() < 0.3:  # faint grain, as a scan has
        scene = np.abs(scene + blur(normal(random, (SIDE, SIDE, 1)), random.uniform(0.3, 0.8)) * random.uniform(1, 5))
    kinds: list[Callable[[np.ndarray, Generator], np.ndarray]] = [lambda same, _: same, _woven, _starry, _specimen]
    return kinds[random.choice(len(kinds), p=[0.9, 0.04, 0.03, 0.03])](scene, random).astype(np.float32)


def _detail(scene: np.ndarray) -> float:
    """It counts up to the point where a photo is full of it, so that made-up textures do not always win."""
    return min(float(np.abs(np.diff(scene[::4, :, 1])).mean()), 6)


def _woven(scene: np.ndarray, random: Generator) -> np.ndarray:
    """Stripes or a weave, folded like cloth, over a part of the scene."""
    places, pattern = np.moveaxis(np.indices(scene.shape[:2]), 0, -1), 0
    for _ in range(random.integers(1, 3)):
        angle, folds = random.uniform(0, np.pi), random.uniform(0, 8) * smooth_field(random, scene.shape, 50)[..., 0]
        phase = (places @ [np.cos(angle), np.sin(angle)] + folds) * 2 * np.pi / log_uniform(random, 2.8, 14)
        pattern = pattern + np.tanh(random.uniform(0.5, 2) * np.sin(phase))[..., None]
    covered = np.clip(8 * smooth_field(random, scene.shape, 50) + 2, 0, 1)
    return scene * (1 + log_uniform(random, 0.05, 0.5) * covered * pattern)


def _starry(scene: np.ndarray, random: Generator) -> np.ndarray:
    """Spots of every brightness on a faint background."""
    width, shape = log_uniform(random, 0.3, 2.5), (*scene.shape[:2], 1)
    spots = (random.random(shape) < log_uniform(random, 2e-4, 1e-2)) * np.exp(random.normal(4.5, 1, shape))
    return scene * random.choice([0, 0.1, 0.4]) + blur(spots, width) * max(1, 6 * width**2)


def _specimen(scene: np.ndarray, random: Generator) -> np.ndarray:
    return simulate(scene, random, random.choice(["wide-field", "scanning", "ct"])).clean.repeat(3, axis=-1)
