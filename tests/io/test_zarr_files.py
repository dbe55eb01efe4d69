import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
import xarray as xr
import zarr
from numpy.testing import assert_array_equal

import pcadenoise as pca
from pcadenoise import io
from pcadenoise.core.data import Data
from pcadenoise.io import zarr_groups

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:The data type")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make_image(path, samples, axes=(("c", "channel"), ("y", "space"), ("x", "space")), version=2, **fields):
    """An OME-Zarr image of two levels."""
    flat = [1.0] * (samples.ndim - 2)
    scales = {"fine": [*flat, 0.5, 0.5], "coarse": [*flat, 1.0, 1.0]}
    datasets = [
        {"path": name, "coordinateTransformations": [{"type": "scale", "scale": scale}]}
        for name, scale in scales.items()
    ]
    pyramid = {"axes": [{"name": name, "type": kind} for name, kind in axes], "datasets": datasets, **fields}
    attributes = {"multiscales": [pyramid | {"version": "0.4"}]}
    if version == 3:
        attributes = {"ome": {"version": "0.5", "multiscales": [pyramid]}}
    group = zarr.create_group(path, zarr_format=version, attributes=attributes)
    group["fine"], group["coarse"] = samples, samples[..., ::2, ::2]
    return group


def make_dataset(noise):
    heights = noise((3, 8, 9), "float32").clip(-3, 3)
    heights[0, :2], heights[1, 0] = np.nan, 0
    places = {"time": np.arange("2020-01-01", "2020-01-04", dtype="M8[D]").astype("M8[ns]"), "lat": np.arange(8.0)}
    places |= {"season": ("time", ["wet", "wet", "dry"]), "lon": np.arange(9), "crs": 0}
    described = {"units": "m", "comment": "SECRET"}
    dataset = xr.Dataset({"height": (("time", "lat", "lon"), heights, described)}, places, {"author": "SECRET"})
    dataset.height.encoding = {"dtype": "int16", "scale_factor": 0.01, "_FillValue": -9999}
    return dataset


def through_pcaz(source, target):
    pca.write(target, pca.decompress(pca.compress(pca.read(source), max_error=0)))
    return target


def all_bytes(store):
    return b"".join(bytes(file) + file.read_bytes() for file in Path(store).rglob("*") if file.is_file())


def test_a_store_carries_axes_alpha_and_metadata(noise):
    data = Data(noise((2, 5, 6, 4)), "RYXS", {"icc": b"\0\xff", "png": {"gAMA": b"1"}, "dpi": [1.5, 2]}, alpha=True)
    io.write("a.zarr", data)
    back = io.read("a.zarr", lazy=True)
    assert (back.axes, back.alpha) == ("RYXS", True)
    assert back.metadata.items() >= data.metadata.items()
    assert_array_equal(zarr.open_array("a.zarr")[:], data.samples)


@pytest.mark.parametrize("version", [2, 3])
def test_big_endian_samples_keep_their_values(noise, version):
    samples = noise((5, 6), ">u2")
    io.write("a.zarr", Data(samples, "YX", {"zarr": {"version": version}}))
    assert_array_equal(zarr.open_array("a.zarr")[:], samples)


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_comes_back_at_full_resolution_with_its_labels(noise, version):
    group = make_image("a.ome.zarr", stack := noise((2, 6, 8)), version=version)
    group.attrs["note"] = "mine"
    group.create_group("labels")
    make_image("a.ome.zarr/labels/cells", cells := noise((1, 6, 8)), version=version)
    data = io.read("a.ome.zarr")
    assert (data.axes, data.metadata["left_out"]) == ("CYX", ["the pyramid's other levels"])
    back = zarr.open_group(through_pcaz("a.ome.zarr", "b.ome.zarr"))
    assert_array_equal(back["fine"][:], stack)
    assert_array_equal(back["labels/cells/fine"][:], cells)
    for image in (back, back["labels/cells"]):
        (pyramid,) = image.attrs.get("ome", image.attrs)["multiscales"]
        assert [level["path"] for level in pyramid["datasets"]] == list(image.array_keys()) == ["fine"]
    assert back.attrs["note"] == "mine"


def test_siblings_too_large_to_carry_are_named(noise, monkeypatch):
    monkeypatch.setattr(zarr_groups, "MOST_CARRIED_BYTES", 100)
    make_image("a.zarr", noise((2, 6, 8))).create_group("labels")["0"] = noise((20, 20))
    assert "labels" in io.read("a.zarr").metadata["left_out"]


