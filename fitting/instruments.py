"""Simulated microscopes and CT scanners. Each takes a photo for its shapes, and gives grey pictures."""

import numpy as np
from fields import blur, filtered, frequencies, grey, log_uniform, normal, smooth_field, to_bytes
from numpy.random import Generator
from scipy.signal import lfilter

VIEWS = 10  # groups of CT projections, each with its own dose along the detector


def wide_field(scene: np.ndarray, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """A camera that counts photons, with read noise. Its pixels are independent."""
    photons = _specimen(scene, random) * log_uniform(random, 0.03, 3000)
    counts = _detected(photons, random, spread=random.choice([0, 0, 1]))
    read = log_uniform(random, 0.2, 6) * (random.random() < 0.75)
    return _stored(photons, counts + read * normal(random, counts.shape), random)


def scanning(scene: np.ndarray, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """A photomultiplier's pulses vary in height, and its amplifier smears them along the scan line."""
    photons = _specimen(scene, random) * log_uniform(random, 0.4, log_uniform(random, 5, 1000))
    counts = _detected(photons, random, spread=random.uniform(0, 1))
    counts += log_uniform(random, 0.005, 0.5) * normal(random, counts.shape)
    lag, axis = log_uniform(random, 0.1, 0.7), int(random.random() < 0.8)
    taps = ([1 - lag], [1, -lag]) if random.random() < 0.5 else (np.array([1, lag]) / (1 + lag), [1])
    pair = [lfilter(*taps, each, axis).astype("f4") for each in (photons, counts)]
    if random.random() < 0.35:  # resampled, as after registration or demosaicing
        width = log_uniform(random, 0.3, 1.2)
        pair = [blur(each, width) for each in pair]
    return _stored(*pair, random)


def counting(scene: np.ndarray, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """A detector with no noise of its own, so that where no light falls it gives exactly nothing."""
    light = _specimen(scene, random)
    light = np.maximum(light - np.quantile(light[::4, ::4], random.uniform(0, 0.9)), 0)
    photons = blur(light, 0.7) * log_uniform(random, 0.05, 100)
    counts = _detected(photons, random, spread=0)
    gain = 255 / max(counts.max(), 1)
    return photons * gain, counts * gain


def tomography(scene: np.ndarray, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Filtered back-projection. Each ray's noise is spread along it, and rays through more tissue are noisier."""
    shape = (*scene.shape[:2], 1)
    body = blur(grey(scene), 2) / 255 + 0.3 * smooth_field(random, shape, 60)
    edges = np.quantile(body[::4, ::4], [random.uniform(0, 0.55), random.uniform(0.5, 0.9), random.uniform(0.9, 1)])
    tissues = np.cumsum(
        [random.uniform(-8, 25), random.uniform(30, 110), random.uniform(3, 30), random.uniform(0, 150)]
    )
    clean = blur(tissues.astype("f4")[np.digitize(body, np.sort(edges))], random.uniform(0.5, 1.2))
    clean += (blur(grey(scene), 0.8) - blur(grey(scene), 5)) * random.uniform(0.05, 0.7)

    down, across = frequencies(shape)
    radius, direction = np.hypot(down, across), np.arctan2(down, across)
    ramp = (radius + 0.01) ** random.uniform(0.15, 0.7) * np.exp(-((radius / log_uniform(random, 0.18, 2)) ** 2))
    rows, columns = np.indices(shape[:2])[..., None]
    widest = random.choice([np.pi / 2, 0, random.uniform(0, np.pi)], p=[0.4, 0.2, 0.4]) + random.normal(0, 0.1)
    oval, uneven, noise = random.uniform(0, 1.4), random.uniform(0.05, 0.6), np.zeros(shape, "f4")
    for angle in widest + np.arange(VIEWS) * np.pi / VIEWS:
        away = np.abs((direction - angle + np.pi / 2) % np.pi - np.pi / 2) * VIEWS / np.pi
        detector = (rows * np.sin(angle) + columns * np.cos(angle)) / log_uniform(random, 20, 120)
        dose = uneven * np.interp(detector, np.arange(-40, 40), normal(random, (80,)))
        level = np.exp(dose + oval * (np.cos(angle - widest) ** 8 + np.cos(angle - widest) ** 2))
        noise += level * filtered(normal(random, shape), ramp * np.sqrt(np.maximum(1 - away, 0)))
    noise /= noise.std()
    for _ in range(random.choice(3, p=[0.35, 0.45, 0.2])):  # rays through bone, of which hardly a photon arrives
        angle = widest + random.normal(0, random.choice([0.03, 0.3]))
        away = ((direction - angle + np.pi / 2) % np.pi - np.pi / 2) / log_uniform(random, 0.03, 0.3)
        streaks = filtered(normal(random, shape), ramp * np.exp(-(away**2)))
        row, column = random.uniform(0, shape[0], 2)
        detector = ((rows - row) * np.sin(angle) + (columns - column) * np.cos(angle)) / log_uniform(random, 12, 90)
        noise += streaks / streaks.std() * np.exp(-(detector**2)) * log_uniform(random, 0.7, 7)
    noisy = clean + noise / noise.std() * log_uniform(random, 3, 35)
    return (np.clip(clean, 0, 255), to_bytes(noisy)) if random.random() < 0.7 else (clean, noisy)


def _specimen(scene: np.ndarray, random: Generator) -> np.ndarray:
    """Light from 0 to about 1: cells, fibres or spots on a dark ground, or the scene itself."""
    light, style = grey(scene) / 255, random.integers(5)
    if style == 0:
        light = np.abs(light - blur(light, random.uniform(1, 4)))
    elif style == 1:
        cells = smooth_field(random, light.shape, log_uniform(random, 8, 50)) > random.uniform(0, 1.2)
        light = cells * (light + 0.2)
    elif style == 2:
        spots = random.random(light.shape) < log_uniform(random, 3e-4, 2e-2)
        light = spots * np.exp(normal(random, light.shape)) + light * random.uniform(0, 0.05)
    elif style == 3:
        light = light ** random.uniform(1, 3)
    if style < 4 and random.random() < 0.3:  # the specimen ends, and beyond it is darkness
        light = light * (smooth_field(random, light.shape, 80) > random.uniform(-0.5, 0.5))
    light = blur(light.astype("f4"), log_uniform(random, 0.6, 2.5)) if style < 4 else light
    return np.maximum(light / (np.quantile(light[::2, ::2], 0.995) + 1e-3), 0) + log_uniform(random, 0.001, 0.4)


def _detected(photons: np.ndarray, random: Generator, spread: float) -> np.ndarray:
    """Counts, each amplified by a gain whose variance is `spread`."""
    counts = random.poisson(photons)
    return (random.gamma(counts / spread, spread) if spread else counts).astype("f4")


def _stored(clean: np.ndarray, noisy: np.ndarray, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """At full depth, or stretched to 8 bits with some of the darkest and brightest samples clipped."""
    if random.random() < 0.4:
        gain = 255 / max(np.ptp(noisy), 1)
        return clean * gain, noisy * gain
    black, white = np.quantile(noisy[::2, ::2], [log_uniform(random, 1e-4, 0.1), 1 - log_uniform(random, 3e-5, 0.12)])
    gain = 255 / max(white - black, 1) * min(1, random.uniform(0.4, 2))
    return np.clip((clean - black) * gain, 0, 255), to_bytes((noisy - black) * gain)
