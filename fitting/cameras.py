"""Simulated cameras: a Bayer sensor developed as it is, and one whose maker also smooths, sharpens and compresses."""

import numpy as np
from fields import blur, grey, normal, pair_as_jpeg, smooth_field, to_bytes
from numpy.random import Generator
from pictures import log_uniform
from scipy.ndimage import correlate1d

GAMMA, TOE = 2.4, 0.055  # sRGB's curve


def developed(scene: np.ndarray, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """A raw file with nothing done about its noise, which is symmetric in linear light until it is clipped."""
    clean = _through_lens(scene, random) * random.uniform(0.25, 1)
    light = _to_light(clean)
    noise = _sensor_noise(light, random, log_uniform(random, 2e-4, 2.5e-2))
    return clean, to_bytes(_from_light(light + noise))


def in_camera_jpeg(scene: np.ndarray, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Noise reduction leaves blotches of colour, and more grain beside detail than in flat areas."""
    clean = _through_lens(scene, random) * random.uniform(0.5, 1.1)
    clean = grey(clean) + blur(clean - grey(clean), random.uniform(0.5, 2))  # a camera's colour is soft
    clean = np.clip(clean + random.uniform(0, 12), 0, 255)
    light = _to_light(clean)
    slope = _from_light(light + 0.004) - _from_light(light)
    noise = _sensor_noise(light + 0.003, random, 1e-3) * slope ** random.uniform(0.3, 1)
    luma = grey(noise)
    chroma = noise - luma

    detail = blur(np.abs(grey(clean) - blur(grey(clean), 1.5)), 1.5)
    kept = 1 - random.uniform(0, 0.92) * np.exp(-detail / log_uniform(random, 0.7, 6))
    luma = blur(luma, random.uniform(0.3, 0.9))
    smooth = blur(luma, log_uniform(random, 0.8, 3))
    rest = (luma - smooth) * kept
    if random.random() < 0.5:  # coring: small differences go, large ones stay as specks
        rest = rest * (1 - random.uniform(0.3, 1) * np.exp(-((rest / rest.std() / random.uniform(0.5, 2)) ** 2)))
    luma = smooth * random.uniform(0.6, 1) + rest * random.uniform(1, 2.2)
    luma += blur(smooth, 3) * random.uniform(0, 2)  # mottle wider than the reduction reaches

    blotches = blur(chroma, log_uniform(random, 0.8, 8))
    speckle = blur(chroma, random.uniform(0.6, 1.2)) * kept**2
    chroma = blotches / blotches.std() + speckle / speckle.std() * random.uniform(0, 0.9)
    noise = luma / luma.std() + chroma / chroma.std() * log_uniform(random, 0.2, 1.4)
    noisy = clean + noise / noise.std() * log_uniform(random, 1.5, 13)
    quality = random.uniform(93, 100) if random.random() < 0.55 else random.uniform(65, 93)
    return pair_as_jpeg(clean, noisy, random, quality) if random.random() < 0.85 else (clean, to_bytes(noisy))


def _through_lens(scene: np.ndarray, random: Generator) -> np.ndarray:
    """At full size a camera's picture is softer than a published photo, and often more strongly coloured."""
    soft = blur(scene, log_uniform(random, 0.5, 2.5))
    if random.random() < 0.4:
        soft = soft * random.uniform(0.3, 1, 3).astype("f4")
    return soft


def _sensor_noise(light: np.ndarray, random: Generator, gain: float) -> np.ndarray:
    """Shot and read noise of a mosaic, in linear RGB after white balance, demosaicing and a colour matrix."""
    balance = np.array([random.uniform(1.3, 2.4), 1, random.uniform(1.3, 2.6)], "f4")
    crosstalk = np.array([[0, 0.26, 0.05], [0.1, 0, 0.17], [0.03, 0.33, 0]]) * random.uniform(0.2, 1.2, (3, 3))
    to_sensor = (crosstalk + np.diag(1 - crosstalk.sum(axis=1))).astype("f4")
    rows, columns = np.indices(light.shape[:2])
    colours = (rows + random.integers(2)) % 2 + (columns + random.integers(2)) % 2
    raw = np.take_along_axis(light @ to_sensor.T / balance, colours[..., None], -1)[..., 0]
    noise = np.sqrt(gain * raw + (gain * log_uniform(random, 0.5, 4)) ** 2) * normal(random, raw.shape)
    if random.random() < 0.4:  # lens shading has been corrected
        noise *= np.exp(0.15 * smooth_field(random, raw.shape, 300)[..., 0])
    if random.random() < 0.6:  # clipped at the black level
        noise = np.maximum(noise, -raw)
    return _demosaic(noise * balance[colours], colours, random) @ np.linalg.inv(to_sensor).T


def _demosaic(mosaic: np.ndarray, colours: np.ndarray, random: Generator) -> np.ndarray:
    """Green along the smoother direction or along both, then red and blue by their differences from it."""
    sharp = random.choice([0, 0.25], p=[0.15, 0.85])
    down, across = (correlate1d(mosaic, [-sharp, 0.5, 2 * sharp, 0.5, -sharp], axis, mode="mirror") for axis in (0, 1))
    between = (down + across) / 2
    if random.random() < 0.7:
        changes = [blur(np.abs(np.roll(mosaic, 1, axis) - np.roll(mosaic, -1, axis)), 1) for axis in (0, 1)]
        between = np.where(changes[0] < changes[1], down, across)
    green = np.where(colours == 1, mosaic, between)
    guide = green * (sharp > 0)
    planes = [(mosaic - guide) * (colours == colour) for colour in (0, 2)]
    for axis in (0, 1):
        planes = [correlate1d(plane, [0.5, 1, 0.5], axis, mode="mirror") for plane in planes]
    return np.dstack([planes[0] + guide, green, planes[1] + guide])


def _to_light(picture: np.ndarray) -> np.ndarray:
    share = picture / 255
    return np.where(share < 0.04045, share / 12.92, ((np.maximum(share, 0) + TOE) / (1 + TOE)) ** GAMMA)


def _from_light(light: np.ndarray) -> np.ndarray:
    curved = (1 + TOE) * np.maximum(light, 0.0031308) ** (1 / GAMMA) - TOE
    return 255 * np.where(light < 0.0031308, 12.92 * light, curved)
