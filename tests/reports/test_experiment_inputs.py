"""Experiments on arrays, with plain functions, and on photon counts."""

import html
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

import pcadenoise as pca
from pcadenoise.jobs.experiment import rankings
from pcadenoise.jobs.experiment.thinning import halves
from pcadenoise.noise.simulate import add_noise
from pcadenoise.report.experiment import figures
from pcadenoise.report.experiment.page import experiment_page

BLURS = {f"blur {width}": lambda noisy, width=width: gaussian_filter(noisy, width) for width in (0.5, 2, 12)}


def my_filter(noisy):
    """Blurs a little."""
    return gaussian_filter(noisy, 1, axes=(0, 1))


def printed_command(page):
    return html.unescape(re.search(r'(?s)<pre class="command">(.*?)</pre>', page)[1])


@pytest.fixture(scope="module")
def scene(photo):
    """Photons a pixel, from 0.2 to 8."""
    return 0.2 + gaussian_filter(photo[:256, 100:356, 1] / 32, 1)


def test_a_function_is_scored_on_what_it_returns_and_is_explained(clean):
    done = pca.run_experiment(clean, methods=[my_filter, "wavelet"])
    error = np.mean((my_filter(add_noise(clean, "gaussian:25")) - clean) ** 2)
    assert (done.records[0]["input"], done.records[0]["method"]) == ("array 1", "my_filter")
    assert done.records[0]["mse"] == pytest.approx(error, rel=1e-4)
    assert "Blurs a little." in (page := experiment_page(done)) and "BayesShrink" in page


def test_a_function_sees_the_callers_axes_and_cannot_spoil_the_others(clean):
    def spoil(noisy):
        assert noisy.shape == (3, 96, 104)
        noisy[:] = 0
        return noisy

    done = pca.run_experiment(
        [np.moveaxis(clean, -1, 0)], channel_axis=0, methods=[spoil, lambda x: x, lambda x: x + 0]
    )
    assert [record["method"] for record in done.records] == ["spoil", "lambda", "lambda (2)"]
    assert done.records[1]["psnr"] == done.records[1]["noisy_psnr"]


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda x: x[1:], "shape"), (lambda x: x * np.nan, "NaN"), (lambda x: 1 / 0, "ZeroDivisionError")],
)
def test_a_broken_function_fails_alone(clean, function, message):
    done = pca.run_experiment([clean], methods=[function, my_filter])
    assert len(done.trials) == 1 and message in str(done.failed[0][1]) and message in repr(done)


def test_gains_come_with_their_spread_and_time_starts_at_zero(clean, noisy):
    pairs = {"whole": (noisy, clean), "corner": (noisy[:40, :40], clean[:40, :40])}
    inputs, references = ({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
    done = pca.run_experiment(inputs, references=references, methods=[my_filter])
    gains = [record["psnr"] - record["noisy_psnr"] for record in done.records]
    assert f"{np.mean(gains):+.2f} ± {np.std(gains, ddof=1):.2f}" in experiment_page(done)
    ranking, times = Figure().subplots(2)
    figures.plot_ranking(ranking, done)
    figures.plot_psnr_against_time(times, done)
    assert ranking.lines[0].get_xdata() == pytest.approx(sorted(gains))
    assert times.get_xlim()[0] == 0 and times.get_xscale() == "linear"


def test_thinning_finds_the_errors_against_a_scene_that_it_never_sees(scene):
    counts = np.random.default_rng(0).poisson(scene).astype(np.uint16)
    first, second = (np.asarray(half)[..., 0] for half in halves(pca.Run.of(counts).data, 0))
    assert np.array_equal(first + second, counts)
    done = pca.run_experiment([counts], noise="thinning", methods=BLURS)
    true = {name: np.mean((blur(first) - scene / 2) ** 2) for name, blur in BLURS.items()}
    assert [standing.method for standing in rankings(done)["thinning"]] == sorted(true, key=true.get)
    assert {record["method"]: record["mse"] for record in done.records} == pytest.approx(true, abs=0.04)
    assert "other half" in experiment_page(done)


@pytest.mark.parametrize("spoil", [lambda x: x * 3, lambda x: x + 100, lambda x: x / 2, lambda x: x - 1])
def test_thinning_refuses_what_are_not_counts(scene, spoil):
    done = pca.run_experiment([spoil(np.random.default_rng(0).poisson(scene))], noise="thinning", methods=BLURS)
    assert not done.trials and "needs photon counts" in str(done.failed[0][1]) and done._repr_html_() is None


def test_the_printed_command_repeats_an_experiment_with_the_users_own_module(folder, command):
    command("experiment", "noisy.png", "--reference", "clean.png", "--method", "own_stages:halve", "-o", "a/b")
    program, *arguments = shlex.split(printed_command(Path("a/b/report.html").read_text(encoding="utf-8")))
    subprocess.run([Path(sys.executable).with_name(program), *arguments], cwd="a/b", check=True, capture_output=True)
    first, again = (Path("a/b", name, "results.csv").read_text().splitlines()[1].split(",") for name in (".", "again"))
    assert first[:7] == again[:7] and first[2] == "own_stages:halve"


def test_the_printed_call_repeats_an_experiment_on_arrays(clean):
    given = {"inputs": {"face": clean}, "methods": [lambda noisy: noisy / 2, "top-k"]}
    done = pca.run_experiment(**given, noise="poisson:9", seed=3, k=[4])
    exec(printed_command(experiment_page(done)), given)
    assert [record["psnr"] for record in given["experiment"].records] == [record["psnr"] for record in done.records]
