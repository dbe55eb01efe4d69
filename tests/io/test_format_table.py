import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pcadenoise as pca
from pcadenoise.core.dimensions import axes_from_names
from pcadenoise.io import formats

PLUGIN = """
import numpy as np
import pcadenoise as pca

def read(path):
    return pca.Data(np.loadtxt(path), "YX", {"grid": {"operator": "SECRET"}})

def write(path, data):
    np.savetxt(path, np.asarray(data), header=str(data.metadata.get("grid")))

def objection(data):
    return None
"""
LIBRARIES = {"nifti": "nibabel", "mrc": "mrcfile", "fits": "astropy.io", "hdf5": "h5py", "edf": "edfio"}
LIBRARIES |= {"heic": "pi_heif", "raw": "rawpy"}


@pytest.fixture
def plugins(tmp_path, monkeypatch):
    (described := tmp_path / "site" / "grids-1.dist-info").mkdir(parents=True)
    (described / "METADATA").write_text("Name: grids\nVersion: 1\n")
    (described / "entry_points.txt").write_text("[pcadenoise.formats]\ngrid = grid_files\nbad = no_such_module\n")
    (described.parent / "grid_files.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(described.parent)
    formats._plugins.cache_clear()
    yield
    formats._plugins.cache_clear()


def test_another_package_adds_a_format_and_a_broken_one_fails_alone(plugins, command, noise):
    np.savetxt("a.grid", samples := noise((9, 12)))
    Path("a.bad").write_text("1")
    assert "no_such_module for BAD files is broken" in command("compress", "a.bad", status=1).output
    command("compress", "a.grid", "--max-error", 0)
    command("decompress", "a.pcaz", "--format", "grid", "--strip")
    assert_array_equal(np.loadtxt("a.restored.grid"), samples)
    assert "SECRET" not in Path("a.restored.grid").read_text()


@pytest.mark.parametrize("each", formats.INSTRUMENTS, ids=lambda each: each.extra)
def test_a_missing_library_gives_the_install_command(tmp_path, monkeypatch, each):
    (path := tmp_path / f"a{each.extensions[0]}").write_bytes(b"content")
    monkeypatch.setitem(sys.modules, LIBRARIES[each.extra], None)
    monkeypatch.delitem(sys.modules, f"pcadenoise.io.{each.module_name or each.name}", raising=False)
    with pytest.raises(pca.PcaDenoiseError, match=rf"pip install 'pcadenoise\[{each.extra}\]'"):
        pca.read(path)


@pytest.mark.parametrize(
    ("names", "axes"),
    [
        (("time", "lat", "lon"), "TYX"),
        (("member", "Y", "X", "band"), "RYXC"),
        (("time", "electrode"), "TC"),
        (("dim_0", "dim_1"), None),
        (("x", "lon"), None),
        ((), None),
    ],
)
def test_names_give_axes_only_where_they_settle_them(names, axes):
    assert axes_from_names(names) == axes
