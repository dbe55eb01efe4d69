import json
import sys
from pathlib import Path

import pytest

import pcadenoise as pca

PLUGIN = """
from dataclasses import dataclass
import pcadenoise as pca

@dataclass(frozen=True)
class Brightest(pca.Stage):
    '''Measure the greatest sample.'''
    scale: float = 1.0

    def __call__(self, run):
        return run.measured(brightest=self.scale * run.summary.high.max())
"""
TEXTBOOK = "".join(
    f'[[stage]]\nname = "{name}"\n{options}\n'
    for name, options in [
        ("patches", "size = 8"),
        ("fit", ""),
        ("truncate", "k = 20"),
        ("reconstruct", ""),
        ("variance-lost", ""),
        ("reconstruction-error", ""),
    ]
)


@pytest.fixture(autouse=True)
def workplace(command, photo, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    pca.write("photo.png", photo[:64, :64] // 2)
    yield
    sys.modules.pop("own_stages", None)


@pytest.fixture
def installed_plugin(tmp_path, monkeypatch):
    package = tmp_path / "site" / "own_stages-1.0.dist-info"
    package.mkdir(parents=True)
    (package.parent / "own_stages.py").write_text(PLUGIN)
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: own-stages\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(
        "[pcadenoise.stages]\nbroken = absent:Stage\nbrightest = own_stages:Brightest\n"
    )
    monkeypatch.syspath_prepend(package.parent)


@pytest.mark.parametrize("saved", [TEXTBOOK, "\ufeff" + TEXTBOOK.replace("\n", "\r\n")])
def test_a_pipeline_file_runs_and_writes_its_result(command, saved):
    Path("p.toml").write_bytes(saved.encode())
    said = json.loads(command("run", "p.toml", "photo.png", "--json", "-o", "out.png").stdout)
    assert said["variance_lost"] == pytest.approx(pca.fit(pca.read("photo.png")).variance_lost(20))
    assert said["projection_error"] == pytest.approx(said["variance_lost"])
    assert pca.read("out.png").shape == (64, 64, 3)


def test_a_stage_beside_the_pipeline_file_is_found(command, photo):
    Path("mine").mkdir()
    Path("mine/own_stages.py").write_text(PLUGIN)
    Path("mine/p.toml").write_text('[[stage]]\nname = "own_stages:Brightest"\nscale = 2')
    said = json.loads(command("run", "mine/p.toml", "photo.png", "--json").stdout)
    assert said["brightest"] == 2 * int(photo[:64, :64].max() // 2)


def test_plugins_are_listed_and_a_broken_one_disables_only_itself(command, installed_plugin):
    listing = command("stages")
    assert "brightest: Measure the greatest sample.\n  scale  1" in listing.stdout
    assert "truncate" in listing.stdout
    assert "'broken' cannot be loaded" in listing.stderr


@pytest.mark.parametrize("job", [("compress", "-k", 5), ("denoise", "-k", 5)])
def test_an_added_stage_joins_the_summary(command, installed_plugin, job):
    summary = command(*job, "photo.png", "--stage", "brightest", "--stage", "ssim").stdout
    assert "brightest" in summary
    assert "ssim" in summary


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[stage]]\nname = "patchs"', "did you mean 'patches'"),
        ('[[stage]]\nname = "patches"\nsise = 8', "'patches' has no option 'sise'; it takes size, overlap"),
        ('[[stage]]\nname = "patches"\noverlap = "no"', "'overlap' must be true or false"),
        ('[[stage]]\nname = "truncate"\nk = "20"', "'truncate': k must be a whole number"),
        ('[[stage]]\nname = "fit"', "'fit' is out of order"),
        ('[[stage]]\nname = "os:getcwd"', "not a stage"),
        ("[[stage]]\nsize = 8", "stage 1 of p.toml needs a name"),
        ('[[stages]]\nname = "fit"', "not 'stages'"),
        ("[[stage]]\nname = fit", "line 2"),
    ],
)
def test_mistakes_in_a_pipeline_file_are_named(command, text, message):
    Path("p.toml").write_text(text)
    assert message in command("run", "p.toml", "photo.png", status=2).stderr


def test_a_fault_in_a_stage_is_located_and_does_not_stop_the_batch(command):
    Path("own_stages.py").write_text(PLUGIN.replace("self.scale *", "1 // (run.data.channels - 3) *"))
    pca.write("grey.png", pca.read("photo.png").samples[..., 0])
    result = command("denoise", "photo.png", "grey.png", "-k", 3, "--stage", "own_stages:Brightest", status=1)
    assert "ZeroDivisionError" in result.stderr
    assert "own_stages.py, line 11" in result.stderr
    assert Path("grey.denoised.png").exists()
