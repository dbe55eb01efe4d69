"""NIfTI, MRC, FITS, HDF5 and EDF, each judged by its own library's reader."""

from pathlib import Path

import edfio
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


@pytest.mark.parametrize(("kind", "order"), [(nibabel.Nifti1Image, "<"), (nibabel.Nifti2Image, ">")])
def test_nifti_comes_back_byte_for_byte(make, through_pcaz, content_of, noise, kind, order):
    make("a.nii", stack := noise((2, 3, 4, 5), "int16"), kind, order)
    data = io.read("a.nii")
    assert data.axes == "TZYX" and "scales by 0.5" in data.metadata["notes"][0]
    assert content_of(through_pcaz("a.nii", "b.nii.gz")) == content_of("a.nii")
    io.write("c.nii", data.replace(samples=stack.astype("f4") + 0.25))
    image = nibabel.load("c.nii")
    assert_array_equal(image.get_fdata(), (stack.T + 0.25) * 0.5 + 10)
    assert_array_equal(image.affine, nibabel.load("a.nii").affine)


def test_nifti_puts_channels_in_its_fifth_dimension(noise):
    io.write("a.nii", Data(picture := noise((4, 5, 3)), "YXS"))
    assert_array_equal(nibabel.load("a.nii").dataobj, picture.swapaxes(0, 1).reshape(5, 4, 1, 1, 3))


