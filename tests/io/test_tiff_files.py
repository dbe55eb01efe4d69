import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from pcadenoise import io
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io.tiff import segments

GREY = {"photometric": "minisblack"}
STORAGE = [
    {},
    {"byteorder": ">"},
    {"bigtiff": True, "rowsperstrip": 5},
    {"tile": (16, 16)},
    {"tile": (16, 32), "compression": "lzw", "predictor": True},
    {"compression": "zlib", "predictor": True, "byteorder": ">"},
    {"compression": "zlib", "rowsperstrip": 20},
    {"compression": "packbits", "rowsperstrip": 3},
]


@pytest.mark.parametrize("storage", STORAGE)
@pytest.mark.parametrize("dtype", ["uint16", "float32"])
@pytest.mark.parametrize(("axes", "shape"), [("YXS", (37, 41, 3)), ("SYX", (3, 37, 41))])
@pytest.mark.parametrize("huge", [False, True])
def test_every_storage_gives_the_same_samples(tmp_path, noise, rewrite, monkeypatch, storage, dtype, axes, shape, huge):
    if huge:  # as though each strip were too large to hold
        monkeypatch.setattr(segments, "SLAB_BYTES", 1000)
        monkeypatch.setattr("pcadenoise.core.spool.MEMORY_BYTES", 0)
    pixels, planes = noise(shape, dtype), "contig" if axes == "YXS" else "separate"
    tifffile.imwrite(source := tmp_path / "a.tif", pixels, photometric="rgb", planarconfig=planes, **storage)
    data = io.read(source, lazy=True)
    assert data.axes == axes
    assert_array_equal(data.samples[1:3, 17, 1:], pixels[1:3, 17, 1:], strict=True)
    with tifffile.TiffFile(rewrite(source)) as back:
        assert_array_equal(back.asarray(), pixels, strict=True)
        assert (back.series[0].axes, back.pages[0].photometric) == (axes, tifffile.PHOTOMETRIC.RGB)
        assert (back.pages[0].compression != 1) == ("compression" in storage)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("extension", [".tif", ".ome.tif"])
@pytest.mark.parametrize(
    ("axes", "shape"),
    [("ZYX", (3, 5, 6)), ("ZYX", (4, 5, 3)), ("CYX", (3, 5, 6)), ("TZCYX", (2, 3, 4, 5, 6)), ("TYXS", (2, 5, 6, 3))],
)
def test_axes_go_to_the_file_and_come_back(tmp_path, noise, extension, axes, shape, compressed):
    data = Data(noise(shape, "uint16"), axes, {"tiff": {"compressed": compressed}})
    io.write(path := tmp_path / f"a{extension}", data)
    assert io.read(path).axes == axes
    with tifffile.TiffFile(path) as file:
        assert_array_equal(file.asarray(), data.samples)
        assert file.pages[0].samplesperpixel == (3 if "S" in axes else 1)
        assert file.is_ome == (extension == ".ome.tif")


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(
    ("axes", "shape"),
    [("YX", (1, 1)), ("YX", (5, 1)), ("YXC", (5, 6, 1)), ("YXC", (5, 6, 40)), ("YCX", (5, 2, 6)), ("ZYX", (5, 6, 1))],
)
def test_awkward_shapes_come_back(tmp_path, noise, axes, shape, compressed):
    data = Data(noise(shape, "int64"), axes, {"tiff": {"compressed": compressed}})
    io.write(path := tmp_path / "a.tif", data)
    back = io.read(path)
    assert back.axes == axes
    assert_array_equal(back.samples, data.samples, strict=True)


def test_plain_pages_are_a_sequence_in_their_own_order(tmp_path, noise):
    pages = noise((3, 6, 7))
    with tifffile.TiffWriter(source := tmp_path / "a.tif") as file:
        for page, compression in zip(pages, (None, "zlib", None), strict=True):
            file.write(page, metadata=None, compression=compression)
    data = io.read(source)
    assert data.axes == "IYX"
    assert_array_equal(data.samples, pages)


def test_huge_plain_pages_are_copied_in_pieces(tmp_path, noise, monkeypatch):
    monkeypatch.setattr(segments, "SLAB_BYTES", 100)
    monkeypatch.setattr("pcadenoise.io.slabs.SLAB_BYTES", 100)
    pages = noise((3, 16, 17), "uint16")
    for page in pages:
        tifffile.imwrite(source := tmp_path / "a.tif", page, append=True)
    assert_array_equal(io.read(source).samples, pages)


