"""Examples for the noise network: the features of a noisy picture's cells, and the true noise in each."""

from dataclasses import replace

import numpy as np
from fields import grey, log_uniform, normal, through_jpeg
from numpy.random import Generator
from pictures import Scenes
from scipy.ndimage import correlate1d
from simulators import Pair, Pictures, crop_phone, draw_kind, scene_for, simulate

from pcadenoise.noise import cells
from pcadenoise.noise.brightness import curve_through
from pcadenoise.noise.jpeg import quantiser_step
from pcadenoise.noise.local import without_still_detail
from pcadenoise.noise.network import SHIFTS
from pcadenoise.noise.sampling import cosine_transform
from pcadenoise.noise.stabiliser import Stabiliser

SIDES = {16: 0.04, 32: 0.07, 64: 0.13, 128: 0.52, 192: 0.18, 256: 0.06}
REAL_SHARE, STACK_SHARE = 0.07, 0.12
THUMBNAIL, SHRUNKEN_SHARE = 64, 0.3  # a thumbnail is often all fine texture, which has been shrunk to look like noise
WHITE_KINDS = ("white", "clipped", "wide-field", "counting")
CLEAN_KINDS = ("clean", "jpeg")
UNKNOWN = -100  # the label that PyTorch's losses pass over
NEGLIGIBLE = 0.3  # a variance, in 8-bit levels, that is not worth removing from a photo
JPEG_BURSTS = 1.6  # a coarse quantiser erases faint noise from most blocks, and leaves more than the mean in the rest


def draw_example(scenes: Scenes, phones: list[Pictures], random: Generator) -> dict[str, np.ndarray]:
    side = random.choice(list(SIDES), p=list(SIDES.values()))
    if side <= THUMBNAIL and random.random() < SHRUNKEN_SHARE:
        pair = simulate(scenes.texture(random, side), random, "clean")
    elif random.random() < REAL_SHARE:
        pair = _real(phones, random, side)
    else:
        kind = draw_kind(random)
        pair = simulate(scene_for(kind, scenes, random, side), random, kind)
    labels = [pair.kind in WHITE_KINDS, SHIFTS.index(_shift(pair))]
    is_compressed = pair.kind in ("jpeg", "camera", "coloured", "edited", "phone") and _is_whole(pair.noisy)
    step = quantiser_step(pair.noisy[None].astype(np.uint8)) if is_compressed else 0
    pair = _with_defects(pair, random)
    span = float(np.ptp(pair.noisy))
    if not span:
        return draw_example(scenes, phones, random)
    variance = np.var(pair.noisy - pair.clean)
    negligible = NEGLIGIBLE if pair.kind in CLEAN_KINDS else min(NEGLIGIBLE, 0.05 * variance) + 0.003 * variance
    if random.random() < 0.5 and (stable := _stabilised(pair, random)):
        pair, labels = stable, [UNKNOWN, UNKNOWN]

    low, high = float(pair.noisy.min()), float(pair.noisy.max())
    if is_difference := random.random() < STACK_SHARE:
        pair, labels[1], step = _as_difference(pair, random), UNKNOWN, 0
    gaps = random.random(pair.noisy.shape) < random.uniform(0, 0.35) if random.random() < 0.02 else False
    measured = cells.Cells.of(np.where(gaps, np.nan, pair.noisy)[None], low, high)
    unit = measured.typical_power()
    power, variances, balance = _true_noise((pair.noisy - pair.clean) / (high - low), measured.power[0])
    variances *= measured.live[0, ..., None]
    power = np.concatenate([power, variances[..., None]], -1) * (JPEG_BURSTS if step and pair.kind == "camera" else 1)
    floor = negligible / span**2 / unit + 1e-5
    return {
        "features": measured.features(unit, step / span, measured.live.size, is_difference)[0].astype(np.float16),
        "log_power": np.log(power / unit + floor).astype(np.float16),
        "balance": balance.astype(np.float16),
        "log_floor": np.float32(np.log(floor)),
        "labels": np.array(labels),
        "is_clean": np.array(pair.kind in CLEAN_KINDS),
    }


def _real(phones: list[Pictures], random: Generator, side: int) -> Pair:
    pair = crop_phone(phones, random, side)
    if random.random() < 0.12:
        pair = Pair(grey(pair.clean), grey(pair.noisy), pair.kind)
    if random.random() < 0.15:
        pair = replace(pair, noisy=through_jpeg(pair.noisy, random, random.uniform(75, 99)))
    return pair


