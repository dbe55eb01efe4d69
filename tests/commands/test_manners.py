import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import zarr
from pcadenoise_cli.main import pcadenoise

import pcadenoise as pca
from pcadenoise.io import png

QUICK = ("denoise", "-k", 4)


@pytest.fixture(autouse=True)
def pictures(command, photo):
    Path("in").mkdir()
    for index, name in enumerate(["a.png", "in/b.png", "in/c.tif"]):
        pca.write(name, photo[40 * index :, 200:][:40, :48])


def files(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def only_line(result):
    (line,) = result.stderr.splitlines()
    return line


def test_help_imports_nothing_heavy():
    script = "import sys; from pcadenoise_cli.main import main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "click" in loaded
    assert not {"numba", "matplotlib", "numpy", "pandas"} & set(loaded)


@pytest.mark.parametrize("name", pcadenoise.commands)
def test_every_command_has_an_example(command, name):
    assert f"  pcadenoise {name}" in command(name, "--help").stdout.partition("Example")[2]


def test_version_and_completion(command, monkeypatch):
    assert command("--version").stdout.startswith("pcadenoise, version ")
    monkeypatch.setenv("_PCADENOISE_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", "pcadenoise denoise --preset b")
    monkeypatch.setenv("COMP_CWORD", "3")
    assert command().stdout == "plain,best\n"


def test_a_folder_stands_for_its_inputs_but_not_for_earlier_outputs(command):
    Path("in/notes.txt").write_text("not data")
    for _ in range(2):
        assert len(command(*QUICK, "in", "--force", "--json").stdout.splitlines()) == 2
    assert files("in") == ["b.denoised.png", "b.png", "c.denoised.tif", "c.tif", "notes.txt"]


@pytest.mark.parametrize(
    ("arguments", "made"),
    [
        (["a.png", "-o", "x.tif"], ["x.tif"]),
        (["a.png", "-o", "in"], ["in/a.denoised.png"]),
        (["a.png", "-o", "new/"], ["new/a.denoised.png"]),
        (["a.png", "in/c.tif", "-o", "new"], ["new/a.denoised.png", "new/c.denoised.tif"]),
    ],
)
def test_where_outputs_go(command, arguments, made):
    said = [json.loads(line)["output"] for line in command(*QUICK, *arguments, "--json").stdout.splitlines()]
    assert list(map(Path, said)) == list(map(Path, made))
    assert all(pca.read(path).shape == (40, 48, 3) for path in made)


def test_an_existing_file_is_replaced_only_with_force(command):
    Path("a.denoised.png").write_text("mine")
    assert "--force" in only_line(command(*QUICK, "a.png", status=1))
    assert Path("a.denoised.png").read_text() == "mine"
    command(*QUICK, "a.png", "--force")
    assert pca.read("a.denoised.png").shape == (40, 48, 3)


@pytest.mark.parametrize("output", [("-o", "a.png"), ("-o", "link.png"), ("--residual", "in/../a.png")])
def test_an_input_is_never_replaced(command, output):
    os.link("a.png", "link.png")
    before = Path("a.png").read_bytes()
    assert "never replaced" in only_line(command(*QUICK, "a.png", *output, "--force", status=1))
    assert Path("a.png").read_bytes() == before


def test_inputs_that_would_share_an_output_are_refused_before_any_work(command):
    Path("in/b.tif").write_bytes(Path("in/c.tif").read_bytes())
    assert "would both write" in only_line(command("compress", "a.png", "in", "-o", "new", status=2))
    assert files() == ["a.png", "in"]


def test_one_bad_file_does_not_stop_the_rest(command):
    Path("in/a.png").write_bytes(b"\x89PNG and then nothing")
    result = command(*QUICK, "absent.png", "in", "--json", status=1)
    assert ["error" in json.loads(line) for line in result.stdout.splitlines()] == [True, True, False, False]
    assert len(result.stderr.splitlines()) == 2
    assert {"b.denoised.png", "c.denoised.tif"} < set(files("in"))


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["-k", "0"], "at least 1"),
        (["-k", "0.9"], "--variance"),
        (["-k", "193"], "192 components"),
        (["-k", "5", "--psnr", "30"], "psnr"),
        (["--size", "big"], "200k"),
        (["--stage", "nothing"], "pcadenoise stages"),
        (["-o", "a.jpg"], "--preview"),
        (["--speed", "5"], "--help"),
    ],
)
def test_wrong_usage_gets_one_line_and_no_output(command, arguments, advice):
    assert advice in only_line(command("compress", "a.png", *arguments, status=2))
    assert files() == ["a.png", "in"]


