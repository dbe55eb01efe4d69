"""Axis letters from the names that Zarr, HDF5 and xarray give to dimensions."""

from collections.abc import Sequence

from pcadenoise.core.data import SPACE_LETTERS

NAMES = {
    "X": ("x", "lon", "longitude", "easting", "column", "columns", "col", "cols", "width"),
    "Y": ("y", "lat", "latitude", "northing", "row", "rows"),
    "Z": ("z", "depth", "level", "lev", "plane", "slice"),
    "T": ("t", "time", "frame", "frames"),
    "C": ("c", "channel", "channels", "band", "bands", "wavelength", "wavenumber", "energy", "sensor"),
    "S": ("s", "rgb", "rgba", "colour", "color"),
}
LETTERS = {name: letter for letter, names in NAMES.items() for name in names}
POSITION = "R"


def axes_from_names(names: Sequence[object]) -> str | None:
    """A letter for each dimension, or None if the names do not settle what they are.

    Beside rows and columns, a dimension of an unknown name is a position; beside time alone, it is the channels.
    """
    letters = [LETTERS.get(str(name).lower(), POSITION) for name in names]
    known = [letter for letter in letters if letter != POSITION]
    if len(set(known)) < len(known) or not set(known) & set(SPACE_LETTERS):
        return None
    if known == letters or {"X", "Y"} <= set(known):
        return "".join(letters)
    return "".join(letters).replace(POSITION, "C") if known == ["T"] and len(letters) == 2 else None
