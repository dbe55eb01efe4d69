import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from pcadenoise.sklearn import PatchPCA, PCADenoiser


@pytest.fixture(scope="module")
def planted():
    random = np.random.default_rng(0)
    clean = random.normal(size=(300, 4)) @ random.normal(size=(4, 40))
    return clean, clean + random.normal(0, 0.5, clean.shape)


@parametrize_with_checks([PatchPCA(), PatchPCA(k=1, patch=2), PCADenoiser(), PCADenoiser(k=2)])
def test_the_estimator_checks_pass(estimator, check):
    check(estimator)


def test_whole_rows_give_ordinary_pca(planted):
    rows = planted[1]
    ours, theirs = PatchPCA(k=4, patch="whole").fit_transform(rows), PCA(4).fit_transform(rows)
    np.testing.assert_allclose(np.abs(ours), np.abs(theirs), atol=1e-8)


@pytest.mark.parametrize("shape", [(16, 24), (16, 8, 3), (6, 64)])
def test_the_error_is_the_variance_lost(shape):
    rows = np.random.default_rng(0).normal(size=(30, 384)).cumsum(axis=1)
    model = PatchPCA(k=3, patch=2, shape=shape).fit(rows)
    assert -model.score(rows) * len(model.mean_) == pytest.approx(model.variance_lost_)
    assert model.transform(rows).shape == (30, 3 * 384 // len(model.mean_))


def test_new_rows_come_back_denoised_and_labelled(planted):
    clean, noisy = planted
    frame = pd.DataFrame(noisy).add_prefix("band ")
    result = PCADenoiser().set_output(transform="pandas").fit(frame[:200]).transform(frame[200:])
    assert result.columns.equals(frame.columns) and result.index.equals(frame.index[200:])
    assert np.std(result.to_numpy() - clean[200:]) < 0.2


def test_a_grid_search_finds_the_planted_rank(planted):
    assert GridSearchCV(PCADenoiser(), {"k": [1, 3, 4, 6, 20, 40]}).fit(planted[1]).best_params_ == {"k": 4}


def test_patches_serve_a_classifier():
    digits, labels = load_digits(return_X_y=True)
    steps = make_pipeline(PatchPCA(patch=4, shape=(8, 8)), RidgeClassifier())
    search = GridSearchCV(steps, {"patchpca__k": [1, 8]}, cv=2).fit(digits, labels)
    assert search.best_params_ == {"patchpca__k": 8} and search.best_score_ > 0.8
