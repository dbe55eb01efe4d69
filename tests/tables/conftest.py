import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def frame():
    """Twenty named rows of four correlated columns in unlike units."""
    random = np.random.default_rng(0)
    values = random.normal(size=(20, 4)) @ random.normal(size=(4, 4)) * [1, 100, 0.01, 5] + [0, 1e4, -3, 7]
    table = pd.DataFrame(values, columns=["mass", "length", "width", "speed"])
    table.insert(2, "name", [f"item {number}" for number in range(20)])
    return table
