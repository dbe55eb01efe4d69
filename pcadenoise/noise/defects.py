"""A sample of the data without the hum, clicks and hot pixels that would pass for noise. The data keep theirs."""

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.layout import MAX_PICTURE_CHANNELS

STRETCHES = 32  # of a spectrum at most, each with its own median; the lowest holds the brightness, and is left alone
TONE = 20  # times the median power; noise reaches it once in a million frequencies
SPIKE = 10  # times the step that a tenth of the samples exceed
ALONE = 4  # times as much as the neighbouring bands stand out there


def without_tones(windows: Array) -> Array:
    """Signals (windows, samples, channels) without their steady tones; the same array if there are none."""
    from scipy.fft import irfft, rfft

    width = max(TONE, windows.shape[1] // 2 // STRETCHES)
    count = (windows.shape[1] // 2 // width - 1) * width  # of the highest frequencies
    if count <= 0:
        return windows
    spectrum = rfft(np.nan_to_num(windows - np.nan_to_num(windows[:, :1].astype(float))), axis=1)
    power = np.abs(spectrum[:, -count:].reshape(len(windows), -1, width, windows.shape[-1])) ** 2
    is_tone = power > TONE * np.median(power[:, :, :: width // 256 + 1], axis=2, keepdims=True)
    if is_tone.sum() <= 2e-6 * is_tone.size:
        return windows
    spectrum[:, :-count] = 0
    spectrum[:, -count:] *= is_tone.reshape(len(windows), count, -1)
    return windows - irfft(spectrum, windows.shape[1], axis=1)


def without_spikes(windows: Array) -> Array:
    """(windows, *space, bands), with the local median for each sample that stands out at one place.

    Among many bands it must stand out in few: what they all show is a small object.
    """
    rows = windows.reshape(-1, windows.shape[-1]).astype(float)
    steps = np.abs(rows - np.roll(rows, 1, axis=0))
    some = np.sort(np.nan_to_num(steps[:: len(steps) // 512 | 1]), axis=0)
    # Among those that step at all, since sparse counts are spikes by nature.
    usual = some[-1 - np.count_nonzero(some, axis=0) // 10, np.arange(some.shape[1])]
    limits = SPIKE * np.where(usual > 0, usual, np.inf)
    places, bands = np.divmod(np.flatnonzero(steps > limits), rows.shape[1])
    places, bands = np.concatenate([places, (places - 1) % len(rows)]), np.tile(bands, 2)
    five = np.arange(-2, 3)[:, None]
    around = rows[(places + five[:, None]) % len(rows), (bands + five) % rows.shape[1]]  # (places, bands, spikes)
    medians = np.sort(around, axis=0)[2]
    heights = np.abs(around[2] - medians)
    beside = np.sort(heights, axis=0)[2] * (rows.shape[1] > MAX_PICTURE_CHANNELS)
    is_spike = heights[2] > np.maximum(limits[bands], ALONE * beside)
    rows[places[is_spike], bands[is_spike]] = medians[2, is_spike]
    return rows.reshape(windows.shape) if is_spike.any() else windows
