"""Examples for fitting a blend: what the passes before it make of noisy pictures, and the error that they leave."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from fields import blur, grey, log_uniform, normal, woven
from numpy.random import Generator
from pictures import Scenes, detail, load_phones, load_photos
from simulators import crop_phone, scene_for, simulate

from pcadenoise.core.tiles import Tiled
from pcadenoise.denoising.channels import detail_components
from pcadenoise.denoising.planes import Planes
from pcadenoise.denoising.tiles import correlations
from pcadenoise.noise.estimate import estimate

SIDE = 160
MEAN_WIDTHS = {"camera": 30}  # pixels, otherwise 10, over which the mean is left for the noise model to restore
JPEG_SHARE = 0.6  # of a clean JPEG's error is aimed at: a finished photo should change no more than it must
REAL_KINDS = {  # and how often each is drawn. What the estimate finds white is drawn again
    **{"phone": 7, "developed": 3, "camera": 30, "coloured": 9, "edited": 5, "white": 8, "counting": 3},
    **{"wide-field": 6, "scanning": 12, "ct": 4, "clean": 20, "jpeg": 24},
}


class Example(NamedTuple):
    noisy: Planes
    clean: np.ndarray
    sigmas: np.ndarray  # (planes,) what a unit of each is worth in the picture
    kind: str


Examples: TypeAlias = Callable[[Generator], Example]


class WhiteExamples:
    """Grey and colour scenes with white noise, from far below their detail to far above it."""

    def __init__(self, folder: Path, held_out: bool = False) -> None:
        self._scenes, self._held_out = Scenes(load_photos(folder, held_out)), held_out

    def __call__(self, random: Generator) -> Example:
        scene, sigma, is_exact = self._scene(random)
        scene = grey(scene) if random.random() < 0.55 else scene
        clean = np.ascontiguousarray(np.moveaxis(scene - scene.mean(axis=(0, 1)), -1, 0) / sigma, np.float32)
        noisy = clean + (normal if is_exact else _nearly_white)(random, clean.shape)
        components = detail_components(noisy)
        noisy, clean = (np.tensordot(components, each, 1) for each in (noisy, clean))
        return Example(Planes(noisy), clean, np.ones(len(clean)), "colour" if len(clean) > 1 else "grey")

    def _scene(self, random: Generator) -> tuple[np.ndarray, float, bool]:
        """With its sigma, and whether the noise is just what it is said to be. A microscope's seldom is."""
        if self._held_out:
            return self._scenes.detailed(random, SIDE), 25, True
        scene = _any_scene(self._scenes, random)
        if random.random() < 0.06:  # deep data
            return blur(scene, random.uniform(1.5, 8)), log_uniform(random, 0.001, 2), True
        sigma = log_uniform(random, 9, 65) if random.random() < 0.8 else log_uniform(random, 1.5, 110)
        if random.random() < 0.12:
            return _specimen(scene, random), sigma, False
        return scene, sigma, random.random() < 0.94


class RealExamples:
    """Simulated and real noise that is not white, as the package's own estimate describes it, right or wrong."""

    def __init__(self, folder: Path, held_out: bool = False) -> None:
        self._scenes, self._phones = Scenes(load_photos(folder, held_out)), load_phones(folder, held_out)

    def __call__(self, random: Generator) -> Example:
        kind = str(random.choice(list(REAL_KINDS), p=np.divide(list(REAL_KINDS.values()), sum(REAL_KINDS.values()))))
        if kind == "phone":
            pair = crop_phone(self._phones, random, SIDE)
        else:
            pair = simulate(scene_for(kind, self._scenes, random, SIDE), random, kind)
        model = estimate(Tiled.of(pair.noisy))
        if model.is_silent or model.is_white:
            return self(random)
        mixing = np.eye(model.channels) if model.mixing is None else model.mixing
        noise = (model.stabilise(pair.noisy) - model.stabilise(pair.clean)) @ mixing
        noise *= JPEG_SHARE if kind == "jpeg" else 1
        noisy = model.whiten(pair.noisy)
        clean = noisy - noise + blur(noise, MEAN_WIDTHS.get(kind, 10))
        noisy, clean = (np.ascontiguousarray(np.moveaxis(each, -1, 0), np.float32) for each in (noisy, clean))
        sigmas = np.linalg.norm(np.linalg.inv(mixing) * model.sigmas, axis=1)
        return Example(Planes(noisy, **correlations(model, pair.noisy)), clean, sigmas, kind)


def _nearly_white(random: Generator, shape: tuple[int, ...]) -> np.ndarray:
    """As real noise is that passes for white: a little of it leaks into neighbours, and its level is a little off."""
    noise = normal(random, shape)
    for axis in (1, 2):
        noise = noise + np.roll(noise, 1, axis) * np.float32(max(0, random.normal(0, 0.04)))
    return noise * np.float32(log_uniform(random, 0.88, 1.22))


def _any_scene(scenes: Scenes, random: Generator) -> np.ndarray:
    """What `Scenes` draws, leaning to detail, where most of the error lies; and some things that photos seldom hold."""
    scene = max((scenes.draw(random, SIDE) for _ in range(random.choice([1, 3]))), key=detail)
    if random.random() < 0.3:  # faint grain, as a scan has
        scene = np.abs(scene + blur(normal(random, (SIDE, SIDE, 1)), random.uniform(0.3, 0.8)) * random.uniform(1, 5))
    kinds: list[Callable[[np.ndarray, Generator], np.ndarray]] = [lambda same, _: same, woven, _starry]
    return kinds[random.choice(len(kinds), p=[0.93, 0.04, 0.03])](scene, random).astype(np.float32)


def _starry(scene: np.ndarray, random: Generator) -> np.ndarray:
    """Spots of every brightness on a faint background."""
    width, shape = log_uniform(random, 0.3, 2.5), (*scene.shape[:2], 1)
    spots = (random.random(shape) < log_uniform(random, 2e-4, 1e-2)) * np.exp(random.normal(4.5, 1, shape))
    return scene * random.choice([0, 0.1, 0.4]) + blur(spots, width) * max(1, 6 * width**2)


def _specimen(scene: np.ndarray, random: Generator) -> np.ndarray:
    return simulate(scene, random, random.choice(["wide-field", "scanning", "ct"]), True).clean.repeat(3, axis=-1)
