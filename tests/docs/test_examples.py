"""Each page's examples run in order, in a folder that holds the sample images. So do those of each release."""

import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RELEASES = {"0.1.0": "70ef172"}
# A block, and the file name that closes the sentence before it, if any.
BLOCK = re.compile(r"(?:`([\w.-]+)`:\n\n)?^```(python|sh|toml|csv)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def git(*arguments):
    """What git prints: nothing, away from a clone with its history."""
    if not shutil.which("git"):
        return ""
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, encoding="utf-8").stdout


def pages_with_examples():
    texts = {page.name: page.read_text("utf-8") for page in PAGES}
    for version, commit in RELEASES.items():
        for name in git("ls-tree", "--name-only", commit, "README.md", "docs/").split():
            if name.endswith(".md"):
                texts[f"{version}/{Path(name).name}"] = git("show", f"{commit}:{name}")
    return [pytest.param(name, text, id=name) for name, text in texts.items() if BLOCK.search(text)]


@pytest.mark.parametrize(("name", "text"), pages_with_examples())
def test_examples_run(name, text, command):
    shutil.copytree(ROOT / "images", "images", ignore=shutil.ignore_patterns("*.pcaz", "*.*.*"))
    namespace = {"__name__": "__main__"}
    for file_name, language, code in BLOCK.findall(text):
        if language == "python":
            exec(compile(code, name, "exec"), namespace)
        elif language == "sh":
            for line in re.findall(r"^pcadenoise (.*)", code.replace("\\\n", ""), re.MULTILINE):
                command(*shlex.split(line, comments=True))
        elif file_name:
            Path(file_name).write_text(code, "utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        if not path.exists() or (anchor and anchor not in anchors_of(path)):
            broken.append(f"{target}#{anchor}")
    assert broken == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("pcadenoise/**/__init__.py")}
    assert set(listed) == found | {"pcadenoise_cli"}