@pytest.mark.parametrize("second", [(9, 9), (32, 32)])
def test_pages_that_differ_in_size_are_refused(tmp_path, noise, second):
    with tifffile.TiffWriter(source := tmp_path / "a.tif") as file:
        for shape in ((64, 64), second):
            file.write(noise(shape), metadata=None)
    with pytest.raises(PcaDenoiseError, match=r"differ in size.*64×64"):
        io.read(source)


@pytest.mark.parametrize("preview", [(9, 9), (32, 32)])
def test_a_marked_preview_is_left_out(tmp_path, noise, preview):
    with tifffile.TiffWriter(source := tmp_path / "a.tif") as file:
        file.write(noise(preview), metadata=None, subfiletype=1)
        file.write(picture := noise((64, 64)), metadata=None)
    assert_array_equal(io.read(source).samples, picture)


@pytest.mark.parametrize(
    "kind", [{"imagej": True}, {"imagej": True, "truncate": True}, {"ome": True}, {"tile": (16, 16)}]
)
@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
def test_a_stack_cut_short_is_refused(tmp_path, noise, kind, share):
    tifffile.imwrite(source := tmp_path / "a.tif", noise((9, 64, 64)), metadata={"axes": "ZYX"}, **kind)
    source.write_bytes(source.read_bytes()[: int(source.stat().st_size * share)])
    with pytest.raises(PcaDenoiseError, match="cut short"):
        io.read(source)


@pytest.mark.parametrize(("bits", "dtype"), [(1, bool), (8, "uint8"), (16, "uint16")])
def test_white_is_zero_looks_the_same_in_png(tmp_path, rewrite, bits, dtype):
    white_black = np.array([[0, 2**bits - 1]], dtype)
    tifffile.imwrite(source := tmp_path / "a.tif", white_black, photometric="miniswhite", bitspersample=bits)
    white = 1 if bits == 1 else np.iinfo(dtype).max
    assert io.read(rewrite(rewrite(source), ".png")).samples.tolist() == [[white, 0]]


@pytest.mark.parametrize(("extra", "alpha"), [("unassalpha", True), ("assocalpha", True), ("unspecified", False)])
def test_a_fourth_sample_keeps_its_meaning(tmp_path, noise, rewrite, extra, alpha):
    tifffile.imwrite(source := tmp_path / "a.tif", noise((5, 6, 4)), photometric="rgb", extrasamples=[extra])
    assert io.read(source).alpha == alpha
    with tifffile.TiffFile(rewrite(source)) as back:
        assert back.pages[0].extrasamples == (tifffile.EXTRASAMPLE[extra.upper()],)


def test_jpeg_compressed_colour_is_rgb(tmp_path, rewrite):
    red = np.full((16, 16, 3), (200, 30, 30), np.uint8)
    tifffile.imwrite(source := tmp_path / "a.tif", red, photometric="rgb", compression="jpeg")
    assert np.abs(io.read(rewrite(source, ".png")).samples - red.astype(int)).max() <= 2


def test_standard_tags_come_back(tmp_path, noise, rewrite):
    tags = [(315, "s", 0, b"Zo\xeb"), (318, "2I", 2, (3127, 10_000, 329, 1000)), (33550, "d", 3, (30.0, 30.0, 0.0))]
    source = tmp_path / "a.tif"
    tifffile.imwrite(source, noise((4, 4)), byteorder=">", description="a caption", metadata=None, extratags=tags)
    with tifffile.TiffFile(source) as before, tifffile.TiffFile(rewrite(source)) as after:
        for code in (270, 315, 318, 33550):
            assert after.pages[0].tags[code].value == before.pages[0].tags[code].value


def test_an_imagej_hyperstack_keeps_its_calibration(tmp_path, noise, rewrite):
    header = {"axes": "TZCYX", "spacing": 0.5, "unit": "um", "finterval": 2.5, "mode": "composite", "Info": "Zoë"}
    header |= {"LUTs": list(noise((2, 3, 256))), "Ranges": (0.0, 9.0, 1.0, 8.0), "Labels": list("abcdefghijkl")}
    source = tmp_path / "a.tif"
    tifffile.imwrite(source, noise((2, 3, 2, 5, 6), "uint16"), imagej=True, resolution=(4, 8), metadata=header)
    with tifffile.TiffFile(source) as before, tifffile.TiffFile(rewrite(source)) as after:
        np.testing.assert_equal(after.imagej_metadata, before.imagej_metadata)
        assert (after.series[0].axes, after.pages[0].resolution) == ("TZCYX", (4, 8))
    (image,) = io.read(rewrite(source, ".ome.tif")).metadata["ome"]
    assert [float(image[f"PhysicalSize{axis}"]) for axis in "XYZ"] == [0.25, 0.125, 0.5]
    assert (image["PhysicalSizeXUnit"], image["TimeIncrement"]) == ("µm", "2.5")


