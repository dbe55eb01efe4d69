import base64
import csv
import html
import json
import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import pcadenoise as pca
from pcadenoise.jobs.analyse import analyse
from pcadenoise.noise.simulate import add_noise
from pcadenoise.report.analysis import figures
from pcadenoise.report.analysis.components import components_are, plot_components
from pcadenoise.report.analysis.page import report_page, scree_chart
from pcadenoise.report.sheets import write_csv
from pcadenoise.report.style import plain

RANDOM = np.random.default_rng(0)
GAPPY = RANDOM.normal(size=(40, 40))
GAPPY[3:9, 4:8], GAPPY[20, 20] = np.nan, np.inf


def test_the_command_writes_a_page_numbers_and_figures(folder, command):
    options = ["-k", 9, "--reference", "clean.png", "--csv", "k.csv", "--figures", "figures", "--json"]
    said = json.loads(command("report", "noisy.png", *options).stdout)
    assert said["k"] == 9 and len(said["eigenvalues"]) == 192
    assert said["projection_error"] == pytest.approx(sum(said["eigenvalues"][9:]))
    rows = list(csv.DictReader((folder / "k.csv").read_text().splitlines()))
    assert [int(row["k"]) for row in rows] == list(range(1, 193))
    assert float(rows[8]["psnr"]) == said["psnr"]
    page = (folder / "noisy.report.html").read_text(encoding="utf-8")
    assert f"least at k = {said['best_k']}" in page and "They coincide" in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    saved = {path.stem for path in (folder / "figures").iterdir()}
    assert saved >= {"scree", "cumulative-variance", "error", "components", "reference", "rates", "error-map"}


def test_nothing_is_replaced_without_force_and_an_input_never(folder, command):
    (folder / "scree.png").write_text("mine")
    assert "--force" in command("report", "clean.png", "--no-rates", "--figures", ".", status=1).stderr
    assert (folder / "scree.png").read_text() == "mine"
    original = (folder / "clean.png").rename(folder / "original.png")
    before = original.read_bytes()
    command("report", original, "--no-rates", "--figures", ".", "--force", status=1)
    assert original.read_bytes() == before


def test_a_page_holds_no_exif_or_folder_and_users_text_stays_text(folder, command, clean):
    exif, source = Image.Exif(), folder / "private" / "$x$ & 'y'.jpg"
    exif[0x013B] = "Secret Artist"
    source.parent.mkdir()
    Image.fromarray(clean).save(source, exif=exif)
    command("report", source, "--no-rates", "--stage", "own_stages:Brightness", "-o", "page.html", "--csv", "k.csv")
    page = (folder / "page.html").read_text(encoding="utf-8")
    embedded = b"".join(map(base64.b64decode, re.findall(r"base64,([^\"]+)", page)))
    for secret in ("Secret Artist", "private", folder.name):
        assert secret not in page and secret.encode() not in embedded
    assert "$x$ &amp; &#39;y&#39;.jpg" in page and "=bright&lt;b&gt;$_$" in page and "<b>" not in page
    assert b">=bright&lt;b&gt;$_$</text>" in embedded
    assert ",'=bright<b>$_$" in (folder / "k.csv").read_text()


@pytest.mark.parametrize(
    ("data", "components"),
    [
        (np.sin(np.arange(900) / 9), "waveforms"),
        (pca.Data(RANDOM.normal(size=(12, 12, 20)), "YXC"), "spectra"),
        (RANDOM.normal(size=(2, 6, 12, 12)), "patches"),
        (GAPPY, "patches"),
        (np.full((40, 40), 7, np.uint8), "patches"),
    ],
    ids=["signal", "cube", "volumes", "gaps", "constant"],
)
def test_every_kind_of_data_gets_a_page(data, components):
    analysis = analyse(data, rates=False)
    text = re.sub(r"(?s)base64,[^\"]+|<script.*", "", report_page(analysis))
    assert components_are(analysis) == components
    assert "They coincide" in text and not re.search(r"\b(nan|None)\b", text)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (pca.Data(RANDOM.integers(0, 256, (33, 120, 120, 3), np.uint8), "IYXS"), {"patch": "whole"}),
        (pca.Data(RANDOM.normal(size=(70, 70, 130)), "YXC"), {}),
    ],
    ids=["whole pictures", "float cube"],
)
def test_even_pure_noise_makes_a_page_under_5_mb(data, options):
    assert len(report_page(analyse(data, k=20, rates=False, **options)).encode()) < 4_900_000


