"""Fixtures that open pages in real browsers. One Chromium serves every test."""

import shutil
from pathlib import Path

import pytest

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 360, "height": 740}
LARGEST_PAGE = 5_000_000  # bytes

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


def installed(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not installed")


@pytest.fixture(scope="session")
def chromium():
    """Playwright starts it with background networking, updates and metrics off."""
    program = installed("chromium", "chromium-browser", "google-chrome")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture
def open_page(chromium):
    """`open_page(path, phone=False)` is a Playwright page, offline, at a desktop's or a phone's size.

    It checks what holds for every page: its size, pictures that load, labels that stay apart, no sideways scrolling
    and, until the test ends, no error, dialog or request.
    """
    context, problems = chromium.new_context(offline=True), []

    def opened(path, phone=False):
        assert Path(path).stat().st_size < LARGEST_PAGE
        page, viewport = context.new_page(), PHONE if phone else DESKTOP
        page.set_viewport_size(viewport)
        for event in ("console", "pageerror", "dialog", "requestfailed"):
            page.on(event, lambda problem: problems.append(str(problem)))
        page.goto(Path(path).resolve().as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate(OVERLAPPING_LABELS) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
        return page

    yield opened
    context.close()
    assert problems == []
