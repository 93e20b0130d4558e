"""Nearest-neighbour matching: the thesis's EUC and MAHA methods."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.metrics.pairwise import cosine_distances, manhattan_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from shface.errors import choose
from shface.matching.features import FEATURES
from shface.matching.matcher import Matcher
from shface.matching.projections import Standardise, principal_axes


def squared_distances(first: NDArray, second: NDArray) -> NDArray:
    """All pairs, by one matrix product in the rows' own precision. Centre the rows first."""
    lengths = np.vecdot(first, first)[:, None] + np.vecdot(second, second)
    squares = lengths - 2 * (first @ second.T)
    # What is left between equal rows is rounding, which a square root would magnify.
    return np.where(squares > 4 * np.finfo(squares.dtype).eps * lengths, squares, 0)


def _euclidean(first: NDArray, second: NDArray) -> NDArray:
    return np.sqrt(squared_distances(first, second))


METRICS: dict[str, Callable[[NDArray, NDArray], NDArray]] = {
    "euclidean": _euclidean,
    "manhattan": manhattan_distances,
    "cosine": cosine_distances,
}

WHITENINGS: dict[str, Callable[[NDArray], TransformerMixin]] = {
    "none": lambda gallery: Standardise(scale=False),
    "diagonal": lambda gallery: Standardise(),
    "pca": lambda gallery: make_pipeline(principal_axes(gallery, None), Standardise()),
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
        features = self.transform_.transform(X)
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
        return make_pipeline(FunctionTransformer(extract), whiten(extract(rows)))