def test_too_few_patches_are_refused_with_a_pointer_to_table(folder, command):
    np.savetxt("cars.csv", RANDOM.normal(size=(24, 6)), delimiter=",", header="a,b,c,d,e,f", comments="")
    assert "pcadenoise table" in command("report", "cars.csv", status=1).stderr
    assert not (folder / "cars.report.html").exists()
    command("report", "cars.csv", "--patch", 1, "--no-rates")


def test_fewer_patches_than_values_are_pointed_out(clean):
    assert "There are only 156 patches" in report_page(analyse(clean, rates=False))


def test_the_scree_plot_draws_the_threshold_that_decides_k(clean):
    analysis = analyse(add_noise(clean, "correlated:10"), rates=False)
    eigenvalues, thresholds, _ = (line.get_ydata() for line in scree_chart(analysis).figure.axes[0].lines)
    assert np.flatnonzero(eigenvalues > thresholds).tolist() == list(range(analysis.suggested_k))


def test_any_component_can_be_drawn(clean):
    analysis, ax = analyse(clean[..., 0], rates=False), Figure().add_subplot()
    plot_components(ax, analysis, first=63)
    assert [text.get_text() for text in ax.texts] == ["63", "64"]
    assert np.corrcoef(ax.images[1].get_array()[..., 0].ravel(), analysis.run.basis.components[63])[0, 1] > 0.999


def test_results_have_a_short_repr_and_a_notebook_view(clean):
    for result in (analyse(clean, rates=False), pca.run_experiment({"<b>": clean}, methods=[np.round])):
        view = result._repr_html_()
        assert len(repr(result)) < 120 and html.escape(repr(result)) in view
        assert b"<svg" in base64.b64decode(re.search(r'base64,([^"]+)', view)[1])


def test_a_figure_draws_its_numbers_on_the_callers_axes(clean):
    analysis, ax = analyse(clean[:, :, 0], rates=False), Figure().add_subplot()
    figures.plot_error_identity(ax, analysis)
    lost, measured = (dict(line.get_xydata()) for line in ax.lines)
    assert lost[3] == analysis.run.basis.variance_lost(3)
    assert measured[3] == analysis.step(3).measures["projection_error"]


def test_labels_are_never_formulas_or_hidden():
    assert plain("_a$b$\n") == r" _a\$b\$ "
    assert plain("temperature at sensor 12", 12) == "temperat… 12"


def test_sheets_defuse_text_but_not_numbers(tmp_path):
    write_csv(tmp_path / "sheet.csv", ["@name", "value"], [["=SUM(1)", -1.5]])
    assert (tmp_path / "sheet.csv").read_text().splitlines() == ["'@name,value", "'=SUM(1),-1.5"]


def test_on_new_data_the_error_exceeds_the_variance_that_a_saved_basis_lost(folder, command, photo):
    pictures = photo[:480, :480, 1].reshape(20, 24, 20, 24).swapaxes(1, 2).reshape(-1, 24, 24)
    known, new = pictures[::8], pictures[4::16]  # fewer than a picture has pixels
    pca.fit(known, patch="whole").save("basis.npz")
    np.save("new.npy", new)
    options = ["--channel-axis", "none", "--basis", "basis.npz", "-k", 10, "--no-rates", "--json"]
    said = json.loads(command("report", "new.npy", *options).stdout)
    rows = known.reshape(len(known), -1) - (mean := known.mean(axis=0).ravel())
    _, singular, components = np.linalg.svd(rows, full_matrices=False)
    centred = new.reshape(len(new), -1) - mean
    errors = [np.sum((centred - centred @ components[:k].T @ components[:k]) ** 2) / len(new) for k in (10, 37)]
    assert [said["projection_error"], said["projection_errors"][36]] == pytest.approx(errors)
    ratio = errors[0] / (np.sum(singular[10:] ** 2) / len(known))
    assert ratio > 1 and f"{ratio:.3g} times the variance lost" in (folder / "new.report.html").read_text("utf-8")


def test_traces_take_their_names_and_times_from_a_csv_file(tmp_path):
    rows = np.column_stack([10 + np.arange(600) / 50, RANDOM.normal(size=(600, 2)).cumsum(axis=0)])
    np.savetxt(tmp_path / "a.csv", rows, "%.3f", ",", header="time (s),flow (l/s),level (m)", comments="")
    analysis, ax = analyse(pca.read(tmp_path / "a.csv"), rates=False), Figure().add_subplot()
    figures.plot_original(ax, analysis)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["flow (l/s)", "level (m)"]
    assert ax.get_xlabel() == "time (s)"
    assert ax.lines[0].get_xdata() == pytest.approx(rows[analysis.run.excerpt.region.spans[0], 0])
