import numpy as np
import pytest

from pcadenoise import io


@pytest.fixture
def noise():
    """Make seeded samples that span a dtype's range."""
    generator = np.random.default_rng(0)

    def make(shape, dtype="uint8"):
        dtype = np.dtype(dtype)
        if dtype.kind in "fb":
            values = generator.standard_normal(shape)
            return values > 0 if dtype.kind == "b" else values.astype(dtype)
        native = dtype.newbyteorder("=")
        return generator.integers(np.iinfo(native).min, np.iinfo(native).max, shape, native, True).astype(dtype)

    return make


@pytest.fixture
def rewrite(tmp_path):
    """Read a file and write it again, by default in the same format; gives the new path."""

    def again(source, extension=None):
        target = tmp_path / f"again{extension or io.split_name(source)[1]}"
        io.write(target, io.read(source, lazy=True), force=True)
        return target

    return again


@pytest.fixture
def left_out(rewrite):
    """The names of what `rewrite` leaves out."""

    def names(source, extension=None):
        with io.collecting_omissions() as omissions:
            rewrite(source, extension)
        return list(dict.fromkeys(name for name, _ in omissions))

    return names
