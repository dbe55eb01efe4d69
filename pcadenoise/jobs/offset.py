"""Integers so far from zero that float64 cannot tell neighbours apart, such as times in nanoseconds."""

from functools import partial

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.pipeline import Pipeline, Run


def about_zero(pipeline: Pipeline, run: Run) -> Run:
    """Run a pipeline that gives a result. Such integers are moved to lie about zero for it, and back afterwards."""
    data = run.data
    if data.dtype not in (np.int64, np.uint64) or data.no_data is not None or data.summary.fits_float:
        return pipeline(run)
    origin = np.array([min(int(middle), np.iinfo(data.dtype).max) for middle in data.summary.middle], data.dtype)
    done = pipeline(run.replace(data=data.map(lambda block: (block - origin).view(np.int64), dtype=np.int64)))
    dtype = done.result.dtype if done.result.dtype.kind == "f" else data.dtype
    result = done.result.map(partial(_moved_back, origin), dtype=dtype)
    return run.replace(result=result, noise=done.noise, measures=done.measures)


def _moved_back(origin: Array, block: Array) -> Array:
    if block.dtype.kind == "f":
        return (block + origin).astype(block.dtype)
    limits, own = np.iinfo(origin.dtype), np.iinfo(block.dtype)
    low, high = (np.clip(end - origin.astype(object), own.min, own.max) for end in (limits.min, limits.max))
    return block.clip(low.astype(block.dtype), high.astype(block.dtype)).view(origin.dtype) + origin
