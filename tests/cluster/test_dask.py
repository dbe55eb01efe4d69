import os
import sys
from pathlib import Path

import numpy as np
import pytest

import pcadenoise as pca
from pcadenoise.core.tiles import Tiled

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def large(photo):
    """A noisy picture of several tiles."""
    clean = np.tile(photo, (3, 3, 1))[:1100, :1300]
    return np.clip(clean + np.random.default_rng(0).normal(0, 15, clean.shape), 0, 255).astype("u1")


@pytest.fixture(scope="module")
def denoised(large):
    return pca.denoise(large, preset="fast")


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as running:
        yield running


@pytest.mark.parametrize("chunks", [-1, (333, 517, 1), (64, -1, 2)])
def test_results_do_not_depend_on_the_chunks(large, denoised, chunks):
    chunked = da.from_array(large, chunks)
    lazy = pca.denoise(chunked, preset="fast")
    assert isinstance(lazy, da.Array)
    np.testing.assert_array_equal(lazy.compute(), denoised)
    np.testing.assert_array_equal(pca.fit(chunked).eigenvalues, pca.fit(large).eigenvalues)


def test_batch_and_channel_axes_keep_their_places():
    stack = np.random.default_rng(0).normal(size=(2, 6, 3, 20, 24)).astype("f4")
    lazy = pca.denoise(da.from_array(stack, (2, 4, 2, 7, 24)), k=5, channel_axis=2)
    np.testing.assert_array_equal(lazy.compute(), pca.denoise(stack, k=5, channel_axis=2))


def test_with_sigma_given_nothing_is_computed_until_asked(large):
    seen = []
    watched = da.from_array(large, 512).map_blocks(lambda block: seen.append(1) or block, meta=large[:0, :0, :0])
    lazy = pca.denoise(watched, sigma=15, preset="fast")
    assert not seen
    lazy[:10, :10].compute()
    assert 0 < len(seen) < watched.npartitions


def test_a_dask_array_is_denoised_on_worker_processes(cluster, large, denoised):
    with distributed.Client(cluster):
        lazy = pca.denoise(da.from_array(large, (400, 700, 3)), preset="fast")
        np.testing.assert_array_equal(lazy.compute(), denoised)


def test_the_commands_give_the_same_files_on_a_cluster(cluster, command, large, denoised):
    on_cluster = ("--scheduler", cluster.scheduler_address)
    pca.write("in.zarr", large)
    command("denoise", "in.zarr", "--preset", "fast", *on_cluster)
    np.testing.assert_array_equal(pca.read("in.denoised.zarr").samples, denoised)
    for name, flags in [("here", ()), ("there", on_cluster)]:
        command("compress", "in.denoised.zarr", "--psnr", 35, "-o", f"{name}.pcaz", *flags)
        command("decompress", f"{name}.pcaz", "-o", f"{name}.npy", *flags)
    for suffix in ("pcaz", "npy"):
        assert Path(f"here.{suffix}").read_bytes() == Path(f"there.{suffix}").read_bytes()


def test_a_batch_is_shared_out_file_by_file(command, large):
    for index in range(3):
        pca.write(f"{index}.png", large[60 * index :, :70][:60])
    Path("bad.png").write_text("no picture")
    command("denoise", ".", "-k", 9, "-o", "out", "--scheduler", "local", status=1)
    for index in range(3):
        expected = pca.denoise(pca.read(f"{index}.png").samples, k=9)
        np.testing.assert_array_equal(pca.read(f"out/{index}.denoised.png").samples, expected)


def test_a_worker_killed_in_mid_run_changes_nothing(cluster, large, denoised, tmp_path):
    death, client_process = tmp_path / "death", os.getpid()

    def die_once(window, block):
        if all(window.region.start) and os.getpid() != client_process and not death.exists():
            death.touch()
            os._exit(1)
        return block

    class Fragile(pca.Stage):
        def __call__(self, run):
            return run.replace(result=run.result.map_tiles(die_once))

    steps = [pca.stages.EstimateNoise(), pca.stages.Denoise("fast"), Fragile()]
    with pca.use_cluster(cluster.scheduler_address):
        np.testing.assert_array_equal(pca.Pipeline(steps).run(large).output(), denoised)
    assert death.exists()


def test_a_tiles_error_reaches_the_caller(cluster, large):
    def refuse(block):
        raise pca.PcaDenoiseError("this tile is damaged")

    with pca.use_cluster(cluster.scheduler_address), pytest.raises(pca.PcaDenoiseError, match="damaged"):
        np.asarray(Tiled.of(large).map(refuse))


def test_a_missing_extra_gives_the_install_command(command, large, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    pca.write("in.png", large[:20, :20])
    assert "pcadenoise[dask]" in command("denoise", "in.png", "--scheduler", "local", status=1).stderr


def test_a_store_that_a_worker_cannot_see_is_an_error_and_not_zeros(cluster, large, tmp_path):
    pca.write(tmp_path / "in.zarr", large)
    data = pca.read(tmp_path / "in.zarr", lazy=True)
    (tmp_path / "in.zarr").rename(tmp_path / "elsewhere.zarr")
    with pca.use_cluster(cluster.scheduler_address), pytest.raises(pca.PcaDenoiseError, match="every worker"):
        pca.fit(data)
