"""Metadata as release 0.1.0 stored them in .pcaz files and Zarr attributes, in today's form."""

from typing import Any

from pcadenoise.io.carried import carry

OLD_KEYS = ("png_text",)


def upgraded(metadata: dict[str, Any]) -> dict[str, Any]:
    """That release had a key for each kind of thing that is now carried."""
    new = {key: value for key, value in metadata.items() if key not in OLD_KEYS}
    for name, body in metadata.get("png_text", []):
        carry(new, "png", name, [name, body])
    return new
