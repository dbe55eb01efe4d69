"""A noise model in one line that a photographer can read."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from pcadenoise.noise.model import NoiseModel

STRENGTHS = {"faint": 0.006, "light": 0.015, "moderate": 0.04, "heavy": np.inf}  # sigma up to this share of the range
DIFFERENT = 1.25  # levels within this ratio are not worth telling apart
LISTED_CHANNELS = 4


def describe(model: "NoiseModel") -> str:
    """As in `moderate noise, sigma 5.4: coarse grain 3 pixels wide, with colour blotches, strongest in the shadows`."""
    if model.is_silent:
        return "no noise"
    strength = next(f"{word} " for word, most in STRENGTHS.items() if model.sigma <= most * (model.peak or 1))
    traits = [_grain(model), _colour(model), _brightness(model)]
    return f"{strength if model.peak else ''}noise, sigma {_sigmas(model)}: {', '.join(filter(None, traits))}"


def _sigmas(model: "NoiseModel") -> str:
    least, most = model.sigmas.min(), model.sigmas.max()
    if most <= DIFFERENT * least:
        return _number(model.sigma)
    if model.channels <= LISTED_CHANNELS:
        return f"{' / '.join(map(_number, model.sigmas))} by channel"
    return f"{_number(least)} to {_number(most)} by channel"


def _number(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"


def _grain(model: "NoiseModel") -> str:
    if model.correlation is None:
        return "white"
    if model.correlation.ndim == 2:
        return "coloured, like hum or rumble"
    width = _width(model, 0)
    return "fine grain" if width < 1.75 else f"coarse grain {width:.0f} pixels wide"


def _colour(model: "NoiseModel") -> str:
    if model.mixing is None:
        return ""
    if model.correlation is None or model.channels != 3:
        return "shared between channels"
    luma, *chroma = np.linalg.norm(np.linalg.inv(model.mixing), axis=1)
    if max(chroma) < luma / 4:
        return "hardly any in colour"
    width = _width(model, 1)
    return "colour speckle" if width < 2.5 else f"colour blotches {width:.0f} pixels wide"


def _width(model: "NoiseModel", plane: int) -> float:
    """The side of the square over which a plane's noise is alike: the root of its peak power over its mean power."""
    assert model.spectrum is not None
    power = model.spectrum[..., plane]
    return float(np.sqrt(power.max() / power.mean()))


def _brightness(model: "NoiseModel") -> str:
    channel = model.sigmas.argmax()
    brightness, levels = model.brightness[:, channel], model.levels[:, channel]
    if levels.max() <= DIFFERENT * levels.min():
        return "equally strong throughout"
    place = (brightness[levels.argmax()] - brightness[0]) / (brightness[-1] - brightness[0])
    gain = np.median(np.diff(levels**2) / np.diff(brightness))
    if model.is_white and place > 2 / 3 and gain > 0:
        return f"growing with brightness like shot noise of gain {_number(gain)}"
    return f"strongest in the {('shadows', 'midtones', 'highlights')[min(2, int(3 * place))]}"
