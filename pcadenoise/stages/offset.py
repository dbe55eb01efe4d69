"""Integers so far from zero that float64 cannot tell neighbours apart, such as times in nanoseconds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.pipeline import Pipeline, Run, Stage


@dataclass(frozen=True)
class AboutZero(Stage):
    """Run `stages`, which give a result. Such integers are moved to lie about zero for them, and back afterwards."""

    stages: Sequence[Stage]

    def __call__(self, run: Run) -> Run:
        data = run.data
        if data.dtype not in (np.int64, np.uint64) or data.no_data is not None or data.summary.fits_float:
            return Pipeline(self.stages)(run)
        origin = np.array([min(int(middle), np.iinfo(data.dtype).max) for middle in data.summary.middle], data.dtype)
        moved = data.map(lambda block: (block - origin).view(np.int64), dtype=np.int64)
        done = Pipeline(self.stages)(run.replace(data=moved))
        return done.replace(data=data, result=done.result.map(partial(_moved_back, origin), dtype=data.dtype))


def _moved_back(origin: Array, block: Array) -> Array:
    limits, own = np.iinfo(origin.dtype), np.iinfo(block.dtype)
    low, high = (np.clip(end - origin.astype(object), own.min, own.max) for end in (limits.min, limits.max))
    return block.clip(low.astype(block.dtype), high.astype(block.dtype)).view(origin.dtype) + origin
