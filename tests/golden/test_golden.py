"""Old files keep decoding to the same bits, on any processor; damaged ones never do harm."""

import json
import os
import platform
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pcadenoise as pca
from pcadenoise.codec.tiles.methods import Method
from pcadenoise.codec.wire import Reader, numbers

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "expected.json").read_text())
fingerprint = runpy.run_path(str(HERE / "add_golden.py"))["fingerprint"]
parts_of, joined = map(runpy.run_path(str(HERE / "mutate.py")).get, ["parts_of", "joined"])
PHOTO = (HERE / "psnr_tiles.pcaz").read_bytes()


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    """Runs Python as on an old processor, with every index checked."""
    settings = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_CACHE_DIR": str(tmp_path_factory.mktemp("numba")),
    }
    settings["OPENBLAS_CORETYPE"] = "Nehalem" if platform.machine() in ("x86_64", "AMD64") else "ARMV8"

    def run(*arguments):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=HERE, env=os.environ | settings, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.mark.parametrize("name", EXPECTED)
def test_a_golden_file_decodes_as_it_always_did(name):
    assert fingerprint(HERE / f"{name}.pcaz") == EXPECTED[name]


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("file.")])
def test_a_golden_files_metadata_are_still_written_whole(name, tmp_path):
    stored = pca.open_compressed(HERE / f"{name}.pcaz")
    pca.write(tmp_path / name, stored)
    written = pca.read(tmp_path / name)
    # Readers now leave out an upright orientation, and a PNG chunk that says no more than "dpi".
    kept = {key: value for key, value in stored.metadata.items() if key not in ("orientation", "png")}
    assert (written.axes, written.metadata) == (stored.axes, kept)
    np.testing.assert_array_equal(written.samples, np.asarray(stored))


@pytest.mark.parametrize(("version", "methods"), [(1, range(8)), (2, Method)])
def test_the_golden_files_use_every_method(version, methods):
    files = [parts_of((HERE / f"{name}.pcaz").read_bytes()) for name in EXPECTED if not EXPECTED[name][3]]
    tiles = [parts[2] for parts in files if parts[0] == version]
    assert {Reader(tile).number() // 2 for tile in tiles} == set(methods)


def test_another_processor_decodes_the_same_bits(elsewhere):
    script = (
        "import json, sys, add_golden; print(json.dumps([add_golden.fingerprint(f'{n}.pcaz') for n in sys.argv[1:]]))"
    )
    assert elsewhere("-c", script, *EXPECTED) == list(EXPECTED.values())


def test_mutants_give_an_array_or_a_clean_error_in_little_memory(elsewhere):
    outcomes = elsewhere("mutate.py", "2000")
    assert min(outcomes["arrays"], outcomes["errors"]) > 50
    assert outcomes["megabytes"] < 300


def test_every_cut_and_every_flipped_byte_is_refused():
    for place in range(len(PHOTO)):
        for damaged in (PHOTO[:place], PHOTO[:place] + bytes([PHOTO[place] ^ 1 << place % 8]) + PHOTO[place + 1 :]):
            with pytest.raises(pca.PcaDenoiseError):
                pca.decompress(damaged)


def header_for(*shape, tile=0):
    """Of a lossless 8-bit picture."""
    return numbers(0, 1, 0, 2, *b"YX", *shape, tile, tile, 0)


@pytest.mark.parametrize(
    ("blob", "words"),
    [
        (b"", "empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(99), "not a .pcaz"),
        (b"PCAZ\3" + PHOTO[5:], "version 3.*upgrade"),
        (PHOTO[:-9], "cut short"),
        (PHOTO + b"\0", "longer"),
        (joined(2, header_for(2**25, 2**25), b"\0"), "more samples"),
        (joined(2, header_for(2**20, 2**20), b"\0"), "size limit"),
        (joined(2, header_for(2**20, 2**20, tile=512), b"\0"), "cut short"),
        ("photo.pcaz", "open_compressed"),
    ],
    ids=range(9),
)
def test_a_bad_file_gets_a_line_that_says_why(blob, words):
    with pytest.raises(pca.PcaDenoiseError, match=words):
        pca.decompress(blob)


def test_a_file_too_large_for_memory_opens_lazily(tmp_path):
    constant = numbers(2 * Method.INDEXED, 1, 1, 42)
    (path := tmp_path / "vast.pcaz").write_bytes(joined(2, header_for(2**19, 2**18, tile=2048), *[constant] * 2**15))
    with pytest.raises(pca.PcaDenoiseError, match="too many to decode into memory"):
        pca.decompress(path.read_bytes())
    assert np.array_equal(pca.open_compressed(path).samples[400_000, 2040:2050], [42] * 10)


def test_the_header_is_described():
    described = pca.describe_compressed(HERE / "k_photo.pcaz")
    assert (described["rate"], described["patch"], described["shape"]) == ("k 20", [8, 8], [147, 131, 3])
    assert described["bytes"] == (HERE / "k_photo.pcaz").stat().st_size
