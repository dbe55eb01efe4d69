"""Clicks, cosmic rays, hum and drift in signals and spectra."""

import numpy as np
import pytest

import pcadenoise as pca
from pcadenoise.stages.repairs import RemoveDrift, RemoveHum, repair_stages, seen_defects


def record(samples, rate=None, axes=None):
    return pca.Data(samples, axes or "TC"[: samples.ndim], {"sample_rate": rate} if rate else {})


def repaired(data, stages):
    run = pca.Pipeline(repair_stages(stages) if isinstance(stages, str) else stages).run(data)
    return run.output().samples, run.measures


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.fixture
def random():
    return np.random.default_rng(0)


def heartbeats(random, rate, seconds=30, noise=0.02):
    time = np.arange(rate * seconds) / rate
    beats = random.normal(0.85, 0.04, 2 * seconds).cumsum()
    since = time[:, None] - beats[np.searchsorted(beats, time)[:, None] - [0, 1]]
    waves = [(0.12, -0.18, 0.025), (-0.12, -0.03, 0.01), (1, 0, 0.011), (-0.22, 0.03, 0.01), (0.3, 0.27, 0.05)]
    beating = sum(height * np.exp(-(((since - at) / width) ** 2) / 2) for height, at, width in waves).sum(axis=1)
    return beating + random.normal(0, noise, len(time))


