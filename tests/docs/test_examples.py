"""Each page's examples run in order, in a folder that holds the sample images."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# A block, and the file name that closes the sentence before it, if any.
BLOCK = re.compile(r"(?:`([\w.-]+)`:\n\n)?^```(python|sh|toml|csv)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name_of(page):
    return page.name


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=name_of)
def test_examples_run(page, command):
    shutil.copytree(ROOT / "images", "images", ignore=shutil.ignore_patterns("*.pcaz", "*.*.*"))
    namespace = {"__name__": "__main__"}
    for file_name, language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "sh":
            for line in re.findall(r"^pcadenoise (.*)", code.replace("\\\n", ""), re.MULTILINE):
                command(*shlex.split(line, comments=True))
        elif file_name:
            Path(file_name).write_text(code, "utf-8")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("pcadenoise/**/__init__.py")}
    assert set(listed) == found | {"pcadenoise_cli"}
