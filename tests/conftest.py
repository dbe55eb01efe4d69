from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from pcadenoise_cli.main import pcadenoise
from PIL import Image

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def photo():
    """A read-only 8-bit colour photograph, 512×512."""
    return np.asarray(Image.open(ROOT / "images" / "photo.png"))


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs the command line in an empty folder, and insists on an exit status."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(pcadenoise, [*map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke
