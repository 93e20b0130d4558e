"""Linear discriminant analysis for far more features than scans: the thesis's LDA methods."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Perceptron
from sklearn.pipeline import make_pipeline

from shface.errors import choose
from shface.matching.distance import METRICS
from shface.matching.features import FEATURES
from shface.matching.matcher import Matcher, similarity
from shface.matching.projections import Standardise, fisher_axes

# The perceptron stops here if the gallery's people cannot be separated.
PERCEPTRON_PASSES = 100


class SpectralRegression(TransformerMixin, BaseEstimator):
    """LDA axes, one fewer than the people, by ridge regression onto the class indicators."""

    def fit(self, X: NDArray, y: NDArray) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: NDArray, y: NDArray) -> NDArray:
        indicators = y[:, None] == np.unique(y)
        # Orthogonal to each other and to the constant, each with unit variance.
        responses = np.linalg.qr(np.c_[np.ones(len(y)), indicators[:, 1:]]).Q[:, 1:] * len(y) ** 0.5
        ridge = KernelRidge(alpha=1, kernel="precomputed").fit(np.float64(X @ X.T), responses)
        self.axes_ = X.T @ ridge.dual_coef_.astype(X.dtype)
        # The same as `transform`, but exact. All people end almost equally far apart, so the
        # rounding of that product, which differs between processors, would steer the perceptron.
        return responses - ridge.alpha * ridge.dual_coef_

    def transform(self, X: NDArray) -> NDArray:
        return X @ self.axes_


class MultiClassPerceptron(Matcher):
    """One linear machine: a mistake adds the scan to its person's weights, and takes it from the
    best rival's. scikit-learn's perceptron instead trains each person against all the rest.
    """

    def _learn(self, rows: NDArray, owners: NDArray) -> None:
        # In dual form, a correction costs a row of the Gram matrix and a check costs nothing.
        gram = rows @ rows.T + 1
        corrections, scores = np.zeros((2, len(self.classes_), len(rows)))
        random = np.random.default_rng(0)
        for _ in range(PERCEPTRON_PASSES):
            mistakes = 0
            for scan in random.permutation(len(rows)):
                own, rivals = owners[scan], scores[:, scan].copy()
                rivals[own] = -np.inf
                rival = rivals.argmax()
                if rivals[rival] >= scores[own, scan]:
                    mistakes += 1
                    corrections[[own, rival], scan] += 1, -1
                    scores[[own, rival]] += gram[scan], -gram[scan]
            if not mistakes:
                break
        self.weights_, self.intercepts_ = corrections @ rows, corrections.sum(axis=1)

    def _compare(self, rows: NDArray) -> NDArray:
        return rows @ self.weights_.T + self.intercepts_


class NearestMean(Matcher):
    """Scores a person by minus the distance to the mean of their scans."""

    def _learn(self, rows: NDArray, owners: NDArray) -> None:
        self.means_ = np.array([rows[owners == n].mean(axis=0) for n in range(owners.max() + 1)])

    def _compare(self, rows: NDArray) -> NDArray:
        return -METRICS["euclidean"](rows, self.means_)


PROJECTIONS: dict[str, Callable[[NDArray, NDArray], TransformerMixin]] = {
    "regression": lambda gallery, owners: SpectralRegression(),
    # Fisher's axes differ in scale by orders of magnitude, which would stall a perceptron.
    "fisherface": lambda *gallery: make_pipeline(fisher_axes(*gallery), Standardise()),
}
CLASSIFIERS = {
    "perceptron": MultiClassPerceptron,
    "one-vs-all": Perceptron,
    "nearest-mean": NearestMean,
}


class LdaMatcher(Matcher):
    """LDA on z-scored features, then a linear classifier: section 4.5.3 of the thesis.

    Parameters
    ----------
    features
        `folded` (Eq. 4.11), `psd`, or any other that `DistanceMatcher` takes.
    projection
        Spectral `regression`, or `fisherface` (PCA, then classical LDA).
    classifier
        The multi-class `perceptron`, a `one-vs-all` perceptron per person, or `nearest-mean`.
    """

    def __init__(
        self,
        features: str = "folded",
        projection: str = "regression",
        classifier: str = "perceptron",
    ) -> None:
        self.features = features
        self.projection = projection
        self.classifier = classifier

    def _learn(self, rows: NDArray, owners: NDArray) -> None:
        gallery = choose(FEATURES, self.features, "features")(rows)
        self.model_ = make_pipeline(
            Standardise(copy=self._copy),
            choose(PROJECTIONS, self.projection, "projection")(gallery, owners),
            choose(CLASSIFIERS, self.classifier, "classifier")(),
        ).fit(gallery, owners)

    def _compare(self, rows: NDArray) -> NDArray:
        return similarity(self.model_, FEATURES[self.features](rows))