@pytest.mark.parametrize(
    ("trouble", "status", "words"),
    [(OSError(errno.ENOSPC, "No space left on device"), 1, "No space"), (KeyboardInterrupt(), 130, "interrupted")],
)
def test_trouble_while_writing_leaves_no_partial_output(command, monkeypatch, trouble, status, words):
    def write_half(path, data):
        path.write_bytes(b"half")
        raise trouble

    monkeypatch.setattr(png, "write", write_half)
    assert words in command(*QUICK, "a.png", status=status).stderr
    assert files() == ["a.png", "in"]


def test_a_bare_array_that_could_be_a_cube_or_a_volume_is_refused(command):
    np.save("x.npy", np.random.default_rng(0).random((12, 14, 16)))
    assert "--channel-axis" in only_line(command("info", "x.npy", status=2))
    assert "12×14 cube, 16 bands" in command("info", "x.npy", "--channel-axis", -1).stdout
    assert "12×14×16 volume" in command("info", "x.npy", "--channel-axis", "none").stdout


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such names")
def test_a_name_cannot_steer_the_terminal(command):
    Path("a.png").rename("\x1b]0;[red]\n.png")
    assert command("info", "\x1b]0;[red]\n.png").stdout.startswith("\\x1b]0;[red]\\n.png\n")


def test_a_folder_run_names_what_it_skipped(command, photo):
    pca.write("in/cube.hdr", photo[:24, :24])
    pca.write("in/b.denoised.png", photo[:24, :24])
    Path("in/older").mkdir()
    for name in ("scan.czi", ".DS_Store"):
        Path("in", name).write_text("unknown")
    assert command(*QUICK, "in", "-o", "out").stderr.splitlines() == [
        "Skipped in in (earlier outputs): b.denoised.png",
        "Skipped in in (folders): older",
        "Skipped in in (other kinds of file): scan.czi",
    ]


def test_many_skipped_files_are_counted(command, photo):
    pca.write("in/a.png", photo[:24, :24])
    for number in range(25):
        Path("in", f"{number:02}.czi").write_text("unknown")
    assert command(*QUICK, "in", "-o", "out").stderr.strip().endswith("08.czi, 09.czi and 15 more")


def test_the_summary_names_what_each_output_lacks(command, photo):
    pca.write("b.png", pca.Data(photo[:24, :24], "YXS", {"xmp": b"<x/>", "comment": b"mine"}))
    assert "left out" not in command(*QUICK, "b.png").stdout
    assert "XMP" in json.loads(command(*QUICK, "b.png", "-o", "c.bmp", "--json").stdout)["left_out"]
    said = command(*QUICK, "b.png", "-o", "c.png", "--residual", "d.bmp").stdout
    assert "left out" not in said
    assert "XMP" in said.partition("not in d.bmp")[2]


@pytest.mark.parametrize(
    "arguments",
    [
        ["compress", "cube.hdr", "-o", "cube.raw"],
        [*QUICK, "cube.hdr", "-o", "cube.raw.hdr"],
        [*QUICK, "g.zarr/raw", "-o", "g.zarr"],
        [*QUICK, "g.zarr/raw", "-o", "g.zarr/other.zarr"],
        ["compress", "g.zarr/raw", "-o", "g.zarr/other.zarr/zarr.json"],
        [*QUICK, "g.zarr/inside.png", "-o", "g.zarr"],
    ],
)
def test_force_never_replaces_what_an_input_is_stored_in(command, photo, arguments):
    pca.write("cube.hdr", photo[:24, :24])
    Path("cube.img").rename("cube.raw")
    group = zarr.create_group("g.zarr")
    group["raw"] = group["other.zarr"] = photo[:24, :24]
    pca.write("g.zarr/inside.png", photo[:24, :24])
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert "another name" in only_line(command(*arguments, "--force", status=1))
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


def test_the_output_of_an_array_in_a_store_lies_beside_the_store(command, photo):
    zarr.create_group("g.zarr")["day/raw"] = photo[:24, :24]
    command(*QUICK, "g.zarr/day/raw")
    assert pca.read("g.day.raw.denoised.zarr").shape == (24, 24, 3)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signal")
@pytest.mark.parametrize(("inherited", "status", "made"), [("SIG_DFL", 130, []), ("SIG_IGN", 0, ["a.denoised.png"])])
def test_a_closed_terminal_leaves_nothing_behind_and_nohup_still_works(inherited, status, made):
    script = f"""
import signal
from pcadenoise.io import png
from pcadenoise_cli.main import main
signal.signal(signal.SIGHUP, signal.{inherited})
png.write = lambda path, data: (path.touch(), signal.raise_signal(signal.SIGHUP))
main()
"""
    done = subprocess.run([sys.executable, "-c", script, *map(str, QUICK), "a.png"], capture_output=True)
    assert (done.returncode, files()) == (status, [*made, "a.png", "in"])
