"""FLAC. libsndfile codes the samples, and the metadata blocks before them are kept here."""

import io
import re
import shutil
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import soundfile

from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import audio, provenance
from pcadenoise.io.carried import carried, carry, leave_out
from pcadenoise.io.failures import CUT_SHORT, encoding

HOLDS = ("sample_rate", "speakers", "audio_tags")
STREAM_INFO, PADDING, SEEK_TABLE, COMMENTS = 0, 1, 3, 4  # kinds of block
BLOCK_NAMES = {2: "application block", 5: "cue sheet", 6: "picture"}
LAST = 0x80  # a flag beside the kind
MAX_BLOCK_BYTES = 2**24 - 1
TAGS = ("title", "artist", "album", "comment", "copyright", "date", "genre", "tracknumber", "software", "license")
SPEAKERS, PROVENANCE = "waveformatextensible_channel_mask", "provenance"


def read(path: Path) -> Data:
    data = audio.read(path)
    with path.open("rb") as file:
        for kind, body in _blocks(file):
            if kind == COMMENTS:
                for comment in _comments(body):
                    _take_comment(comment, data.metadata)
            elif kind not in (STREAM_INFO, PADDING, SEEK_TABLE):
                carry(data.metadata, "flac", BLOCK_NAMES.get(kind, f"block {kind}"), [kind, body])
    return data


def write(path: Path, data: Data) -> None:
    rate, subtype = int(data.metadata["sample_rate"]), audio.stored_subtype(data, "FLAC")
    with encoding(), soundfile.SoundFile(path, "w", rate, audio.channels(data), subtype, format="FLAC") as file:
        for block in audio.buffers(data):
            file.write(block)
    # The last frame is written on closing, where libsndfile reports no failure.
    try:
        audio.read(path).samples[(slice(-1, None),)]
    except (PcaDenoiseError, RuntimeError) as error:
        raise OSError("its end could not be written; is the disk full?") from error
    kept = [content for _, content in carried(data.metadata, "flac")]
    comments = _own_comments(data.metadata) + [body for kind, body in kept if kind == COMMENTS]
    if comments or kept:
        _insert(path, comments, [(kind, body) for kind, body in kept if kind != COMMENTS])


def objection(data: Data) -> str | None:
    return audio.objection(data, "FLAC", max_channels=8)


def _blocks(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each metadata block's kind and content. They leave the file placed at the first frame."""
    if (head := file.read(10)).startswith(b"ID3"):  # some taggers put one in front; its size has 7 bits to a byte
        leave_out("ID3 tags")
        file.seek(sum(byte << 7 * place for place, byte in enumerate(head[:5:-1])) + 10 + 4)
    else:
        file.seek(4)
    flags = 0
    while not flags & LAST:
        flags, size = struct.unpack("B3s", file.read(4))
        if len(body := file.read(int.from_bytes(size))) < int.from_bytes(size):
            raise PcaDenoiseError(CUT_SHORT)
        yield flags & ~LAST, body


def _comments(block: bytes) -> list[bytes]:
    content = io.BytesIO(block)
    _counted(content)  # the encoder's name
    (count,) = struct.unpack("<I", content.read(4))
    return [_counted(content) for _ in range(count)]


def _counted(content: IO[bytes]) -> bytes:
    return content.read(*struct.unpack("<I", content.read(4)))


def _take_comment(comment: bytes, metadata: dict[str, Any]) -> None:
    key, _, text = comment.partition(b"=")
    name = key.decode("ascii", "replace").lower()
    if name == SPEAKERS and re.fullmatch(rb"0[xX][0-9a-fA-F]{1,8}", text):
        metadata["speakers"] = struct.pack("<I", int(text, 16))
    elif name == PROVENANCE and provenance.LINE.fullmatch(text.decode("latin-1")):
        provenance.take_from(text.decode(), metadata)
    elif not audio.take_tag(name if name in TAGS else None, text, metadata):
        carry(metadata, "flac", f"tag {name.upper()[:40]}", [COMMENTS, comment])


def _own_comments(metadata: dict[str, Any]) -> list[bytes]:
    tags = [*metadata.get("audio_tags", {}).items(), *((PROVENANCE, line) for line in metadata.get("provenance", []))]
    if "speakers" in metadata:
        tags.append((SPEAKERS, f"0x{int.from_bytes(metadata['speakers'], 'little'):04X}"))
    return [f"{name.upper()}={text}".encode() for name, text in tags if text]


def _insert(path: Path, comments: list[bytes], others: list[tuple[int, bytes]]) -> None:
    """Write the file again with these before its frames."""
    bare = path.replace(path.with_name(f"{path.name}.bare"))
    with bare.open("rb") as source, path.open("wb") as file:
        written = dict(_blocks(source))
        encoder, *texts = (
            struct.pack("<I", len(text)) + text for text in [_counted(io.BytesIO(written[COMMENTS])), *comments]
        )
        blocks = [
            (STREAM_INFO, written[STREAM_INFO]),
            (COMMENTS, encoder + struct.pack("<I", len(texts)) + b"".join(texts)),
        ]
        file.write(b"fLaC")
        for place, (kind, body) in enumerate(blocks := blocks + others, 1):
            if len(body) > MAX_BLOCK_BYTES:
                raise OSError("its tags are over FLAC's limit of 16 MiB; leave them out with --strip")
            file.write(bytes([kind | LAST * (place == len(blocks))]) + len(body).to_bytes(3) + body)
        shutil.copyfileobj(source, file)
    bare.unlink()
