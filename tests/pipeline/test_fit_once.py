"""One basis for many inputs."""

import json

import numpy as np
import pytest
from sklearn.decomposition import PCA

import pcadenoise as pca


@pytest.fixture(scope="module")
def faces(photo):
    return np.stack([photo[top : top + 96, 200:300, 1] for top in range(0, 120, 4)]).astype(float)


def test_several_inputs_give_the_basis_of_all_their_patches(photo):
    pieces = (photo[top : top + height] for top, height in [(0, 64), (64, 320), (384, 128)])
    several, one = pca.fit(pieces, patch=8), pca.fit(photo, patch=8)
    assert several.count == one.count
    np.testing.assert_allclose(several.eigenvalues, one.eigenvalues, rtol=1e-7)


@pytest.mark.parametrize("form", [list, np.asarray])
def test_whole_pictures_give_eigenfaces_though_they_are_few(faces, form):
    basis, theirs = pca.fit(form(faces), patch="whole"), PCA(5, svd_solver="full").fit(faces.reshape(30, -1))
    np.testing.assert_allclose(basis.eigenvalues[:5], theirs.explained_variance_ * 29 / 30)
    new = faces[3] + np.random.default_rng(0).normal(0, 30, faces[3].shape)
    expected = theirs.inverse_transform(theirs.transform(new.reshape(1, -1))).reshape(new.shape)
    np.testing.assert_allclose(pca.denoise(new, k=5, basis=basis), expected, atol=1e-6)


def test_a_saved_basis_holds_no_pickle_and_gives_the_same_result(photo, tmp_path):
    pca.fit(photo[:64, :64], patch=4).save(tmp_path / "basis")
    assert dict(np.load(tmp_path / "basis", allow_pickle=False))["version"] == 1
    for basis in (tmp_path / "basis", pca.Basis.load(tmp_path / "basis")):
        run = pca.Pipeline([pca.stages.Patches(4), pca.stages.Fit(basis)]).run(photo)
        assert np.array_equal(run.basis.components, pca.fit(photo[:64, :64], patch=4).components)


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda photo: photo[..., 0], {}, "3 channels.*1 channel"),
        (lambda photo: photo / 255, {}, "uint8.*float64"),
        (lambda photo: photo[:5, :5], {}, "8×8.*5×5"),
        (lambda photo: photo[0], {}, "axes of space"),
        (lambda photo: photo, {"patch": 4}, "8×8.*4×4"),
        (lambda photo: photo, {"k": None}, "goes with k"),
    ],
)
def test_a_basis_is_refused_where_it_does_not_fit(photo, change, options, cause):
    crop = photo[200:264, 200:264]
    with pytest.raises(pca.PcaDenoiseError, match=cause):
        pca.denoise(change(crop), **{"k": 5, "sigma": 1, "basis": pca.fit(crop), **options})


def test_a_damaged_foreign_or_newer_file_is_refused(tmp_path):
    path, random = tmp_path / "a.npz", np.random.default_rng(0)
    pca.fit(np.eye(16), patch=2).save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    for changes, cause in [
        ({"version": 2}, "upgrade"),
        ({"kind": "x"}, "not a saved"),
        ({"mean": [None]}, "not a saved"),
        ({"channels": 3}, "fit together"),
    ]:
        np.savez(path, **arrays | changes)
        with pytest.raises(pca.PcaDenoiseError, match=cause):
            pca.Basis.load(path)
    for _ in range(200):
        damaged = bytearray(whole)
        damaged[random.integers(len(whole))] ^= 1 << random.integers(8)
        path.write_bytes(damaged[: random.choice([len(whole), random.integers(len(whole))])])
        try:
            assert np.array_equal(pca.Basis.load(path).components, arrays["components"])
        except pca.PcaDenoiseError as error:
            assert "a.npz" in str(error)


def test_the_command_fits_a_folder_for_the_others_to_use(photo, command, tmp_path):
    (tmp_path / "in").mkdir()
    for top in (0, 64, 128):
        pca.write(f"in/{top}.png", photo[top : top + 64, :96])
    assert json.loads(command("fit", "in", "-o", "all.npz", "--json").stdout)["patches"] == 3 * 8 * 12
    command("denoise", "in/0.png", "-k", 9, "--basis", "all.npz", "-o", "a.png")
    assert np.array_equal(pca.read("a.png"), pca.denoise(photo[:64, :96], k=9, basis="all.npz"))
    assert "--force" in command("fit", "in", "-o", "all.npz", status=1).stderr
    pca.write("in/grey.png", photo[:64, :64, 0])
    assert "grey.png" in command("fit", "in", "-o", "other.npz", status=1).stderr
    assert not (tmp_path / "other.npz").exists()


def test_a_notebook_shows_a_basis_with_its_scree_plot(photo):
    shown = pca.fit(photo[:64, :64], patch=2)._repr_html_()
    assert "<img" in shown and "12 components" in shown
