"""Simulated cameras: a Bayer sensor developed as it is, and one whose maker also smooths, sharpens and compresses."""

import numpy as np
from fields import blur, grey, log_uniform, normal, pair_as_jpeg, smooth_field, to_bytes
from numpy.random import Generator
from scipy.ndimage import correlate1d

GAMMA, TOE = 2.4, 0.055  # sRGB's curve


def developed(scene: np.ndarray, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """A raw file with nothing done about its noise, which is symmetric in linear light until it is clipped."""
    clean = _through_lens(scene, random) * random.uniform(0.25, 1)
    light = _to_light(clean)
    noise = _sensor_noise(light, random, log_uniform(random, 2e-4, 2.5e-2))
    return clean, to_bytes(_from_light(light + noise))


def in_camera_jpeg(scene: np.ndarray, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Noise reduction leaves blotches of colour, and more grain beside detail than in flat areas.

    Makers differ, so there are two unlike ways of it: with one alone, a network learns to know the simulator.
    """
    clean = np.clip(_through_lens(scene, random) * random.uniform(0.5, 1.1) + random.uniform(0, 12), 0, 255)
    light = _to_light(clean)
    slope = _from_light(light + 0.004) - _from_light(light)
    noise = _sensor_noise(light + 0.003, random, 1e-3) * slope ** random.uniform(0.3, 1)
    clean, noise = (_smoothed_where_flat if random.random() < 0.45 else _cored)(clean, noise, random)
    clean, noisy = np.clip(clean, 0, 255), to_bytes(clean + noise / noise.std() * log_uniform(random, 1.6, 12))
    quality = random.uniform(93, 100) if random.random() < 0.45 else random.uniform(65, 93)  # as shot, or saved again
    return pair_as_jpeg(clean, noisy, random, quality) if random.random() < 0.88 else (clean, noisy)


def _smoothed_where_flat(clean: np.ndarray, noise: np.ndarray, random: Generator) -> np.ndarray:
    """The picture, whose colour is softened, and its noise."""
    detail = blur(np.abs(grey(clean) - blur(grey(clean), 1.5)), 1.5)
    kept = 1 - random.uniform(0, 0.92) * np.exp(-detail / log_uniform(random, 0.7, 6))
    luma = blur(grey(noise), random.uniform(0.3, 0.9))
    smooth = blur(luma, log_uniform(random, 0.8, 3))
    luma = smooth * random.uniform(0.6, 1) + (luma - smooth) * kept * random.uniform(1, 2.2)
    luma += blur(smooth, 3) * random.uniform(0, 2)  # mottle wider than the reduction reaches
    blotches = blur(noise - grey(noise), log_uniform(random, 0.8, 8))
    speckle = blur(noise - grey(noise), random.uniform(0.6, 1.2)) * kept**2
    chroma = blotches / blotches.std() + speckle / speckle.std() * random.uniform(0, 0.9)
    soft = grey(clean) + blur(clean - grey(clean), log_uniform(random, 0.8, 3))
    return np.array([soft, luma / luma.std() + chroma / chroma.std() * log_uniform(random, 0.2, 1.4)])


def _cored(clean: np.ndarray, noise: np.ndarray, random: Generator) -> np.ndarray:
    """The picture and its noise, after whatever was faint in their sum has been turned down, and the rest sharpened."""
    noise = blur(noise, random.uniform(0, 0.8))
    both = np.array([clean, noise / noise.std() * log_uniform(random, 2.5, 18)], "f4")
    luma_left = log_uniform(random, 0.12, 0.9) ** np.array([random.uniform(0.8, 1.6), 0.7, random.uniform(0, 0.4)])
    luma = _by_octaves(grey(both), luma_left, random)
    luma += (luma - _blur_both(luma, random.uniform(0.7, 1.5))) * random.uniform(0, 1.2)
    chroma = _blur_both(both - grey(both), log_uniform(random, 0.8, 3))
    chroma[1] *= log_uniform(random, 0.7, 2.5)
    return luma + _by_octaves(chroma, log_uniform(random, 0.02, 0.7) * 2.0 ** np.arange(-1, 4), random)


def _by_octaves(both: np.ndarray, left: np.ndarray, random: Generator) -> np.ndarray:
    """Core a picture and its noise. Of each octave, finest first, a share is `left` where the picture is flat."""
    threshold, pool, result = log_uniform(random, 1.5, 12), random.uniform(0.4, 2), 0
    for octave, least in enumerate(left[left < 1].tolist()):
        coarser = _blur_both(both, 0.9 * 2**octave)
        detail, noise = both - coarser
        powers = np.square([detail, detail + noise]).mean(axis=-1, keepdims=True) / noise.var()
        powers = _blur_both(powers, pool * 1.5**octave)
        powers[0] += 1  # as it is on average, over many exposures
        usual, actual = least + (1 - least) * powers**2 / (powers**2 + threshold**2)
        result, both = result + np.array([detail * usual, (detail + noise) * actual - detail * usual]), coarser
    return result + both


def _blur_both(both: np.ndarray, width: float) -> np.ndarray:
    return np.array([blur(each, width) for each in both])


def _through_lens(scene: np.ndarray, random: Generator) -> np.ndarray:
    """At full size a camera's picture is softer than a published photo, and often more strongly coloured."""
    soft = blur(scene, log_uniform(random, 0.4, 2.5))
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
