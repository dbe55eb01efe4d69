"""DataFrames, DataArrays and masked arrays go in and come back."""

import datetime

import dask.array
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import pcadenoise as pca

UNITS = np.array([0.01, 1, 300, 5, 40, 2000])
CLEAN = np.sin(np.arange(240)[:, None] / [9, 12, 14, 17, 21, 26]) * UNITS
NOISY = CLEAN + np.random.default_rng(0).normal(0, 0.2, CLEAN.shape) * UNITS
INDEXES = [
    pd.RangeIndex(5, 485, 2, name="step"),
    pd.date_range("2024-03-31", periods=240, freq="min", tz="Europe/Paris", name="when"),
    pd.MultiIndex.from_product([["a", "b"], range(120)], names=["run", None]),
    pd.period_range("2000-01", periods=240, freq="M"),
    pd.Index([f"row {number}" for number in range(240)]),
]


def mixed_frame(index):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(NOISY[:, :4], columns=["a", "b", "c", "d"]).astype({"b": "float32", "d": "Float64"})
    frame["counts"] = random.poisson(400, 240)
    frame["gappy"] = pd.Series(random.poisson(900, 240), dtype="Int32").mask(random.random(240) < 0.05)
    frame["note"] = random.choice(["fine", "=SUM(1)", None], 240)
    frame["grade"] = pd.Categorical(random.choice(["low", "high"], 240), ["low", "high"], ordered=True)
    frame["valve"] = (random.random(240) < 0.2).astype(int)
    frame["ok"] = random.random(240) < 0.5
    frame["stamp"] = 1_700_000_000_000_000_000 + random.integers(0, 10**6, 240)
    frame["day"] = [datetime.date(2024, 1, 1)] * 240
    frame.attrs["site"] = "north"
    return frame.set_axis(index)


def labelled_stack():
    samples = np.random.default_rng(0).normal(50, 5, (2, 48, 40)).astype("f4")
    coordinates = {"channel": ["red", "green"], "x": ("x", np.arange(40) / 2, {"units": "um"})}
    coordinates["taken"] = np.datetime64("2024-05-01T10:00", "ns")
    return xr.DataArray(samples, coordinates, ("channel", "y", "x"), "light", {"gain": np.float32(2), "lens": [1, 2]})


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_a_short_table_of_sensors_is_a_signal(wrap):
    assert np.std((np.asarray(pca.denoise(wrap(NOISY))) - CLEAN) / UNITS) < 0.12


def test_sensors_in_rows_are_a_signal_too():
    assert np.array_equal(pca.denoise(NOISY.T).T, pca.denoise(NOISY))


def test_a_frame_keeps_its_labels_its_types_and_what_is_no_measurement():
    frame = mixed_frame(INDEXES[1])
    result, measured = pca.denoise(frame), ["a", "b", "c", "d", "counts", "gappy"]
    pd.testing.assert_frame_equal(result.drop(columns=measured), frame.drop(columns=measured))
    pd.testing.assert_series_equal(result.dtypes, frame.dtypes)
    assert result.attrs == frame.attrs
    assert result["gappy"].isna().equals(frame["gappy"].isna())
    assert result["counts"].std() < frame["counts"].std() / 2
    assert result["counts"].sum() == pytest.approx(frame["counts"].sum(), rel=1e-3)
    assert np.std(result["c"] - CLEAN[:, 2]) < 0.15 * UNITS[2]


def test_a_series_comes_back_as_one():
    series = pd.Series(NOISY[:, 1], INDEXES[0], name="volts")
    expected = pd.Series(pca.denoise(NOISY[:, 1]), INDEXES[0], name="volts")
    pd.testing.assert_series_equal(pca.denoise(series), expected)
    pd.testing.assert_series_equal(pca.decompress(pca.compress(series)), series, check_exact=True)


@pytest.mark.parametrize("index", INDEXES, ids=lambda index: type(index).__name__)
def test_a_compressed_frame_comes_back_whole(index):
    frame = mixed_frame(index)
    back = pca.decompress(pca.compress(frame))
    pd.testing.assert_frame_equal(back, frame, check_exact=True)
    assert back.attrs == frame.attrs


def test_a_bound_holds_in_a_frames_integer_columns():
    frame = mixed_frame(INDEXES[0])
    assert (pca.decompress(pca.compress(frame, max_error=0.6))["counts"] - frame["counts"]).abs().max() <= 0.6


def test_dimension_names_give_the_axes_in_any_order():
    stack = labelled_stack()
    result = pca.denoise(stack, sigma=5, preset="fast")
    xr.testing.assert_identical(
        result, stack.copy(data=pca.denoise(pca.Data(stack.data, "CYX"), sigma=5, preset="fast").samples)
    )
    turned = pca.denoise(stack.transpose("y", "channel", "x"), sigma=5, preset="fast")
    xr.testing.assert_identical(turned.transpose(*stack.dims), result)
    lazy = pca.denoise(stack.chunk(x=16), sigma=5, preset="fast")
    assert lazy.chunks is not None
    xr.testing.assert_identical(lazy.compute(), result)


def test_a_compressed_data_array_comes_back_whole():
    xr.testing.assert_identical(pca.decompress(pca.compress(labelled_stack())), labelled_stack())


def test_a_datasets_measurements_are_denoised_and_its_masks_kept():
    light = labelled_stack()
    dataset = xr.Dataset(
        {"light": light, "land": (light[0] > 50).astype("i1").drop_vars("channel"), "crs": 0}, attrs={"title": "trial"}
    )
    xr.testing.assert_identical(pca.denoise(dataset), dataset.assign(light=pca.denoise(light)))


@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "f4"])
def test_masked_samples_are_gaps(dtype):
    random = np.random.default_rng(0)
    samples, mask = random.normal(100, 5, (64, 80)).astype(dtype), np.zeros((64, 80), bool)
    mask[10:40, 20:60] = True
    samples[mask] = random.integers(0, 256, mask.sum())
    masked = np.ma.masked_array(samples, mask)
    result = pca.denoise(masked, preset="fast")
    assert (result.dtype, result.mask.tolist()) == (samples.dtype, mask.tolist())
    assert np.array_equal(result.data[mask], samples[mask])
    assert result.std() < 2
    lazy = dask.array.ma.masked_array(dask.array.from_array(samples, 32), mask)
    assert np.ma.allequal(pca.denoise(lazy, preset="fast").compute(), result)
    back = pca.decompress(pca.compress(masked))
    assert (back.dtype, back.tolist()) == (samples.dtype, masked.tolist())


def test_a_dask_array_of_unknown_size_names_the_cure():
    picture = dask.array.ones((64, 64))
    with pytest.raises(pca.PcaDenoiseError, match="compute_chunk_sizes"):
        pca.fit(picture[picture[:, 0] > 0])
