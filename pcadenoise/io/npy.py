"""NumPy's .npy. It is bare, with no axes or metadata, and pickled objects are never loaded."""

from pathlib import Path

from numpy.lib import format as npy_format

from pcadenoise.core.data import Data, name_axes
from pcadenoise.io.carried import leave_out
from pcadenoise.io.raw import RawArray
from pcadenoise.io.slabs import in_tiles


def read(path: Path) -> Data:
    with path.open("rb") as file:
        version = npy_format.read_magic(file)
        read_header = npy_format.read_array_header_1_0 if version == (1, 0) else npy_format.read_array_header_2_0
        shape, is_fortran, dtype = read_header(file)
        order = tuple(reversed(range(len(shape)))) if is_fortran else None
        samples = RawArray(path, file.tell(), shape, dtype, order=order)
    # The record refuses objects, before their size is taken at its word.
    data = Data(samples, name_axes(shape), {"bare": True})
    if path.stat().st_size > samples.checked().offset + samples.nbytes:
        leave_out("bytes after the first array")
    return data


def write(path: Path, data: Data) -> None:
    shape = tuple(map(int, data.shape))
    header = {"descr": npy_format.dtype_to_descr(data.dtype), "fortran_order": False, "shape": shape}
    with path.open("wb") as file:
        npy_format.write_array_header_1_0(file, header)
    in_tiles(data).store(RawArray(path, path.stat().st_size, shape, data.dtype).reserved())


def objection(data: Data) -> str | None:
    return None
