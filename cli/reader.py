"""Opening the inputs of a command, and saying how they were read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pcadenoise as pca

if TYPE_CHECKING:
    from pcadenoise.core.data import ChannelAxis, Data


@dataclass(frozen=True)
class Reader:
    channel_axis: "ChannelAxis" = "auto"
    exclude: Sequence[str] = ()
    columns: Sequence[str] = ()
    encoding: str | None = None
    header: bool | None = None
    decimal: str | None = None
    separator: str | None = None

    def __call__(self, path: Path, *, strip: bool = False) -> "Data":
        """The file's data, left on disk where its format allows."""
        from pcadenoise.io import strip_personal

        data = pca.read(
            path,
            lazy=True,
            **vars(self),
        )
        if self.channel_axis == "auto" and data.metadata.get("bare") and data.axes == "ZYX":
            raise pca.OptionError(
                f"an array of {'×'.join(map(str, data.shape))} could be a spectral cube or a volume; "
                "give --channel-axis: the axis of the bands (such as -1), or none for a volume"
            )
        return strip_personal(data) if strip else data


def how_read(data: "Data") -> str:
    from pcadenoise.core.layout import describe

    untouched = data.metadata.get("passed_through")
    passed = [f"passed through: {', '.join(untouched)}"] if untouched else []
    return "; ".join([describe(data), *passed, *(note.rstrip(".") for note in data.metadata.get("notes", []))])
