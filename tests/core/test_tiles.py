import operator

import numpy as np
import pytest
from scipy.ndimage import uniform_filter
from skimage.metrics import structural_similarity
from threadpoolctl import threadpool_info

import pcadenoise as pca
from pcadenoise.core import metrics, spool
from pcadenoise.core.regions import Region, plan_tile
from pcadenoise.core.samples import cast
from pcadenoise.core.threads import thread_map
from pcadenoise.core.tiles import Tiled

DATA = np.random.default_rng(0).standard_normal((2, 37, 41, 3))


def smoothed(value):
    return value.map_tiles(lambda window, block: uniform_filter(block, (5, 5, 1))[window.core], halo=2)


@pytest.mark.parametrize("tile", [(37, 41), (8, 8), (5, 13)])
def test_a_halo_hides_the_tiles_even_when_maps_are_chained(tile):
    expected = uniform_filter(uniform_filter(DATA, (1, 5, 5, 1)), (1, 5, 5, 1))
    twice = smoothed(smoothed(Tiled.of(DATA, 2).retiled(tile)))
    np.testing.assert_allclose(np.asarray(twice), expected, atol=1e-12)
    np.testing.assert_allclose(twice.read(Region((1,), (3, 7), (30, 9))), expected[1, 3:30, 7:9], atol=1e-12)


def test_reducing_gives_the_same_bits_on_any_thread_count():
    sums = set()
    for threads in (1, 2, 7):
        with pca.use_threads(threads):
            sums.add(Tiled.of(DATA, 2).retiled((4, 4)).reduce(np.sum, operator.add))
    assert len(sums) == 1
    assert sums.pop() == pytest.approx(DATA.sum())


@pytest.mark.parametrize("memory", [0, 2**24])
def test_a_persisted_value_is_computed_once(monkeypatch, memory):
    monkeypatch.setattr(spool, "MEMORY_BYTES", memory)
    calls = []
    lazy = Tiled.of(DATA, 2).retiled((16, 16)).map(lambda block: calls.append(1) or -block)
    assert not calls
    kept = lazy.persist()
    for _ in range(2):
        np.testing.assert_array_equal(np.asarray(kept), -DATA)
    assert len(calls) == lazy.tile_count


def test_blocks_cannot_write_to_the_input():
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(Tiled.of(DATA).map(lambda block: np.negative(block, out=block)))


@pytest.mark.parametrize("space", [(10**8,), (10_000, 10_000), (3, 10**7), (5, 2000, 2000), (900, 900, 900)])
def test_tiles_stay_near_their_budget(space):
    assert 2**18 < np.prod(plan_tile(space, 3)) * 3 < 1.05 * 2**20


def test_the_pool_keeps_order_reads_ahead_little_and_holds_blas_to_one_thread():
    def blas_threads(_):
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    before, items = blas_threads(None), iter(range(1000))
    with pca.use_threads(3):
        assert list(thread_map(abs, range(-50, 0))) == list(range(50, 0, -1))
        assert next(thread_map(blas_threads, items)) <= {1}
    assert next(items) < 10
    assert blas_threads(None) == before


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i4", "u4", "i8", "u8"])
@pytest.mark.parametrize("working", ["f4", "f8"])
def test_overshoot_is_clipped_not_wrapped(dtype, working):
    low, middle, high = cast(np.array([-1e30, 6.6, 1e30], working), np.dtype(dtype)).tolist()
    assert (low, middle) == (np.iinfo(dtype).min, 7)
    assert high == pytest.approx(np.iinfo(dtype).max, rel=1e-6)


def test_errors_neither_wrap_nor_round():
    assert metrics.Errors.of(np.array([-128, 5], "i1"), np.array([127, 5], "i1")).largest == 255
    assert metrics.Errors.of(np.array([2**62]), np.array([2**62 + 1])).largest == 1
    assert metrics.Errors.of(np.array([np.nan, np.inf, 1]), np.array([np.nan, np.inf, 3])).mse == 4


def test_tiled_ssim_is_scikit_images(photo):
    clean, other = photo[:100, :131], photo[1:101, :131]
    tiled = metrics.ssim(Tiled.of(clean).retiled((32, 43)), Tiled.of(other))
    assert tiled == pytest.approx(structural_similarity(clean, other, channel_axis=-1))


def test_a_worker_that_asks_for_threads_does_not_wait_for_itself():
    def inner(count):
        with pca.use_threads(2):
            return sum(thread_map(abs, range(count)))

    with pca.use_threads(2):
        assert list(thread_map(inner, [3, 4, 5])) == [3, 6, 10]


def test_a_failure_ends_the_work_before_it_is_raised():
    started, finished = [], []

    def work(item):
        started.append(item)
        np.linalg.eigh(np.eye(200 * item))
        finished.append(item)
        return 1 / item

    with pca.use_threads(2), pytest.raises(ZeroDivisionError):
        list(thread_map(work, [0, *[1] * 50]))
    assert len(finished) == len(started) < 10


@pytest.mark.parametrize(
    "key", [(slice(1, 9),), (3, slice(2, 7), 1), (slice(2, 3), slice(None), slice(1, 4)), (1, 2, 3)]
)
def test_a_spool_gives_back_what_was_put_in_however_small_its_pieces(key, monkeypatch):
    monkeypatch.setattr(spool, "MAPPED_BYTES", 50)
    values, expected = np.arange(10 * 8 * 5, dtype="i2").reshape(10, 8, 5), np.zeros((10, 8, 5), "i2")
    kept = spool.Spool(values.shape, values.dtype)
    kept[key] = expected[key] = values[key]
    assert np.array_equal(kept[key], values[key])
    assert np.array_equal(kept[(slice(None),)], expected)
