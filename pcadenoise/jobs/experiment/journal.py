"""Finished trials, kept on disk so that an interrupted experiment can resume."""

import hashlib
import inspect
import json
import platform
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from pcadenoise import io
from pcadenoise.core.arrays import Array
from pcadenoise.core.threads import thread_count
from pcadenoise.core.tiles import Tiled
from pcadenoise.pipeline import Stage

LIBRARIES = ("pcadenoise", "numpy", "scipy", "numba", "scikit-image", "PyWavelets")
SUFFIX = ".trial.npz"


@dataclass(frozen=True)
class Journal:
    """A file for each trial, named by a hash of all that decides it, so that a changed trial is run anew."""

    folder: Path

    def find(self, key: str) -> tuple[dict[str, Any], Array] | None:
        try:
            with np.load(self.folder / f"{key}{SUFFIX}") as saved:
                return json.loads(str(saved["measures"])), saved["crop"]
        except (OSError, ValueError, KeyError, EOFError, BadZipFile):
            return None

    def keep(self, key: str, measures: dict[str, Any], crop: Array) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with io.whole_or_nothing(self.folder / f"{key}{SUFFIX}") as temporary:
            np.savez(temporary, measures=json.dumps(measures), crop=crop)


def trial_key(*facts: object, stages: Sequence[Stage]) -> str:
    """A hash of the facts, and of the stages' options and source files."""
    sources = [_source_of(stage) for stage in stages]
    return hashlib.sha256(repr((facts, stages, sources)).encode(errors="replace")).hexdigest()


def checksum(samples: Tiled) -> str:
    """The SHA-256 of the samples' shape, type and values."""
    digest = hashlib.sha256(repr((samples.batch, samples.space, samples.channels, samples.dtype.name)).encode())
    digest.update(np.asarray(samples).data)
    return digest.hexdigest()


def versions() -> dict[str, str]:
    """What the figures depend on, beside the settings and the inputs."""
    machine = f"{platform.system()} {platform.machine()}, {thread_count()} thread(s)"
    return {**{name: version(name) for name in LIBRARIES}, "Python": platform.python_version(), "machine": machine}


def _source_of(stage: Stage) -> str:
    try:
        return inspect.getsource(sys.modules[type(stage).__module__])
    except (OSError, TypeError):  # it was typed at a prompt
        return ""
