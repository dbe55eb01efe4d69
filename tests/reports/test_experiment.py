import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

import pcadenoise as pca
from pcadenoise import stages
from pcadenoise.jobs.experiment import Settings, read_settings, run_experiment
from pcadenoise.jobs.experiment.ranking import rankings
from pcadenoise.jobs.experiment.settings_file import settings_text
from pcadenoise.noise.simulate import add_noise

NOTHING = "own_stages:Nothing"


def results(folder="experiment"):
    return list(csv.DictReader(Path(folder, "results.csv").read_text(encoding="utf-8").splitlines()))


def test_the_default_experiment_measures_what_denoise_returns(folder, command, clean):
    command("experiment", "clean.png", "-k", "5,10")
    rows = {(row["method"], row["k"]): row for row in results()}
    assert list(rows) == [("top-k", "5"), ("top-k", "10"), ("default", ""), ("non-local-means", "")]
    noisy = add_noise(clean, "gaussian:25", 0)
    for key, result in ((("top-k", "10"), pca.denoise(noisy, k=10)), (("default", ""), pca.denoise(noisy))):
        assert float(rows[key]["psnr"]) == pytest.approx(peak_signal_noise_ratio(1.0 * clean, result, data_range=255))
    row = rows["top-k", "5"]
    assert (row["input"], row["noise"], row["patch"]) == ("clean.png", "gaussian:25", "8x8")
    assert float(row["true_sigma"]) == pytest.approx(25, rel=0.02)
    assert float(row["estimated_sigma"]) == pytest.approx(25, rel=0.1)
    assert float(row["variance_lost"]) > float(rows["top-k", "10"]["variance_lost"]) > 0
    assert folder.name not in Path("experiment/report.html").read_text(encoding="utf-8")
    assert sorted(path.name for path in Path("experiment").iterdir()) == ["report.html", "results.csv", "settings.toml"]
    assert "--force" in command("experiment", "clean.png", status=1).stderr


def test_the_written_settings_reproduce_the_results(folder, command):
    options = ["--noise", "speckle:0.2", "--noise", "poisson:30", "--seed", 7, "--patch", "4,2x6", "-k", "3,auto"]
    command("experiment", "clean.png", "--method", "top-k", *options)
    command("experiment", "experiment/settings.toml", "-o", "again")
    first, second = ([{**row, "seconds": 0} for row in results(name)] for name in ("experiment", "again"))
    assert first == second and len(first) == 8


def test_settings_survive_toml_with_stages_and_odd_names(tmp_path):
    odd = tmp_path / "a 'b' é 😀.png"
    methods = [{"name": "wavelet", "strength": 2}, stages.TotalVariation(0.5)]
    text = settings_text(Settings([odd], methods=methods, patch=[(2, 4)], channel_axis=None), tmp_path)
    (tmp_path / "settings.toml").write_text(text, encoding="utf-8")
    loaded = Settings(**read_settings(tmp_path / "settings.toml"))
    assert (loaded.inputs, loaded.patch, loaded.channel_axis) == ((odd,), ([2, 4],), None)
    assert loaded.methods == (methods[0], {"name": "pcadenoise.stages.baselines:TotalVariation", "strength": 0.5})


def test_real_pairs_are_matched_by_name(folder, command, clean, noisy):
    for name in ("noisy", "clean"):
        Path(name).mkdir()
        shutil.copy(f"{name}.png", f"{name}/=a.png")
    said = json.loads(command("experiment", "noisy", "--reference", "clean", "--method", NOTHING, "--json").stdout)
    assert said["results"][0]["psnr"] == pytest.approx(peak_signal_noise_ratio(clean, noisy))
    assert [(row["input"], row["noise"]) for row in results()] == [("'=a.png", "real")]


def test_a_users_stages_serve_as_methods_and_as_measures(folder):
    methods = ["top-k", "own_stages:Damp", {"name": "own_stages:Damp", "factor": 1.0}, NOTHING]
    done = run_experiment(Settings("clean.png", methods=methods, k=8, stages="own_stages:Brightness"))
    plain, damped, undamped, untouched = done.records
    assert damped["psnr"] < plain["psnr"] == undamped["psnr"]
    assert untouched["psnr"] == untouched["noisy_psnr"]
    assert all(100 < record["=bright<b>$_$"] < 200 for record in done.records)


@pytest.mark.parametrize("change", [None, "seed", "input"])
def test_an_interrupted_run_resumes_only_what_is_unchanged(folder, command, noisy, change):
    arguments = ["experiment", "clean.png", "--method", "top-k", "--method", NOTHING, "-k", "3,6"]
    Path("stop").touch()
    command(*arguments, status=130)
    assert not Path("experiment/results.csv").exists()
    Path("stop").unlink()
    if change == "input":
        Image.fromarray(noisy).save("clean.png")
    seed = int(change == "seed")
    said = command(*arguments, "--seed", seed).stdout
    assert ("2 from an interrupted run" in said) == (change is None) == ("interrupted" in said)
    fresh = run_experiment(Settings("clean.png", methods=["top-k", NOTHING], k=[3, 6], seed=seed))
    assert [float(row["psnr"]) for row in results()] == [record["psnr"] for record in fresh.records]


def test_a_bad_file_or_an_impossible_k_does_not_stop_the_rest(folder, command):
    Path("bad.png").write_text("not a picture")
    said = command("experiment", "bad.png", "clean.png", "--method", "top-k", "-k", "4,500", status=1)
    assert "bad.png" in said.stderr and "only 192 values" in said.stdout
    assert [(row["input"], row["k"]) for row in results()] == [("clean.png", "4")]


def test_a_variant_that_missed_an_input_is_ranked_last(folder, clean):
    Image.fromarray(clean[..., 0]).save("grey.png")
    done = run_experiment(Settings(["clean.png", "grey.png"], noise="gaussian:2", methods="top-k", k=[1, 2, 100]))
    assert [each.variant for each in rankings(done)["gaussian:2"]] == ["top-k, k=2", "top-k, k=1", "top-k, k=100"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "magic"], "non-local-means"),
        (["--noise", "gaussian"], "KIND:AMOUNT"),
        (["-k", "0"], "at least 1"),
        (["--noise", "gaussian:5", "--reference", "clean.png"], "not both"),
        (["clean.png", "--reference", "clean.png"], "as many references"),
        (["typo.toml"], "unknown setting 'method'"),
    ],
)
def test_wrong_usage_is_refused_before_any_work(folder, command, options, message):
    Path("typo.toml").write_text('method = "fast"')
    assert message in command("experiment", "noisy.png", *options, status=2).stderr
    assert not Path("experiment").exists()


@pytest.mark.parametrize("baseline", [stages.NonLocalMeans(), stages.Wavelet(), stages.TotalVariation()], ids=repr)
@pytest.mark.parametrize("shape", [(1500,), (48, 48), (16, 24, 24)], ids=str)
def test_baselines_halve_the_noise_whatever_the_unit(baseline, shape):
    clean = 1e3 + 1e-6 * np.sin(np.indices(shape).sum(axis=0) / 25)
    noisy = clean + np.random.default_rng(0).normal(0, 3e-7, shape)
    result = pca.Pipeline([stages.EstimateNoise(3e-7), baseline]).run(noisy).output()
    assert np.std(result - clean) < 1.6e-7
