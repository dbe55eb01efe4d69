"""The table's page in Chromium."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pcadenoise as pca
from pcadenoise.report.page import write_page
from pcadenoise.report.table.page import table_page

ODD_NAME = "</script><img src=x>"


def made_up(rows, columns, gaps):
    random = np.random.default_rng(0)
    values = random.normal(size=(rows, 2)) @ random.normal(size=(2, columns)) + random.normal(0, 2, (rows, columns))
    values[random.random(values.shape) < gaps] = np.nan
    return pd.DataFrame(values, [f"case {row}" for row in range(rows)], [f"v{column}" for column in range(columns)])


def saved(folder, result):
    write_page(folder / "table.html", table_page(result, "table"))
    return folder / "table.html"


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """A table too long and too wide for its listings, its analysis and its page."""
    frame = made_up(61, 25, 0.05).rename(index={"case 9": ODD_NAME}).assign(site=["north", "south"] * 30 + ["north"])
    new = frame[:1].set_axis(["visitor"]) * 1
    result = pca.analyse_table(frame, supplementary=["site", "v24"], exclude=["v23"], new_rows=new.assign(v0=9))
    return frame, result, saved(tmp_path_factory.mktemp("survey"), result)


def assert_pair_is_listed(page, frame, first, second):
    page.select_option("#pairs select", first)
    page.fill("#pairs input", second)
    name, r, p, rows = page.locator("#pairs tbody tr").first.locator("th, td").all_inner_texts()
    both = frame[[first, second]].dropna()
    expected = stats.pearsonr(both[first], both[second])
    assert (name, int(rows)) == (second, len(both))
    assert float(r) == pytest.approx(expected.statistic, abs=6e-4)
    assert float(p.removeprefix("<")) == pytest.approx(expected.pvalue, abs=1.1e-4)


def test_any_pair_of_columns_can_be_read(open_page, survey):
    page = open_page(survey[2])
    assert page.locator("#pairs tbody tr").count() == 22
    for first, second in [("v22", "v1"), ("v3", "v21"), ("v0", "v5"), ("v7", "v8"), ("v2", "v12")]:
        assert_pair_is_listed(page, survey[0], first, second)


def test_so_can_any_pair_of_thousands(open_page, tmp_path):
    frame = made_up(21, 1500, 0.02)
    page = open_page(saved(tmp_path, pca.analyse_table(frame)))
    assert "100 of 1,499" in page.inner_text("#pairs .note")
    for first, second in [("v1499", "v7"), ("v20", "v1234")]:
        assert_pair_is_listed(page, frame, first, second)


# The middle of each dot in the score plot as matplotlib drew it, as shares of the picture.
DRAWN_DOTS = """image => {
  const svg = new DOMParser().parseFromString(atob(image.src.split(",")[1]), "image/svg+xml").documentElement;
  const {width, height} = svg.viewBox.baseVal;
  const dots = svg.querySelectorAll("#PathCollection_1 use");
  return [...dots].map(dot => [dot.getAttribute("x") / width, dot.getAttribute("y") / height]);
}"""


@pytest.mark.parametrize("phone", [False, True])
def test_pointing_at_a_dot_names_its_row(open_page, survey, phone):
    frame, _, path = survey
    page = open_page(path, phone)
    image = page.locator("#scores img")
    image.scroll_into_view_if_needed()
    box, dots = image.bounding_box(), image.evaluate(DRAWN_DOTS)
    for name, (x, y) in list(zip(frame.index[frame["site"] == "north"], dots, strict=True))[::6]:
        page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])
        assert f"{name} (north)" in page.inner_text("#scores output")


def test_rows_columns_and_extras_are_found_by_name(open_page, survey):
    _, result, path = survey
    page = open_page(path)
    for chart, typed, name, place in [
        ("scores", "CASE 1", "case 1 (south)", result.scores[1]),
        ("scores", "script", f"{ODD_NAME} (south)", result.scores[9]),
        ("scores", "visitor", "visitor (new)", result.new_scores[0]),
        ("scores", "site: south", "site: south", result.category_centres[1]),
        ("circle", "v2", "v2", result.loadings[2]),
        ("circle", "v24", "v24", result.supplementary_loadings[0]),
    ]:
        page.fill(f"#{chart} input", typed)
        assert page.inner_text(f"#{chart} .name") == name
        assert page.inner_text(f"#{chart} output").startswith(f"{name}: {place[0]:.4g} on component 1, {place[1]:.4g} ")
    page.fill("#circle input", "nobody")
    assert not page.is_visible("#circle .ring")


def test_the_page_says_what_it_cuts_and_keeps_row_names_in_view_on_a_phone(open_page, survey):
    page = open_page(survey[2], phone=True)
    text = page.inner_text("main")
    for said in [
        "Excluded: v23.",
        "12 of 23 components",
        "20 of 23 columns",
        "30 of 61 rows",
        "site: north",
        "visitor",
    ]:
        assert said in text
    listing = page.locator(".scrolls", has_text="Contribution 2").last
    assert listing.evaluate("box => (box.scrollLeft = 1000, box.scrollLeft)") > 100
    assert listing.locator("tbody th").first.bounding_box()["x"] == pytest.approx(listing.bounding_box()["x"], abs=1)
