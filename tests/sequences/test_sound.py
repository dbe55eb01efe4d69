import numpy as np
import pytest
from scipy import signal

import pcadenoise as pca
from pcadenoise.core.threads import use_threads

RATE = 16_000
HINT = "a noise-only sample"


def voice(seconds=6, seed=0):
    """Syllables of gliding harmonics under changing formants, with a pause after every fifth. Its variance is 1."""
    random, time, parts = np.random.default_rng(seed), np.arange(RATE // 5) / RATE, []
    while sum(map(len, parts)) < seconds * RATE:
        pitch, glide, formant = random.uniform((110, -150, 400), (220, 150, 2200))
        harmonics = np.arange(1, 25)[:, None]
        weights = 1 / harmonics + np.exp(-(((harmonics * pitch - formant) / 250) ** 2))
        tone = np.sum(weights * np.sin(2 * np.pi * harmonics * (pitch + glide * time) * time), axis=0)
        parts.append(tone * np.hanning(len(time)) if len(parts) % 6 else np.zeros(RATE * 2 // 5))
    speech = np.concatenate(parts)[: seconds * RATE]
    return speech / speech.std()


def rumble(length, pole=0.95, seed=1):
    noise = signal.lfilter([1], [1, -pole], np.random.default_rng(seed).standard_normal(length))
    return noise / noise.std()


def chords(seconds=6, decay=0.6):
    random, time = np.random.default_rng(2), np.arange(RATE) / RATE
    notes = 110 * 2 ** (random.choice([0, 4, 7, 12, 16, 19], (seconds, 3, 1, 1)) / 12) * np.arange(1, 8)[:, None]
    return np.sum(np.sin(2 * np.pi * notes * time) * np.exp(-time / decay) * 110 / notes, axis=(1, 2)).ravel()


def drums(seconds=6):
    """Beats of noise, whose tails are as quiet and as toneless as a pause."""
    hits = signal.lfilter([1], [1, -0.9994], np.arange(seconds * RATE) % (RATE // 2) == 0)
    return hits * rumble(seconds * RATE)


def gain(clean, before, after):
    return 10 * np.log10(np.mean((before - clean) ** 2) / np.mean((after - clean) ** 2))


@pytest.mark.parametrize("preset", ["fast", "default", "best"])
def test_coloured_noise_is_found_in_the_pauses(preset):
    clean = voice()
    noisy = clean + 0.5 * rumble(len(clean))
    model = pca.estimate_noise(noisy)
    assert "measured in the pauses" in str(model)
    assert model.sigma == pytest.approx(0.5, rel=0.15)
    assert gain(clean, noisy, pca.denoise(noisy, preset=preset)) > 7


@pytest.mark.parametrize("change", ["level", "colour"])
def test_the_noise_is_followed_as_it_drifts(change):
    clean = voice(20)
    along = np.linspace(0, 1, len(clean))
    low, high = rumble(len(clean)), rumble(len(clean), pole=-0.5)
    noisy = clean + (0.15 * 4**along * low if change == "level" else 0.3 * (along * low + (1 - along) * high))
    parts = (np.split(each, 4) for each in (clean, noisy, pca.denoise(noisy)))
    assert min(map(gain, *parts)) > 5


@pytest.mark.parametrize(
    "clean",
    [
        chords(),
        chords(decay=0.25),
        drums(),
        np.sin(np.arange(60_000) * 0.07) + 0.3 * rumble(60_000),
        rumble(60_000) + np.convolve(np.arange(60_000) % 7000 == 0, 6 * np.hanning(200), "same"),
    ],
    ids=["chords", "short chords", "drums", "vibration", "eeg with blinks"],
)
def test_without_pauses_only_the_white_floor_goes(clean):
    noisy = clean + 1e-3 * rumble(len(clean), pole=0, seed=3)
    model = pca.estimate_noise(noisy)
    assert model.is_white
    assert HINT in str(model)
    assert gain(noisy, 0, pca.denoise(noisy)) > 15


def test_a_clean_recording_keeps_its_faint_rumble():
    recording = voice() + 0.07 * signal.sosfilt(signal.butter(4, 50, fs=RATE, output="sos"), rumble(6 * RATE)) / 0.5
    recording += 1e-3 * rumble(len(recording), pole=0)
    assert gain(recording, 0, pca.denoise(recording)) > 28


def test_speech_that_fades_into_silence_has_no_noise():
    clean = voice()
    breathy = clean + 0.2 * rumble(len(clean)) * np.convolve(np.abs(clean), np.hanning(400) / 200, "same") ** 0.25
    assert pca.estimate_noise(breathy).is_white


def test_pulses_that_end_in_a_pause_have_white_noise():
    beats = np.arange(30_000) % 270 == 0
    beats[27_000:] = False
    assert pca.estimate_noise(np.convolve(beats, np.hanning(40), "same") + 0.05 * rumble(30_000, pole=0)).is_white


def test_music_after_speech_is_not_taken_for_noise():
    clean = np.r_[voice(16), chords(16, decay=3)]
    noisy = clean + 0.2 * rumble(len(clean))
    speech, music = map(gain, *(np.split(each, 2) for each in (clean, noisy, pca.denoise(noisy))))
    assert speech > 5
    assert music > 0


def test_white_noise_stays_white_and_leaves_silent_pauses():
    clean = np.r_[np.zeros(2 * RATE), voice()]
    noisy = clean + 0.3 * rumble(len(clean), pole=0)
    model = pca.estimate_noise(noisy)
    assert model.is_white
    assert HINT not in str(model)
    assert model.sigma == pytest.approx(0.3, rel=0.07)
    assert (
        np.abs(signal.stft(pca.denoise(noisy)[: 2 * RATE])[2]).max() < 0.2 * np.abs(signal.stft(noisy[:RATE])[2]).max()
    )


def test_what_is_left_of_coloured_noise_does_not_warble():
    def peakiness(pause):
        power = np.abs(signal.stft(pause, nperseg=512)[2]) ** 2
        return np.mean((power / power.mean(axis=1, keepdims=True)) ** 2)

    clean = np.r_[np.zeros(2 * RATE), voice()]
    noisy = clean + 0.4 * rumble(len(clean))
    before, after = noisy[: 2 * RATE], pca.denoise(noisy)[: 2 * RATE]
    assert gain(0, before, after) > 17
    assert peakiness(after) < 1.3 * peakiness(before)


def test_a_sample_of_the_noise_serves_where_there_are_no_pauses():
    clean = chords()
    noisy = clean + 0.3 * rumble(len(clean))
    assert gain(clean, noisy, pca.denoise(noisy, noise=0.3 * rumble(RATE, seed=4))) > 5


def test_digital_silence_gaps_and_a_dead_channel_do_not_hide_the_noise():
    clean = voice()
    noisy = np.stack([clean + 0.5 * rumble(len(clean)), np.zeros(len(clean))], axis=1)
    padded = np.pad(noisy, ((RATE, 0), (0, 0)))
    padded[:2000] = np.nan
    result = pca.denoise(padded)
    np.testing.assert_array_equal(result[:, 1], padded[:, 1])
    assert gain(clean, noisy[:, 0], result[RATE:, 0]) > 6


def test_the_result_depends_on_neither_threads_nor_units():
    noisy = np.tile(voice(), 4) + 0.5 * rumble(24 * RATE)
    with use_threads(1):
        alone = pca.denoise(noisy)
    with use_threads(3):
        np.testing.assert_array_equal(pca.denoise(noisy), alone)
    np.testing.assert_allclose((pca.denoise(1e-20 * noisy + 1e-15) - 1e-15) / 1e-20, alone, atol=0.01)
