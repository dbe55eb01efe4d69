"""Metadata as release 0.1.0 stored them in .pcaz files and Zarr attributes, in today's form."""

import copy
from typing import Any

from pcadenoise.io.carried import carry

NOW_CARRIED = ("png_text", "tiff_text", "tiff_map", "wav_chunks")


def upgraded(metadata: dict[str, Any]) -> dict[str, Any]:
    """That release had a key for each kind of thing that is now carried, and noted an upright TIFF's orientation."""
    new = {key: value for key, value in metadata.items() if key not in NOW_CARRIED}
    if "carried" in new:
        new["carried"] = copy.deepcopy(new["carried"])
    for name, body in metadata.get("png_text", []):
        carry(new, "png", name, [name, body])
    for tag in metadata.get("tiff_text", []) + metadata.get("tiff_map", []):
        carry(new, "tiff", f"tag {tag[0]}", tag)
    for name, body in metadata.get("wav_chunks", {}).items():
        carry(new, "wav", name.strip(), [name, body])
    if new.get("orientation") == 1:
        del new["orientation"]
    return new
