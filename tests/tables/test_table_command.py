"""`pcadenoise table` as a user runs it."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest

import pcadenoise as pca


@pytest.fixture
def run(command, frame):
    frame.to_csv("items.csv", index=False)
    return partial(command, "table", "items.csv")


def test_it_writes_the_page_sheets_and_figures_and_replaces_none_unasked(run, tmp_path):
    result = run("-k", "2", "--figures", "figures", "--pair", "mass", "width", "-o", "out/")
    assert "20 rows × 4 columns, standardised" in result.stdout
    assert "not analysed: name" in result.stdout
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "items.report.html",
        "items.scores.csv",
        "items.reconstructed.csv",
    }
    assert "mass and width" in (tmp_path / "out/items.report.html").read_text(encoding="utf-8")
    assert len(list(tmp_path.glob("figures/*.png"))) == 10
    assert "--force" in run("--figures", "figures", status=1).stderr
    assert not (tmp_path / "items.report.html").exists()


def test_json_has_the_figures_and_null_where_there_is_no_correlation(run, frame):
    frame.loc[:9, "mass"] = frame.loc[10:, "speed"] = np.nan
    frame.to_csv("items.csv", index=False)
    said = json.loads(run("--json", "--no-standardise", "--exclude", "length").stdout)
    expected = pca.analyse_table(frame.drop(columns="length"), standardise=False)
    assert said["columns"] == ["mass", "width", "speed"]
    for key in ("eigenvalues", "explained", "loadings", "scores", "row_contributions"):
        assert np.allclose(said[key], getattr(expected, key)[..., : np.shape(said[key])[-1]])
    assert said["correlations"][0][2] is said["p_values"][0][2] is None


def test_new_rows_and_every_correlation_get_sheets(run, frame):
    frame.loc[3, "mass"] = np.nan
    frame.to_csv("items.csv", index=False)
    frame[2:5].to_csv("more.csv", index=False)
    options = ["-k", 2, "--new-rows", "more.csv", "--correlations", "--supplementary", "speed", "--header", "--json"]
    said = json.loads(run(*options).stdout)
    assert said["new_rows"] == ["item 2", "item 3", "item 4"] and said["supplementary_columns"] == ["speed"]
    assert np.allclose(pd.read_csv("items.new-scores.csv")[["PC1", "PC2"]], np.array(said["scores"])[2:5, :2])
    pairs = pd.read_csv("items.correlations.csv")
    assert pairs["rows"].tolist() == [19, 19, 20]
    for name, key in (("r", "correlations"), ("p", "p_values")):
        assert np.allclose(pairs[name], np.array(said[key])[np.triu_indices(3, 1)])


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["-k", "5"], 2, "at most 4"),
        (["-k", "0.5"], 2, "-k"),
        (["--pair", "mass", "mass"], 2, "two different"),
        (["--exclude", "age"], 1, "'age'"),
        (["--encoding", "klingon"], 2, "--encoding"),
        (["-o", "items.csv"], 2, ".html"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_output(run, tmp_path, options, status, message):
    result = run(*options, status=status)
    assert result.stderr.count("\n") == 1
    assert message in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["items.csv"]
