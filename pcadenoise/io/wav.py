"""WAV (plain, extensible and RF64). libsndfile codes the samples, and the chunks around them are kept here."""

import io
import struct
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from pcadenoise.core.arrays import Array
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import audio, provenance, riff
from pcadenoise.io.carried import carried, carry, leave_out
from pcadenoise.io.failures import CUT_SHORT, encoding
from pcadenoise.io.slabs import slabs

HOLDS = ("sample_rate", "speakers", "audio_tags")
REWRITTEN = ("ds64", "fact", "JUNK", "junk", "PAD ", "FLLR", "PEAK")  # sizes, padding, and a peak that readers can find
STALE = ("levl", "MD5 ")  # an envelope and a checksum of the old samples
INFO = {
    "INAM": "title", "IART": "artist", "IPRD": "album", "ICMT": "comment", "ICOP": "copyright", "ICRD": "date",
    "IGNR": "genre", "ITRK": "tracknumber", "ISFT": "software",
}  # fmt: skip
UNKNOWN = range(0x7FFF_0000, 0x8000_0001)  # the sizes that writers into a pipe give the data chunk
MAX_RIFF_BYTES = 2**32 - 1
PCM, EXTENSIBLE = b"\1\0", b"\xfe\xff"  # how a format chunk starts
FRAME_BYTES, BITS = slice(12, 14), slice(14, 16)  # its fields
VALID_BITS, SPEAKERS, FAMILY = slice(18, 20), slice(20, 24), slice(28, 40)  # and those of an extensible one
USUAL_FAMILY = bytes.fromhex("00001000800000aa00389b71")  # the end of the GUID; ambisonics have another


def read(path: Path) -> Data:
    data, length = audio.read(path), path.stat().st_size
    with path.open("rb") as file:
        is_big_endian = file.read(4) == b"RIFX"
        for name, size in riff.chunks(file, order=">" if is_big_endian else "<"):
            is_whole = size <= length - file.tell()
            if name == "data":
                if not is_whole and size != riff.ELSEWHERE and size not in UNKNOWN:
                    raise PcaDenoiseError(CUT_SHORT)
            elif name in REWRITTEN or (name == "fmt " and is_big_endian):
                continue
            elif name in STALE or is_big_endian or not is_whole:
                leave_out(f"WAV {name.strip()}")
            else:
                _take_chunk(name, file.read(size), data.metadata)
        if file.read(2**16).strip(b"\0"):
            leave_out("bytes after the last chunk")
    return data


def write(path: Path, data: Data) -> None:
    subtype, frames = audio.stored_subtype(data, "WAV"), data.shape[0]
    layout = _format_chunk(data, subtype)
    size = frames * int.from_bytes(layout[FRAME_BYTES], "little")
    count = b"" if layout.startswith(PCM) else riff.chunk("fact", struct.pack("<I", min(frames, riff.ELSEWHERE)))
    chunks = riff.chunk("fmt ", layout) + count
    after = bytes(size % 2) + _other_chunks(data.metadata)  # before the samples, an odd one derails libsndfile's RF64
    total = 4 + len(chunks) + 8 + size + len(after)
    with path.open("wb") as file:
        if total > MAX_RIFF_BYTES or data.metadata.get("container") == "RF64":
            sizes = riff.chunk("ds64", struct.pack("<3QI", total + 36, size, frames, 0))
            file.write(struct.pack("<4sI4s", b"RF64", riff.ELSEWHERE, b"WAVE") + sizes + chunks)
            file.write(struct.pack("<4sI", b"data", riff.ELSEWHERE))
        else:
            file.write(struct.pack("<4sI4s", b"RIFF", total, b"WAVE") + chunks + struct.pack("<4sI", b"data", size))
        for block in audio.buffers(data):
            file.write(_encoded(block, data, subtype, "RAW"))
        file.write(after)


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


def _take_chunk(name: str, body: bytes, metadata: dict[str, Any]) -> None:
    if name == "fmt ":
        _take_format(body, metadata)
    elif name == "LIST" and body.startswith(b"INFO"):
        entries = io.BytesIO(body)
        for code, size in riff.chunks(entries, start=4):
            text = entries.read(size)
            if code == "ISFT":
                text = provenance.take_from(text.rstrip(b"\0").decode("latin-1"), metadata).encode("latin-1")
            if text and not audio.take_tag(INFO.get(code), text.rstrip(b"\0"), metadata):
                carry(metadata, "wav", f"INFO {code}", ["INFO", code, text])
    else:
        carry(metadata, "wav", (body[:4].decode("latin-1") if name == "LIST" else name).strip(), [name, body])


def _take_format(body: bytes, metadata: dict[str, Any]) -> None:
    """What libsndfile does not tell: the speakers, bits that do not fill their bytes, and ambisonics."""
    unusual: dict[str, Any] = {}
    if body.startswith(EXTENSIBLE):
        metadata["speakers"] = body[SPEAKERS]
        unusual |= {"valid_bits": body[VALID_BITS]} if body[VALID_BITS] not in (body[BITS], bytes(2)) else {}
        unusual |= {"family": body[FAMILY]} if body[FAMILY] != USUAL_FAMILY else {}
    elif body.startswith(PCM) and body[BITS][0] % 8:
        unusual["valid_bits"] = body[BITS]
    if unusual:
        metadata["wav"] = unusual


def _format_chunk(data: Data, subtype: str) -> bytes:
    """libsndfile's for an empty recording of this kind, with what it does not know put back."""
    metadata, unusual = data.metadata, data.metadata.get("wav", {})
    is_extensible = "speakers" in metadata or metadata.get("container") == "WAVEX"
    nothing = np.empty((0, audio.channels(data)), np.int16)
    empty = io.BytesIO(_encoded(nothing, data, subtype, "WAVEX" if is_extensible else "WAV"))
    layout = next(bytearray(empty.read(size)) for name, size in riff.chunks(empty) if name == "fmt ")
    if "valid_bits" in unusual and subtype == metadata.get("subtype"):
        layout[VALID_BITS if is_extensible else BITS] = unusual["valid_bits"]
    if is_extensible:
        layout[SPEAKERS] = metadata.get("speakers", layout[SPEAKERS])
        layout[FAMILY] = unusual.get("family", USUAL_FAMILY)
    return bytes(layout)


def _other_chunks(metadata: dict[str, Any]) -> bytes:
    kept, tags = [content for _, content in carried(metadata, "wav")], dict(metadata.get("audio_tags", {}))
    tags["software"] = provenance.as_text(metadata, tags.get("software", ""))
    leave_out(*(f"audio tag {name}" for name in tags if name not in INFO.values()))
    entries = [(code, tags[name].encode() + b"\0") for code, name in INFO.items() if tags.get(name)]
    entries += [(content[1], content[2]) for content in kept if len(content) == 3]
    info = riff.chunk("LIST", b"INFO" + b"".join(riff.chunk(*entry) for entry in entries)) if entries else b""
    return b"".join(riff.chunk(*content) for content in kept if len(content) == 2) + info


def _encoded(block: Array, data: Data, subtype: str, container: str) -> bytes:
    encoded, order = io.BytesIO(), "LITTLE" if container == "RAW" else "FILE"
    with encoding():
        soundfile.write(encoded, block, int(data.metadata["sample_rate"]), subtype, order, container)
    return encoded.getvalue()
