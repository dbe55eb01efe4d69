import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pcadenoise as pca
from pcadenoise.napari.reader import get_reader


def opened(tmp_path, data):
    (path := tmp_path / "a.pcaz").write_bytes(pca.compress(data, max_error=0))
    return get_reader(str(path))(str(path))[0]


@pytest.mark.parametrize(
    ("axes", "shape", "shown", "rgb", "channel_axis"),
    [
        ("ZYX", (3, 8, 9), "ZYX", False, None),
        ("SYX", (3, 8, 9), "YXS", True, None),
        ("ZCYX", (4, 3, 8, 9), "ZCYX", False, 1),
        ("YXC", (8, 9, 20), "CYX", False, None),
    ],
)
def test_channels_are_shown_as_what_they_are(tmp_path, axes, shape, shown, rgb, channel_axis):
    samples = np.random.default_rng(0).integers(0, 255, shape, "uint8")
    lazy, options, _ = opened(tmp_path, pca.Data(samples, axes))
    assert (options["rgb"], options.get("channel_axis")) == (rgb, channel_axis)
    np.testing.assert_array_equal(lazy.compute(), np.einsum(f"{axes}->{shown}", samples))


def test_opening_decodes_nothing(tmp_path, monkeypatch):
    data = pca.Data(np.zeros((3, 8, 9), "uint8"), "RYX")
    (path := tmp_path / "a.pcaz").write_bytes(pca.compress(data, max_error=0))
    monkeypatch.setattr(pca.Tiled, "read", None)
    assert get_reader(str(path))([str(path)])[0][0].shape == data.shape


def test_a_signal_is_refused(tmp_path):
    with pytest.raises(pca.PcaDenoiseError, match="holds a signal"):
        opened(tmp_path, np.arange(100))


@pytest.mark.skipif(not (find_spec("napari") and shutil.which("xvfb-run")), reason="needs napari and Xvfb")
def test_a_file_is_opened_and_denoised_in_a_real_napari(tmp_path):
    session = ["xvfb-run", "-a", "-s", "-screen 0 1280x800x24", sys.executable, Path(__file__).with_name("session.py")]
    own_settings = {"NAPARI_CONFIG": str(tmp_path / "settings.yaml"), "QT_QPA_PLATFORM": "xcb"}
    subprocess.run([*session, "window.png"], cwd=tmp_path, env=os.environ | own_settings, check=True)
    assert np.asarray(Image.open(tmp_path / "window.png")).std() > 10