def _is_whole(picture: np.ndarray) -> bool:
    return bool((picture[0] % 1 == 0).all())


def _shift(pair: Pair) -> str:
    """Instruments keep their mean, clipped or not: people measure from them."""
    if pair.kind in ("developed", "phone"):
        return "tone curve"
    return "clipping" if pair.kind in ("clipped", "coloured", "edited") and _is_whole(pair.noisy) else "none"


def _as_difference(pair: Pair, random: Generator) -> Pair:
    """As two slices of a stack are shown to the network: without the detail that they share."""
    change = np.roll(pair.clean, random.integers(-2, 3, 2), (0, 1)) - pair.clean
    clean = pair.clean + change * np.clip(random.uniform(-0.4, 1.5), 0, 1)
    noisy = clean + np.roll(pair.noisy - pair.clean, (6, 7), (0, 1))  # far enough to be independent
    stacks = np.array([[pair.clean, clean], [pair.noisy, noisy]])
    return Pair(*without_still_detail(stacks).astype(np.float32), pair.kind)


def _with_defects(pair: Pair, random: Generator) -> Pair:
    """Hot pixels, stripes and blank areas, none of which is noise."""
    clean, noisy, shape = pair.clean.copy(), pair.noisy.copy(), pair.noisy.shape
    sigma = np.std(noisy - clean)
    if pair.kind not in CLEAN_KINDS and random.random() < 0.06:
        stripes = normal(random, (1, shape[1], 1) if random.random() < 0.6 else (shape[0], 1, 1))
        stripes *= sigma * log_uniform(random, 0.2, 3)
        clean, noisy = clean + stripes, noisy + stripes
    if pair.kind not in CLEAN_KINDS and random.random() < 0.08:
        hot = random.random(shape) < log_uniform(random, 1e-4, 1e-2)
        values = noisy.max() + np.ptp(noisy) * random.choice([0, log_uniform(random, 0.1, 30)])
        if random.random() < 0.3:
            values = random.choice([noisy.min(), values], hot.sum())
        clean[hot] = noisy[hot] = values
    if random.random() < 0.1:
        rows, columns = np.indices(shape[:2]) / shape[0] - 0.5
        angle = random.choice([0, np.pi / 2, random.uniform(0, 7)])
        blank = rows * np.cos(angle) + columns * np.sin(angle) > random.uniform(-0.2, 0.4)
        clean[blank] = noisy[blank] = random.choice([noisy.min(), noisy.max(), noisy.mean()], p=[0.55, 0.35, 0.1])
    return Pair(clean, noisy, pair.kind)


def _stabilised(pair: Pair, random: Generator) -> Pair | None:
    """As the network sees it the second time, if the level depends on brightness. With no noise, any curve may come."""
    low, high = float(pair.noisy.min()), float(pair.noisy.max())
    brightness = cells.cut_cells(pair.noisy[None]).mean(axis=-1).ravel()
    variances = cells.cut_cells((pair.noisy - pair.clean)[None]).var(axis=-1).ravel()
    if pair.kind == "clean":
        variances = np.exp(np.interp(brightness, np.linspace(low, high, 4), random.normal(0, 0.8, 4)))
    curve = curve_through(brightness.astype(float), variances + 1e-3 * variances.mean() + 1e-12, low, high)
    return curve and Pair(*map(Stabiliser(*curve).forward, (pair.clean, pair.noisy)), pair.kind)


def _true_noise(noise: np.ndarray, measured: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each cell's power by band, variance by channel and diagonal balance.

    One cell shows its level well but its spectrum badly, so the spectrum's shape is averaged with its neighbours'.
    """
    samples = cells.cut_cells(noise[None].astype(np.float32))[:, 0]
    waves = cosine_transform(cells.to_planes(samples), (cells.SIDE, cells.SIDE))
    by_cell = (cells.band_power(waves), samples.var(axis=-1), cells.diagonal_balance(waves))
    power, variances, balance = (np.moveaxis(each, 0, 2) for each in by_cell)
    power = np.minimum(power, 1.3 * measured)  # what JPEG has erased cannot be removed
    typical = power.mean(axis=(0, 1)) + 1e-20
    level = (power / typical @ (cells.BAND_SIZES / cells.BAND_SIZES.sum()))[..., None]
    return level * _smoothed(power) / (_smoothed(level) + 1e-9), variances, _smoothed(balance).clip(-1, 1)


def _smoothed(values: np.ndarray) -> np.ndarray:
    return correlate1d(correlate1d(values, [0.3, 0.4, 0.3], 0), [0.3, 0.4, 0.3], 1)