def test_an_imagej_display_table_leaves_the_measurements_alone(tmp_path, noise, rewrite):
    counts, table = noise((5, 6)), noise((3, 256), "uint16")
    tifffile.imwrite(source := tmp_path / "a.tif", counts, imagej=True, colormap=table)
    assert_array_equal(io.read(source).samples, counts)
    with tifffile.TiffFile(rewrite(source)) as back:
        assert_array_equal(back.pages[0].colormap, table)


def test_ome_positions_keep_their_own_headers(tmp_path, noise, rewrite):
    wells = noise((3, 2, 4, 5, 6), "uint16")
    with tifffile.TiffWriter(source := tmp_path / "a.ome.tif") as file:
        for index, well in enumerate(wells):
            header = {
                "axes": "CZYX",
                "Name": f"well {index}",
                "PhysicalSizeZ": 0.3,
                "Channel": {"Name": ["GFP", "<b>"]},
            }
            file.write(well, metadata=header | {"Plane": {"PositionX": [index + n / 8 for n in range(8)]}}, **GREY)
    data, back = io.read(source), io.read(rewrite(source))
    assert (back.axes, io.exact_extension(back)) == ("RCZYX", ".ome.tif")
    assert_array_equal(back.samples, wells)
    assert back.metadata["ome"] == data.metadata["ome"]
    last = back.metadata["ome"][2]
    assert (last["Name"], last["Channel"][1]["Name"], last["Plane"][4]["PositionX"]) == ("well 2", "<b>", "2.5")


def test_an_ome_pyramid_gives_its_full_resolution(tmp_path, noise):
    picture = noise((64, 64))
    with tifffile.TiffWriter(source := tmp_path / "a.ome.tif") as file:
        file.write(picture, subifds=1, tile=(16, 16))
        file.write(picture[::2, ::2], subfiletype=1, tile=(16, 16))
    assert_array_equal(io.read(source).samples, picture)


def test_an_ome_stack_spread_over_files_is_read_whole(tmp_path, noise):
    planes, names = noise((2, 5, 6)), ["z0.ome.tif", "z1.ome.tif"]
    places = "".join(
        f'<TiffData FirstZ="{z}" PlaneCount="1"><UUID FileName="{name}">urn:uuid:{z}</UUID></TiffData>'
        for z, name in enumerate(names)
    )
    sizes = 'DimensionOrder="XYZCT" Type="uint8" SizeX="6" SizeY="5" SizeZ="2" SizeC="1" SizeT="1"'
    for z, name in enumerate(names):
        header = f'<OME UUID="urn:uuid:{z}"><Image><Pixels {sizes}>{places}</Pixels></Image></OME>'
        tifffile.imwrite(tmp_path / name, planes[z], description=header, metadata=None, ome=False)
    assert_array_equal(io.read(tmp_path / names[0]).samples, planes)


def test_each_page_is_shown_in_its_own_palette(tmp_path, noise):
    indices, tables = noise((9, 4, 5)), noise((9, 3, 256), "uint16")
    with tifffile.TiffWriter(source := tmp_path / "a.tif") as file:
        for page, table in zip(indices, tables, strict=True):
            file.write(page, colormap=table, metadata=None)
    assert_array_equal(io.read(source).samples[8], tables[8].T[indices[8]] >> 8)


def test_an_imagej_unit_need_not_be_ascii(tmp_path, noise, rewrite):
    tifffile.imwrite(source := tmp_path / "a.tif", noise((5, 6)), imagej=True)
    tifffile.tiffcomment(source, "ImageJ=1.54\nunit=µm\n".encode("latin-1"))
    assert rb"unit=\u00B5m" in (again := rewrite(source)).read_bytes()
    assert io.read(again).metadata["imagej"]["unit"] == "µm"


def test_missing_ome_planes_are_refused(tmp_path, noise):
    tifffile.imwrite(source := tmp_path / "a.ome.tif", noise((2, 5, 6)), metadata={"axes": "ZYX"})
    tifffile.tiffcomment(source, tifffile.tiffcomment(source).replace('SizeZ="2"', 'SizeZ="3"'))
    with pytest.raises(PcaDenoiseError, match="planes are missing"):
        io.read(source)


def test_a_large_file_becomes_bigtiff(tmp_path, noise, monkeypatch):
    monkeypatch.setattr("pcadenoise.io.tiff.writer.CLASSIC_BYTES", 10)
    io.write(path := tmp_path / "a.tif", picture := noise((5, 6)))
    with tifffile.TiffFile(path) as file:
        assert file.is_bigtiff
        assert_array_equal(file.asarray(), picture)
