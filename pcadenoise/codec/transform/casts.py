"""Casts for kernels, typed as the plain numbers that kernels' signatures name.

Without them numba widens float32 to float64, and compiles a function again for each literal that it is called with.
"""

from collections.abc import Callable
from typing import cast

import numpy as np

int64 = cast(Callable[[float], int], np.int64)
uint64 = cast(Callable[[float], int], np.uint64)
float32 = cast(Callable[[float], float], np.float32)
