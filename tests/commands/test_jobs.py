import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pcadenoise as pca


@pytest.fixture
def noisy(command, photo):
    clean = photo[100:228, 150:278] // 2 + 64
    samples = np.rint(clean + np.random.default_rng(0).normal(0, 10, clean.shape)).astype("u1")
    pca.write("noisy.png", samples)
    return samples


def samples_of(path):
    return pca.read(path).samples.astype(float)


def test_the_main_job_prints_true_figures(command, photo):
    pca.write("photo.png", photo)
    said = json.loads(command("compress", "photo.png", "-k", 20, "--preview", "preview.png", "--json").stdout)
    command("decompress", "photo.pcaz")
    restored = samples_of("photo.restored.png")
    np.testing.assert_array_equal(samples_of("preview.png"), restored)
    assert said["bytes"] == Path("photo.pcaz").stat().st_size < Path("photo.png").stat().st_size / 10
    assert said["psnr"] == pytest.approx(10 * np.log10(255**2 / np.mean((restored - photo) ** 2)))
    assert said["projection_error"] == pytest.approx(said["variance_lost"])
    assert 0 < 10 * np.log10(255**2 * 192 / said["variance_lost"]) - said["psnr"] <= 1


def test_the_summary_says_how_the_input_was_read_and_what_came_of_it(command, noisy):
    summary = command("compress", "noisy.png", "-k", 20).stdout
    for words in ["128×128 picture, 3 channels, uint8", "variance kept", "variance lost", "projection error", "dB"]:
        assert words in summary
    assert f"{Path('noisy.pcaz').stat().st_size:,} bytes, ratio" in summary


def test_a_size_may_have_a_unit(command, noisy):
    command("compress", "noisy.png", "--size", "2.5k")
    assert 0.95 * 2500 <= Path("noisy.pcaz").stat().st_size <= 2500


def test_a_file_that_grows_is_said_to(command, noisy):
    Image.fromarray(noisy).save("small.jpg", quality=20)
    assert "larger than the input" in command("compress", "small.jpg", "--max-error", 0).stdout


def test_decompress_picks_a_format_that_is_exact_unless_told(command, noisy):
    Image.fromarray(noisy).save("shot.jpg")
    command("compress", "shot.jpg", "--max-error", 0)
    command("decompress", "shot.pcaz")
    assert "loss" not in command("decompress", "shot.pcaz", "--format", "tif").stdout
    assert ".jpg adds a loss" in command("decompress", "shot.pcaz", "--format", "jpg").stdout
    for name in ("shot.restored.png", "shot.restored.tif"):
        np.testing.assert_array_equal(samples_of(name), samples_of("shot.jpg"))


def test_strip_leaves_out_what_is_personal(command, noisy):
    exif = Image.Exif()
    exif[0x013B] = "an artist"
    Image.fromarray(noisy).save("shot.jpg", exif=exif)
    for flags, is_kept in [((), True), (("--strip",), False)]:
        command("compress", "shot.jpg", "--force", *flags)
        command("decompress", "shot.pcaz", "--force")
        assert (b"an artist" in Path("shot.restored.png").read_bytes()) == is_kept


@pytest.mark.parametrize(("name", "zero"), [("removed.tif", 0), ("removed.png", 128)])
def test_the_residual_is_what_was_removed(command, noisy, name, zero):
    said = json.loads(command("denoise", "noisy.png", "--residual", name, "--json").stdout)
    assert said["sigma"] == pytest.approx(10, rel=0.1)
    np.testing.assert_array_equal(samples_of("noisy.denoised.png"), pca.denoise(noisy))
    np.testing.assert_array_equal(samples_of(name) - zero, noisy - samples_of("noisy.denoised.png"))


def test_a_saved_noise_model_gives_the_same_result_again(command, noisy):
    command("denoise", "noisy.png", "--save-noise", "camera.json")
    command("denoise", "noisy.png", "--noise", "camera.json", "-o", "again.png", "--threads", 1)
    np.testing.assert_array_equal(samples_of("again.png"), samples_of("noisy.denoised.png"))


def test_info_reads_data_and_compressed_files(command, noisy):
    command("compress", "noisy.png", "-k", 3)
    picture, packed = map(json.loads, command("info", "noisy.png", "noisy.pcaz", "--json").stdout.splitlines())
    assert picture["shape"] == packed["shape"] == [128, 128, 3]
    assert (picture["min"], picture["max"]) == (noisy.min(), noisy.max())


@pytest.mark.parametrize(
    ("arguments", "page"),
    [
        (["noisy.png", "--report"], "noisy.denoised.html"),
        (["--report", "noisy.png"], "noisy.denoised.html"),
        (["noisy.png", "--report", "-o", "clean.png"], "clean.html"),
        (["noisy.png", "--report", "mine.html"], "mine.html"),
    ],
)
def test_the_page_on_whether_it_worked_lies_beside_the_result(command, noisy, arguments, page):
    said = json.loads(command("denoise", "--preset", "fast", "--json", *arguments).stdout)
    assert said["report"] == page
    assert "<html" in Path(page).read_text("utf-8")
    assert abs(said["excess"]) < 0.3


def test_float32_is_suggested_for_few_counts_and_gives_the_unrounded_result(command):
    np.save("counts.npy", np.random.default_rng(0).poisson(0.3, (96, 96)).astype("u2"))
    assert "--dtype float32" in command("denoise", "counts.npy", "--preset", "fast").stdout
    assert (
        "--dtype"
        not in command("denoise", "counts.npy", "--preset", "fast", "--dtype", "float32", "-o", "a.tif").stdout
    )
    unrounded = pca.read("a.tif").samples
    assert unrounded.dtype == np.float32
    assert np.abs(unrounded - np.load("counts.denoised.npy")).max() < 1
    assert pca.read("a.tif").metadata["provenance"][0].startswith("pcadenoise 0.")


def test_a_defect_is_named_until_it_is_repaired(command):
    random = np.random.default_rng(0)
    frame = random.poisson(60, (160, 160)).astype("u2")
    frame[random.random(frame.shape) < 0.002] = 4000
    pca.write("frame.tif", frame)
    for job in (["info"], ["denoise", "--preset", "fast"]):
        assert "--remove spikes" in command(*job, "frame.tif").stdout
    said = command(
        "denoise", "frame.tif", "--preset", "fast", "--remove", "spikes,hum", "--residual", "r.tif", "-o", "a.tif"
    )
    assert "--remove" not in said.stdout and "replaced" in said.stdout
    assert samples_of("a.tif").max() < 80
    assert np.array_equal(samples_of("a.tif") + samples_of("r.tif"), frame)
    assert "remove=spikes,hum" in pca.read("a.tif").metadata["provenance"][0]


@pytest.mark.parametrize("job", [["denoise", "--preset", "fast"], ["compress", "--psnr", 35], ["info"]])
def test_many_small_files_give_the_same_on_any_number_of_cores(command, noisy, job):
    Path("in").mkdir()
    for index in range(40):
        pca.write(f"in/{index:02}.png", noisy[index : index + 24, :24])
    Path("in/20.png").write_bytes(b"no picture")
    output = [] if job == ["info"] else ["-o", "out", "--force"]
    said, written = [], []
    for threads in (1, 3):
        said.append(command(*job, "in", *output, "--threads", threads, status=1).output)
        written.append({path.name: path.read_bytes() for path in Path().glob("out/*")})
    assert (said[0], written[0]) == (said[1], written[1])
    assert said[0].count("Error") == 1
