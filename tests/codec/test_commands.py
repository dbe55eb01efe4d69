import numpy as np
import pytest
from PIL import Image

import pcadenoise as pca


def test_a_saved_basis_serves_another_picture(command, photo):
    Image.fromarray(crop := photo[200:328, 100:228]).save("a.png")
    (basis := pca.fit(photo[:200])).save("basis.npz")
    command("compress", "a.png", "-k", 12, "--basis", "basis.npz")
    patches = crop.reshape(16, 8, 16, 8, 3).swapaxes(1, 2).reshape(-1, 192)
    projected = np.mean((basis.expand(basis.project(patches, 12)).clip(0, 255) - patches) ** 2)
    decoded = np.mean((np.asarray(pca.open_compressed("a.pcaz")) - crop.astype(float)) ** 2)
    assert projected < decoded <= 10**0.1 * projected
    assert "basis goes with k" in command("compress", "a.png", "--basis", "basis.npz", status=2).output


def test_whole_pictures_are_patches_up_to_the_formats_limit(photo):
    faces = pca.Data(photo[:480, :20, 0].reshape(20, 24, 20), "RYX")
    assert pca.decompress(pca.compress(faces, k=5, patch="whole")).shape == faces.shape
    with pytest.raises(pca.OptionError, match="smaller patch"):
        pca.compress(pca.Data(photo[:500, :100, 0].reshape(5, 100, 100), "RYX"), k=2, patch="whole")


def test_compress_writes_a_zarr_store(command, photo):
    zarr = pytest.importorskip("zarr")
    np.save("a.npy", samples := photo[:90, :70, 0].astype("u2"))
    command("compress", "a.npy", "--max-error", 2, "-o", "a.zarr", "--preview", "b.npy")
    assert np.abs(zarr.open("a.zarr")[:] - samples.astype(int)).max() == 2
    assert np.array_equal(np.load("b.npy"), zarr.open("a.zarr")[:])


def test_only_a_lossy_file_is_marked_when_it_is_decompressed(command, photo):
    Image.fromarray(photo[:64, :64]).save("a.png")
    for name, rate in (("lossy", ["--psnr", 35]), ("exact", ["--max-error", 0])):
        command("compress", "a.png", *rate, "-o", f"{name}.pcaz")
        command("decompress", f"{name}.pcaz", "-o", f"{name}.png")
    assert pca.read("lossy.png").metadata["provenance"][0].endswith("compress psnr=35")
    assert "provenance" not in pca.read("exact.png").metadata
