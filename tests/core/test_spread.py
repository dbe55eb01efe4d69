import numpy as np
import pytest

from pcadenoise.core.rank import marchenko_pastur_edge
from pcadenoise.core.spread import spread, spread_over


@pytest.mark.parametrize(("total", "count"), [(5, 9), (10, 9), (1000, 7), (10**12, 300)])
def test_the_places_are_distinct_and_leave_no_long_gap(total, count):
    chosen = spread(total, count)
    gaps = np.diff([-1, *chosen, total])
    assert len(chosen) == min(total, count)
    assert 1 <= gaps.min() <= gaps.max() <= 2 * total / count + 2


def test_one_place_a_row_does_not_keep_to_one_column():
    assert len({column for _, column in spread_over((20, 20), 20)}) > 15


def test_the_largest_eigenvalue_of_noise_lies_at_the_edge():
    noise = np.random.default_rng(0).normal(size=(800, 200))
    assert np.linalg.eigvalsh(np.cov(noise.T))[-1] == pytest.approx(marchenko_pastur_edge(200, 800), rel=0.04)
