"""Damaged files give samples that can be written again, or one line. FUZZ_ROUNDS=2000 makes a search of minutes."""

import os
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from pcadenoise import io
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 25))
TELLING_BYTES = [0, 1, 2, 3, 4, 8, 16, 127, 128, 255, *b"{}=\n"]


def rich_metadata():
    exif = Image.Exif()
    exif.update({274: 6, 282: 100.0, 283: 200.0, 271: "Maker", 34665: {40962: 8, 40963: 6}})
    carried = {
        "png": [["tEXt", ["tEXt", b"Lab\0B"]]],
        "jpeg": [["APP5", [0xE5, b"vendor"]], ["Photoshop", [None, b"8BIM\x07\xd0\1p\0\0\0\2ab"]]],
        "gif": [["extension", b"!\xff\x0bICCRGBG1012\3abc\0"]],
        "tiff": [["tag", [65000, 3, 3, [1, 2, 3]]], ["tag", [270, 2, 0, b"caption"]]],
        "envi": [["description", b"description = {two\nlines}"]],
        "wav": [["iXML", ["iXML", b"odd"]], ["INFO", ["INFO", "IENG", b"Al\0"]]],
        "flac": [["tag", [4, b"A=b"]], ["application", [2, b"testdata"]]],
    }
    return {
        "exif": exif.tobytes()[6:], "xmp": b"<x/>", "iptc": b"\x1c\2\x78\0\1K", "comment": b"note", "icc": b"profile",
        "dpi": [100, 200], "cicp": b"\x0c\x0d\0\1", "png": {"sBIT": b"\4\4\4", "sCAL": b"\x011\x002"},
        "sample_rate": 8000, "speakers": b"\3\0\0\0", "audio_tags": {"title": "t"}, "envi": {"wavelength": [1, 2, 3]},
        "provenance": ["pcadenoise 0.2.0 denoise k=3"], "carried": carried,
    }  # fmt: skip


def seeds(noise):
    colours = noise((4, 3))
    photo, paletted = ("YXS", noise((6, 8, 3)), {}), ("YXS", colours[noise((6, 8)) % 4], {"palette": colours.tobytes()})
    film, sound = ("TYXS", noise((2, 6, 8, 3)), {}), ("TC", noise((30, 2), "int16"), {})
    return {
        **dict.fromkeys(["a.png", "a.jpg", "a.webp", "a.avif", "a.bmp", "a.tif", "a.hdr", "a.npy"], photo),
        **dict.fromkeys(["palette.png", "palette.gif", "palette.bmp", "palette.tif"], paletted),
        **dict.fromkeys(["film.png", "film.gif", "film.webp", "film.ome.tif"], film),
        **dict.fromkeys(["a.wav", "a.flac"], sound),
        "long.wav": (*sound[:2], {"container": "RF64"}),
        "deep.tif": ("YX", noise((6, 8), "uint16") >> 4, {"bits": 12}),
        "masked.tif": ("YXS", noise((6, 8, 4)), {"tiff": {"mask": True, "compressed": True}}),
        "imagej.tif": ("ZYX", noise((2, 6, 8)), {"imagej": {"unit": "um", "Ranges": [0.0, 9.0]}}),
    }


def damaged(content, generator):
    content = bytearray(content)
    for _ in range(generator.integers(1, 4)):
        at, kind = generator.integers(len(content) or 1), generator.integers(10)
        if kind < 8:
            content[at : at + 1] = [generator.choice(TELLING_BYTES) if kind < 4 else generator.integers(256)]
        else:
            del content[at : at + 3 if kind == 8 else None]
    start = 8
    while content.startswith(b"\x89PNG") and (end := start + 8 + int.from_bytes(content[start:][:4])) + 4 <= len(
        content
    ):
        struct.pack_into(">I", content, end, zlib.crc32(content[start + 4 : end]))  # or the checksum stops them all
        start = end + 4
    return content


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", list(seeds(lambda shape, dtype="u1": np.zeros(shape, dtype))))
def test_damage_gives_samples_or_one_line(tmp_path, noise, monkeypatch, name):
    monkeypatch.setattr("pcadenoise.io.pictures.MAX_BYTES", 2**20)
    axes, samples, metadata = seeds(noise)[name]
    io.write(path := tmp_path / name, Data(samples, axes, rich_metadata() | metadata, alpha=name == "masked.tif"))
    content, generator, refused = path.read_bytes(), np.random.default_rng(ROUNDS), 0
    for _ in range(ROUNDS):
        path.write_bytes(damaged(content, generator))
        try:
            data = io.read(path, lazy=True)
            for target in (name, "other.png", "other.jpg", "other.tif"):
                io.write(tmp_path / f"again-{target}", data, force=True)
        except PcaDenoiseError as error:
            assert str(error).isprintable()
            refused += "cannot read" in str(error)
    assert refused
