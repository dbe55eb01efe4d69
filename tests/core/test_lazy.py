import dask.array
import numpy as np
import pytest

import pcadenoise as pca
from pcadenoise.core import lazy

SAMPLES = np.arange(6 * 7 * 8 * 2, dtype=">i2").reshape(6, 7, 8, 2)
MASK = SAMPLES[:, :, 0, 0] % 3 == 0


@pytest.fixture
def samples():
    run = pca.Run.of(pca.Data(SAMPLES, "RYXC"))
    return run.record(run.data).samples


def random_entry(random, length):
    kind = random.integers(6)
    ends = [None if random.random() < 0.3 else int(random.integers(-length - 2, length + 2)) for _ in range(2)]
    return [
        int(random.integers(-length, length)),
        slice(*ends),
        slice(*ends, int(random.choice([-3, -1, 2, 5]))),
        random.integers(-length, length, 3).tolist(),
        random.integers(0, length, (2, 1)),
        slice(None),
    ][kind]


@pytest.mark.parametrize("most_bytes", [lazy.MOST_BOX_BYTES, 16])
def test_any_key_gives_what_numpy_gives(samples, most_bytes, monkeypatch):
    monkeypatch.setattr(lazy, "MOST_BOX_BYTES", most_bytes)
    random = np.random.default_rng(0)
    keys = [..., (), 2, np.int64(-1), MASK, (MASK, 3), (..., 0), (1, ..., None, 1), [], (1, 2, 3, 1), [True] * 6]
    for _ in range(200):
        key = [random_entry(random, length) for length in SAMPLES.shape[: random.integers(1, 5)]]
        key.insert(random.integers(len(key) + 1), None) if random.random() < 0.3 else None
        keys.append(tuple(key))
    for key in keys:
        np.testing.assert_array_equal(samples[key], SAMPLES[key], strict=True)


@pytest.mark.parametrize("key", [6, (0, 0, 0, 0, 0), [0, 9], (..., ...), 1.5, [0.5], [True, False]])
def test_a_wrong_key_is_an_index_error(samples, key):
    with pytest.raises(IndexError):
        samples[key]


def test_a_compressed_file_suits_dask(tmp_path):
    (tmp_path / "a.pcaz").write_bytes(pca.compress(pca.Data(SAMPLES, "ZYXC"), max_error=0))
    samples = pca.open_compressed(tmp_path / "a.pcaz").samples
    assert (samples.ndim, len(samples), samples.size) == (4, 6, SAMPLES.size)
    assert np.array_equal(dask.array.from_array(samples, chunks=3).max(axis=0)[::2].compute(), SAMPLES.max(axis=0)[::2])
