"""What WAV and FLAC share: libsndfile, read and written a stretch at a time."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile

from pcadenoise.core.arrays import Array, Samples
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.spool import allocate
from pcadenoise.io.failures import CUT_SHORT, reading
from pcadenoise.io.slabs import slabs


class Encoding(NamedTuple):
    """libsndfile aligns integers to the top of its buffer; we work in the stored values."""

    dtype: str
    buffer: str
    shift: int = 0
    zero: int = 0

    def from_buffer(self, block: Array) -> Array:
        return ((block >> self.shift) + self.zero).astype(self.dtype) if self.shift else block

    def to_buffer(self, block: Array) -> Array:
        block = block.astype(self.buffer)
        if not self.shift:
            return block
        limits = np.iinfo(self.buffer)  # 24 bits live in an int32, so overshoot must be clipped
        clipped = (block - self.zero).clip(limits.min >> self.shift, limits.max >> self.shift)
        return np.asarray(clipped << self.shift)


# The first of each dtype serves data that come from another format.
ENCODINGS = {
    "PCM_U8": Encoding("uint8", "int16", shift=8, zero=128),
    "PCM_S8": Encoding("int8", "int16", shift=8),
    "PCM_16": Encoding("int16", "int16"),
    "PCM_32": Encoding("int32", "int32"),
    "PCM_24": Encoding("int32", "int32", shift=8),
    "FLOAT": Encoding("float32", "float32"),
    "DOUBLE": Encoding("float64", "float64"),
    "ULAW": Encoding("int16", "int16"),
    "ALAW": Encoding("int16", "int16"),
}
# WAV's 8 bits are unsigned and FLAC's signed: the same sound around another zero.
OTHER_SIGN = {"PCM_U8": "PCM_S8", "PCM_S8": "PCM_U8"}
UNKNOWN_LENGTH = 2**63 - 1  # what libsndfile reports for a FLAC that was written into a pipe
STRETCH = 2**16  # frames


@dataclass(frozen=True)
class Recording:
    """Lazy samples; each region opens the file anew, so threads share nothing."""

    path: Path
    shape: tuple[int, ...]
    encoding: Encoding

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.encoding.dtype)

    def __getitem__(self, region: tuple[slice, ...]) -> Array:
        time, *channels = region
        start, stop, _ = time.indices(self.shape[0])
        with reading(self.path):
            block, _ = soundfile.read(self.path, start=start, stop=stop, dtype=self.encoding.buffer)
            if len(block) < stop - start:
                raise PcaDenoiseError(CUT_SHORT)
        return np.asarray(self.encoding.from_buffer(block)[:, *channels])


class Unseekable(soundfile.SoundFile):  # type: ignore[misc]
    """soundfile seeks after each read, which fails at the end of a file of unknown length."""

    def seekable(self) -> bool:
        return False


def read(path: Path) -> Data:
    with soundfile.SoundFile(path) as file:
        subtype = file.subtype if file.subtype in ENCODINGS else "PCM_16"
        metadata = {"sample_rate": file.samplerate, "subtype": subtype, "container": file.format}
        shape = (file.frames,) if file.channels == 1 else (file.frames, file.channels)
        if subtype != file.subtype:  # ADPCM and its like cannot be read from the middle
            samples: Any = file.read(file.frames, dtype="int16")
        elif file.frames == UNKNOWN_LENGTH:
            samples = _read_to_the_end(path, shape[1:], ENCODINGS[subtype])
        else:
            samples = Recording(path, shape, ENCODINGS[subtype])
    return Data(samples, "TC"[: len(shape)], metadata)


def take_tag(name: str | None, text: bytes, metadata: dict[str, Any]) -> bool:
    """Put a tag among those that move between WAV and FLAC, if it has a name, is its first, and is UTF-8."""
    if name and name not in metadata.get("audio_tags", {}):
        with suppress(UnicodeDecodeError):
            metadata["audio_tags"] = metadata.get("audio_tags", {}) | {name: text.decode()}
            return True
    return False


def buffers(data: Data) -> Iterator[Array]:
    """The samples as libsndfile takes them."""
    return map(ENCODINGS[_subtype(data)].to_buffer, slabs(data.samples))


def stored_subtype(data: Data, container: str) -> str:
    """The encoding nearest to the data's that the container has, or ""."""
    subtype = _subtype(data)
    nearest = OTHER_SIGN.get(subtype, "PCM_16" if subtype in ("ULAW", "ALAW") else subtype)
    available = soundfile.available_subtypes(container)
    return next((name for name in (subtype, nearest) if name in available), "")


def objection(data: Data, container: str, max_channels: int) -> str | None:
    if len(data.axes) > 2 or data.axes[1:] not in ("", "C", "S"):
        return "data other than a signal with time as its first axis"
    if "sample_rate" not in data.metadata:
        return 'a signal whose metadata lack a "sample_rate"'
    if not stored_subtype(data, container):
        return f"{data.dtype.name} samples"
    if channels(data) > max_channels:
        return f"over {max_channels} channels"
    return None


def channels(data: Data) -> int:
    return int(data.shape[1]) if len(data.axes) == 2 else 1


def _subtype(data: Data) -> str:
    """The source's encoding if it fits the dtype, else the dtype's own, else ""."""
    fitting = [name for name, each in ENCODINGS.items() if each.dtype == data.dtype.name]
    source = data.metadata.get("subtype")
    return str(source) if source in fitting else next(iter(fitting), "")


def _read_to_the_end(path: Path, frame: tuple[int, ...], encoding: Encoding) -> Samples:
    """One pass to count the frames, and one to keep them."""

    def stretches() -> Iterator[Array]:
        with Unseekable(path) as file:
            while len(block := file.read(STRETCH, dtype=encoding.buffer)):
                yield block

    samples = allocate((sum(map(len, stretches())), *frame), np.dtype(encoding.dtype))
    for index, block in enumerate(stretches()):
        samples[(slice(index * STRETCH, index * STRETCH + len(block)),)] = encoding.from_buffer(block)
    return samples
