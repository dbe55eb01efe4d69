from pathlib import Path

import numpy as np
import pytest
import soundfile
import tifffile
from PIL import Image

import pcadenoise as pca
from pcadenoise import io
from pcadenoise.core.data import Data

PICTURES = [".png", ".jpg", ".webp", ".avif", ".gif", ".tif", ".ome.tif", ".hdr"]
AUDIO = [".wav", ".flac"]
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="urn:rdf"><rdf:Description/></rdf:RDF></x:xmpmeta>'
SECRETS = {
    "png": [["tEXt Owner", ["tEXt", b"Owner\0secret"]]],
    "jpeg": [["APP5", [0xE5, b"secret"]]],
    "gif": [["further comments", b"!\xfe\6secret\0"]],
    "tiff": [["tag 65000", [65000, 2, 0, b"secret"]]],
    "envi": [["owner", b"owner = secret"]],
    "wav": [["ownr", ["ownr", b"secret"]]],
    "flac": [["tag OWNER", [4, b"OWNER=secret"]]],
}


@pytest.fixture
def sample(noise):
    def make(extension, **metadata):
        if extension in AUDIO:
            return Data(noise(99, "int16"), "T", metadata | {"sample_rate": 8000})
        return Data(noise((16, 16, 3)), "YXS", metadata)

    return make


@pytest.mark.parametrize("extension", [".png", ".jpg", ".gif", ".tif", ".hdr", *AUDIO])
def test_what_is_carried_passes_through_a_pcaz_but_not_through_strip(tmp_path, sample, extension):
    io.write(source := tmp_path / f"a{extension}", sample(extension, carried=SECRETS))
    data = pca.decompress(pca.compress(io.read(source), max_error=0))
    for record, count in [(data, 1), (io.strip_personal(data), 0)]:
        io.write(source, record, force=True)
        assert source.read_bytes().count(b"secret") == count


def test_python_warns_of_what_is_left_out(tmp_path, sample, caplog):
    io.write(tmp_path / "a.png", sample(".png", icc=b"a profile"))
    assert not caplog.text
    io.write(tmp_path / "a.npy", sample(".npy", icc=b"a profile", left_out=["gain map"]))
    assert "'gain map', 'ICC profile'" in caplog.text


@pytest.mark.parametrize("extension", PICTURES + AUDIO)
@pytest.mark.parametrize("beside", [{}, {"xmp": XMP, "comment": b"mine", "audio_tags": {"software": "Recorder"}}])
def test_provenance_is_written_read_and_never_stripped(tmp_path, sample, rewrite, extension, beside):
    io.write(raw := tmp_path / f"raw{extension}", data := sample(extension, **beside))
    assert b"pcadenoise" not in raw.read_bytes()
    data = io.with_provenance(io.with_provenance(data, "denoise", sigma=[1.5, 2]), "compress", size="20k")
    io.write(source := tmp_path / f"a{extension}", data)
    assert b" denoise sigma=1.5,2" in source.read_bytes()
    assert io.read(rewrite(source)).metadata == io.read(raw).metadata | {"provenance": data.metadata["provenance"]}
    io.write(stripped := tmp_path / f"b{extension}", io.strip_personal(io.read(source)))
    assert io.read(stripped).metadata["provenance"] == data.metadata["provenance"]


def test_provenance_holds_no_paths(sample):
    settings = {"a": Path("ann"), "b": "/home/ann/dark.tif", "c": "ann.json", "d": np.ones(3), "e": None, "f": True}
    (line,) = io.with_provenance(sample(".png"), "denoise", **settings).metadata["provenance"]
    assert line.endswith(" denoise a=given b=given c=given d=given f=yes")


def test_metadata_stored_by_the_first_release_come_back(tmp_path, sample, caplog):
    io.write(png := tmp_path / "a.png", sample(".png", png_text=[["tEXt", b"Title\0Kite"]], orientation=1))
    old = {"tiff_text": [[270, 2, 5, b"Kite\0"]], "tiff_map": [[33550, 12, 3, [30.0, 30.0, 0.0]]]}
    io.write(tiff := tmp_path / "a.tif", sample(".tif", **old))
    io.write(wav := tmp_path / "a.wav", sample(".wav", wav_chunks={"iXML": b"<a/>"}, audio_tags={"title": "Kite"}))
    fields = {"description": "a, b", "coordinate system string": ['GEOGCS["A"', 'DATUM["B"]]']}
    io.write(envi := tmp_path / "a.hdr", sample(".hdr", envi=fields))
    with Image.open(png) as picture, tifffile.TiffFile(tiff) as file, soundfile.SoundFile(wav) as sound:
        assert picture.info["Title"] == file.pages[0].description == sound.title == "Kite"
        assert file.pages[0].tags[33550].value == (30, 30, 0)
    assert b"iXML\4\0\0\0<a/>" in wav.read_bytes()
    assert 'description = {a, b}\ncoordinate system string = {GEOGCS["A",DATUM["B"]]}\n' in envi.read_text()
    assert not caplog.text
