"""Axes, dtype, alpha and metadata survive the commands, in every format."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from pcadenoise import io
from pcadenoise.core.data import Data

SOURCES = {
    "deep.png": ("YXS", (20, 24, 4), "uint16", {"icc": b"a profile", "png": {"gAMA": b"\0\0\xb1\x8f"}}),
    "film.png": ("TYXS", (3, 20, 24, 3), "uint8", {"durations": [40, 70, 500], "plays": 2}),
    "photo.webp": ("YXS", (20, 24, 3), "uint8", {"xmp": b"<x:xmpmeta/>"}),
    "stack.tif": ("ZCYX", (3, 2, 20, 24), "float32", {"imagej": {"spacing": 0.5, "unit": "um"}}),
    "wells.ome.tif": ("RCYX", (2, 3, 20, 24), "int16", {"ome": [{"Name": "A1"}, {"Name": "A2"}]}),
    "cube.hdr": ("YXC", (20, 24, 9), "uint16", {"envi": {"interleave": "bsq", "wavelength": list("123456789")}}),
    "series.zarr": ("TYX", (3, 20, 24), "float64", {"zarr_attributes": {"unit": "K"}}),
    "swapped.npy": ("YX", (20, 24), ">i2", {}),
    "voice.wav": ("TC", (999, 3), "int16", {"sample_rate": 8000, "audio_tags": {"title": "take 1"}}),
    "voice.flac": ("T", (999,), "int8", {"sample_rate": 44_100}),
}


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("job", ["lossless", "lossy", "denoise"])
def test_a_file_comes_back_whole(command, noise, name, job):
    axes, shape, dtype, metadata = SOURCES[name]
    io.write(name, Data(noise(shape, dtype), axes, metadata, alpha=name == "deep.png"))
    stem, extension = io.split_name(name)
    if job == "denoise":
        command("denoise", name, "--preset", "fast")
    else:
        command("compress", name, *(("--max-error", 0) if job == "lossless" else ("--psnr", 20)))
        command("decompress", f"{stem}.pcaz")
    source, back = io.read(name), io.read(f"{stem}.{'denoised' if job == 'denoise' else 'restored'}{extension}")
    assert (back.axes, back.shape, back.dtype, back.alpha) == (source.axes, source.shape, source.dtype, source.alpha)
    history = back.metadata.pop("provenance", [])
    assert len(history) == (job != "lossless" and extension != ".npy")
    assert back.metadata == source.metadata
    if job == "lossless":
        assert_array_equal(back.samples, source.samples)
    if source.alpha:
        assert_array_equal(back.samples[..., -1], source.samples[..., -1])


@pytest.mark.parametrize("strip", [(), ("--strip",)])
def test_strip_leaves_no_trace_of_the_owner(command, photo, tmp_path, strip):
    exif = Image.Exif()
    exif.update({274: 6, 315: "Ada Owner"})
    Image.fromarray(np.array(photo[:32, :48])).save("a.jpg", exif=exif, comment="Ada Owner", icc_profile=b"a profile")
    command("denoise", "a.jpg", "--preset", "fast", *strip)
    assert (b"Ada Owner" in (tmp_path / "a.denoised.jpg").read_bytes()) != bool(strip)
    back = io.read("a.denoised.jpg")
    assert (back.shape, back.metadata["icc"]) == ((48, 32, 3), b"a profile")
