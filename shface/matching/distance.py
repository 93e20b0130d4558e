"""Nearest-neighbour matching: the thesis's EUC and MAHA methods."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.metrics.pairwise import cosine_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from shface.errors import choose
from shface.matching.features import FEATURES
from shface.matching.matcher import Matcher
from shface.matching.projections import Standardise, principal_axes
from shface.runtime import compiled

# So many columns of a gallery stay in the processor's cache.
BLOCK_COLUMNS = 512


def squared_distances(first: NDArray, second: NDArray) -> NDArray:
    """All pairs, by one matrix product in the rows' own precision. Centre the rows first."""
    lengths = np.vecdot(first, first)[:, None] + np.vecdot(second, second)
    squares = first @ second.T
    squares *= -2
    squares += lengths
    # What is left between equal rows is rounding, which a square root would magnify.
    lengths *= 4 * np.finfo(squares.dtype).eps
    squares[squares <= lengths] = 0
    return squares


def _euclidean(first: NDArray, second: NDArray) -> NDArray:
    return np.sqrt(squared_distances(first, second))


@compiled(fastmath={"reassoc"})
def _manhattan(first: NDArray, second: NDArray) -> NDArray:
    """SciPy's would first copy both to double precision, and then add one number at a time."""
    distances = np.zeros((len(first), len(second)))
    for start in range(0, first.shape[1], BLOCK_COLUMNS):
        for i in range(len(first)):
            one = first[i, start : start + BLOCK_COLUMNS]
            for j in range(len(second)):
                other, total = second[j, start : start + BLOCK_COLUMNS], one.dtype.type(0)
                for k in range(len(one)):
                    total += abs(one[k] - other[k])
                distances[i, j] += total
    return distances


METRICS: dict[str, Callable[[NDArray, NDArray], NDArray]] = {
    "euclidean": _euclidean,
    "manhattan": _manhattan,
    "cosine": cosine_distances,
}

WHITENINGS: dict[str, Callable[[NDArray, bool], TransformerMixin]] = {
    "none": lambda gallery, copy: Standardise(scale=False, copy=copy),
    "diagonal": lambda gallery, copy: Standardise(copy=copy),
    "pca": lambda gallery, copy: make_pipeline(principal_axes(gallery, None), Standardise()),
}


class NearestScan(Matcher):
    """Scores a person by minus the distance to their nearest gallery scan, after a transform."""

    metric = "euclidean"

    @abstractmethod
    def _transform(self, rows: NDArray, owners: NDArray) -> TransformerMixin:
        """The unfitted transform for this gallery."""

    def _learn(self, rows: NDArray, owners: NDArray) -> None:
        self.measure_ = choose(METRICS, self.metric, "metric")
        self.transform_ = self._transform(rows, owners)
        self.gallery_ = self.transform_.fit_transform(rows, owners)
        self.by_person_ = np.argsort(owners)
        self.starts_ = np.unique(owners[self.by_person_], return_index=True)[1]

    def distances(self, X: NDArray) -> NDArray:
        """The distance between every two rows of `X`, as the fitted matcher measures it."""
        features = self.transform_.transform(np.asarray(X))
        distances = self.measure_(features, features)
        np.fill_diagonal(distances, 0)
        return distances

    def _compare(self, rows: NDArray) -> NDArray:
        distances = self.measure_(self.transform_.transform(rows), self.gallery_)
        return -np.minimum.reduceat(distances[:, self.by_person_], self.starts_, axis=1)


class DistanceMatcher(NearestScan):
    """The nearest gallery scan: sections 4.5.1 and 4.5.2 of the thesis.

    Parameters
    ----------
    features
        `sht` (the coefficients), `sht-to-30`, `folded`, `psd`, `psd-from-1` or `log-psd`.
    whitening
        `none`, `diagonal` (Eq. 2.21) or `pca` (Eq. 2.22), from the gallery's statistics.
    metric
        `euclidean` (Eq. 4.9), `manhattan` (Eq. 4.10) or `cosine` about the gallery's mean.
    """

    def __init__(
        self, features: str = "sht", whitening: str = "none", metric: str = "euclidean"
    ) -> None:
        self.features = features
        self.whitening = whitening
        self.metric = metric

    def _transform(self, rows: NDArray, owners: NDArray) -> TransformerMixin:
        extract = choose(FEATURES, self.features, "features")
        whiten = choose(WHITENINGS, self.whitening, "whitening")
        if self.features == "sht":
            return whiten(rows, self._copy)
        return make_pipeline(FunctionTransformer(extract), whiten(extract(rows), True))
