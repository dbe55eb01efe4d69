import errno
import os
import pickle
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from pcadenoise import io
from pcadenoise.core.data import Data
from pcadenoise.core.errors import OptionError, PcaDenoiseError
from pcadenoise.core.layout import Layout, LazySamples
from pcadenoise.core.threads import use_threads

AUDIO = [".wav", ".flac"]
EXTENSIONS = [".png", ".jpg", ".webp", ".avif", ".bmp", ".gif", ".tif", ".ome.tif", ".npy", ".hdr", ".zarr", *AUDIO]
STREAMED = [".tif", ".npy", ".hdr", ".zarr", *AUDIO]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and limits")


@pytest.fixture
def sample(noise):
    """Data that suit a format."""

    def make(extension, side=48):
        if extension in AUDIO:
            return Data(noise((side * side, 2), "int16"), "TC", {"sample_rate": 8000})
        return Data(noise((side, side, 3)), "YXS")

    return make


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("name", "data", "reason", "offered"),
    [
        ("a.jpg", np.zeros((8, 8), "uint16"), "uint16 samples", ".png, .tif, .npy"),
        ("a.jpg", np.zeros((8, 8, 4), "uint8"), "transparency", ".png, .webp"),
        ("a.jpg", np.zeros((2, 8, 8, 3), "uint8"), "several frames", ".png, .webp, .avif, .gif, .tif"),
        ("a.png", Data(np.zeros((8, 8, 30), "uint8"), "YXC"), "30 channels", ".tif, .npy, .hdr, .zarr"),
        ("a.png", Data(np.zeros((3, 8, 8), "uint8"), "ZYX"), "a stack", ".tif, .npy, .zarr"),
        ("a.png", np.zeros((8, 8), "float32"), "float32 samples", ".tif, .npy"),
        ("a.png", Data(np.zeros((8, 8, 4), "uint8"), "YXS", {"colour": "cmyk"}), "cmyk colours", ".jpg, .tif"),
        ("a.gif", np.full((8, 8, 4), 128, "uint8"), "partial transparency", ".png, .webp"),
        ("a.webp", Data(np.zeros((1, 20_000), "uint8"), "YX"), "a side of over 16,383 pixels", ".png, .jpg"),
        ("a.tif", np.zeros(99), "a signal", ".csv, .npy"),
        ("a.wav", np.zeros(99), 'a signal whose metadata lack a "sample_rate"', ".csv, .npy"),
        ("a.flac", Data(np.zeros(99), "T", {"sample_rate": 8000}), "float64 samples", ".wav"),
    ],
)
def test_a_refusal_names_the_formats_that_can_hold_the_data(tmp_path, name, data, reason, offered):
    with pytest.raises(PcaDenoiseError) as refusal:
        io.write(tmp_path / name, data)
    assert f"cannot hold {reason}; write {name} as one of {offered}" in str(refusal.value)
    assert not contents(tmp_path)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_file_is_replaced_only_by_force(tmp_path, sample, extension):
    io.write(path := tmp_path / f"a{extension}", sample(extension, 16))
    before = contents(tmp_path)
    with pytest.raises(PcaDenoiseError, match="--force"):
        io.write(path, larger := sample(extension))
    assert contents(tmp_path) == before
    io.write(path, larger, force=True)
    assert io.read(path).shape == larger.shape
    assert contents(tmp_path).keys() == before.keys()


