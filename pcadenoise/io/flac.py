"""FLAC, through libsndfile."""

from pathlib import Path

from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import audio

HOLDS = (
    "sample_rate",
    "audio_tags",
)
read = audio.read


def write(path: Path, data: Data) -> None:
    audio.write(path, data, "FLAC")
    # The last frame is written on closing, where libsndfile reports no failure.
    try:
        audio.read(path).samples[(-1,)]
    except (PcaDenoiseError, RuntimeError) as error:
        raise OSError("its end could not be written; is the disk full?") from error


def objection(data: Data) -> str | None:
    return audio.objection(data, "FLAC", max_channels=8)