@pytest.mark.parametrize(
    ("axes", "letters"),
    [
        ([("dye", "channel"), ("row", "space"), ("along", "space")], "CYX"),
        ([("z", "time"), ("y", "space"), ("x", "space")], "TYX"),
        ([("d", "space"), ("h", "space"), ("w", "space")], "ZYX"),
        ([("angle", "view"), ("x", "space"), ("y", "space")], "RXY"),
    ],
)
def test_an_ome_axis_is_what_its_type_says(noise, axes, letters):
    make_image("a.zarr", noise((2, 6, 8)), axes)
    assert io.read("a.zarr").axes == letters


@pytest.mark.parametrize("version", [2, 3])
def test_strip_leaves_an_image_its_scale_and_no_name_or_path(noise, version):
    group = make_image(
        "a.zarr", noise((2, 6, 8)), version=version, name="SECRET", type="SECRET", metadata={"a": "SECRET"}
    )
    window = {"min": 0, "max": 255, "start": 3, "end": 200}
    omero = {"name": "SECRET.czi", "channels": [{"label": "DAPI", "color": "0000FF", "window": window}] * 2}
    group.attrs.update({"ome": group.attrs["ome"] | {"omero": omero}} if version == 3 else {"omero": omero})
    group.attrs["who"] = group["fine"].attrs["who"] = "SECRET"
    group.create_group("SECRET")
    io.write("b.ome.zarr", io.strip_personal(io.read("a.zarr")))
    assert b"SECRET" not in all_bytes("b.ome.zarr") and b"fine" not in all_bytes("b.ome.zarr")
    image = pytest.importorskip("ome_zarr_models").open_ome_zarr(zarr.open_group("b.ome.zarr")).ome_attributes
    assert image.multiscales[0].datasets[0].coordinateTransformations[0].scale == [1, 0.5, 0.5]
    assert b"DAPI" in all_bytes("b.ome.zarr")


def test_an_ome_tiff_becomes_a_valid_image_with_its_voxel_size(noise):
    fields = {"axes": "ZCYX", "PhysicalSizeX": 0.2, "PhysicalSizeY": 0.2, "PhysicalSizeZ": 1.5}
    tifffile.imwrite("a.ome.tif", stack := noise((5, 2, 6, 8), "uint16"), metadata=fields)
    group = zarr.open_group(through_pcaz("a.ome.tif", "b.ome.zarr"))
    (pyramid,) = pytest.importorskip("ome_zarr_models").open_ome_zarr(group).ome_attributes.multiscales
    assert [(axis.name, axis.unit) for axis in pyramid.axes] == [("c", None), *((name, "micrometer") for name in "zyx")]
    assert pyramid.datasets[0].coordinateTransformations[0].scale == [1, 1.5, 0.2, 0.2]
    assert_array_equal(group["0"][:], stack.swapaxes(0, 1))


@pytest.mark.parametrize(("axes", "stored"), [("YXS", "SYX"), ("IYX", "IYX"), ("RYX", "RYX"), ("XYT", "TYX")])
def test_any_picture_or_stack_becomes_a_valid_image(noise, axes, stored):
    io.write("a.ome.zarr", Data(samples := noise((4, 5, 3)), axes))
    pytest.importorskip("ome_zarr_models").open_ome_zarr(zarr.open_group("a.ome.zarr"))
    back = io.read("a.ome.zarr")
    assert back.axes == stored
    assert_array_equal(back.samples, np.einsum(f"{axes}->{stored}", samples))


def test_what_ome_zarr_cannot_hold_is_refused(noise):
    with pytest.raises(pca.PcaDenoiseError, match="cannot hold the axes TC"):
        io.write("a.ome.zarr", Data(noise((50, 2)), "TC"))
    assert not Path("a.ome.zarr").exists()


@pytest.mark.parametrize("version", [2, 3])
def test_a_dataset_comes_back_as_xarray_wrote_it(noise, version):
    make_dataset(noise).to_zarr("a.zarr", zarr_format=version)
    data = io.read("a.zarr")
    assert (data.axes, data.no_data) == ("TYX", -9999)
    back = xr.open_zarr(through_pcaz("a.zarr", "b.zarr"), consolidated=True)
    del back.height.attrs["pcadenoise"]
    xr.testing.assert_identical(back, xr.open_zarr("a.zarr"))


