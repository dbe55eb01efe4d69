"""Metadata as bytes: JSON, followed by the byte strings that it refers to."""

import json
from typing import Any

import numpy as np

from pcadenoise.codec.wire import Reader, numbers, packed, require, string
from pcadenoise.core.errors import PcaDenoiseError

MOST_BYTES = 2**30
BYTES_KEY = "\0"  # {"\0": n} stands for the next n bytes after the JSON


def encode_metadata(metadata: dict[str, Any]) -> bytes:
    strings: list[bytes] = []

    def stand_in(value: Any) -> Any:
        if isinstance(value, np.generic | np.ndarray):
            return value.tolist()
        if not isinstance(value, bytes | bytearray):
            raise TypeError(f"it holds a {type(value).__name__}")
        strings.append(bytes(value))
        return {BYTES_KEY: len(value)}

    if not metadata:
        return numbers(0)
    try:
        content = string(json.dumps(metadata, default=stand_in, separators=(",", ":")).encode()) + b"".join(strings)
    except (TypeError, ValueError, RecursionError) as error:
        raise PcaDenoiseError(f"metadata must be JSON values and bytes to be stored: {error}") from None
    if len(content) > MOST_BYTES:
        raise PcaDenoiseError(f"metadata of {len(content):,} bytes are over the limit of {MOST_BYTES:,}; remove some")
    return numbers(len(content)) + packed(content)


def read_metadata(reader: Reader) -> dict[str, Any]:
    length = reader.number(MOST_BYTES)
    if not length:
        return {}
    content = Reader(reader.packed(length))

    def restore(entries: dict[str, Any]) -> Any:
        count = entries.get(BYTES_KEY)
        return content.take(count) if len(entries) == 1 and isinstance(count, int) and count >= 0 else entries

    try:
        metadata = json.loads(content.string(), object_hook=restore)
    except (ValueError, RecursionError):
        metadata = None
    require(isinstance(metadata, dict), "the metadata are not JSON")
    return metadata
