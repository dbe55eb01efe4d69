import base64
import csv
import json
import re
from io import BytesIO

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import pcadenoise as pca
from pcadenoise.jobs.analyse import analyse
from pcadenoise.report.analysis import figures
from pcadenoise.report.analysis.components import components_are
from pcadenoise.report.analysis.page import report_page
from pcadenoise.report.analysis.slider import Slider
from pcadenoise.report.sheets import write_csv
from pcadenoise.report.style import plain

RANDOM = np.random.default_rng(0)
GAPPY = RANDOM.normal(size=(30, 30))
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
        (np.full((20, 20), 7, np.uint8), "patches"),
        (np.array([3.0]), "waveforms"),
    ],
    ids=["signal", "cube", "volumes", "gaps", "constant", "one sample"],
)
def test_every_kind_of_data_gets_a_page(data, components):
    analysis = analyse(data, rates=False)
    text = re.sub(r"base64,[^\"]+", "", report_page(analysis))
    assert components_are(analysis) == components
    assert "They coincide" in text and not re.search(r"\b(nan|None)\b", text)


def test_the_slider_shows_the_true_samples(clean):
    analysis = analyse(clean, k=5, rates=False)
    slider = Slider.of(analysis)
    shown = base64.b64decode(slider.frames[slider.start].reconstruction.partition(",")[2])
    assert np.array_equal(Image.open(BytesIO(shown)), analysis.step(5).shown)


def test_even_pure_noise_makes_a_page_under_5_mb():
    noise = RANDOM.integers(0, 256, (330, 330, 3), np.uint8)
    page = report_page(analyse(noise, k=100, rates=False))
    assert len(page.encode()) < 4_900_000 and 'data-k="100"' in page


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
