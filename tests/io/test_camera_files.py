"""HEIC and camera RAW. The two HEIC samples were encoded with pillow-heif from the pictures that the tests describe."""

from pathlib import Path

import numpy as np
import pytest
import rawpy
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import pcadenoise as pca
from pcadenoise import io

TURNED = Path(__file__).parents[2] / "images" / "cameras" / "phone.heic"
DEEP = Path(__file__).parent / "samples" / "deep.heic"
CAMERA_FROM_XYZ = (6722, -635, -963, -4287, 12460, 2028, -908, 2162, 5668)  # in ten-thousandths


def make_dng(path, mosaic, orientation=1):
    tags = [
        ("Orientation", "H", 1, orientation),
        ("Artist", "s", 0, "SECRET"),
        ("CFARepeatPatternDim", "H", 2, (2, 2)),
        ("CFAPattern", "B", 4, (1, 2, 0, 1)),
        ("DNGVersion", "B", 4, (1, 4, 0, 0)),
        ("UniqueCameraModel", "s", 0, "SECRET"),
        ("BlackLevelRepeatDim", "H", 2, (2, 2)),
        ("BlackLevel", "H", 4, (200, 210, 220, 230)),
        ("WhiteLevel", "H", 1, 4095),
        ("ColorMatrix1", "2i", 9, [part for entry in CAMERA_FROM_XYZ for part in (entry, 10000)]),
        ("AsShotNeutral", "2I", 3, (1, 2, 1, 1, 2, 3)),
    ]
    tifffile.imwrite(path, mosaic.astype("uint16"), photometric="cfa", metadata=None, extratags=tags)


def scene(height=96, width=128):
    y, x = np.mgrid[:height, :width]
    return 900 + 300 * np.sin(x / 15) * np.cos(y / 11) + 200 * (x % 2) - 150 * (y % 2)


def developed(path):
    with rawpy.imread(str(path)) as raw:
        return raw.postprocess(use_camera_wb=True, no_auto_bright=True, gamma=(2.4, 12.92), output_bps=16).astype(float)


@pytest.mark.parametrize(("shape", "orientation"), [((96, 128), 1), ((95, 127), 6), ((96, 127), 3)])
def test_planes_develop_as_their_source_does_after_an_archive(tmp_path, shape, orientation):
    make_dng(source := tmp_path / "a.dng", mosaic := np.rint(scene(*shape)), orientation)
    data = pca.decompress(pca.compress(pca.read(source), max_error=0))
    assert data.shape == (48, 64, 4)
    assert_array_equal(data.samples[..., 0], mosaic[::2, ::2])
    pca.write(tmp_path / "a.tif", data)
    assert np.abs(tifffile.imread(tmp_path / "a.tif") - developed(source)).mean() < 4  # of 65,535; ties fall either way
    pca.write(again := tmp_path / f"b{io.exact_extension(data)}", data)
    with rawpy.imread(str(again)) as raw:
        assert_array_equal(raw.raw_image_visible, mosaic)


def test_a_raw_file_named_tif_is_no_grey_picture(tmp_path):
    make_dng(tmp_path / "a.tif", scene())
    assert pca.read(tmp_path / "a.tif").shape == (48, 64, 4)


def test_a_linear_dng_is_developed_first(tmp_path):
    tags = [("DNGVersion", "B", 4, (1, 4, 0, 0)), ("UniqueCameraModel", "s", 0, "phone"), ("WhiteLevel", "H", 1, 4095)]
    picture = np.dstack([scene()] * 3).astype("uint16")
    tifffile.imwrite(tmp_path / "a.dng", picture, photometric="linear_raw", planarconfig="contig", extratags=tags)
    assert_array_equal(pca.read(tmp_path / "a.dng").samples, developed(tmp_path / "a.dng"))


def test_a_raw_file_is_denoised_into_a_deep_colour_tiff(command, noise):
    make_dng("clean.dng", scene())
    make_dng("a.dng", scene() + 40 * noise((96, 128), "float64"))
    assert "EXIF" in command("denoise", "a.dng", "--preset", "fast").output
    picture, clean = tifffile.imread("a.denoised.tif"), developed("clean.dng")
    assert picture.dtype == np.uint16 and b"SECRET" not in Path("a.denoised.tif").read_bytes()
    assert np.std(picture - clean) < 0.5 * np.std(developed("a.dng") - clean)


def test_a_heic_photo_is_upright_once_and_becomes_a_png(command):
    """It is stored as red over blue, 96 wide, to be turned a quarter clockwise."""
    command("denoise", TURNED, "--strength", 0, "-o", "./")
    with Image.open("phone.denoised.png") as picture:
        assert (picture.size, picture.getexif().get(274, 1), picture.getexif()[315]) == ((64, 96), 1, "the artist")
        np.testing.assert_allclose(np.asarray(picture)[48, [8, 56]], [[0, 0, 255], [255, 0, 0]], atol=4)
    command("denoise", TURNED, "--strength", 0, "--strip", "-o", "bare.png")
    assert b"the artist" not in Path("bare.png").read_bytes()
    assert "only read" in command("denoise", TURNED, "-o", "b.heic", status=1).output


def test_a_deep_heic_keeps_its_depth_gamut_and_alpha():
    """It is a grey ramp of 10 bits in Display P3, whose lower half is transparent."""
    data = pca.read(DEEP)
    assert (data.dtype, data.alpha, data.metadata["cicp"][0]) == (np.uint16, True, 12)
    np.testing.assert_allclose(data.samples[8, :, 1], np.linspace(0, 65535, 64), atol=400)
    assert data.samples[[8, 56], 8, 3].tolist() == [65535, 0]


@pytest.mark.parametrize("name", ["a.dng", "a.heic"])
def test_a_file_cut_short_gives_one_line(tmp_path, name):
    make_dng(tmp_path / "whole", scene())
    content = (tmp_path / "whole" if name == "a.dng" else TURNED).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 9 // 10])
    with pytest.raises(pca.PcaDenoiseError, match=r"^cannot read a\.[^\n]*$"):
        pca.read(tmp_path / name)