@posix_only
@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("missing", [3, 500])
def test_a_full_disk_leaves_the_old_output(tmp_path, sample, extension, missing):
    import resource

    io.write(path := tmp_path / f"a{extension}", data := sample(extension))
    before = contents(tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max(map(len, filter(None, before.values()))) - missing, limits[1]))
    try:
        with pytest.raises(PcaDenoiseError, match=f"cannot write {path.name}"):
            io.write(path, data, force=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_an_interruption_leaves_nothing(tmp_path, sample, extension):
    def interrupt(block):
        raise KeyboardInterrupt

    data = sample(extension)
    layout = Layout.of(data.shape, data.axes)
    doomed = LazySamples(layout.tiled(data.samples).map(interrupt), layout, data.dtype)
    with pytest.raises(KeyboardInterrupt):
        io.write(tmp_path / f"a{extension}", data.replace(samples=doomed))
    assert not contents(tmp_path)


def test_a_pair_of_files_is_put_back_if_the_second_cannot_move(tmp_path, sample, monkeypatch):
    io.write(path := tmp_path / "a.hdr", sample(".hdr", 8))
    before, move = contents(tmp_path), Path.replace

    def refuse_new_header(source, destination):
        if destination == path and source.parent.name == "new":
            raise OSError(errno.EIO, "Input/output error")
        return move(source, destination)

    monkeypatch.setattr(Path, "replace", refuse_new_header)
    with pytest.raises(PcaDenoiseError, match="Input/output error"):
        io.write(path, sample(".hdr"), force=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["a.zarr", "a.png"])
def test_force_never_deletes_an_ordinary_folder(tmp_path, noise, name):
    (tmp_path / name).mkdir()
    (kept := tmp_path / name / "thesis.txt").touch()
    with pytest.raises(PcaDenoiseError, match="is a folder"):
        io.write(tmp_path / name, noise((5, 6)), force=True)
    assert kept.exists()


@posix_only
def test_new_files_get_normal_permissions_and_private_ones_stay_private(tmp_path, noise):
    (usual := tmp_path / "usual").touch()
    io.write(path := tmp_path / "a.png", noise((5, 6)))
    assert path.stat().st_mode == usual.stat().st_mode
    path.chmod(0o600)
    io.write(path, noise((5, 6)), force=True)
    assert path.stat().st_mode & 0o777 == 0o600


def test_mistakes_in_a_path_are_named(tmp_path, noise):
    (tmp_path / "empty.png").touch()
    (tmp_path / "notes.txt").write_text("words")
    for name, cause in [("gone.png", "No such file"), ("empty.png", "is empty"), ("notes.txt", "known extensions")]:
        with pytest.raises(PcaDenoiseError, match=f"{name}.*{cause}"):
            io.read(tmp_path / name)
    with pytest.raises(PcaDenoiseError, match="there is no folder"):
        io.write(tmp_path / "nowhere" / "a.png", noise((5, 6)))


def test_a_download_with_the_wrong_extension_is_read(tmp_path, noise):
    io.write(path := tmp_path / "a.webp", picture := noise((5, 6, 3)))
    assert_array_equal(io.read(path.rename(tmp_path / "a.JPG")).samples, picture)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("extension", EXTENSIONS)
def test_damage_gives_samples_or_one_line(tmp_path, sample, extension):
    io.write(path := tmp_path / f"a{extension}", sample(extension, 16))
    generator, refusals = np.random.default_rng(1), []
    for part in filter(Path.is_file, sorted(tmp_path.rglob("*"))):
        content = part.read_bytes()
        for trial in range(30):
            damaged = bytearray(content[: generator.integers(1, len(content))] if trial % 3 == 0 else content)
            damaged[generator.integers(min(len(damaged), 200))] ^= 1 << int(generator.integers(8))
            part.write_bytes(damaged)
            try:
                io.read(path)
            except PcaDenoiseError as error:
                refusals.append(str(error))
        part.write_bytes(content)
    assert refusals
    assert all(message.isprintable() and path.name in message for message in refusals)


@pytest.mark.parametrize("extension", STREAMED)
def test_lazy_samples_can_be_sent_to_another_process(tmp_path, sample, extension):
    io.write(path := tmp_path / f"a{extension}", data := sample(extension))
    lazy = io.read(path, lazy=True)
    assert not isinstance(lazy.samples, np.ndarray)
    assert_array_equal(pickle.loads(pickle.dumps(lazy)), data.samples)


@pytest.mark.parametrize("extension", STREAMED)
def test_lazy_samples_index_as_an_array_does(tmp_path, sample, extension):
    import dask.array as da

    io.write(path := tmp_path / f"a{extension}", data := sample(extension))
    lazy = io.read(path, lazy=True).samples
    for key in [-1, np.s_[::-3], np.s_[..., 1], np.s_[[7, 2, 7], None], np.s_[5:5], np.s_[3, 1], data.samples > 99]:
        assert_array_equal(lazy[key], data.samples[key], strict=True)
    assert_array_equal(da.from_array(lazy, chunks={0: len(lazy) // 3}).compute(), data.samples)


@pytest.mark.parametrize("storage", [*STREAMED, {"tile": (64, 64)}, {"compression": "zlib", "rowsperstrip": 2000}])
def test_streamed_formats_never_hold_the_whole(tmp_path, sample, rewrite, monkeypatch, storage):
    extension = storage if isinstance(storage, str) else ".tif"
    data, source = sample(extension, 1400), tmp_path / f"a{extension}"
    for module in ("slabs", "tiff.segments"):
        monkeypatch.setattr(f"pcadenoise.io.{module}.SLAB_BYTES", 2**16)
    monkeypatch.setattr("pcadenoise.core.spool.MEMORY_BYTES", 0)
    monkeypatch.setattr(
        "pcadenoise.core.layout.plan_tile", lambda space, _: (2**15,) if len(space) == 1 else (200, 200)
    )
    if isinstance(storage, str):
        io.write(source, data)
    else:
        tifffile.imwrite(source, data.samples, **storage)
    rewrite(source)  # so that no import is counted
    with use_threads(2):
        tracemalloc.start()
        copy = rewrite(source)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < data.samples.nbytes / 2
    assert_array_equal(io.read(copy).samples, data.samples)


def test_names_and_extensions(tmp_path, noise):
    names = ["a.b.OME.tif", "a.ome.png", "cube.hdr", "notes"]
    assert [*map(io.split_name, names)] == [("a.b", ".OME.tif"), ("a.ome", ".png"), ("cube", ".hdr"), ("notes", "")]
    io.write(tmp_path / "a.zarr", noise((5, 6)))
    names = ["a.JPG", "a.zarr", "a.tsv", "a.raw", "._a.jpg", "a.pcaz", ""]
    assert [name for name in names if io.readable(tmp_path / name)] == names[:3]
    stack = Data(noise((5, 6)), "YX", {"ome": [{}]})
    assert [io.extension_for(name, stack) for name in ("TIF", ".jpeg", "envi")] == [".ome.tif", ".jpeg", ".hdr"]
    with pytest.raises(OptionError, match="choose from png"):
        io.extension_for("psd", stack)


@pytest.mark.parametrize(
    ("axes", "dtype", "source", "extension"),
    [("YX", "u1", "jpeg", ".png"), ("YX", "f4", None, ".tif"), ("TC", "f4", None, ".npy"), ("YX", "u1", "npy", ".npy")],
)
def test_the_exact_format(noise, axes, dtype, source, extension):
    assert io.exact_extension(Data(noise((5, 6), dtype), axes, {"format": source})) == extension


def test_stripping_keeps_colour_and_calibration_only(noise):
    needed = {"icc": b"profile", "dpi": [300, 300], "sample_rate": 8000, "orientation": 6}
    personal = dict.fromkeys(["exif", "xmp", "iptc", "comment", "png_text", "tiff_text", "audio_tags"], b"secret")
    headers = {
        "imagej": {"spacing": 2, "Info": "secret", "Labels": ["secret"]},
        "ome": [{"PhysicalSizeX": "2", "Name": "secret"}],
        "envi": {"wavelength": ["2"], "description": "secret", "map info": ["secret"]},
    }
    stripped = io.strip_personal(Data(noise((5, 6)), "YX", needed | personal | headers))
    kept = {"imagej": {"spacing": 2}, "ome": [{"PhysicalSizeX": "2"}], "envi": {"wavelength": ["2"]}}
    assert stripped.metadata == needed | kept


def test_reading_a_png_loads_no_other_formats_library(tmp_path, noise):
    io.write(path := tmp_path / "a.png", noise((5, 6, 3)))
    script = "import sys; from pcadenoise import io; io.read(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True).stdout
    assert not {"numba", "PIL", "tifffile", "soundfile", "zarr", "spectral", "scipy"} & set(loaded.split())
