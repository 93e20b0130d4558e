"""Transforms fitted to a gallery, assembled from scikit-learn's parts."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

SCALER_BLOCK_ROWS = 16


class Standardise(TransformerMixin, BaseEstimator):
    """Subtract the gallery's mean and, with `scale`, divide by its SD: Eq. 2.21.

    It keeps single precision, which is safe for products only once the mean face is gone.
    """

    def __init__(self, scale: bool = True) -> None:
        self.scale = scale

    def fit(self, X: NDArray, y: NDArray | None = None) -> Self:
        self.mean_ = X.mean(axis=0, dtype=np.float64).astype(X.dtype)
        self.sd_ = X.dtype.type(1)
        if self.scale:
            # In blocks, which stay in the processor's cache.
            starts = range(0, len(X), SCALER_BLOCK_ROWS)
            blocks = (X[start : start + SCALER_BLOCK_ROWS] - self.mean_ for start in starts)
            squares = sum(np.einsum("ij,ij->j", each, each).astype(float) for each in blocks)
            sd = np.sqrt(squares / len(X))
            self.sd_ = np.where(sd > np.finfo(X.dtype).eps * abs(self.mean_), sd, 1).astype(X.dtype)
        return self

    def transform(self, X: NDArray) -> NDArray:
        centred = X - self.mean_
        if self.scale:
            centred /= self.sd_
        return centred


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
