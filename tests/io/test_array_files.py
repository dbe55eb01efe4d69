import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from spectral.io import envi

from pcadenoise import io
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError

DTYPES = ["bool", "int8", "<u2", ">u2", ">i4", "int64", "uint64", "float16", ">f4", "float64"]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", "CF")
def test_npy_keeps_any_dtype_in_either_byte_order(tmp_path, noise, rewrite, dtype, order):
    array = np.asarray(noise((5, 6, 7), dtype), order=order)
    np.save(source := tmp_path / "a.npy", array)
    assert_array_equal(io.read(source, lazy=True).samples[1:4, 2, :], array[1:4, 2, :], strict=True)
    assert_array_equal(np.load(rewrite(source)), array, strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("extension", [".tif", ".zarr"])
def test_read_only_views_of_any_dtype_are_written(tmp_path, noise, dtype, extension):
    view = noise((6, 14), dtype)[::-1, ::2]
    view.flags.writeable = False
    io.write(path := tmp_path / f"a{extension}", view)
    back = io.read(path).samples
    assert back.dtype.name == view.dtype.name
    assert_array_equal(back, view)


@pytest.mark.parametrize("extension", [".npy", ".tif", ".hdr", ".zarr"])
def test_gaps_stay_in_place(tmp_path, extension):
    picture = np.array([[np.nan, 1e-30, 0, 1, 2], [np.inf, -np.inf, 1e30, 3, 4]], np.float32)
    io.write(path := tmp_path / f"a{extension}", picture)
    assert_array_equal(io.read(path).samples.squeeze(), picture, strict=True)


def test_channel_axis_names_the_axes_of_a_bare_array(tmp_path, noise):
    np.save(source := tmp_path / "a.npy", noise((5, 6, 7)))
    assert [io.read(source, channel_axis=axis).axes for axis in (-1, 0, None)] == ["YXC", "CYX", "ZYX"]


@pytest.mark.parametrize("array", [np.array([{}, []], object), np.ones(3, complex), np.ones((0, 3)), np.array(1.0)])
def test_npy_that_is_not_real_numbers_is_refused(tmp_path, array):
    np.save(source := tmp_path / "a.npy", array)
    with pytest.raises(PcaDenoiseError, match=r"a\.npy: samples must"):
        io.read(source)


def test_a_header_that_claims_a_petabyte_is_refused(tmp_path):
    with (source := tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": (2**25, 2**25)})
    with pytest.raises(PcaDenoiseError, match="cut short"):
        io.read(source)


@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip"])
@pytest.mark.parametrize("byteorder", [0, 1])
def test_envi_agrees_with_spectral(tmp_path, noise, rewrite, interleave, byteorder):
    cube, header = noise((4, 5, 6), "int16"), {"wavelength": [400.5, 500, 600, 700, 800, 900]}
    envi.save_image(
        str(source := tmp_path / "a.hdr"), cube, interleave=interleave, byteorder=byteorder, metadata=header
    )
    data = io.read(source)
    assert data.axes == "YXC"
    assert_array_equal(data.samples, cube, strict=True)
    back = envi.open(str(rewrite(source)))
    assert_array_equal(back.open_memmap(), cube, strict=True)
    assert (back.bands.centers, back.metadata["interleave"]) == (header["wavelength"], interleave)


@pytest.mark.parametrize("name", ["a.hdr", "a.raw.hdr"])
def test_a_terse_envi_header_is_enough(tmp_path, noise, name):
    cube = noise((2, 3, 4), "<u2")
    (tmp_path / "a.raw").write_bytes(b"skip" + cube.tobytes())
    lines = ["ENVI", "Samples = 3", "lines   = 2", "bands=4", "data type = 12", "interleave = BIP", "header offset = 4"]
    (tmp_path / name).write_bytes("\r\n".join(lines).encode())
    assert_array_equal(io.read(tmp_path / name).samples, cube)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#?RADIANCE\n", "starts with ENVI"),
        ("ENVI\nlines = 2\n", "no 'samples'"),
        ("ENVI\nbbl = {1,\n", "never closed"),
    ],
)
def test_a_wrong_envi_header_is_explained(tmp_path, text, cause):
    (header := tmp_path / "a.hdr").write_text(text)
    with pytest.raises(PcaDenoiseError, match=cause):
        io.read(header)


def test_envi_says_which_of_its_two_files_is_wanted(tmp_path, noise):
    io.write(header := tmp_path / "a.hdr", Data(noise((4, 5, 6)), "CYX"))
    with pytest.raises(PcaDenoiseError, match=r"give its header, a\.hdr"):
        io.read(tmp_path / "a.img")
    (tmp_path / "a.img").unlink()
    with pytest.raises(PcaDenoiseError, match="no file of samples"):
        io.read(header)


def test_envi_never_overwrites_another_headers_samples(tmp_path, noise):
    io.write(tmp_path / "a.img.hdr", noise((5, 6)))
    with pytest.raises(PcaDenoiseError, match=r"belongs to a\.img\.hdr"):
        io.write(tmp_path / "a.hdr", noise((5, 6)), force=True)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_envi_entries_come_back_byte_for_byte(tmp_path, noise, rewrite, left_out, line_end):
    entries = [
        b'coordinate system string = {PROJCS["UTM 33N",UNIT["Meter",1.0]]}',
        b"Description = {two lines,\n  at 5\xb0 = {cold} outside}",
        b"; gain = 3, by Ann",
        b"sensor serial=17",
        b"wavelength units = \xb5m",
    ]
    io.write(source := tmp_path / "a.hdr", Data(noise((4, 5, 2)), "YXC", {"envi": {"wavelength": [1, 2]}}))
    source.write_bytes(b"\xef\xbb\xbf" + (source.read_bytes() + b"\n".join(entries)).replace(b"\n", line_end))
    assert rewrite(source).read_bytes().endswith(b"\n".join([b"wavelength = {1, 2}", *entries, b""]))
    assert {"ENVI header", "ENVI sensor serial"} < set(left_out(source, ".tif"))
    io.write(stripped := tmp_path / "b.hdr", io.strip_personal(io.read(source)))
    assert stripped.read_bytes().endswith(b"wavelength = {1, 2}\n")


def test_a_second_array_in_a_npy_file_is_named(tmp_path, noise, left_out):
    with (source := tmp_path / "a.npy").open("wb") as file:
        for array in noise((2, 5, 6)):
            np.save(file, array)
    assert left_out(source) == ["bytes after the first array"]


def test_a_missing_extra_gives_the_install_command(tmp_path, noise, monkeypatch):
    io.write(path := tmp_path / "a.zarr", noise((5, 6)))
    monkeypatch.setitem(sys.modules, "zarr", None)
    monkeypatch.delitem(sys.modules, "pcadenoise.io.zarr")
    with pytest.raises(PcaDenoiseError, match=r"pip install 'pcadenoise\[zarr\]'"):
        io.read(path)
