"""Options, and the arrays that people really bring."""

import numpy as np
import pytest

import pcadenoise as pca

PRESETS = ("fast", "default", "best")
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def noisy(photo):
    return photo[100:164, 200:270] + 12 * np.random.default_rng(0).standard_normal((64, 70, 3))


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize("dtype", ["u1", "i1", ">u2", "<i2", "u4", "i8", "u8", "f2", ">f4", "f8"])
def test_every_dtype_comes_back_with_the_same_picture(noisy, dtype):
    whole = np.clip(np.rint(noisy / 2), 0, 127)
    result = pca.denoise(whole.astype(dtype), sigma=6)
    assert result.dtype == np.dtype(dtype)
    assert rms(result - pca.denoise(whole, sigma=6)) < 0.4


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e12), (1e-30, 0), (1e30, -1e33)])
@pytest.mark.parametrize("is_blind", [False, True])
def test_the_result_does_not_depend_on_offset_or_unit(noisy, scale, offset, is_blind):
    result = pca.denoise(noisy * scale + offset, sigma=None if is_blind else 12 * scale)
    assert rms((result - offset) / scale - pca.denoise(noisy, sigma=None if is_blind else 12)) < 0.2


def test_views_and_read_only_arrays_are_taken_and_left_as_they_are(noisy):
    view = np.asfortranarray(noisy)[::-1, ::2]
    view.flags.writeable = False
    copy = view.copy()
    np.testing.assert_array_equal(pca.denoise(view, sigma=12), pca.denoise(copy, sigma=12))
    np.testing.assert_array_equal(view, copy)


def test_channels_may_be_on_any_axis(noisy):
    first = pca.denoise(np.moveaxis(noisy, -1, 0), sigma=12, channel_axis=0, channels="joint")
    np.testing.assert_array_equal(np.moveaxis(first, 0, -1), pca.denoise(noisy, sigma=12))


@pytest.mark.parametrize("preset", PRESETS)
def test_any_shape_comes_back_finite_and_no_rougher(preset):
    random = np.random.default_rng(1)
    for _ in range(25):
        space = random.choice([1, 2, 3, 5, 9, 17, 33], random.integers(1, 4))
        samples = random.standard_normal((*space, random.choice([1, 2, 3, 5, 20, 70]) if space.prod() < 999 else 1))
        for sigma in (None, 1):
            result = pca.denoise(samples, sigma=sigma, preset=preset, channel_axis=-1)
            assert result.shape == samples.shape
            assert rms(result) <= 1.1 * rms(samples), samples.shape


@pytest.mark.parametrize("shape", [(500, 1), (40, 40, 3), (20, 20, 30), (8, 20, 20, 1)])
@pytest.mark.parametrize("sigma", [None, 3])
def test_constants_are_unchanged(shape, sigma):
    constant = np.full(shape, 0.1)
    np.testing.assert_array_equal(pca.denoise(constant, sigma=sigma, channel_axis=-1), constant)


def test_constant_and_repeated_channels_stay_so(noisy):
    samples = np.stack([noisy[..., 0], noisy[..., 0], np.full(noisy.shape[:2], 7.0)], axis=-1)
    for sigma in (None, 12):
        result = pca.denoise(samples, sigma=sigma)
        np.testing.assert_array_equal(result[..., 2], 7)
        np.testing.assert_allclose(result[..., 0], result[..., 1], atol=0.05)
        assert rms(result[..., 0] - samples[..., 0]) > 4


@pytest.mark.parametrize("sigma", [None, 12])
def test_grey_saved_as_colour_is_cleaned_as_grey(noisy, sigma):
    grey = noisy[..., :1]
    assert rms(pca.denoise(np.repeat(grey, 3, axis=-1), sigma=sigma) - pca.denoise(grey, sigma=sigma)) < 1.5


def test_a_saturated_area_stays_saturated_and_nothing_wraps_around(noisy):
    samples = np.clip(np.tile(noisy, (2, 2, 1)), 0, 255).astype(np.uint8)
    samples[:60], samples[-20:, :40] = 255, 0
    result = pca.denoise(samples)
    assert (result[:40] >= 254).all()
    assert np.abs(result.astype(int) - samples).max() < 80
    assert rms(result[70:100].astype(int) - samples[70:100]) > 8


@pytest.mark.parametrize("sigma", [None, 12])
def test_gaps_are_restored_in_place_and_harm_nothing_else(noisy, sigma):
    samples = noisy.copy()
    samples[10:14, 10:20], samples[30, 30, 0], samples[40, 5, 1] = np.nan, np.inf, -np.inf
    result, gaps = pca.denoise(samples, sigma=sigma), ~np.isfinite(samples)
    np.testing.assert_array_equal(result[gaps], samples[gaps])
    assert rms((result - pca.denoise(noisy, sigma=sigma))[~gaps]) < 1.5


def test_a_constant_band_is_unchanged_though_sigma_is_given():
    cube = np.random.default_rng(2).standard_normal((20, 20, 40))
    cube[..., 7] = 0.05
    np.testing.assert_array_equal(pca.denoise(cube, sigma=1, channel_axis=-1)[..., 7], 0.05)


