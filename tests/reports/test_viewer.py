"""Flipping, zooming and wiping, in a browser."""

import numpy as np
import pytest

import pcadenoise as pca
from pcadenoise.report.experiment.page import write_experiment

SCROLLS = "all => all.map(view => [view.scrollLeft, view.scrollTop])"


@pytest.fixture(scope="module")
def experiment(tmp_path_factory, clean):
    folder, inputs = tmp_path_factory.mktemp("experiment"), {"<b>face": clean, "wave": 99 * np.sin(np.arange(900) / 9)}
    methods = ["top-k", {"name": "<script>alert(1)</script>", "function": np.round}]
    write_experiment(pca.run_experiment(inputs, noise=["gaussian:10", "poisson:30"], methods=methods, k=[5, 9]), folder)
    return folder / "report.html"


@pytest.mark.parametrize("phone", [False, True])
def test_results_are_flipped_through_with_each_name_on_its_picture(open_page, experiment, phone):
    viewer = open_page(experiment, phone).locator(".viewer").first
    names = viewer.locator(".name:visible")
    viewer.get_by_role("button", name="noisy").click()
    assert names.first.inner_text().startswith("noisy · ")
    name, picture = names.first.bounding_box(), viewer.locator("img:visible").first.bounding_box()
    assert (name["x"], name["y"]) == (picture["x"], picture["y"])
    viewer.page.keyboard.press("ArrowRight")
    assert names.first.inner_text().startswith("top-k, k=") and names.last.inner_text() == "noisy − top-k"
    viewer.get_by_role("button", name="side by side").click()
    assert names.count() == 8


def test_zoom_and_pan_are_shared_by_the_frames_and_survive_a_flip(open_page, experiment):
    page = open_page(experiment)
    viewer = page.locator(".viewer").first
    windows, picture = viewer.locator(".window:visible"), viewer.locator("img:visible").first
    width = picture.bounding_box()["width"]
    viewer.get_by_role("button", name="4×").click()
    assert picture.bounding_box()["width"] == pytest.approx(4 * width, abs=1)
    centred, _ = windows.evaluate_all(SCROLLS)
    assert centred[0] == pytest.approx(1.5 * width, abs=2)
    windows.first.drag_to(windows.first, source_position={"x": 200, "y": 100}, target_position={"x": 100, "y": 100})
    page.wait_for_function("([view, left]) => view.scrollLeft > left", arg=[windows.last.element_handle(), centred[0]])
    viewer.get_by_role("button", name="clean").click()
    assert np.array(windows.evaluate_all(SCROLLS)) == pytest.approx(np.add(centred, [[100, 0]] * 2), abs=2)
