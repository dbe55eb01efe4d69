import pickle
import subprocess
import sys

import dask.array as da
import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_array_equal

import pcadenoise as pca
from pcadenoise.zarr import Codec, write_compressed

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def field(noise):
    """Far from zero, so that padding would swamp its range."""
    y, x = np.mgrid[:70, :90]
    return (5000 + 100 * np.sin(x / 9) * np.cos(y / 13) + 8 * noise((70, 90), "float64")).astype("int16")


def stored(samples, codec, chunks, **options):
    array = zarr.create_array(
        "a.zarr", shape=samples.shape, dtype=samples.dtype, chunks=chunks, serializer=codec, compressors=None, **options
    )
    array[...] = samples
    return zarr.open_array("a.zarr")[...]


@pytest.mark.parametrize(
    ("dtype", "shape", "chunks"),
    [
        ("uint8", (20, 30, 3), (16, 16, 2)),
        ("float32", (3, 1, 9, 9), (1, 1, 8, 8)),
        ("int64", (100,), (33,)),
        ("bool", (5, 5), (1, 1)),
        ("float64", (), ()),
    ],
)
def test_with_no_rate_any_chunks_are_lossless(noise, dtype, shape, chunks):
    samples = np.asarray(noise(shape, dtype))
    assert_array_equal(stored(samples, Codec(), chunks), samples, strict=True)


def test_zarr_finds_the_codec_with_no_import(field):
    back = stored(field, Codec(max_error=np.float32(2)), (32, 32))
    assert 0 < np.abs(back - field).max() <= 2
    script = "import zarr; print(zarr.open('a.zarr', mode='r')[40, 50])"
    assert int(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout) == back[40, 50]


def test_a_psnr_holds_in_the_chunks_at_the_edges(field):
    back = stored(field, Codec(psnr=30), (64, 64))
    for chunk in (np.s_[:64, :64], np.s_[64:, :64], np.s_[:64, 64:], np.s_[64:, 64:]):
        error = np.mean((back[chunk] - field[chunk]).astype(float) ** 2)
        assert 10 * np.log10(float(np.ptp(field[chunk])) ** 2 / error) >= 30


@pytest.mark.parametrize(("gap", "fill", "no_data"), [(np.nan, 0, None), (-5, -5, None), (7, 0, 7), (1e20, 0, None)])
def test_gaps_come_back_exactly(field, gap, fill, no_data):
    field = field.astype("float32")
    field[10:30, 20:25] = field[66:, 80:] = gap
    is_gap = ~(np.abs(field - 5000) < 1000)
    back = stored(field, Codec(max_error=3, no_data=no_data), (64, 64), fill_value=fill)
    assert_array_equal(back[is_gap], field[is_gap])
    assert 1 < np.abs(back - field)[~is_gap].max() <= 3


@pytest.mark.parametrize("rate", [{"k": 20}, {"variance": 0.99}, {"within_noise": 0.5}, {"psnr": 40}, {"size": 2000}])
def test_every_rate_copes_with_slivers_and_with_chunks_of_gaps(field, rate):
    field = field[:65, :65].astype("float32")
    field[:32, :32], field[32:64, :32] = np.nan, 5
    np.testing.assert_allclose(stored(field, Codec(**rate), (32, 32)), field, atol=40, rtol=0)


def test_overlapping_reads_decode_each_chunk_once(field, monkeypatch):
    stored(field, Codec(), (32, 32))
    decoded = []
    monkeypatch.setattr("pcadenoise.zarr.decompress", lambda content: decoded.append(1) or pca.decompress(content))
    samples = pca.read("a.zarr", lazy=True).samples
    for key in (np.s_[10:40, 20:50], np.s_[33, 5:64], np.s_[:64, 7]):
        assert_array_equal(samples[key], field[key], strict=True)
    assert len(decoded) == 4
    assert_array_equal(pickle.loads(pickle.dumps(samples))[:, :], field)


def test_the_command_writes_a_store(field, command):
    pca.write("a.tif", field)
    command("compress", "a.tif", "--max-error", 2, "-o", "a.zarr")
    assert np.abs(zarr.open("a.zarr", mode="r")[:] - field).max() == 2


def test_xarray_writes_with_it_and_keeps_its_gaps(field):
    heights = np.where(field > 5090, np.nan, field)
    encoding = {"dtype": "int16", "_FillValue": -9999, "serializer": Codec(max_error=2), "compressors": None}
    xr.Dataset({"height": (("y", "x"), heights)}).to_zarr("a.zarr", encoding={"height": encoding})
    np.testing.assert_allclose(xr.open_zarr("a.zarr").height, heights, atol=2, rtol=0)


def test_it_works_inside_shards(field):
    assert np.abs(stored(field, Codec(max_error=1), (32, 32), shards=(64, 64)) - field).max() == 1


def test_wrong_settings_and_types_are_refused_before_anything_is_stored():
    with pytest.raises(pca.OptionError, match="only one"):
        Codec(max_error=1, psnr=40)
    with pytest.raises(pca.PcaDenoiseError, match="real numbers"):
        zarr.create_array({}, shape=(4,), dtype=complex, serializer=Codec())
    with pytest.raises(pca.OptionError, match=r"size needs a \.pcaz"):
        write_compressed("a.zarr", np.ones((4, 4)), size=100)


def test_a_compressed_store_is_read_by_dask_and_says_what_was_done(field):
    measures = write_compressed("a.zarr", field, max_error=4.0)
    assert measures["rate"] == "max_error 4" and measures["ratio"] > 2
    assert np.abs(da.from_zarr("a.zarr").compute() - field).max() == 4
    assert pca.read("a.zarr").metadata["provenance"][0].endswith("compress max_error=4")


def test_a_dataset_of_zarr_2_is_compressed_with_its_coordinates(field):
    places = {"x": np.arange(90.0), "y": np.arange(70), "site": "north"}
    dataset = xr.Dataset({"height": (("y", "x"), np.where(field > 5090, np.nan, field))}, places, {"title": "trial"})
    dataset.to_zarr("a.zarr", zarr_format=2, encoding={"height": {"dtype": "int16", "_FillValue": -7}})
    write_compressed("b.zarr", pca.read("a.zarr"), max_error=2)
    xr.testing.assert_allclose(xr.open_zarr("b.zarr"), dataset, atol=2, rtol=0)


def test_a_compressed_image_is_valid_and_its_alpha_exact(noise):
    write_compressed("a.ome.zarr", pca.Data(picture := noise((20, 30, 4)), "YXS", alpha=True), max_error=9)
    pytest.importorskip("ome_zarr_models").open_ome_zarr(zarr.open_group("a.ome.zarr"))
    errors = np.abs(zarr.open_array("a.ome.zarr/0")[:] - np.moveaxis(picture, -1, 0).astype(int))
    assert errors.max(axis=(1, 2)).tolist() == [9, 9, 9, 0]


def test_a_damaged_chunk_gives_one_line(field, tmp_path):
    write_compressed("a.zarr", field)
    chunk = tmp_path / "a.zarr/c/0/0"
    chunk.write_bytes(chunk.read_bytes()[:-9])
    with pytest.raises(pca.PcaDenoiseError, match=r"cannot read a\.zarr: .*cut short"):
        pca.read("a.zarr")