def test_a_dead_band_is_left_out(noisy):
    cube = noisy[:32, :32] @ np.random.default_rng(2).random((3, 40)) + np.random.default_rng(3).normal(
        0, 9, (32, 32, 40)
    )
    whole = pca.denoise(cube, channel_axis=-1)
    cube[..., 7] = np.nan
    result = pca.denoise(cube, channel_axis=-1)
    assert np.isnan(result[..., 7]).all()
    assert rms(np.delete(result - whole, 7, axis=-1)) < 1.5


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("marker", [-9999, 1e7, -3e38])
def test_a_no_data_marker_spoils_nothing(noisy, preset, marker):
    samples = noisy[..., 1].astype(np.float32)
    expected = pca.denoise(samples, sigma=12, preset=preset)
    samples[:6, :9] = marker
    result = pca.denoise(samples, sigma=12, preset=preset)
    np.testing.assert_allclose(result[:6, :9], marker, rtol=0.01)
    assert rms((result - expected)[24:]) < 3
    assert np.abs(result - samples)[6:].max() < 100


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("sigma", [1e-2, 1e-4])
def test_detail_far_above_the_noise_is_kept(noisy, preset, sigma):
    assert rms(pca.denoise(noisy, sigma=sigma, preset=preset) - noisy) < 1.5 * sigma


@pytest.mark.parametrize("options", [{"sigma": 0}, {"strength": 0}])
def test_no_noise_or_no_strength_changes_nothing(noisy, options):
    np.testing.assert_array_equal(pca.denoise(noisy, **options), noisy)


def test_strength_is_a_share_of_the_noise_below_one_and_a_multiple_above(noisy):
    full = pca.denoise(noisy, sigma=12)
    np.testing.assert_allclose(pca.denoise(noisy, sigma=12, strength=0.25), 0.25 * full + 0.75 * noisy)
    assert rms(pca.denoise(noisy, sigma=12, strength=2) - pca.denoise(noisy, sigma=24)) < 0.05


def test_colour_strength_acts_on_colour_alone(noisy):
    full, grainy = pca.denoise(noisy, sigma=12), pca.denoise(noisy, sigma=12, strength=0, colour_strength=1)
    np.testing.assert_allclose(grainy.mean(axis=-1), noisy.mean(axis=-1))
    np.testing.assert_allclose(np.diff(grainy), np.diff(full), atol=1e-9)
    harder = pca.denoise(noisy, sigma=12, colour_strength=3)
    assert rms(np.diff(harder - noisy)) > rms(np.diff(full - noisy))
    assert rms((harder - full).mean(axis=-1)) < 1.5


@pytest.mark.parametrize("shape", [(600, 520, 3), (300_000, 1), (90, 90, 90, 1)])
def test_the_result_does_not_depend_on_the_threads(shape):
    samples = np.random.default_rng(4).standard_normal(shape, np.float32).cumsum(axis=0)
    results = []
    for count in (1, 3):
        with pca.use_threads(count):
            results.append(pca.denoise(samples, sigma=1, preset="fast", channel_axis=-1))
    np.testing.assert_array_equal(*results)


def test_a_record_comes_back_with_its_alpha_and_metadata(noisy):
    alpha = np.random.default_rng(5).random((*noisy.shape[:2], 1))
    result = pca.denoise(pca.Data(np.dstack([noisy, alpha]), "YXS", {"title": "night"}, alpha=True), sigma=12)
    assert result.metadata["title"] == "night"
    np.testing.assert_array_equal(result.samples, np.dstack([pca.denoise(noisy, sigma=12), alpha]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "slow"}, "fast, default, best"),
        ({"strength": -1}, "strength"),
        ({"colour_strength": float("nan")}, "colour strength"),
        ({"sigma": -1}, "sigma"),
        ({"k": 0}, "k must"),
        ({"k": 0.5}, "k counts"),
        ({"k": 1000}, "lower k"),
        ({"k": 5, "preset": "best"}, "one or the other"),
        ({"patch": 6}, "goes with k"),
    ],
)
def test_a_wrong_option_is_named(noisy, options, message):
    with pytest.raises(pca.OptionError, match=message):
        pca.denoise(noisy, **options)


@pytest.mark.parametrize(("dtype", "marker"), [("f4", 1e8), ("f4", -3.4e38), ("f8", -1.7e308), ("i4", 2**31 - 1)])
@pytest.mark.parametrize("rows", [1, 80])
def test_an_undeclared_marker_stays_and_does_not_hide_the_noise(photo, dtype, marker, rows):
    clean = photo[100:228, 150:278, 1]
    noisy = (clean + np.random.default_rng(0).normal(0, 10, clean.shape)).astype(dtype)
    noisy[:rows, : 3 if rows == 1 else None] = marker
    is_marker = noisy == noisy[0, 0]
    result = pca.denoise(noisy)
    np.testing.assert_array_equal(result[is_marker], noisy[is_marker])
    assert np.std(result[~is_marker] - clean[~is_marker]) < 5


@pytest.mark.parametrize("unit", [1e200, 1e-170])
def test_units_too_extreme_for_the_estimate_are_refused(unit):
    with pytest.raises(pca.PcaDenoiseError, match="another unit"):
        pca.denoise(np.random.default_rng(0).normal(size=(40, 40)) * unit)
