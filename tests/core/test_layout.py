import numpy as np
import pytest

import pcadenoise as pca
from pcadenoise.core.data import as_data
from pcadenoise.core.layout import Layout, LazySamples, describe


@pytest.mark.parametrize(
    ("shape", "channel_axis", "words"),
    [
        ((512, 768, 3), "auto", "512×768 picture, 3 channels"),
        ((512, 768), "auto", "512×768 picture, 1 channel"),
        ((900,), "auto", "900-sample signal, 1 channel"),
        ((900, 12), "auto", "900-sample signal, 12 channels"),
        ((600, 12), "auto", "600-sample signal, 12 channels"),
        ((30, 40, 50), "auto", "30×40×50 volume, 1 channel"),
        ((30, 40, 3), None, "30×40×3 volume, 1 channel"),
        ((30, 40, 50), 0, "40×50 cube, 30 bands"),
        ((2, 5, 30, 40, 50), "auto", "2×5 volumes of 30×40×50, 1 channel"),
    ],
)
def test_how_arrays_are_read(shape, channel_axis, words):
    assert describe(as_data(np.zeros(shape, "u1"), channel_axis)) == f"{words}, uint8"


@pytest.mark.parametrize("axes", ["TZCYX", "CTZYX", "RTYXS", "ZCYXS", "YXRCP"])
def test_any_axes_go_in_and_come_back(axes):
    samples = np.random.default_rng(0).integers(0, 999, (2, 3, 4, 5, 6)).astype(">u2")
    layout = Layout.of(samples.shape, axes)
    lazy = LazySamples(layout.tiled(samples).retiled((2,) * len(layout.space)), layout, samples.dtype)
    assert np.asarray(lazy).dtype == samples.dtype
    np.testing.assert_array_equal(np.asarray(lazy), samples)
    for key in [np.s_[1, :, 1:3, 2, 2:], np.s_[:, 2, -1, 1:4, 0]]:
        np.testing.assert_array_equal(lazy[key], samples[key])


@pytest.mark.parametrize(
    ("value", "channel_axis", "cause"),
    [
        (np.zeros((0, 5)), "auto", "none empty"),
        (3.0, "auto", "1 to 8 axes"),
        (np.zeros((4, 9), complex), "auto", "real numbers"),
        ("photo.png", "auto", "pcadenoise.read"),
        ([[1, 2], [3]], "auto", "not an array"),
        (np.zeros((8, 8)), 2, "channel axis"),
        (np.zeros((2, 9000)), 1, "limit"),
    ],
)
def test_unusable_input_is_refused_with_its_cause(value, channel_axis, cause):
    with pytest.raises(pca.PcaDenoiseError, match=cause):
        pca.fit(value, channel_axis=channel_axis)
