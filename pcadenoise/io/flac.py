"""FLAC, through libsndfile."""

from pathlib import Path

from pcadenoise.core.data import Data
from pcadenoise.io import audio

read = audio.read


def write(path: Path, data: Data) -> None:
    audio.write(path, data, "FLAC")


def objection(data: Data) -> str | None:
    return audio.objection(data, "FLAC", max_channels=8)