def melody(random, rate=16_000):
    """Plucked notes, some of them as low as the mains."""
    time, tune = np.arange(rate) / rate, random.normal(0, 1e-3, 5 * rate)
    for start, step in zip(range(0, 4 * rate, rate // 4), [-38, -26, -34, -22, 0, 3, -14, 7] * 2, strict=True):
        tones = (
            np.sin(2 * np.pi * 440 * 2 ** (step / 12) * n * time) * np.exp(-(7 + n) * time) / n for n in range(1, 7)
        )
        tune[start : start + rate] += 0.1 * sum(tones) * np.minimum(time / 0.003, 1)
    return tune


def hum(length, frequency):
    ticks = np.arange(length)
    phase = 2 * np.pi * np.cumsum(frequency * (1 + 4e-4 * np.sin(3 * ticks / length)))
    return (np.sin(phase) + 0.2 * np.sin(2 * phase + 1) + 0.4 * np.sin(3 * phase)) * (1 + 0.2 * ticks / length)


def spectra(random):
    """Twelve of them, with lines from broad to nearly as sharp as a cosmic ray."""
    lines = np.exp(-(((np.arange(900) - np.linspace(80, 820, 8)[:, None]) / np.geomspace(1.3, 12, 8)[:, None]) ** 2))
    return random.uniform(0.5, 3, (12, 8)) @ lines + random.normal(0, 0.02, (12, 900))


@pytest.mark.parametrize("kind", ["slow ECG", "fast ECG", "melody", "counts", "square wave", "spectra"])
def test_a_sound_signal_gets_no_hint_and_loses_no_spike_or_hum(kind, random):
    data = {
        "slow ECG": lambda: record(heartbeats(random, 125)),
        "fast ECG": lambda: record(heartbeats(random, 500), 500),
        "melody": lambda: record(melody(random), 16_000),
        "counts": lambda: record(random.poisson(0.1, 9000) * 3.7),
        "square wave": lambda: record(np.arange(9000) // 173 % 2 + random.normal(0, 0.01, 9000)),
        "spectra": lambda: record(spectra(random), axes="CT"),
    }[kind]()
    assert seen_defects(pca.Run.of(data)) == []
    assert np.count_nonzero(repaired(data, "spikes,hum,stripes")[0] != data.samples) <= (kind == "spectra")


@pytest.mark.parametrize(("rate", "width"), [(360, 1), (360, 3), (16_000, 1), (16_000, 7)])
def test_clicks_are_interpolated_and_little_else_changes(rate, width, random):
    clean = heartbeats(random, rate) if rate == 360 else melody(random)
    clicks = np.zeros_like(clean)
    for start in np.linspace(100, len(clean) - 100, 25).astype(int):
        clicks[start : start + width] = random.choice([-1, 1]) * random.uniform(4, 9) * clean.std()
    result, measures = repaired(record(clean + clicks, rate), "spikes")
    assert rms(result - clean) < 0.05 * rms(clicks)
    assert 25 * width <= measures["spikes_changed"] <= 25 * (width + 1)
    assert seen_defects(pca.Run.of(record(clean + clicks, rate))) == ["spikes"]


def test_cosmic_rays_leave_spectra(random):
    clean = spectra(random)
    rays = np.zeros_like(clean)
    for row in range(12):
        rays[row, 30 + 71 * row :][: 1 + row % 3] = random.uniform(1, 8)
    assert np.abs(repaired(record(clean + rays, axes="CT"), "spikes")[0] - clean).max() < 0.2


@pytest.mark.parametrize(("rate", "is_known", "mains"), [(360, False, 49.3), (250, False, 60), (500, True, 50.1)])
def test_hum_leaves_an_ecg_and_a_lead_without_any_is_untouched(rate, is_known, mains, random):
    clean = np.stack([heartbeats(random, rate) for _ in range(3)], axis=1)
    data = record(clean + np.outer(hum(len(clean), mains / rate), [0.3, -0.1, 0]), rate if is_known else None)
    result, measures = repaired(data, "hum")
    assert rms(result - clean) < 0.005
    assert np.array_equal(result[:, 2], clean[:, 2])
    assert float(measures["hum"].split()[1]) == pytest.approx(mains if is_known else mains / rate, rel=2e-3)
    assert seen_defects(pca.Run.of(data)) == ["hum"]


def test_hum_leaves_music_around_a_gap(random):
    clean = melody(random)
    added = 0.02 * hum(len(clean), 60 / 16_000)
    clean[30_000:33_000] = np.nan
    assert np.nanstd(repaired(record(clean + added, 16_000), "hum")[0] - clean) < 0.1 * rms(added)


def test_another_frequency_can_be_named(random):
    clean = heartbeats(random, 500)
    data = record(clean + 0.2 * hum(len(clean), 16.7 / 500), 500)  # a railway's
    assert rms(repaired(data, [RemoveHum(16.7)])[0] - clean) < 0.02
    with pytest.raises(pca.OptionError, match="no sample rate"):
        repaired(record(clean), [RemoveHum(50)])


@pytest.mark.parametrize("rate", [None, 360])
def test_a_wandering_baseline_is_flattened_at_its_mean(rate, random):
    clean = 1000 + heartbeats(random, 360)
    seconds = np.arange(len(clean)) / 360
    wander = 0.3 * np.sin(1.5 * seconds) + 0.5 * np.sin(0.3 * seconds) + seconds / 20
    assert rms(repaired(record(clean + wander, rate), "drift")[0] - clean - wander.mean()) < 0.03 * wander.std()
    assert seen_defects(pca.Run.of(record(clean + wander, rate))) == ["drift"]
    assert rms(repaired(record(clean, rate), "drift")[0] - clean) < 0.02 * clean.std()
    assert np.std(repaired(record(clean + wander, 360), [RemoveDrift(0.1)])[0] - clean) == pytest.approx(0.21, abs=0.04)


@pytest.mark.parametrize("side", [1, -1])
def test_a_spectrums_background_goes_and_its_peaks_keep_their_height(side, random):
    clean = side * spectra(random)
    background = random.uniform(1, 4, (12, 1)) * np.exp(-(((np.arange(900) - 300) / 400) ** 2))
    left = repaired(record(clean + background, axes="CT"), "drift")[0] - clean
    assert left.std(axis=1).max() < 0.06


def test_all_three_leave_a_signal_of_several_tiles(random):
    ticks = np.arange(300_000)
    clean = np.sin(ticks[:, None] / [30, 41, 23, 57]) + random.normal(0, 0.1, (len(ticks), 4))
    spoilt = clean + (hum(len(ticks), 0.1) + 3 * np.sin(ticks / 9000))[:, None]
    spoilt[149_999:150_001] += 20
    assert np.abs(repaired(record(spoilt), "drift,spikes,hum")[0] - clean - 3 * np.sin(ticks / 9000).mean()).max() < 0.5


def test_repairs_are_named_in_any_order_and_a_wrong_name_lists_them():
    assert repair_stages(["drift, Hum", "hum"]) == [RemoveHum(), RemoveDrift()]
    with pytest.raises(pca.OptionError, match=r"'spike'.*spikes, stripes"):
        repair_stages("spike")
