"""Support vector machines on one shared kernel matrix: the thesis's SVM methods."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC, _libsvm

from shface.errors import choose
from shface.matching.distance import squared_distances
from shface.matching.features import FEATURES
from shface.matching.matcher import Matcher, similarity
from shface.matching.projections import Standardise


def _rbf(first: NDArray, second: NDArray) -> NDArray:
    exponents = squared_distances(first, second) / -np.float64(first.shape[1])
    return np.exp(exponents, out=exponents)


KERNELS: dict[str, Callable[[NDArray, NDArray], NDArray]] = {
    "rbf": _rbf,
    "linear": lambda a, b: (a @ b.T).astype(np.float64),
}


class SvmMatcher(Matcher):
    """LIBSVM on z-scored features: section 4.5.4 of the thesis.

    Parameters
    ----------
    features
        `folded` (Eq. 4.11), `psd`, or any other that `DistanceMatcher` takes.
    kernel
        `rbf`, with gamma one over the number of features, or `linear`.
    C
        The cost of a margin violation.
    one_vs_one
        Rank by the votes of a machine per pair, which is LIBSVM's own way, in place of the
        decision values of a machine per person.
    """

    def __init__(
        self, features: str = "folded", kernel: str = "rbf", C: float = 1, one_vs_one: bool = False
    ) -> None:
        self.features = features
        self.kernel = kernel
        self.C = C
        self.one_vs_one = one_vs_one

    def _learn(self, rows: NDArray, owners: NDArray) -> None:
        self.scaler_ = Standardise(copy=self._copy)
        self.gallery_ = self.scaler_.fit_transform(
            choose(FEATURES, self.features, "features")(rows)
        )
        gram = choose(KERNELS, self.kernel, "kernel")(self.gallery_, self.gallery_)
        if self.one_vs_one:
            self.pairs_ = SVC(C=self.C, kernel="precomputed", random_state=0).fit(gram, owners)
            return
        # Gathered into one matrix, all the machines score a probe in a single product.
        self.weights_ = np.zeros((len(owners), len(self.classes_)))
        self.intercepts_ = np.zeros(len(self.classes_))
        _libsvm.set_verbosity_wrap(0)
        for person in range(len(self.classes_)):
            # What `SVC.fit` calls, without checking the same matrix again for every person.
            support, _, _, dual, intercept, *_ = _libsvm.fit(
                gram, 1.0 * (owners == person), kernel="precomputed", C=self.C
            )
            self.weights_[support, person], self.intercepts_[person] = -dual[0], -intercept[0]

    def _compare(self, rows: NDArray) -> NDArray:
        probes = self.scaler_.transform(FEATURES[self.features](rows))
        gram = KERNELS[self.kernel](probes, self.gallery_)
        if self.one_vs_one:
            return similarity(self.pairs_, gram)
        return gram @ self.weights_ + self.intercepts_
