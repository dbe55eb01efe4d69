"""The parts of a noise model in words that a photographer can read. A part with nothing to say gives no words."""

import numpy as np

from pcadenoise.core.arrays import Array

STRENGTHS = {"faint": 0.006, "light": 0.015, "moderate": 0.04, "heavy": np.inf}  # sigma up to this share of the range
DIFFERENT = 1.25  # levels within this ratio are not worth telling apart
ALIKE = 0.06  # neighbours whose noise correlates less than this are as good as independent
STREAKY = 0.15  # the correlation by which one direction must exceed the one across it
LISTED_CHANNELS = 4
CAUSES = {"clipping": "clipping", "tone curve": "the tone curve"}
DIRECTIONS = {(0, 1): "along the rows", (1, 0): "down the columns", (1, 1): "diagonally", (1, -1): "diagonally"}


def strength(sigma: float, sigmas: Array, peak: float) -> str:
    """As in `moderate noise, sigma 5.4`."""
    word = next(f"{word} " for word, most in STRENGTHS.items() if sigma <= most * peak) if peak else ""
    least, most = sigmas.min(), sigmas.max()
    if most <= DIFFERENT * least:
        return f"{word}noise, sigma {_number(sigma)}"
    if len(sigmas) <= LISTED_CHANNELS:
        return f"{word}noise, sigma {' / '.join(map(_number, sigmas))} by channel"
    return f"{word}noise, sigma {_number(least)} to {_number(most)} by channel"


def grain(spectrum: Array | None, correlation: Array | None) -> str:
    """How neighbouring samples share their noise."""
    if spectrum is None or correlation is None:
        return "white"
    if spectrum.ndim == 2:
        return "coloured, like hum or rumble"
    plane = int(np.ptp(spectrum.reshape(-1, spectrum.shape[-1]), axis=0).astype(bool).argmax())  # the first not white
    lags = correlation.reshape(-1, *correlation.shape[-3:])[..., plane]
    lags = np.pad(lags[len(lags) // 2], 1)
    row, column = np.array(lags.shape) // 2
    alike = {step: lags[row + step[0], column + step[1]] for step in DIRECTIONS}
    if max(map(abs, alike.values())) < ALIKE:
        return "nearly white"
    excess = {step: alike[step] - lags[row + step[1], column - step[0]] for step in DIRECTIONS}
    width, longest = _width(spectrum[..., plane]), max(excess, key=excess.__getitem__)
    words = "fine grain" if width < 1.75 else f"coarse grain {width:.0f} pixels wide"
    return f"{words} smeared {DIRECTIONS[longest]}" if excess[longest] > STREAKY else words


def colour(mixing: Array | None, spectrum: Array | None) -> str:
    """How the channels share their noise."""
    if mixing is None or np.count_nonzero(mixing) == len(mixing):
        return ""
    if spectrum is None or len(mixing) != 3:
        return "shared between channels"
    luma, *chroma = np.linalg.norm(np.linalg.inv(mixing), axis=1)
    if max(chroma) < luma / 4:
        return "hardly any in colour"
    width = _width(spectrum[..., 1])
    return "colour speckle" if width < 2.5 else f"colour blotches {width:.0f} pixels wide"


def level(brightness: Array, levels: Array, is_white: bool, spread: float) -> str:
    """How one channel's level depends on brightness, and on place if the log of its variance has a wide `spread`."""
    varies_with_place = spread > 2 * np.log(DIFFERENT)
    if levels.max() <= DIFFERENT * levels.min():
        return "varying with place" if varies_with_place else "equally strong throughout"
    place = (brightness[levels.argmax()] - brightness[0]) / (brightness[-1] - brightness[0])
    gain = np.median(np.diff(levels**2) / np.diff(brightness))
    if is_white and place > 2 / 3 and gain > 0:
        return f"growing with brightness like shot noise of gain {_number(gain)}"
    words = f"strongest in the {('shadows', 'midtones', 'highlights')[min(2, int(3 * place))]}"
    return f"{words}, varying with place" if varies_with_place else words


def pauses(share: float | None) -> str:
    """What came of the search for a signal's pauses, as the end of the sentence."""
    if share is None:
        return ""
    if share:
        return f", measured in the pauses ({share:.0%} of the signal)"
    return "; no pauses were found, so a noise-only sample (--noise) would help if the noise is coloured"


def _number(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"


def _width(power: Array) -> float:
    """The side of the square over which a plane's noise is alike: the root of its peak power over its mean power."""
    return float(np.sqrt(power.max() / power.mean()))
