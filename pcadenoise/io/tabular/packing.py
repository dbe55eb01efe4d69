"""Columns that pass through, as bytes that deflate well.

Deflated as text, a signal's times would outweigh its compressed samples. Each digit of a clock
changes in a short cycle, so the steps of each digit in turn deflate to almost nothing.
"""

from typing import Any

import numpy as np

from pcadenoise.io.tabular.numbers import END

LONGEST_TIME = 40  # characters


def pack(column: str) -> dict[str, Any]:
    """A column, its cells joined by `END`, as metadata."""
    cells = column.split(END) if column[:1].isdigit() and column.isascii() else []
    width = max(map(len, cells), default=0)
    if not 0 < width <= LONGEST_TIME:
        return {"text": column.encode()}
    aligned = "".join([cell.rjust(width, END) for cell in cells]).encode()
    digits = np.frombuffer(aligned, np.uint8).reshape(-1, width).T
    return {"width": width, "steps": np.diff(digits, prepend=np.uint8(0)).tobytes()}


def unpack(packed: dict[str, Any]) -> list[str]:
    """The cells of a packed column."""
    if "text" in packed:
        return packed["text"].decode().split(END)
    width = packed["width"]
    steps = np.frombuffer(packed["steps"], np.uint8).reshape(width, -1)
    aligned = steps.cumsum(axis=1, dtype=np.uint8).T.tobytes().decode("ascii")
    return [aligned[start : start + width].lstrip(END) for start in range(0, len(aligned), width)]
