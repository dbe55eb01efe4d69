"""Transformers for scikit-learn's `Pipeline` and `GridSearchCV`."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, Self

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.basis import Basis
from pcadenoise.core.data import Data, name_axes
from pcadenoise.core.errors import OptionError, PcaDenoiseError
from pcadenoise.core.rank import rank_above_noise
from pcadenoise.core.tiles import Tiled
from pcadenoise.pipeline import Pipeline, Run
from pcadenoise.stages.patches import Patches, PatchSize
from pcadenoise.stages.projection import Fit, Truncate

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, OneToOneFeatureMixin, TransformerMixin
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        'pcadenoise.sklearn needs scikit-learn 1.6 or later: pip install "pcadenoise[sklearn]"'
    ) from error

FLOATS = [np.float64, np.float32]


class _Projection(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """What both transformers share: a basis, of which `k` components are kept."""

    k: int | Literal["auto"]

    def _keep(self, basis: Basis) -> None:
        Truncate(self.k)  # refuses a wrong k
        self.basis_ = basis
        self.n_components_ = rank_above_noise(basis) if self.k == "auto" else min(self.k, len(basis.components))
        self.mean_, self.components_ = basis.mean, basis.components[: self.n_components_]
        self.explained_variance_ = basis.eigenvalues[: self.n_components_]
        self.explained_variance_ratio_ = self.explained_variance_ / (basis.variance_total or 1)
        self.variance_lost_ = basis.variance_lost(self.n_components_)

    def _fitted_rows(self, X: Any) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, dtype=FLOATS, reset=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class PatchPCA(ClassNamePrefixFeaturesOutMixin, _Projection):  # type: ignore[misc]
    """PCA of the patches of pictures, each of which is flattened into a row.

    Parameters
    ----------
    k : int or "auto"
        How many components to keep for each patch; all of them, if there are fewer.
    patch : int, sequence of int or "whole", optional
        The patch size. "whole" gives ordinary PCA of the rows.
    shape : sequence of int, optional
        What a row is, such as (64, 64) or (32, 32, 3). By default it is a signal.

    Attributes
    ----------
    basis_ : Basis
    n_components_, mean_, components_, explained_variance_, explained_variance_ratio_, variance_lost_
        Of the patches. Variances divide by their count.

    Examples
    --------
    >>> from pcadenoise.sklearn import PatchPCA
    >>> pictures = np.random.default_rng(0).normal(size=(10, 16 * 16))
    >>> PatchPCA(k=5, patch=8, shape=(16, 16)).fit_transform(pictures).shape
    (10, 20)
    """

    def __init__(self, k: int | Literal["auto"] = 20, patch: PatchSize = None, shape: Sequence[int] | None = None):
        self.k, self.patch, self.shape = k, patch, shape

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit one basis to the patches of all the rows."""
        with _as_value_errors():
            run = Pipeline([Fit()])(self._patched(validate_data(self, X, dtype=FLOATS)))
            self._keep(run.basis)
        self._n_features_out = math.prod(run.patches.shape[1:-1]) * self.n_components_
        return self

    def transform(self, X: Any) -> Array:
        """Each row's scores: k for its first patch, then k for the next."""
        rows = self._fitted_rows(X)
        scores = self._patched(rows).replace(basis=self.basis_).projected(self.n_components_)
        return np.asarray(scores, rows.dtype).reshape(len(rows), -1)

    def inverse_transform(self, X: Any) -> Array:
        """The rows that these scores stand for."""
        check_is_fitted(self)
        scores = check_array(X, dtype=FLOATS)
        if scores.shape[1] != self._n_features_out:
            raise ValueError(f"X has {scores.shape[1]} scores in a row, but transform gives {self._n_features_out}")
        run = self._patched(np.broadcast_to(0.0, (len(scores), self.n_features_in_)))
        tiled = Tiled.of(scores.reshape(*run.patches.shape[:-1], -1), len(run.grid.size))
        samples = run.grid.join(tiled.map(self.basis_.expand, channels=len(self.mean_), dtype=float))
        return np.asarray(run.record(samples), scores.dtype).reshape(len(scores), -1)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean squared error of the rows' reconstruction, so that higher is better."""
        rows = self._fitted_rows(X)
        return -float(np.mean(np.square(self.inverse_transform(self.transform(X)) - rows)))

    def _patched(self, rows: Array) -> Run:
        shape: Shape = (rows.shape[1],) if self.shape is None else tuple(self.shape)
        if math.prod(shape) != rows.shape[1]:
            raise OptionError(f"shape {shape} has {math.prod(shape)} values, but a row has {rows.shape[1]}")
        pictures = Data(rows.reshape(len(rows), *shape), "R" + name_axes(shape))
        return Pipeline([Patches(self.patch)]).run(pictures)


class PCADenoiser(OneToOneFeatureMixin, _Projection):  # type: ignore[misc]
    """Denoise observations by projecting them on the components that stand above the noise.

    Parameters
    ----------
    k : int or "auto"
        How many components to keep; all of them, if there are fewer. "auto" cuts at the edge of the noise.

    Attributes
    ----------
    basis_ : Basis
    n_components_, mean_, components_, explained_variance_, explained_variance_ratio_, variance_lost_
        Variances divide by the count of rows.

    Examples
    --------
    >>> from pcadenoise.sklearn import PCADenoiser
    >>> random = np.random.default_rng(0)
    >>> rows = random.normal(size=(200, 2)) @ random.normal(size=(2, 30)) + random.normal(0, 0.1, (200, 30))
    >>> PCADenoiser().fit(rows).n_components_
    2
    """

    def __init__(self, k: int | Literal["auto"] = "auto"):
        self.k = k

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the components to the rows."""
        with _as_value_errors():
            self._keep(Basis.of_rows(validate_data(self, X, dtype=FLOATS)))
        return self

    def transform(self, X: Any) -> Array:
        """The rows, denoised."""
        return self._denoised(self._fitted_rows(X))

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean squared error of predicting each value from the rest of its row, so that higher is better.

        The plain reconstruction error always falls with k. This one is least at the k that denoises best.
        """
        rows = self._fitted_rows(X)
        leverage = np.square(self.components_).sum(axis=0)
        if leverage.max() > 1 - np.sqrt(np.finfo(float).eps):  # that value is only ever predicted from itself
            return -float(np.mean(np.square(rows - self.mean_)))
        return -float(np.mean(np.square((rows - self._denoised(rows)) / (1 - leverage))))

    def _denoised(self, rows: Array) -> Array:
        return self.basis_.expand(self.basis_.project(rows, self.n_components_)).astype(rows.dtype, copy=False)


@contextmanager
def _as_value_errors() -> Iterator[None]:
    """scikit-learn's users expect a ValueError, and ours a PcaDenoiseError."""
    try:
        yield
    except PcaDenoiseError as error:
        raise _ParameterError(str(error)) from None


class _ParameterError(OptionError, ValueError):
    pass
