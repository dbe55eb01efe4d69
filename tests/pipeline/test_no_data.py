"""A file's no-data value is a gap, like NaN."""

import numpy as np
import pytest

import pcadenoise as pca

MARKER = -9999


@pytest.fixture(params=[("i2", ".tif"), ("f4", ".hdr")])
def scene(request, photo, tmp_path):
    dtype, extension = request.param
    samples = (photo[100:228, 150:278] * 4.0 + np.random.default_rng(0).normal(0, 20, (128, 128, 3))).astype(dtype)
    samples[np.tri(128, k=-70, dtype=bool)] = MARKER
    pca.write(tmp_path / f"scene{extension}", pca.Data(samples, "YXC", {"no_data": MARKER}))
    return pca.read(tmp_path / f"scene{extension}")


def with_nan(data):
    return np.where(data.samples == MARKER, np.nan, data.samples)


@pytest.mark.parametrize("options", [{}, {"k": 20}])
def test_denoising_treats_it_as_nan(scene, options):
    plain = pca.denoise(pca.Data(with_nan(scene), scene.axes), **options)
    np.testing.assert_allclose(with_nan(pca.denoise(scene, **options)), plain, atol=1)


@pytest.mark.parametrize("rate", [{}, {"k": 20}, {"psnr": 35}, {"max_error": 9}, {"size": 4000}, {"denoise": True}])
def test_compressing_keeps_its_places(scene, rate):
    restored = pca.decompress(pca.compress(scene, **rate))
    np.testing.assert_array_equal(restored.samples == MARKER, scene.samples == MARKER)


def test_it_counts_in_neither_the_peak_nor_the_error(scene):
    given, restored = with_nan(scene), with_nan(pca.decompress(pca.compress(scene, psnr=35)))
    peak = np.nanmax(given) - np.nanmin(given)
    assert 35 <= 10 * np.log10(peak**2 / np.nanmean((given - restored) ** 2)) <= 35.2


def test_no_sample_turns_into_it():
    dark = np.random.default_rng(0).poisson(0.3, (64, 64)).astype("u1") + 1
    dark[:, 32:] *= 60
    assert np.asarray(pca.denoise(pca.Data(dark, "YX", {"no_data": 0}), k=2)).min() > 0
    assert pca.denoise(dark, k=2).min() == 0
