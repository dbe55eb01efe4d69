import multiprocessing
import subprocess
import sys

import numpy as np
import pytest

import pcadenoise as pca


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_processes_share_an_open_file(tmp_path):
    rows = np.random.default_rng(0).integers(0, 256, (40, 70, 70), "u1")
    (tmp_path / "a.pcaz").write_bytes(pca.compress(pca.Data(rows, "RYX")))
    lazy = pca.open_compressed(tmp_path / "a.pcaz").samples
    assert np.array_equal(lazy[0, :, :], rows[0])

    def read():
        sys.exit(not all(np.array_equal(lazy[index % 40, :, :], rows[index % 40]) for index in range(0, 2100, 7)))

    workers = [multiprocessing.get_context("fork").Process(target=read) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0, 0, 0]


def test_an_open_file_can_be_sent_to_another_process(tmp_path):
    cloudpickle = pytest.importorskip("cloudpickle")
    noise = np.random.default_rng(0).integers(0, 256, (300, 300), "u1")
    (tmp_path / "a.pcaz").write_bytes(pca.compress(noise))
    sent = cloudpickle.dumps(pca.open_compressed(tmp_path / "a.pcaz").samples)
    assert np.array_equal(cloudpickle.loads(sent)[7:9], noise[7:9])
    assert len(sent) < noise.size / 4


def test_only_our_own_kernels_are_announced():
    script = """
import numba, sys, pcadenoise.core.compiled
numba.njit(lambda: 1)()
print("then ours", file=sys.stderr)
__name__ = "pcadenoise.codec"
numba.njit(lambda: 2)()
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr
    assert printed.startswith("then ours\nCompiling")
