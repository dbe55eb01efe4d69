import gzip
from pathlib import Path

import edfio
import h5py
import mrcfile
import nibabel
import numpy as np
import pytest
from astropy.io import fits

import pcadenoise as pca

AFFINE = np.array([[2, 0, 0.5, -10], [0, 2, 0, -20], [0, 0, 3, 5], [0, 0, 0, 1]])


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_nifti(path, samples, kind=nibabel.Nifti1Image, order="<"):
    image = kind(samples.T, AFFINE, kind.header_class(endianness=order), dtype=samples.dtype)
    image.header.set_slope_inter(0.5, 10)
    image.header["descrip"] = "SECRET"
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension(4, b"<afni>SECRET</afni>"))
    image.to_filename(path)


def make_mrc(path, samples):
    with mrcfile.new(path, samples) as file:
        file.voxel_size, file.header.origin = 1.25, (1, 2, 3)
        file.add_label("SECRET")
        file.set_extended_header(np.frombuffer(b"SECRET".ljust(80), "V1"))
        file.header.exttyp = b"CCP4"


def make_fits(path, samples):
    header = fits.Header([("OBSERVER", "SECRET"), ("CRVAL1", 202.5, "SECRET"), ("HISTORY", "SECRET")])
    table = fits.BinTableHDU.from_columns([fits.Column("who", "6A", array=["SECRET"])])
    errors = fits.ImageHDU(np.ones((2, 3)), name="ERR")
    fits.HDUList([fits.PrimaryHDU(header=header), fits.ImageHDU(samples, header, "SCI"), errors, table]).writeto(path)


def make_hdf5(path, samples):
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("entry/data", data=samples, compression="gzip")
        dataset.attrs.update(units="counts", operator="SECRET")
        file.attrs["title"] = file["entry/sample"] = "SECRET"
        file["alias"], file["entry/again"] = h5py.SoftLink("/entry/data"), dataset
        for dimension, name in zip(dataset.dims, ("time", "y", "x"), strict=True):
            file[name] = np.arange(samples.shape[len(file) - 2], dtype=float)
            file[name].make_scale(name)
            dimension.attach_scale(file[name])


def make_edf(path, samples, kind=edfio.Edf, signal=edfio.EdfSignal):
    values = samples.reshape(3, -1).astype(float)
    rate = values.shape[1] // 2
    signals = [signal(row, rate, label=label) for row, label in zip(values, ("C3", "Status", "C4"), strict=True)]
    signals.insert(1, signal(np.arange(4.0), 2, label="SpO2", transducer_type="SECRET"))
    notes = [edfio.EdfAnnotation(0.5, None, "SECRET")]
    kind(signals, patient=edfio.Patient(name="SECRET"), annotations=notes).write(path)


MAKERS = {"nii": make_nifti, "mrc": make_mrc, "fits": make_fits, "h5": make_hdf5, "edf": make_edf, "bdf": make_edf}


@pytest.fixture
def make():
    """Have the format's own library write a file, with the word SECRET wherever personal text can be."""
    return lambda path, *arguments: MAKERS[str(path).split(".")[1]](path, *arguments)


@pytest.fixture
def through_pcaz():
    def archive_and_restore(source, target):
        pca.write(target, pca.decompress(pca.compress(pca.read(source), max_error=0)))
        return target

    return archive_and_restore


@pytest.fixture
def content_of():
    return lambda path: (gzip.decompress if path.endswith(".gz") else bytes)(Path(path).read_bytes())
