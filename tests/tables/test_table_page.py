"""A table's figures, page and sheets."""

import csv
import doctest
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pcadenoise as pca
from pcadenoise.jobs.table import analysis as analysis_module
from pcadenoise.report.table import figures, geometry, heatmaps
from pcadenoise.report.table.labels import PointNames
from pcadenoise.report.table.page import table_page
from pcadenoise.report.table.results import write_reconstruction, write_scores


def drawn(plot, *arguments):
    figure = Figure(figsize=(4.8, 4.2), layout="constrained")
    ax = figure.add_subplot()
    plot(ax, *arguments)
    figure.draw_without_rendering()
    return ax


@pytest.mark.parametrize(("plot", "count"), [(figures.plot_scores, 20), (figures.plot_correlation_circle, 4)])
def test_every_name_is_drawn_and_none_covers_another(frame, plot, count):
    (names,) = drawn(plot, pca.analyse_table(frame)).findobj(PointNames)
    boxes = [text.get_window_extent() for text in names.texts]
    assert len(boxes) == count
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


@pytest.mark.parametrize("seed", range(4))
def test_the_circle_crosses_no_name(seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(40, 2)) @ random.normal(size=(2, 9)) + random.normal(0, 0.3, (40, 9))
    frame = pd.DataFrame(values).add_prefix("measure no. ")
    ax = drawn(figures.plot_correlation_circle, pca.analyse_table(frame, supplementary=["measure no. 8"]))
    angles = np.linspace(0, 2 * np.pi, 2000)
    circle = ax.transData.transform(np.stack([np.cos(angles), np.sin(angles)], axis=1))
    (names,) = ax.findobj(PointNames)
    assert [box.count_contains(circle) for box in names.boxes] == [0] * 9


def test_the_geometry_turns_the_points_and_then_flattens_them(frame):
    pair = pca.analyse_table(frame).pair("mass", "speed")
    points, rotated, projected = (
        drawn(plot, pair).collections[index].get_offsets()
        for plot, index in [
            (geometry.plot_points, 0),
            (geometry.plot_rotated, 0),
            (geometry.plot_projected, 1),
        ]
    )
    columns = frame[["mass", "speed"]]
    assert np.allclose(points, (columns - columns.mean()) / columns.std())
    assert np.allclose(np.hypot(*rotated.T), np.hypot(*points.T))
    assert np.allclose(np.cov(rotated.T), np.diag(pair.eigenvalues))
    assert np.array_equal(projected, rotated * (1, 0))


def test_names_stay_text_in_the_page_and_sheets(tmp_path, frame):
    frame.columns = ["<script>a()</script>", r"$\bad{$", "name", "=SUM(1)", "speed"]
    frame.loc[0, "name"] = "=1+1"
    analysis = pca.analyse_table(frame)
    page = table_page(analysis, "<b>.csv")
    assert "<script>a" not in page
    assert "&lt;script&gt;a()" in page
    assert "&lt;b&gt;.csv" in page
    write_reconstruction(tmp_path / "out.csv", analysis, 2)
    header, first, *_ = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert (header[3], first[2]) == ("'=SUM(1)", "'=1+1")


def test_at_full_rank_the_sheets_give_the_table_back(tmp_path, frame):
    frame.insert(1, "flat", -2.5)
    analysis = pca.analyse_table(frame)
    write_reconstruction(tmp_path / "table.csv", analysis, 4)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "table.csv"), frame)
    write_scores(tmp_path / "scores.csv", analysis, 2)
    scores = pd.read_csv(tmp_path / "scores.csv", index_col="name")
    assert list(scores.index) == list(frame["name"])
    assert np.allclose(scores[["PC1", "PC2"]], analysis.scores[:, :2])


def test_flags_and_supplementary_columns_are_rebuilt_as_they_were(tmp_path, frame):
    frame["passed"] = (frame["mass"] > 0) * 1.0
    write_reconstruction(tmp_path / "table.csv", pca.analyse_table(frame, supplementary=["speed"]), 1)
    kept = ["name", "speed", "passed"]
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "table.csv")[kept], frame[kept])


@pytest.mark.parametrize("module", [figures, geometry, heatmaps, analysis_module])
def test_the_examples_in_docstrings_run(module):
    outcome = doctest.testmod(module, extraglobs={"np": np, "pca": pca})
    assert outcome.attempted and not outcome.failed


def test_a_notebook_shows_the_score_plot(frame):
    assert 'alt="Score plot"' in pca.analyse_table(frame)._repr_html_()


@pytest.mark.parametrize("shape", [(30, 12_000), (100_000, 3), (3, 2)])
def test_the_page_stays_small_whatever_the_shape(shape):
    analysis = pca.analyse_table(np.random.default_rng(0).normal(size=shape))
    assert len(table_page(analysis, "table")) < 3_500_000
