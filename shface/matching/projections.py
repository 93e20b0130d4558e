"""Transforms fitted to a gallery, assembled from scikit-learn's parts."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from shface.runtime import compiled


class Standardise(TransformerMixin, BaseEstimator):
    """Subtract the gallery's mean and, with `scale`, divide by its SD: Eq. 2.21.

    Unlike `StandardScaler` it makes no copy in double precision. Single precision is safe for
    products once the mean face is gone.
    """

    def __init__(self, scale: bool = True, copy: bool = True) -> None:
        self.scale = scale
        self.copy = copy

    def fit(self, X: NDArray, y: NDArray | None = None) -> Self:
        mean, sd = _moments(np.ascontiguousarray(X))
        varies = sd > np.finfo(X.dtype).eps * abs(mean)
        self.mean_, self.sd_ = mean.astype(X.dtype), np.where(varies, sd, 1).astype(X.dtype)
        return self

    def transform(self, X: NDArray) -> NDArray:
        centred = np.subtract(X, self.mean_, out=None if self.copy else X)
        if self.scale:
            centred /= self.sd_
        return centred


@compiled()
def _moments(rows: NDArray) -> tuple[NDArray, NDArray]:
    """Each column's mean and SD in one pass. Counting from the first row keeps them precise."""
    sums, squares = np.zeros(rows.shape[1]), np.zeros(rows.shape[1])
    for row in range(len(rows)):
        for column in range(len(sums)):
            offset = np.float64(rows[row, column]) - rows[0, column]
            sums[column] += offset
            squares[column] += offset * offset
    for column in range(len(sums)):
        offset = sums[column] / len(rows)
        sums[column] = rows[0, column] + offset
        squares[column] = np.sqrt(max(squares[column] / len(rows) - offset * offset, 0.0))
    return sums, squares


def principal_axes(gallery: NDArray, limit: int | None, kernel: str = "linear") -> Pipeline:
    """PCA through the Gram matrix, which is small however long the rows are.

    It keeps up to `limit` axes along which the gallery varies. An `rbf` kernel is as wide as the
    root mean square distance between gallery scans.
    """
    mean_squared_distance = 2 * gallery.var(axis=0, dtype=np.float64).sum()
    return make_pipeline(
        # In single precision, rounding errors would pass for axes and be whitened to full size.
        FunctionTransformer(np.asarray, kw_args={"dtype": np.float64}),
        Standardise(scale=False),
        KernelPCA(
            min(len(gallery) - 1, limit or len(gallery)),
            kernel=kernel,
            gamma=0.5 / mean_squared_distance,
            eigen_solver="dense",
            remove_zero_eig=True,
        ),
    )


def fisher_axes(
    gallery: NDArray, owners: NDArray, limit: int | None = None, kernel: str = "linear"
) -> Pipeline:
    """Fisherface: PCA to scans minus people axes, or to `limit` if fewer, then LDA."""
    repeats = len({(owner, row.tobytes()) for owner, row in zip(owners, gallery, strict=True)})
    repeats -= owners.max() + 1
    if not repeats:
        # Nobody has two different scans, so there is no within-person scatter to divide by.
        return principal_axes(gallery, limit, kernel)
    axes = principal_axes(gallery, min(repeats, limit or repeats), kernel)
    return make_pipeline(axes, LinearDiscriminantAnalysis())
