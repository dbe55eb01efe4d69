"""The report in a browser. What the slider rebuilds is checked against Python."""

import base64
import os
import re
import socket
from io import BytesIO

import numpy as np
import pytest
from browsers import DESKTOP, installed
from PIL import Image

import pcadenoise as pca
from pcadenoise.jobs.analyse import analyse
from pcadenoise.report.analysis.page import report_page
from pcadenoise.report.analysis.slider import Slider
from pcadenoise.report.display import ERROR_COLOURS
from pcadenoise.report.page import write_page
from pcadenoise.stages.analysis import step_at

RANDOM = np.random.default_rng(0)
SHOWN = "(canvas => canvas.hidden ? canvas.nextElementSibling.src : canvas.toDataURL())(document.getElementById('{}'))"
# Beyond what the driver turns off: updates, telemetry and checks of the connection.
QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
}


def pixels(address):
    return np.asarray(Image.open(BytesIO(base64.b64decode(address.partition(",")[2]))).convert("RGB")).astype(int)


def points(path):
    return np.array(re.findall(r"(\d+),(\d+)", path), int)


def assert_shows(evaluate, analysis, k, stages=()):
    slider, step = Slider.of(analysis), step_at(analysis.run, k, stages)
    part = slider.excerpt.region.within(analysis.run.excerpt.region)[-2:]
    misses = np.abs(pixels(evaluate(SHOWN.format("reconstruction"))) - slider.display.pixels(step.shown[part]))
    assert misses.max() <= 1 and misses.mean() < 0.02
    error_map = ERROR_COLOURS(np.sqrt(step.error[part] / slider.error_top), bytes=True)[..., :3]
    assert np.mean(pixels(evaluate(SHOWN.format("miss"))) != error_map) < 0.02


def cards(page):
    return dict(zip(*(page.locator(f".dashboard {tag}").all_inner_texts() for tag in ("dt", "dd")), strict=True))


@pytest.fixture(scope="module")
def report(tmp_path_factory, photo):
    analysis, path = analyse(photo[:200, 100:260]), tmp_path_factory.mktemp("report") / "photo.html"
    write_page(path, report_page(analysis))
    return analysis, path


@pytest.fixture
def opened(open_page, tmp_path):
    def report_on(analysis, **options):
        write_page(tmp_path / "page.html", report_page(analysis))
        return open_page(tmp_path / "page.html", **options)

    return report_on


def test_the_slider_reaches_every_k_up_and_down(open_page, report):
    analysis, page = report[0], open_page(report[1])
    assert page.get_attribute("#k", "max") == "192"
    for k in (36, 192, 1, 35):
        page.fill("#k", str(k))
        assert page.inner_text("#k-value") == str(k)
        assert_shows(page.evaluate, analysis, k)
    page.click(".dashboard [data-step='1']")
    assert_shows(page.evaluate, analysis, 36)


def test_the_slider_works_in_firefox(report, tmp_path):
    program, driver = installed("firefox-esr", "firefox"), pytest.importorskip("marionette_driver")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    options = {"headless": True, "prefs": QUIET_FIREFOX, "gecko_log": os.devnull, "workspace": str(tmp_path)}
    firefox = driver.marionette.Marionette(bin=program, port=port, **options)
    try:
        firefox.start_session()
        firefox.navigate(report[1].as_uri())
        slider, keys = firefox.find_element("id", "k"), driver.keys.Keys
        for typed, k in ((keys.END + keys.ARROW_LEFT, 191), (keys.HOME + 6 * keys.ARROW_RIGHT, 7)):
            slider.send_keys(typed)
            assert firefox.find_element("id", "k-value").text == str(k)
            assert_shows(lambda script: firefox.execute_script(f"return {script}"), report[0], k)
    finally:
        firefox.cleanup()