@pytest.mark.parametrize(("shape", "dtype"), [((5, 6), "<f4"), ((4, 5, 6), ">i2"), ((2, 4, 5, 6), "int8")])
def test_mrc_keeps_its_geometry_and_gets_true_statistics(make, noise, shape, dtype):
    make("a.mrc", samples := noise(shape, dtype))
    data = pca.decompress(pca.compress(io.read("a.mrc"), max_error=0))
    io.write("b.mrc", data.replace(samples=data.samples // 2))
    assert mrcfile.validate("b.mrc")
    with mrcfile.open("a.mrc") as old, mrcfile.open("b.mrc") as new:
        assert_array_equal(new.data, samples // 2)
        assert (new.voxel_size, new.header.origin) == (old.voxel_size, old.header.origin)
        assert (new.get_labels(), new.extended_header.tobytes()) == (old.get_labels(), old.extended_header.tobytes())


def test_mrc_bytes_keep_their_sign(make, through_pcaz, noise):
    io.write("new.mrc", samples := noise((5, 6)))
    assert mrcfile.validate("new.mrc")
    assert_array_equal(mrcfile.read("new.mrc"), samples)
    make(imod := Path("imod.mrc"), samples.view("int8"))
    imod.write_bytes(imod.read_bytes()[:152] + b"IMOD" + imod.read_bytes()[156:])
    assert_array_equal(io.read(through_pcaz(imod, "b.mrc")).samples, samples, strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int32", "uint64", "float32"])
def test_fits_comes_back_with_its_other_units(make, through_pcaz, noise, dtype):
    make("a.fits", samples := noise((5, 6), dtype))
    assert_array_equal(io.read("a.fits").samples, samples, strict=True)
    with fits.open(through_pcaz("a.fits", "b.fits")) as new, fits.open("a.fits") as old:
        new.verify("exception")
        assert fits.FITSDiff(old, new, ignore_comments=["*"]).identical


def test_fits_keeps_its_scaling_and_its_blanks_as_floats_too():
    unit = fits.PrimaryHDU(np.array([[1, 2, -7], [4, 5, 6]], "int16"))
    unit.header.update(BSCALE=0.5, BZERO=100, BLANK=-7)
    unit.writeto("a.fits", checksum=True)
    data = io.read("a.fits")
    assert (data.no_data, data.metadata["left_out"]) == (-7, ["FITS checksums"])
    io.write("b.fits", data)
    io.write("c.fits", data.replace(samples=data.samples.astype("f4")))
    for name in ("b.fits", "c.fits"):
        assert_array_equal(fits.getdata(name), [[100.5, 101, np.nan], [102, 102.5, 103]])


def test_fits_axes_come_from_their_types(noise):
    fits.writeto("a.fits", noise((1, 9, 5, 6)), fits.Header({"CTYPE3": "FREQ-LSR", "CTYPE4": "STOKES"}))
    assert io.read("a.fits").axes == "RCYX"


def test_of_several_fits_images_one_is_chosen_by_path(through_pcaz, noise):
    left, right = noise((2, 5, 6), "uint16")
    fits.HDUList([fits.PrimaryHDU(), fits.ImageHDU(left, name="A"), fits.CompImageHDU(right, name="B")]).writeto(
        "a.fits"
    )
    with pytest.raises(pca.PcaDenoiseError, match=r"holds A, B; .*a\.fits.A"):
        io.read("a.fits")
    for member, samples in (("a", left), ("2", right)):
        assert_array_equal(io.read(f"a.fits/{member}").samples, samples, strict=True)
        through_pcaz(f"a.fits/{member}", target := f"{member}.out.fits")
        assert_array_equal([fits.getdata(target, name) for name in "AB"], [left, right])


def test_hdf5_comes_back_with_all_around_the_dataset(make, through_pcaz, noise):
    make("a.h5", samples := noise((3, 5, 6), "float32"))
    assert io.read("a.h5").axes == io.read("a.h5/alias").axes == "TYX"
    with h5py.File(through_pcaz("a.h5", "b.h5")) as file:
        for name in ("entry/data", "entry/again", "alias"):
            assert_array_equal(file[name][:], samples, strict=True)
        dataset = file["entry/data"]
        assert [dimension[0].name for dimension in dataset.dims] == ["/time", "/y", "/x"]
        assert (dataset.attrs["units"], dataset.compression, file["entry/sample"][()]) == ("counts", "gzip", b"SECRET")


def test_of_several_datasets_one_is_chosen_by_path_and_never_replaced(noise, command):
    with h5py.File("a.h5", "w") as file:
        file["raw/left"], file["raw/right"] = _, right = noise((2, 24, 32), "uint16")
        file["raw/left"].attrs["_FillValue"] = 9
    assert "raw/left, raw/right; give the path" in command("compress", "a.h5", status=1).output
    assert io.read("a.h5/raw/left").no_data == 9
    assert "never replaced" in command("denoise", "a.h5/raw/left", "-o", "a.h5", "--force", status=1).output
    command("denoise", "a.h5/raw/left", "-k", 2)
    with h5py.File("a.raw.left.denoised.h5") as file:
        assert_array_equal(file["raw/right"], right)


def test_samples_in_a_linked_file_take_the_links_place_and_are_never_replaced(noise, command):
    with h5py.File("frames.h5", "w") as linked, h5py.File("a.h5", "w") as file:
        linked["inner/frames"] = samples = noise((24, 32), "uint16")
        file["entry"] = h5py.ExternalLink("frames.h5", "/inner")
    assert "never replaced" in command("denoise", "a.h5/entry/frames", "-o", "frames.h5", "--force", status=1).output
    data = io.read("a.h5/entry/frames")
    io.write("b.h5", data.replace(samples=data.samples // 2))
    with h5py.File("b.h5") as file:
        assert_array_equal(file["entry/frames"], samples // 2)


def test_hyperspy_says_which_axis_is_the_spectrum_even_when_stripped(content_of, noise):
    with h5py.File("a.hspy", "w") as file:
        file.attrs["file_format"] = "HyperSpy"
        group = file.create_group("Experiments/SECRET")
        group["data"] = noise((5, 6, 20))
        for axis in range(3):
            group.create_group(f"axis-{axis}").attrs.update(navigate=axis < 2, scale=0.5)
    io.write("b.hspy", io.strip_personal(io.read("a.hspy")))
    assert io.read("b.hspy").axes == "YXC" and b"SECRET" not in content_of("b.hspy")


@pytest.mark.parametrize(
    ("name", "kind", "signal"), [("a.edf", edfio.Edf, edfio.EdfSignal), ("a.bdf", edfio.Bdf, edfio.BdfSignal)]
)
def test_a_recording_comes_back_byte_for_byte(make, through_pcaz, content_of, noise, name, kind, signal):
    make(name, noise((3, 200), "int16"), kind, signal)
    data = io.read(name)
    assert (data.axes, data.shape, data.metadata["sample_rate"]) == ("TC", (200, 2), 100)
    assert data.metadata["passed_through"] == ["SpO2", "Status"]
    assert content_of(through_pcaz(name, f"again.{name}")) == content_of(name)


def test_signals_at_another_rate_are_chosen_by_label(make, noise):
    make("a.edf", noise((3, 200), "int16"))
    data = io.read("a.edf", columns=["SpO2"])
    io.write("b.edf", data.replace(samples=data.samples[::-1]))
    old, new = edfio.read_edf("a.edf"), edfio.read_edf("b.edf")
    np.testing.assert_allclose(new.get_signal("SpO2").data, [3, 2, 1, 0], atol=1e-4)
    assert_array_equal(new.get_signal("C3").data, old.get_signal("C3").data)
    with pytest.raises(pca.OptionError, match="differ in their rates"):
        io.read("a.edf", columns=["SpO2", "C3"])
