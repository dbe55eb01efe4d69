"""WAV (plain, extensible and RF64), through libsndfile, with the chunks that it leaves out."""

import io
import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
import soundfile

from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import audio
from pcadenoise.io.failures import CUT_SHORT
from pcadenoise.io.slabs import slabs

HOLDS = (
    "sample_rate",
    "speakers",
    "audio_tags",
)
CONTAINERS = ("WAV", "WAVEX", "RF64")
COPIED = (b"bext", b"iXML", b"cue ", b"smpl", b"inst", b"acid", b"id3 ", b"ID3 ")
UNKNOWN = range(0x7FFF_0000, 0x8000_0001)  # the sizes that writers into a pipe give the data chunk
ELSEWHERE = 0xFFFF_FFFF  # likewise, or RF64's sign that the size is in the ds64 chunk
MAX_RIFF_BYTES = 2**32 - 2**24  # beyond it the file is RF64; the rest is room for chunks
SPEAKERS = 20  # where an extensible format chunk has its channel mask


def read(path: Path) -> Data:
    data = audio.read(path)
    with path.open("rb") as file:
        is_riff = file.read(4) == b"RIFF"
        long_size = 0
        for name, size in _chunks(file):
            if name == b"ds64":
                _, long_size = struct.unpack("<QQ", file.read(16))
            elif name == b"data" and size not in UNKNOWN:
                if (long_size if size == ELSEWHERE else size) > path.stat().st_size - file.tell():
                    raise PcaDenoiseError(CUT_SHORT)
            elif is_riff and name == b"fmt " and data.metadata["container"] == "WAVEX":
                data.metadata["speakers"] = file.read(size)[SPEAKERS : SPEAKERS + 4]
            elif is_riff and name in COPIED:
                data.metadata.setdefault("wav_chunks", {})[name.decode()] = file.read(size)
    return data


def write(path: Path, data: Data) -> None:
    container = data.metadata.get("container")
    if math.prod(data.shape) * data.dtype.itemsize > MAX_RIFF_BYTES:
        container = "RF64"
    audio.write(path, data, container if container in CONTAINERS else "WAV")
    if container != "RF64":
        with path.open("r+b") as file:
            _restore_chunks(file, data)


def objection(data: Data) -> str | None:
    return audio.objection(data, "WAV", max_channels=1024)  # libsndfile's limit


def alters(data: Data) -> bool:
    """Mu-law and A-law hold only 256 of the 16-bit values."""
    subtype = data.metadata.get("subtype")
    if subtype not in ("ULAW", "ALAW"):
        return False
    codes = io.BytesIO(bytes(range(256)))
    held, _ = soundfile.read(codes, dtype="int16", format="RAW", subtype=subtype, channels=1, samplerate=8000)
    return not all(np.isin(block, held).all() for block in slabs(data.samples))


def _chunks(file: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """Each chunk's name and size, with the file placed at its content."""
    file.seek(0)
    layout = ">4sI" if file.read(12).startswith(b"RIFX") else "<4sI"
    while len(heading := file.read(8)) == 8:
        name, size = struct.unpack(layout, heading)
        start = file.tell()
        yield name, size
        file.seek(start + size + size % 2)


def _restore_chunks(file: IO[bytes], data: Data) -> None:
    for name, size in _chunks(file):
        if name == b"fmt " and size > SPEAKERS and "speakers" in data.metadata:
            file.seek(SPEAKERS, io.SEEK_CUR)
            file.write(data.metadata["speakers"])
    file.seek(0, io.SEEK_END)
    for label, body in data.metadata.get("wav_chunks", {}).items():
        file.write(struct.pack("<4sI", label.encode(), len(body)) + body + bytes(len(body) % 2))
    length = file.tell() - 8
    file.seek(4)
    file.write(struct.pack("<I", length))