def test_it_opens_where_an_error_shows_with_its_figures_in_view(open_page, report):
    analysis, page = report[0], open_page(report[1])
    k = int(page.inner_text("#k-value"))
    assert analysis.step(k).error.mean() > 3 and k < analysis.suggested_k
    assert cards(page)["PSNR before quantising"] == f"{analysis.step(k).measures['psnr']:.2f} dB"
    assert f"compress -k {k}: {analysis.quantised[k].psnr:.2f} dB" in page.inner_text("#remark")
    for part in ("#k", ".dashboard .facts", ".panels", "#remark"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= DESKTOP["height"]


def test_the_cards_and_markers_follow_the_slider_and_stay_in_view(open_page, report):
    analysis, page = report[0], open_page(report[1], phone=True)
    marker = page.locator("#error .marker")
    before = marker.bounding_box()["x"]
    page.fill("#k", "47")
    measures, shown = step_at(analysis.run, 47, ()).measures, cards(page)
    for label, key in (("Variance lost", "variance_lost"), ("Measured error", "projection_error")):
        assert float(shown[label].replace(",", "")) == pytest.approx(measures[key], rel=1e-3)
    assert float(shown["PSNR before quantising"].strip("≈ dB")) == pytest.approx(measures["psnr"], abs=0.1)
    assert marker.bounding_box()["x"] > before
    marker.scroll_into_view_if_needed()
    assert page.locator(".dashboard").bounding_box()["y"] == 0


def test_the_shares_of_the_variance_are_marked(open_page, report):
    page, shares = open_page(report[1]), np.cumsum(report[0].eigenvalues) / report[0].eigenvalues.sum()
    for share in (90, 95, 99):
        page.get_by_role("button", name=f"{share}%").click()
        assert int(page.inner_text("#k-value")) == np.argmax(shares >= share / 100) + 1


def test_any_component_is_shown_with_its_channels_apart(open_page, report):
    page, component = open_page(report[1]), report[0].run.basis.components[189].reshape(8, 8, 3)
    page.fill("#component", "190")
    together, *apart = map(pixels, page.locator(".planes canvas").evaluate_all("all => all.map(c => c.toDataURL())"))
    assert together == pytest.approx(127.5 + 127.5 * component / np.abs(component).max(), abs=0.6)
    assert np.array_equal(np.stack([plane[..., 0] for plane in apart], axis=-1), together)


def smooth(*shape):
    return RANDOM.normal(size=shape).cumsum(axis=0).cumsum(axis=1)


@pytest.mark.parametrize(
    "data",
    [
        pca.Data((3e4 + 20 * smooth(21, 30, 40)).astype(np.uint16), "YXC"),
        pca.Data((10 * smooth(11, 270, 18)).astype(np.int16), "ZYX"),
        np.where(RANDOM.random((50, 61)) < 0.002, np.nan, 1e-30 * (1e6 + smooth(50, 61))),
        pca.Data(RANDOM.integers(0, 256, (40, 40, 4), np.uint8), "YXS", {"colour": "cmyk"}),
    ],
    ids=["cube", "stack", "tiny floats with gaps", "inks"],
)
def test_every_kind_of_picture_is_rebuilt(opened, data):
    page = opened(analysis := analyse(data, rates=False), phone=True)
    page.fill("#k", "9")
    assert_shows(page.evaluate, analysis, 9)


def test_traces_are_rebuilt_and_have_axes_units_and_names(opened):
    metadata = {"sample_rate": 250, "channel_names": ["<i>lead</i>", "V5"], "units": ["mV", "µV"]}
    page = opened(analysis := analyse(pca.Data(smooth(3000, 2), "TC", metadata), rates=False))
    page.fill("#k", "11")
    expected = Slider.of(analysis).display.embed(step_at(analysis.run, 11, ()).shown)
    assert points(page.get_attribute("#reconstruction", "d")) == pytest.approx(points(expected), abs=1)
    frame = page.locator(".panels .frame").first
    assert all(words in frame.inner_text() for words in ("<i>lead</i> (mV)", "V5 (µV)", "Time (s)"))
    ticks = [float(text) for text in frame.locator(".ticks:visible span").all_inner_texts()]
    region = analysis.run.excerpt.region
    assert len(ticks) > 1 and region.start[0] / 250 <= ticks[0] < ticks[-1] < region.stop[0] / 250
    assert page.get_attribute("#curves", "d").count("M") == 2


def test_very_long_patches_reach_every_k_that_the_page_names(opened, photo, monkeypatch):
    monkeypatch.setattr("pcadenoise.report.analysis.slider.BASIS_BYTES", 2 * 192 * 30)
    page = opened(analysis := analyse(photo[:120, :120], rates=False))
    slider = Slider.of(analysis)
    assert 10 < slider.rebuilt < 30 and {*analysis.run.named_ranks.values(), 192} <= set(slider.ranks)
    assert analysis.suggested_k in slider.components
    for place in (len(slider.ranks) - 1, slider.rebuilt):
        page.fill("#k", str(place))
        assert_shows(page.evaluate, analysis, slider.ranks[place - 1])


def test_what_a_stage_changes_is_shown(opened, folder, clean):
    from own_stages import Damp

    page = opened(analysis := analyse(clean, k=7, stages=[Damp()], rates=False))
    assert_shows(page.evaluate, analysis, 7, [Damp()])
