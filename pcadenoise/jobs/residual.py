"""What a run took out of its input."""

from functools import partial

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.data import Data
from pcadenoise.core.samples import cast
from pcadenoise.pipeline import Run


def residual(run: Run, *, centred: bool = False) -> Data:
    """The input minus the result, with the input's axes and metadata.

    An unsigned type holds no negative values, so it becomes float32 or, if `centred`, has mid-range stand for zero.
    """
    dtype, zero = run.result.dtype, 0
    if dtype.kind == "u" and centred:
        zero = np.iinfo(dtype).max // 2 + 1
    elif dtype.kind in "ub" and not centred:
        dtype = np.dtype(np.float32)
    return run.record(run.reference.map(partial(_difference, zero, dtype), run.result, dtype=dtype))


def _difference(zero: int, dtype: np.dtype[np.generic], before: Array, after: Array) -> Array:
    with np.errstate(invalid="ignore"):  # a gap minus itself stays a gap
        return cast(np.subtract(before, after, dtype=float) + zero, dtype)