@pytest.mark.parametrize("version", [2, 3])
def test_a_stripped_variable_still_means_the_same(noise, version):
    make_dataset(noise).to_zarr("a.zarr", zarr_format=version)
    io.write("b.zarr", io.strip_personal(io.read("a.zarr")))
    assert b"SECRET" not in all_bytes("b.zarr")
    assert_array_equal(xr.open_zarr("b.zarr").height, xr.open_zarr("a.zarr").height)


def test_zeros_of_a_variable_without_gaps_are_not_masked():
    xr.Dataset({"counts": (("y", "x"), np.zeros((5, 6), "uint8"))}).to_zarr("a.zarr", zarr_format=2)
    assert io.read("a.zarr").no_data is None
    assert_array_equal(xr.open_zarr(through_pcaz("a.zarr", "b.zarr")).counts, np.zeros((5, 6), "uint8"), strict=True)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(("fill", "no_data"), [(-9999, -9999), (0, None), (np.nan, None)])
def test_a_fill_value_other_than_the_default_marks_gaps(version, fill, no_data):
    zarr.create_array("a.zarr", shape=(8, 9), chunks=(4, 9), dtype="f4", fill_value=fill, zarr_format=version)[:4] = 1
    assert io.read("a.zarr").no_data == no_data
    assert_array_equal(zarr.open_array(through_pcaz("a.zarr", "b.zarr")).fill_value, fill)


def test_a_variable_is_chosen_by_its_path_and_the_others_are_named(noise):
    dataset = make_dataset(noise)
    dataset.assign(depth=-dataset.height).to_zarr("a.zarr")
    with pytest.raises(pca.PcaDenoiseError, match=r"holds depth, height; .*a\.zarr.depth"):
        io.read("a.zarr")
    assert io.read("a.zarr/depth").metadata["left_out"] == ["height"]
    back = xr.open_zarr(through_pcaz("a.zarr/depth", "b.zarr"))
    assert (list(back.data_vars), set(back.coords)) == (["depth"], set(dataset.coords))


def test_bioformats2raw_gives_its_one_image_or_asks_for_one(noise):
    zarr.create_group("a.zarr", zarr_format=2, attributes={"bioformats2raw.layout": 3}).create_group("OME")
    make_image("a.zarr/0", stack := noise((2, 6, 8)))
    data = io.read("a.zarr")
    assert data.axes == "CYX" and "OME" in data.metadata["left_out"]
    make_image("a.zarr/1", stack)
    with pytest.raises(pca.PcaDenoiseError, match="holds 0, 1; give"):
        io.read("a.zarr")
    coarse = io.read("a.zarr/1/coarse")
    assert (coarse.axes, coarse.shape) == ("CYX", (2, 3, 4))


def test_our_axes_are_not_believed_once_xarray_has_moved_them(noise):
    make_dataset(noise).to_zarr("a.zarr")
    xr.open_zarr(through_pcaz("a.zarr", "b.zarr")).drop_encoding().transpose("lat", "lon", ...).to_zarr("c.zarr")
    assert io.read("c.zarr").axes == "YXT"


def test_the_metadata_that_the_first_release_stored_come_back(noise):
    level = {"path": "s0", "coordinateTransformations": [{"type": "scale", "scale": [2, 2]}]}
    image = {
        "multiscales": [{"version": "0.4", "name": "n", "axes": [{"name": "y"}, {"name": "x"}], "datasets": [level]}]
    }
    metadata = {"zarr": {"version": 2, "names": ["y", "x"], "image": image}, "zarr_attributes": {"unit": "K"}}
    io.write("a.zarr", Data(noise((5, 6)), "YX", metadata))
    assert json.loads(Path("a.zarr/.zattrs").read_text()) == image
    assert zarr.open_array("a.zarr/s0").attrs["unit"] == "K"


def test_carried_files_stay_inside_the_store(noise):
    metadata = {"zarr": {"member": "a"}, "carried": {"zarr": [["b", {"files": {"../../../../stray": b""}}]]}}
    with pytest.raises(pca.PcaDenoiseError, match="outside the store"):
        io.write("a.zarr", Data(noise((5, 6)), "YX", metadata))
    assert not list(Path().iterdir())
