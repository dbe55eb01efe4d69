import sys

import numpy as np
import pytest
from PIL import Image

OWN_STAGES = '''
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pcadenoise as pca


@dataclass(frozen=True)
class Damp(pca.Stage):
    factor: float = 0.5

    def __call__(self, run):
        return run.replace(scores=run.scores.map(lambda block: block * self.factor))


@dataclass(frozen=True)
class Brightness(pca.Stage):
    def __call__(self, run):
        return run.measured(**{"=bright<b>$_$": np.asarray(run.result).mean()})


@dataclass(frozen=True)
class Nothing(pca.Stage):
    """Leaves the data as they are, unless a file named stop asks for Ctrl-C."""

    def __call__(self, run):
        if Path("stop").exists():
            raise KeyboardInterrupt
        return run.replace(result=run.data)


def halve(noisy, share=0.5):
    """Draws each sample towards the mean."""
    return noisy.mean() + share * (noisy - noisy.mean())
'''


@pytest.fixture(scope="session")
def clean(photo):
    return photo[60:156, 170:274]


@pytest.fixture(scope="session")
def noisy(clean):
    return (clean + np.random.default_rng(0).normal(0, 15, clean.shape)).round().clip(0, 255).astype(np.uint8)


@pytest.fixture
def folder(tmp_path, monkeypatch, clean, noisy):
    """The working folder, with clean.png, noisy.png and the module own_stages."""
    Image.fromarray(clean).save(tmp_path / "clean.png")
    Image.fromarray(noisy).save(tmp_path / "noisy.png")
    (tmp_path / "own_stages.py").write_text(OWN_STAGES)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("own_stages", None)
