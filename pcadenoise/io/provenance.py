"""A line for each step that changed the samples, so that a result cannot pass for raw data.

The lines are `metadata["provenance"]`, oldest first. They are ASCII words and numbers that need no escaping anywhere.
"""

import functools
import re
from numbers import Real
from typing import Any

from pcadenoise.core.data import Data

LINE = re.compile(r"pcadenoise \d[\w.+]* [a-z]+[\w .,=+-]*", re.ASCII)
PLAIN = re.compile(r"[A-Za-z][\w-]*|\d[\d.]*[A-Za-z]*", re.ASCII)  # a word or a size, and so no path
MOST_LISTED = 8  # a level for each of a cube's bands would swamp the line


def with_provenance(data: Data, action: str, **settings: Any) -> Data:
    """The data with one more line, such as `pcadenoise 0.2.0 denoise preset=best sigma=4`.

    Settings that are None, False or empty are left out. Paths, arrays and other objects are recorded as `given`.
    """
    words = [f"{name}={text}" for name, value in settings.items() if (text := _as_word(value))]
    line = " ".join(["pcadenoise", _version(), action, *words])
    return data.replace(metadata=data.metadata | {"provenance": [*data.metadata.get("provenance", []), line]})


def as_text(metadata: dict[str, Any], before: str = "") -> str:
    """The lines, below any text that shares their place in a file."""
    return "\n".join(filter(None, [before, *metadata.get("provenance", [])]))


def take_from(text: str, metadata: dict[str, Any]) -> str:
    """Move the lines that `as_text` wrote into the metadata, and return the rest of the text."""
    lines = text.split("\n")
    if ours := list(filter(LINE.fullmatch, lines)):
        metadata["provenance"] = [*metadata.get("provenance", []), *ours]
    return "\n".join(line for line in lines if line not in ours)


def _as_word(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, Real):
        return f"{float(value):.10g}"
    if isinstance(value, list | tuple) and len(value) <= MOST_LISTED:
        return ",".join(map(_as_word, value))
    return value if isinstance(value, str) and PLAIN.fullmatch(value) else "given"


@functools.cache
def _version() -> str:
    from importlib.metadata import version

    return version("pcadenoise")
