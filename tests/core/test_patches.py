import numpy as np
import pytest

from pcadenoise.core.patches import Grid, assemble, default_size, extract
from pcadenoise.core.tiles import Tiled


def random_grid(rng):
    dimensions = rng.integers(1, 4)
    size = rng.integers(1, 6, dimensions)
    step, space = rng.integers(1, size + 1), size + rng.integers(0, 12, dimensions)
    return Grid(*(tuple(values.tolist()) for values in (space, size, step)))


def random_tile(rng, grid):
    return tuple(rng.integers(1, 7, len(grid.space)).tolist())


@pytest.mark.parametrize("seed", range(30))
def test_assembling_is_the_adjoint_of_extracting(seed):
    rng = np.random.default_rng(seed)
    grid = random_grid(rng)
    patches = rng.standard_normal((*grid.counts, np.prod(grid.size) * 2))
    assembled = assemble(patches, grid.size, grid.step)
    block = rng.standard_normal(assembled.shape)
    assert np.vdot(extract(block, grid.size, grid.step), patches) == pytest.approx(np.vdot(block, assembled))


@pytest.mark.parametrize("seed", range(30))
def test_patches_are_slices_of_the_reflected_data_whatever_the_tiles(seed):
    rng = np.random.default_rng(seed)
    grid = random_grid(rng)
    data = rng.standard_normal((*grid.space, 3))
    padded = np.pad(data, [*((0, side - 1) for side in grid.size), (0, 0)], "reflect")
    patches = np.asarray(grid.split(Tiled.of(data)).retiled(random_tile(rng, grid)))
    for place in np.ndindex(grid.counts):
        spans = tuple(slice(at * by, at * by + side) for at, by, side in zip(place, grid.step, grid.size, strict=True))
        np.testing.assert_array_equal(patches[place], padded[spans].ravel())


@pytest.mark.parametrize("seed", range(30))
def test_joining_undoes_splitting(seed):
    rng = np.random.default_rng(seed)
    grid = random_grid(rng)
    data = rng.standard_normal((2, *grid.space, 2))
    joined = grid.join(grid.split(Tiled.of(data, len(grid.space))))
    np.testing.assert_allclose(np.asarray(joined.retiled(random_tile(rng, grid))), data)


@pytest.mark.parametrize(
    ("dimensions", "channels", "size"),
    [(1, 1, (32,)), (1, 32, (8,)), (1, 1000, (1,)), (2, 3, (8, 8)), (2, 9, (1, 1)), (3, 1, (4, 4, 4))],
)
def test_default_sizes(dimensions, channels, size):
    assert default_size(dimensions, channels) == size
