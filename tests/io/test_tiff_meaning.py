"""A TIFF's samples and tags mean afterwards what they meant before."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from pcadenoise import io
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import tiff

PLAIN = {"metadata": None}


def packed_tiff(path, values, bits, **options):
    """Older imagecodecs cannot pack samples, so they are spelled out as bits."""
    rows = ("".join(f"{value:0{bits}b}" for value in row) for row in values.reshape(len(values), -1))
    strip = b"".join(np.packbits(list(map(int, row))).tobytes() for row in rows)
    tifffile.imwrite(
        path, iter([strip]), shape=values.shape, dtype=values.dtype, bitspersample=bits, **PLAIN, **options
    )
    return path


@pytest.mark.parametrize(("bits", "dtype"), [(2, "u1"), (4, "u1"), (10, "u2"), (12, "u2"), (14, "u2")])
@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3)])
def test_an_odd_depth_comes_back_and_looks_the_same_in_png(tmp_path, noise, rewrite, bits, dtype, shape):
    values = noise(shape, dtype) % 2**bits
    source = packed_tiff(tmp_path / "a.tif", values, bits, photometric="rgb" if shape[2:] else "minisblack")
    with tifffile.TiffFile(rewrite(source)) as back:
        assert back.pages[0].bitspersample == bits
        assert_array_equal(back.asarray(), values)
    shown = io.read(rewrite(source, ".png")).samples
    assert shown / np.iinfo(dtype).max == pytest.approx(values / (2**bits - 1), abs=1e-4)


def test_12_bits_clip_overshoot_but_not_rescaled_samples(tmp_path):
    for largest, expected in [(4100, 4095), (60_000, 60_000)]:
        data = Data(np.array([[7, largest]], np.uint16), "YX", {"bits": 12})
        io.write(path := tmp_path / f"{largest}.tif", data)
        assert tifffile.imread(path).tolist() == [[7, expected]]


def test_4_bits_keep_their_marker_and_their_white(tmp_path, rewrite):
    values, marker = np.array([[0, 3, 15]], np.uint8), [(42113, "s", 0, "15")]
    data = io.read(source := packed_tiff(tmp_path / "a.tif", values, 4, photometric="miniswhite", extratags=marker))
    assert (data.samples.tolist(), data.no_data) == ([[0, 51, 255]], 255)
    assert io.read(rewrite(source, ".png")).samples.tolist() == [[255, 204, 0]]
    io.write(finer := tmp_path / "b.tif", data.replace(samples=np.array([[0, 50, 255]], np.uint8)))
    for path, last in [(rewrite(source), 15), (finer, 255)]:
        with tifffile.TiffFile(path) as back:
            assert back.pages[0].nodata == back.asarray()[0, -1] == last


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("planes", ["contig", "separate"])
def test_signed_chroma_does_not_wrap_at_grey(tmp_path, rewrite, size, planes):
    lab = np.array([[[50, -1, 1], [60, 0, -2]]] * 2, f"i{size}")
    stored = (lab if planes == "contig" else lab.transpose(2, 0, 1)).view(f"u{size}")
    tifffile.imwrite(source := tmp_path / "a.tif", stored, photometric="cielab", planarconfig=planes)
    data = io.read(source)
    chroma = np.moveaxis(data.samples, data.axes.index("S"), -1)[..., 1:]
    assert_array_equal(chroma.astype(int) - 2 ** (8 * size - 1), lab[..., 1:])
    assert_array_equal(tifffile.imread(rewrite(source)), stored)


def test_narrow_range_ycbcr_keeps_its_range_when_stripped(tmp_path, noise):
    levels = (16, 1, 235, 1, 128, 1, 240, 1, 128, 1, 240, 1)
    options = {"photometric": "ycbcr", "subsampling": (1, 1), "extratags": [(532, "2I", 6, levels)]}
    tifffile.imwrite(source := tmp_path / "a.tif", noise((4, 5, 3)), **options)
    io.write(target := tmp_path / "b.tif", io.strip_personal(io.read(source)))
    with tifffile.TiffFile(target) as back:
        assert back.pages[0].tags[532].value == levels


@pytest.mark.parametrize("marker", [[], [(42113, "s", 0, "2")]])
def test_classes_of_one_colour_stay_apart(tmp_path, noise, rewrite, marker):
    classes, table = noise((9, 9)) % 6, np.zeros((3, 256), np.uint16)
    table[:, 4:6] = 1000
    tifffile.imwrite(source := tmp_path / "a.tif", classes, colormap=table, extratags=marker, **PLAIN)
    data = io.read(source)
    assert np.abs(data.samples[..., :3] - (table.T >> 8)[classes].astype(int)).max() <= 1
    assert data.alpha == bool(marker)
    with tifffile.TiffFile(rewrite(source)) as back, Image.open(rewrite(source, ".png")) as png:
        assert_array_equal(back.asarray(), classes)
        assert_array_equal(back.pages[0].colormap, table)
        assert back.pages[0].nodata == 2 * len(marker)
        assert_array_equal(png, classes)


def test_alpha_before_a_spare_channel_is_read_last_and_goes_back(tmp_path, noise, rewrite):
    samples, extras = noise((4, 5, 5)), ["unassalpha", "unspecified"]
    tifffile.imwrite(
        source := tmp_path / "a.tif", samples, photometric="rgb", planarconfig="contig", extrasamples=extras
    )
    data = io.read(source)
    assert data.alpha
    assert_array_equal(data.samples, samples[..., [0, 1, 2, 4, 3]])
    with tifffile.TiffFile(rewrite(source)) as back:
        assert_array_equal(back.asarray(), samples)
        assert back.pages[0].extrasamples == (2, 0)


@pytest.mark.parametrize(("shape", "dtype"), [((32, 48), "f4"), ((32, 48, 3), "u1"), ((3, 32, 48), "u2")])
def test_a_mask_is_alpha_and_goes_back_as_a_mask(tmp_path, noise, rewrite, left_out, shape, dtype):
    samples, valid = noise(shape, dtype), noise((32, 48), bool)
    layout = {"photometric": "rgb", "planarconfig": "contig" if shape[-1] == 3 else "separate"} if shape[2:] else {}
    with tifffile.TiffWriter(source := tmp_path / "a.tif") as file:
        file.write(samples, **layout, **PLAIN)
        file.write(valid, subfiletype=4, **PLAIN)
        file.write(valid[::2, ::2], subfiletype=5, **PLAIN)
    data = io.read(source)
    assert data.alpha
    assert_array_equal(np.take(data.samples, -1, data.axes.index("S")) > 0, valid)
    with tifffile.TiffFile(rewrite(source)) as back:
        assert_array_equal(back.pages[0].asarray(), samples, strict=True)
        assert_array_equal(back.pages[1].asarray(), valid)
        assert back.pages[1].is_mask
    assert left_out(source) == []


def test_unknown_tags_are_carried_and_stale_ones_named(tmp_path, noise, rewrite, left_out):
    kept = [(285, "s", 0, "page one"), (50844, "d", 2, (1.5, -2.0)), (65001, 7, 5, b"\0\1\2\3\4")]
    kept += [(65002, "2i", 1, (-1, 3)), (65003, "h", 3, (1, -2, 3))]
    options = {"description": "a caption", "software": "Scope 3", "metadata": {"laser": 488}, "byteorder": ">"}
    tifffile.imwrite(
        source := tmp_path / "a.tif", noise((4, 5)), extratags=[*kept, (37724, 7, 6, b"layers")], **options
    )
    with tifffile.TiffFile(source) as before, tifffile.TiffFile(rewrite(source)) as after:
        for code in (270, 305, *(tag[0] for tag in kept)):
            assert after.pages[0].tags[code].value == before.pages[0].tags[code].value
        assert after.shaped_metadata[0]["laser"] == 488
    assert left_out(source) == ["TIFF tag 37724 (ImageSourceData)"]
    assert "TIFF tag 65001" in left_out(source, ".png")


def test_later_pages_tags_previews_and_ome_elements_are_named(tmp_path, noise, left_out):
    with tifffile.TiffWriter(source := tmp_path / "a.tif") as file:
        for time in "012":
            file.write(noise((8, 8)), description=time, **PLAIN)
        file.write(noise((3, 3)), subfiletype=1, **PLAIN)
    assert left_out(source) == ["previews and smaller pyramid levels", "TIFF tags of the later pages"]
    tifffile.imwrite(source := tmp_path / "a.ome.tif", noise((2, 5, 6)), metadata={"axes": "ZYX"})
    assert left_out(source) == []
    tifffile.tiffcomment(source, tifffile.tiffcomment(source).replace("<Image ", '<Instrument ID="I:0"/><Image '))
    assert left_out(source) == ["OME Instrument"]


@pytest.mark.parametrize("kind", ["dng", "mosaic", "mosaic below a preview"])
def test_a_raw_mosaic_is_never_a_grey_picture(tmp_path, noise, kind):
    with tifffile.TiffWriter(source := tmp_path / "a.tif") as file:
        if kind == "mosaic below a preview":
            file.write(noise((4, 4, 3)), subifds=1, **PLAIN)
        options = {"extratags": [(50706, "B", 4, b"\1\4\0\0")]} if kind == "dng" else {"photometric": "cfa"}
        file.write(noise((8, 8), "u2"), **options, **PLAIN)
    assert tiff.is_camera_raw(source)
    with pytest.raises(PcaDenoiseError, match="RAW"):
        tiff.read(source, lazy=False)
