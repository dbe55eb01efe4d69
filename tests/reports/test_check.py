"""`check` on cases whose answer is known."""

import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

import pcadenoise as pca
from pcadenoise.jobs.check import check
from pcadenoise.noise.simulate import add_noise
from pcadenoise.report.check import figures
from pcadenoise.report.check.page import check_page
from pcadenoise.report.page import write_page

RANDOM = np.random.default_rng(0)


def waves(*shape):
    return 100 + 40 * np.sin(np.indices(shape).sum(axis=0) / 14)


@pytest.fixture(scope="module")
def scene(photo):
    return photo[:256, 100:356].astype(np.float32)


@pytest.mark.parametrize("recipe", ["gaussian:10", "poisson:200", "correlated:6"])
def test_too_much_and_too_little_are_told_apart(scene, recipe):
    noisy = add_noise(scene, recipe)
    model = pca.estimate_noise(noisy)
    results = {"good": scene, "too little": (scene + noisy) / 2, "too much": gaussian_filter(scene, (2, 2, 0))}
    assert {verdict: check(noisy, result, noise=model).verdict for verdict, result in results.items()} == {
        verdict: verdict for verdict in results
    }


def test_the_denoisers_own_settings_are_judged(scene):
    noisy = add_noise(scene[:160, :160, 1], "gaussian:10")
    good, weak, strong = (check(noisy, pca.denoise(noisy, **each)) for each in ({}, {"strength": 0.5}, {"k": 1}))
    assert (good.verdict, weak.verdict, strong.verdict) == ("good", "too little", "too much")
    assert "nothing to change" in good.advice and "raise the strength" in weak.advice and "lower the" in strong.advice


@pytest.mark.parametrize(
    ("shape", "axes"), [((20_000,), "T"), ((150, 170), "YX"), ((9, 64, 50), "ZYX"), ((33, 40, 20), "YXC")], ids=str
)
def test_the_figures_are_the_planted_shares_for_every_kind_of_data(shape, axes):
    clean, noise, detail = waves(*shape), RANDOM.normal(size=shape), RANDOM.normal(size=shape)
    found = check(pca.Data(clean + noise, axes), clean + 0.4 * noise, sigma=1)
    assert (found.excess, found.left) == pytest.approx((0, 0.4), abs=0.03)
    found = check(pca.Data(clean + detail + noise, axes), clean, sigma=1)
    assert (found.excess, found.left) == pytest.approx((1, 0), abs=0.15)
    assert found.advice in check_page(found)


def test_the_figures_ignore_units_offsets_gaps_and_tiles(monkeypatch):
    noisy = waves(130, 140) + RANDOM.normal(size=(130, 140))
    blurred = gaussian_filter(noisy, 5)
    plain = check(noisy, blurred, sigma=1)
    monkeypatch.setattr("pcadenoise.jobs.check.verdict.TILE_VALUES", 2000)
    moved = check(1e-9 * (noisy + 1e6), 1e-9 * (blurred + 1e6), sigma=1e-9)
    assert moved.excess == pytest.approx(plain.excess) and np.allclose(moved.excess_map, plain.excess_map)
    noisy[40:45, 70] = np.nan
    assert check(noisy, blurred, sigma=1).excess == pytest.approx(plain.excess, rel=0.05)


def test_the_map_finds_the_slice_and_place_of_a_spot_that_was_removed():
    spot = np.zeros((12, 96, 96))
    spot[7, 22:26, 70:74] = 6
    found = check(spot + RANDOM.normal(size=spot.shape), np.zeros(spot.shape), sigma=1)
    assert figures.worst_place(found) == (7, 24, 72)
    assert "number 7 counting" in check_page(found)


def test_the_curves_of_pure_noise_follow_the_model():
    counts = RANDOM.poisson(clean := waves(256, 256) - 55).astype(float)
    found, (spectrum, level) = check(counts, clean), Figure().subplots(2)
    figures.plot_residual_spectrum(spectrum, found)
    figures.plot_residual_level(level, found)
    assert spectrum.lines[1].get_ydata() == pytest.approx(spectrum.lines[2].get_ydata(), rel=0.25)
    for brightness, sigma in (line.get_data() for line in level.lines[:2]):
        assert sigma == pytest.approx(np.sqrt(brightness), rel=0.15)


def test_data_without_noise_and_results_that_do_not_match():
    drawing = np.kron(np.eye(4), np.full((16, 16), 200.0))
    assert check(drawing, drawing).verdict == "good" and "<img" in check(drawing, drawing)._repr_html_()
    assert "keep the input" in check_page(check(drawing, gaussian_filter(drawing, 1)))
    with pytest.raises(pca.PcaDenoiseError, match="must match the input"):
        check(drawing, drawing[1:])


@pytest.mark.parametrize("phone", [False, True])
def test_the_page_wipes_and_zooms_between_before_and_after(open_page, tmp_path, noisy, clean, phone):
    write_page(tmp_path / "page.html", check_page(found := check(noisy, clean), "<i>"))
    page = open_page(tmp_path / "page.html", phone)
    box = page.locator(".wiped").bounding_box()
    on_top = f"document.elementFromPoint({box['x'] + 0.6 * box['width']}, {box['y'] + 60}).alt"
    assert page.inner_text("#advice") == found.advice and page.evaluate(on_top) == "After"
    page.fill(".wipe", "70")
    assert page.evaluate(on_top) == "Before"
    page.mouse.click(box["x"] + 0.3 * box["width"], box["y"] + 60)
    assert page.evaluate(on_top) == "After"
    page.get_by_role("button", name="2×").click()
    before, after, removed = (
        page.get_by_alt_text(name, exact=True).bounding_box() for name in ("Before", "After", "Removed")
    )
    assert before == after and removed["width"] == pytest.approx(2 * box["width"], abs=1)


def test_pure_noise_makes_a_page_under_5_mb():
    noisy, other = RANDOM.integers(0, 256, (2, 540, 540, 3), np.uint8)
    assert len(check_page(check(noisy, other, sigma=40)).encode()) < 4_900_000


def test_the_command_judges_a_given_sigma_by_the_inputs_own_noise(folder, command):
    said = json.loads(command("denoise", "noisy.png", "--sigma", 6, "--preset", "fast", "--report", "--json").stdout)
    assert said["verdict"] == "too little" and "raise the sigma" in said["advice"]
    assert said["advice"] in (folder / "noisy.denoised.html").read_text(encoding="utf-8")
