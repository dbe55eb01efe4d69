"""What NIfTI, MRC, FITS, HDF5 and EDF files all do."""

import io as memory
from pathlib import Path

import h5py
import mrcfile
import nibabel
import numpy as np
import pytest
from astropy.io import fits
from numpy.testing import assert_array_equal

import pcadenoise as pca
from pcadenoise import io
from pcadenoise.core.data import Data

EXTENSIONS = [".nii", ".nii.gz", ".mrc", ".fits", ".fits.gz", ".h5", ".edf"]
LINE = "denoise preset=best"
TRIALS = 25


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_strip_drops_what_is_personal_and_keeps_the_provenance(make, through_pcaz, content_of, noise, extension):
    make(source := f"a{extension}", noise((3, 20, 24), "int16"))
    assert b"SECRET" in content_of(through_pcaz(source, f"whole{extension}"))
    data = io.with_provenance(io.strip_personal(io.read(source, lazy=True)), "denoise", preset="best")
    io.write(target := f"b{extension}", data)
    assert b"SECRET" not in content_of(target) and LINE.encode() in content_of(target)
    back = io.read(target)
    assert_array_equal(back.samples, np.asarray(data))
    assert back.metadata["provenance"] == data.metadata["provenance"]
    io.write(again := f"c{extension}", back)
    assert io.read(again).metadata["provenance"] == data.metadata["provenance"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_damaged_file_gives_one_line(make, noise, extension):
    make(path := Path(f"a{extension}"), noise((3, 20, 24), "int16"))
    content = path.read_bytes()
    for damaged in (content[:90], content[: len(content) * 2 // 5], noise((4000,)).tobytes()):
        path.write_bytes(damaged)
        with pytest.raises(pca.PcaDenoiseError, match=r"^cannot read a\.[^\n]*$"):
            io.read(path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("extension", [".nii", ".mrc", ".fits", ".edf"])
def test_a_header_with_wrong_bytes_is_refused_or_gives_samples_that_can_be_written(make, noise, extension):
    make(path := Path(f"a{extension}"), noise((3, 20, 24), "int16"))
    content, generator, refusals = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(TRIALS):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[generator.integers(0, 400, 8)] = generator.integers(0, 256, 8)
        path.write_bytes(damaged.tobytes())
        try:
            data = io.read(path)
            io.write(target := f"b{extension}", data, force=True)
        except pca.PcaDenoiseError:
            refusals += 1
        else:
            assert_array_equal(io.read(target).samples, data.samples)
    assert refusals


@pytest.mark.parametrize("extension", [".nii", ".mrc", ".fits", ".h5"])
def test_a_stack_from_elsewhere_is_written_and_read_lazily(noise, extension):
    io.write(path := f"a{extension}", Data(stack := noise((4, 5, 6), "uint16"), "ZYX"))
    back = io.read(path, lazy=True)
    assert back.axes == "ZYX" and not isinstance(back.samples, np.ndarray)
    assert_array_equal(back.samples[1, 2:4, :], stack[1, 2:4], strict=True)
    own_reader = {
        ".nii": lambda: np.asarray(nibabel.load(path).dataobj).T,
        ".mrc": lambda: mrcfile.read(path),
        ".fits": lambda: fits.getdata(path),
        ".h5": lambda: h5py.File(memory.BytesIO(Path(path).read_bytes()))["data"][:],
    }
    assert_array_equal(own_reader[extension](), stack)
