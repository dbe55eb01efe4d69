import shutil

import numpy as np
import pytest

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)

# Lays each chart out as the browser does, and returns the pairs of its labels that overlap.
OVERLAPPING_LABELS = """() => {
  const found = [];
  for (const image of document.querySelectorAll('figure[id] img[src^="data:image/svg"]')) {
    const holder = document.body.appendChild(document.createElement("div"));
    const bytes = Uint8Array.from(atob(image.src.split(",")[1]), letter => letter.charCodeAt(0));
    holder.innerHTML = new TextDecoder().decode(bytes);
    const labels = [...holder.querySelectorAll("text")]
      .filter(label => /rotate\\(-?(0|90)[ )]|^translate\\([^)]*\\)$/.test(label.getAttribute("transform")))
      .map(label => [label.textContent, label.getBoundingClientRect()]);
    labels.forEach(([text, one], index) => labels.slice(index + 1).forEach(([otherText, other]) => {
      const across = Math.min(one.right, other.right) - Math.max(one.left, other.left);
      const down = Math.min(one.bottom, other.bottom) - Math.max(one.top, other.top);
      if (across > 2 && down > 4) found.push([image.alt, text, otherText]);
    }));
    holder.remove();
  }
  return found;
}"""


@pytest.mark.skipif(BROWSER is None, reason="no Chromium is installed")
def test_pages_work_offline_on_a_desktop_and_a_phone(folder, command):
    playwright = pytest.importorskip("playwright.sync_api")
    table = np.random.default_rng(0).normal(size=(20, 4)).cumsum(axis=1)
    np.savetxt("table.csv", table, delimiter=",", header="<script>alert(1)</script>,b,c,d", comments="")
    command("table", "table.csv")
    command("experiment", "clean.png", "--noise", "gaussian:10", "--noise", "poisson:30", "-k", "5,10")
    command("report", "noisy.png", "--reference", "clean.png", "-k", 9)
    problems = []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=BROWSER).new_page(offline=True)
        for event in ("console", "pageerror", "dialog", "requestfailed"):
            page.on(event, lambda problem: problems.append(problem))
        for name in ("table.report.html", "experiment/report.html", "noisy.report.html"):
            page.goto((folder / name).as_uri())
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            assert page.evaluate(OVERLAPPING_LABELS) == []
            for width in (1200, 360):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") <= width

        figures = page.locator(".panels .facts:visible")
        assert page.inner_text("#k-value") == "9" and "exact" not in figures.inner_text()
        page.locator("#k").press("End")
        assert page.inner_text("#k-value") == "192" and "exact" in figures.inner_text()
        assert page.locator(".panels img:visible").evaluate_all("all => all.map(image => image.alt)") == [
            "The original",
            "The reconstruction at k = 192",
            "The error at k = 192",
        ]
    assert problems == []
